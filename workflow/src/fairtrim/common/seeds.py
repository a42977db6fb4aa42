"""Seeds that depend on a job's place in the study and on nothing else."""

import hashlib
import json


def derive_seed(seed: int, *axes: str | int) -> int:
    """A 32-bit seed from the study's seed and, say, `"split", "adult", 3`."""
    digest = hashlib.sha256(json.dumps([seed, *map(str, axes)]).encode()).digest()
    return int.from_bytes(digest[:4])
