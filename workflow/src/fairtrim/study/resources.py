"""A job's memory and time, estimated from the size of its input and doubled on each retry."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

ResourceFunction = Callable[..., int]
Amount = float | Callable[[Any], float]

#: Snakemake and Python themselves, on a compute node.
_OVERHEAD_MB = 600
_OVERHEAD_MINUTES = 10


def memory(fixed: Amount = 0, per_input_mb: Amount = 0) -> ResourceFunction:
    """`resources.mem_mb`. An amount is a number, or a function of the wildcards."""
    return _request(_OVERHEAD_MB, fixed, per_input_mb)


def minutes(fixed: Amount = 0, per_input_mb: Amount = 0) -> ResourceFunction:
    """`resources.runtime`. An amount is a number, or a function of the wildcards."""
    return _request(_OVERHEAD_MINUTES, fixed, per_input_mb)


def _request(overhead: float, *amounts: Amount) -> ResourceFunction:
    def request(wildcards: Any, input: Any, attempt: int) -> int:
        fixed, per_mb = (amount(wildcards) if callable(amount) else amount for amount in amounts)
        size = sum(Path(path).stat().st_size for path in input) / 2**20 if per_mb else 0
        return int((overhead + fixed + per_mb * size) * 2 ** (attempt - 1))

    return request
