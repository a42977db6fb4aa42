"""An ensemble as a few small tables of numbers: the form that the C export holds.

Leaves are not stored. Each split holds a step, which is added when a row goes left there, and the
base is the sum for a row that always goes right. Splits that ask the same question share one test.
A softmax depends only on differences, so its first output is subtracted from the others.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.nodes import Nodes, Precision

AnyNodes = TypeVar("AnyNodes", bound=Nodes)
_INT16 = np.iinfo(np.int16).max
#: An intercept of this many bits, plus any sum of leaves, is exact in double precision.
_INTERCEPT_BITS = 50
#: Sums that differ by 2 to this power still give different probabilities.
_FINEST_LOGIT = -24


@dataclass(frozen=True, eq=False)
class Packed:
    """The tables of an ensemble, and the constants that are needed to read them.

    Attributes
    ----------
    tables : dict of str to ndarray
        None is empty: a table that is not needed is absent.

        ``base``       per output: the sum if every split goes right
        ``sizes``      per tree: its number of splits
        ``splits``     per split, in preorder: its test << `skip_bits` | the splits to its left
        ``steps``      per split and output: what going left adds
        ``columns``    per test: its column << 1 | whether a missing value goes left
        ``cuts``       per threshold test. These come before the category tests
        ``starts``     per category test, and one more: where its bits begin
        ``firsts``     per category test: the code of its first bit, or 0 if the table is absent
        ``bits``       whether a code goes left. A code beyond a test's bits takes the nearest
    unit : float
        What 1 stands for in ``base`` and ``steps``. A power of two.
    skip_bits : int
    nodes : ndarray
        The ensemble's node behind each of ``splits``.
    """

    tables: dict[str, NDArray]
    unit: float
    skip_bits: int
    nodes: NDArray

    @property
    def n_bytes(self) -> int:
        return sum(table.nbytes for table in self.tables.values())


def rounded(ensemble: AnyNodes, precision: Precision = "float32") -> AnyNodes:
    """The ensemble as it is exported. Rounding it again changes nothing.

    Inputs and thresholds get the `precision`. The leaves and the intercept become whole multiples
    of one power of two, the leaves within int16, so that C, ONNX and NumPy add them exactly.
    """
    unit = _unit(ensemble, _Shape.of(ensemble))
    return replace(
        ensemble,
        threshold=_cuts(ensemble, precision).astype(float),
        values=np.rint(ensemble.values / unit) * unit,
        intercept=np.rint(ensemble.intercept / unit) * unit,
        precision=precision,
    )


def table_bytes(ensemble: Nodes, precision: Precision = "float32") -> int:
    """The size of the constant tables in the C export of the rounded ensemble."""
    return pack(ensemble, precision).n_bytes


def pack(ensemble: Nodes, precision: Precision | None = None) -> Packed:
    """The tables of the rounded ensemble, by default in its own precision."""
    shape = _Shape.of(ensemble)
    unit = _unit(ensemble, shape)
    leaves = _outputs(np.rint(ensemble.values / unit), ensemble)
    base = _outputs(np.rint(ensemble.intercept / unit), ensemble)
    base = base + leaves[shape.rightmost[ensemble.roots]].sum(axis=0)

    tests, tables = _tests(ensemble, shape.splits, precision or ensemble.precision)
    skips, sizes = shape.size[ensemble.left[shape.splits]], shape.size[ensemble.roots]
    skip_bits = int(skips.max(initial=0)).bit_length()
    tables = {
        "base": base.astype(np.int32 if abs(base).max() < 2**31 else np.int64),
        "sizes": _narrowest(sizes[sizes > 0]),
        "splits": _narrowest(tests << skip_bits | skips),
        "steps": _steps(leaves, ensemble, shape).astype(np.int16),
        **tables,
    }
    tables = {name: table for name, table in tables.items() if table.size}
    return Packed(tables, unit, skip_bits, shape.splits)


@dataclass(frozen=True, eq=False)
class _Shape:
    #: The nodes that are splits, tree by tree in preorder.
    splits: NDArray
    #: Of each node: the number of splits at and below it.
    size: NDArray
    #: Of each node: the leaf that going right leads to.
    rightmost: NDArray

    @classmethod
    def of(cls, ensemble: Nodes) -> "_Shape":
        left, right, roots = ensemble.left, ensemble.right, ensemble.roots
        levels, nodes = [], roots
        while len(nodes := nodes[ensemble.feature[nodes] >= 0]):
            levels.append(nodes)
            nodes = np.concatenate([left[nodes], right[nodes]])

        size, rightmost = np.zeros(ensemble.n_nodes, np.int64), np.arange(ensemble.n_nodes)
        for nodes in reversed(levels):
            size[nodes] = 1 + size[left[nodes]] + size[right[nodes]]
            rightmost[nodes] = rightmost[right[nodes]]

        place, splits = np.zeros_like(size), np.zeros(size[roots].sum(), np.int64)
        place[roots] = np.cumsum(size[roots]) - size[roots]
        for nodes in levels:
            splits[place[nodes]] = nodes
            place[left[nodes]] = place[nodes] + 1
            place[right[nodes]] = place[nodes] + 1 + size[left[nodes]]
        return cls(splits, size, rightmost)


def _outputs(values: NDArray, ensemble: Nodes) -> NDArray:
    return values[..., 1:] - values[..., :1] if ensemble.link == "softmax" else values


def _steps(leaves: NDArray, ensemble: Nodes, shape: _Shape) -> NDArray:
    left, right = (shape.rightmost[side[shape.splits]] for side in (ensemble.left, ensemble.right))
    return leaves[left] - leaves[right]


def _unit(ensemble: Nodes, shape: _Shape) -> float:
    """The smallest power of two by which the rounded leaves and steps are within int16."""
    leaf, intercept = abs(ensemble.values).max(initial=0), abs(ensemble.intercept).max()
    if not np.isfinite([leaf, intercept]).all():
        raise ValueError("The model has a leaf or an intercept that is not a finite number.")
    finest = -1000 if ensemble.link == "identity" else _FINEST_LOGIT
    sizes = [(leaf, 16), (intercept, _INTERCEPT_BITS + 1)]
    unit = 2.0 ** max([finest] + [int(np.frexp(size)[1]) - bits for size, bits in sizes if size])
    while True:
        leaves = np.rint(ensemble.values / unit)
        steps = _steps(_outputs(leaves, ensemble), ensemble, shape)
        largest = max(abs(leaves).max(initial=0), abs(steps).max(initial=0))
        if largest <= _INT16 and np.rint(intercept / unit) < 2**_INTERCEPT_BITS:
            return unit
        unit *= 2


def _cuts(ensemble: Nodes, precision: Precision) -> NDArray:
    return ensemble.float32_thresholds() if precision == "float32" else ensemble.threshold


def _tests(
    ensemble: Nodes, splits: NDArray, precision: Precision
) -> tuple[NDArray, dict[str, NDArray]]:
    """Each split's test, and the tables that describe the distinct tests."""
    columns = 2 * ensemble.feature[splits].astype(np.int64) + ensemble.missing_left[splits]
    cuts, sets = _cuts(ensemble, precision)[splits], ensemble.category_set[splits]
    coded = sets >= 0
    operands = np.unique(cuts.view(f"u{cuts.itemsize}"), return_inverse=True)[1]
    seen: dict[bytes, int] = {}
    operands[coded] = [
        seen.setdefault(ensemble.category_sets[row].tobytes(), len(seen)) for row in sets[coded]
    ]
    keys = coded.astype(np.int64) << 62 | columns << 32 | operands
    _, example, tests = np.unique(keys, return_index=True, return_inverse=True)
    tables = {"columns": _narrowest(columns[example]), "cuts": cuts[example[~coded[example]]]}
    if coded.any():
        tables |= _bit_tables(ensemble.category_sets[sets[example[coded[example]]]].astype(bool))
    return tests, tables


def _bit_tables(sets: NDArray) -> dict[str, NDArray]:
    """Category sets end to end, each without the run of equal bits that begins or ends it."""
    codes = np.arange(sets.shape[1])
    changes = sets != sets[:, np.maximum(codes - 1, 0)]
    firsts = _narrowest(np.maximum(changes.argmax(axis=1) - 1, 0))
    if firsts.sum() <= 8 * firsts.nbytes:  # the table would cost more than it saves
        firsts = firsts[:0]
    kept = codes <= (changes * codes).max(axis=1, keepdims=True)
    if firsts.size:
        kept &= codes >= firsts[:, None]
    return {
        "starts": _narrowest(np.concatenate([[0], np.cumsum(kept.sum(axis=1))])),
        "firsts": firsts,
        "bits": np.packbits(sets[kept], bitorder="little"),
    }


def _narrowest(whole: NDArray) -> NDArray:
    return whole.astype(np.min_scalar_type(int(whole.max(initial=0))))
