"""Whether a design has enough splits for Wilcoxon's test. It imports nothing slow."""

from collections.abc import Collection
from itertools import count


def smallest_p(splits: int, tests: int) -> float:
    """Holm's p-value for the first of `tests`, if the difference has one sign on every split."""
    return min(1.0, tests * 2.0 ** (1 - splits))


def too_few_splits(splits: int, sizes: Collection[int], alpha: float) -> str | None:
    """A sentence if no result could be significant, given how many sizes each method has."""
    # The smallest family is the one against a method, which is not tested against itself.
    tests = sum(sizes) - max(sizes) or sum(sizes)
    if not tests or smallest_p(splits, tests) < alpha:
        return None
    needed = next(n for n in count(splits) if smallest_p(n, tests) < alpha)
    return (
        f"With {splits} split{'s' * (splits > 1)} and {tests} test{'s' * (tests > 1)} to correct "
        f"for, no p_holm can be under {smallest_p(splits, tests):.2g}; it takes {needed} splits to "
        f"get under {alpha}. The corrected t-test has no such limit."
    )
