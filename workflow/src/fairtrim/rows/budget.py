"""How large a model may be."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal

_ARGUMENTS = {"trees": "n_trees", "nodes": "max_nodes", "bytes": "max_bytes"}


@dataclass(frozen=True)
class Budget:
    """The most trees, nodes or bytes that a model may have.

    Parameters
    ----------
    amount : int
    unit : {"trees", "nodes", "bytes"}
        Nodes are decisions and leaves together. Bytes are the constant tables of the C export.

    Examples
    --------
    >>> from fairtrim import Budget
    >>> print(Budget(2048, "bytes"))
    2,048 bytes
    """

    amount: int
    unit: Literal["trees", "nodes", "bytes"]

    def __post_init__(self) -> None:
        if isinstance(self.amount, bool) or not isinstance(self.amount, Integral):
            raise TypeError(f"{self.argument} must be a whole number, not {self.amount!r}.")
        if self.amount < 1:
            raise ValueError(f"{self.argument} must be at least 1, not {self.amount}.")

    @property
    def argument(self) -> str:
        """The argument by which a user sets it."""
        return _ARGUMENTS[self.unit]

    def __str__(self) -> str:
        return f"{self.amount:,} {self.unit}"
