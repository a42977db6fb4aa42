"""A split's votes as a Parquet file with one row per array.

Every prune job reads every split's votes, so their layout decides what a study costs. An array is
stored as its raw bytes in a row group of its own, and a job decompresses only those that it uses.
The footer gives each array's type and shape. A deep forest's arrays are stored in packed forms.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fairtrim.common import artifacts
from fairtrim.common.columns import as_arrow, as_table
from fairtrim.votes import leaf_packing, packing
from fairtrim.votes.stored_trees import Counts, StoredTrees, packed_trees, plain_trees
from fairtrim.votes.votes import ROW_FIELDS, Tree, Votes

#: For `artifacts.write`.
PARQUET_OPTIONS: dict[str, Any] = {
    "row_group_size": 1,
    "use_dictionary": False,
    "write_statistics": False,
}
#: A forest of more nodes is packed. For a smaller one, unpacking would cost more than it saves.
PACKED_NODES = 200_000
_SCALARS = (
    "group_names",
    "threshold",
    "positive",
    "class_weights",
    "min_group_size",
    "group_columns",
    "attributes",
    "favorable",
    "group_use",
    "chosen_groups",
)
_MASKS = ("out_of_bag", "predictions")
#: A Parquet value must stay under 2 GiB, so a longer array takes several rows.
_PIECE_BYTES = 2**28


def votes_table(
    parts: Mapping[str, Votes],
    further: Mapping[str, NDArray] | None = None,
    counts: Sequence[Counts] = (),
) -> tuple[pa.Table, dict[str, Any]]:
    """The table and the footer for several sets of rows on one forest, and any further arrays.

    A packed forest's nodes are stored as each tree's `counts`, if those give them to the bit.
    """
    trees = next(iter(parts.values())).trees
    ends = np.cumsum([len(tree.left) for tree in trees])
    is_packed = ends[-1] > PACKED_NODES
    nodes = packed_trees(trees, counts) if is_packed else plain_trees(trees)
    arrays = {f"trees/{name}": array for name, array in ({"ends": ends} | nodes).items()}
    for part, votes in parts.items():
        for name in (
            *ROW_FIELDS,
            "group_splits",
            *["predictions"] * (part == "prune" and votes.n_classes == 2),
        ):
            if (array := getattr(votes, name)) is None:
                continue
            if name == "leaves" and is_packed and array.size:
                packed = leaf_packing.pack_leaves(array)
                arrays |= {f"{part}/{name}#{key}": own for key, own in packed.items()}
            else:
                arrays[f"{part}/{name}"] = np.packbits(array, axis=1) if name in _MASKS else array

    names: list[str] = []
    pieces: list[pa.Array] = []
    index: dict[str, dict[str, Any]] = {}
    for name, array in {**arrays, **(further or {})}.items():
        in_planes = bool(is_packed and array.dtype.kind in "iu" and array.itemsize > 1)
        plain = packing.as_planes(array) if in_planes else array
        data = np.ascontiguousarray(plain).reshape(-1).view(np.uint8)
        starts = range(0, len(data), _PIECE_BYTES)
        rows = list(range(len(names), len(names) + len(starts)))
        index[name] = {"dtype": array.dtype.str, "shape": array.shape, "rows": rows}
        index[name] |= {"planes": True} if in_planes else {}
        names += [name] * len(rows)
        pieces += [_as_value(data[start : start + _PIECE_BYTES]) for start in starts]
    scalars = {part: {key: getattr(v, key) for key in _SCALARS} for part, v in parts.items()}
    table = as_table({"array": as_arrow(names), "bytes": pa.chunked_array(pieces)})
    return table, {"arrays": index, "parts": scalars, "format_version": 3 if is_packed else 2}


def read_votes(path: Path, part: str) -> Votes:
    """One part's votes: `prune`, `test`, or `audit/<attribute>`."""
    return StoredVotes(path).votes(part)


class StoredVotes:
    """An open file of votes. Indexing it reads an array by name, inside the block `reading()`."""

    def __init__(
        self, path: Path, reading: Callable[[], AbstractContextManager] = nullcontext
    ) -> None:
        self.file, self.meta = artifacts.open_file(path)
        self._reading = reading

    def __contains__(self, name: str) -> bool:
        return name in self.meta["arrays"]

    def __getitem__(self, name: str) -> NDArray:
        entry = self.meta["arrays"][name]
        if not entry["rows"]:
            return np.zeros(entry["shape"], entry["dtype"])
        dtype = np.dtype(entry["dtype"])
        with self._reading():
            column = self.file.read_row_groups(entry["rows"], ["bytes"], use_threads=False)["bytes"]
            pieces = [np.frombuffer(piece.as_buffer(), np.uint8) for piece in column]
            data = np.concatenate(pieces) if pieces[1:] else pieces[0]
            flat = packing.from_planes(data, dtype) if "planes" in entry else data.view(dtype)
        flat.flags.writeable = False
        return flat.reshape(entry["shape"])

    @cached_property
    def node_counts(self) -> NDArray:
        """Each tree's."""
        return np.diff(self["trees/ends"], prepend=0)

    def leaves(self, part: str) -> NDArray:
        name = f"{part}/leaves"
        is_format_2 = f"{name}#steps" in self
        return self.unpacked(
            name, packing.unpack_steps if is_format_2 else leaf_packing.unpack_leaves
        )

    def votes(self, part: str) -> Votes:
        votes = object.__new__(_LazyVotes)
        known = vars(votes)
        known.update(self.meta["parts"][part], _stored=self, _part=part, _shared={})
        known["_nodes"] = StoredTrees(self)
        for name in {*ROW_FIELDS, "group_splits"} - {"leaves", "out_of_bag"}:
            if f"{part}/{name}" in self:
                known[name] = self[f"{part}/{name}"]
        if f"{part}/out_of_bag" in self:
            known["out_of_bag"] = self.bits(f"{part}/out_of_bag", votes.n_rows).view(bool)
        return votes

    def bits(self, name: str, n_rows: int) -> NDArray:
        """An array of 0 and 1 for each tree and row."""
        bits = np.unpackbits(self[name], axis=1, count=n_rows)
        bits.flags.writeable = False
        return bits

    def unpacked(self, name: str, unpack: Callable[..., NDArray]) -> NDArray:
        """An array that may be stored as its parts, each under `<name>#<part>`."""
        if name in self:
            return self[name]
        own = [key for key in self.meta["arrays"] if key.rpartition("#")[0] == name]
        with self._reading():
            array = unpack(**{key.rpartition("#")[2]: self[key] for key in own})
        array.flags.writeable = False
        return array


class _LazyVotes(Votes):
    """Votes that read their leaves and nodes on first use. Most pruners use neither."""

    _stored: StoredVotes
    _nodes: StoredTrees
    _part: str

    def __new__(cls, *given: Any, **named: Any) -> Any:
        return Votes(*given, **named)  # what `dataclasses.replace` makes is whole

    def __reduce__(self) -> tuple[type, tuple]:
        return Votes, tuple(getattr(self, field.name) for field in fields(self) if field.init)

    @cached_property
    def trees(self) -> Sequence[Tree]:
        return self._nodes.whole

    @cached_property
    def leaves(self) -> NDArray:
        return self._stored.leaves(self._part)

    @cached_property
    def predictions(self) -> NDArray:
        if (name := f"{self._part}/predictions") in self._stored:
            return self._stored.bits(name, self.n_rows)
        return super().predictions

    @property
    def n_trees(self) -> int:
        return len(self._stored.node_counts)

    @property
    def n_classes(self) -> int:
        return self._nodes.n_classes

    def mean_probabilities(
        self, kept: Sequence[int] | NDArray, node_values: Sequence[NDArray] | None = None
    ) -> NDArray:
        own = node_values or [self._nodes.probabilities(tree) for tree in kept]
        return super().mean_probabilities(kept, own)


def _as_value(data: NDArray) -> pa.Array:
    ends = pa.py_buffer(np.array([0, len(data)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(data)])
