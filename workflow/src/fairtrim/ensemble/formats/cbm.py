"""CatBoost's binary file, decoded into the document that CatBoost would save as JSON.

The file is "CBM1", a FlatBuffer of the trees, and a FlatBuffer for each table of target statistics.
A FlatBuffer does not name its fields. They are numbered here as in CatBoost's schemas.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAGIC = b"CBM1"
_NAN_TREATMENTS = ("AsIs", "AsFalse", "AsTrue")
_STATISTICS = (
    "Borders",
    "Buckets",
    "BinarizedTargetMeanValue",
    "FloatTargetMeanValue",
    "Counter",
    "FeatureFreq",
)
_BUCKET = np.dtype([("hash", "<u8"), ("row", "<u4")])


def loads(data: bytes) -> dict[str, Any]:
    """The document, as far as it bears on predictions. Long lists are NumPy arrays."""
    end = 8 + _number(data, 4, "<u4")
    core = _Table.root(data, 4)
    trees, is_symmetric = core.table(1), not len(core.table(1).array(10, "<u4"))
    return {
        "model_info": {pair.text(0): pair.text(1) for pair in core.tables(2)},
        "features_info": _features(trees),
        "ctr_data": dict(_statistics(data, end)) if len(trees.array(7, "<u4")) else {},
        "oblivious_trees" if is_symmetric else "trees": list(
            _symmetric_trees(trees) if is_symmetric else _nested_trees(trees)
        ),
        "scale_and_bias": [
            trees.number(14, "<f8", 1.0),
            trees.array(16, "<f8").tolist() or [trees.number(15, "<f8")] * trees.number(0),
        ],
    }


def _array(data: bytes, start: int, dtype: Any, count: int) -> NDArray:
    if not 0 <= start <= len(data) - count * np.dtype(dtype).itemsize:
        raise ValueError("it points beyond its end")
    return np.frombuffer(data, dtype, count, start)


def _number(data: bytes, start: int, dtype: str) -> Any:
    return _array(data, start, dtype, 1).item()


class _Table:
    """A FlatBuffer's table. A field that has its default value is left out of the file."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self.data, self.start = data, pointer + _number(data, pointer, "<u4")
        layout = self.start - _number(data, self.start, "<i4")
        offsets = _array(data, layout, "<u2", _number(data, layout, "<u2") // 2)[2:].tolist()
        self.places = {field: self.start + at for field, at in enumerate(offsets) if at}

    @classmethod
    def root(cls, data: bytes, start: int) -> "_Table":
        """Of the FlatBuffer whose size stands at `start`."""
        return cls(_array(data, start + 4, "u1", _number(data, start, "<u4")).tobytes(), 0)

    def number(self, field: int, dtype: str = "<i4", default: float = 0) -> Any:
        return _number(self.data, self.places[field], dtype) if field in self.places else default

    def array(self, field: int, dtype: Any) -> NDArray:
        if field not in self.places:
            return np.empty(0, dtype)
        start = self._target(field)
        return _array(self.data, start + 4, dtype, _number(self.data, start, "<u4"))

    def text(self, field: int) -> str:
        return self.array(field, "u1").tobytes().decode()

    def table(self, field: int) -> "_Table":
        if field not in self.places:
            raise ValueError("a part of it is missing")
        return _Table(self.data, self.places[field])

    def tables(self, field: int) -> list["_Table"]:
        count = len(self.array(field, "<u4"))
        return [_Table(self.data, self._target(field) + 4 * (1 + k)) for k in range(count)]

    def _target(self, field: int) -> int:
        return self.places[field] + self.number(field, "<u4")


def _features(trees: _Table) -> dict[str, Any]:
    one_hot = {part.number(0, default=-1): part.array(1, "<i4") for part in trees.tables(6)}
    return {
        "float_features": [
            {
                "has_nans": part.number(0, "u1"),
                "flat_feature_index": part.number(2, default=-1),
                "borders": part.array(3, "<f4"),
                "feature_id": part.text(4),
                "nan_value_treatment": _NAN_TREATMENTS[part.number(5, "u1")],
            }
            for part in trees.tables(5)
        ],
        "categorical_features": [
            {
                "flat_feature_index": part.number(1, default=-1),
                "feature_id": part.text(2),
                "values": one_hot.get(part.number(0, default=-1), ()),
            }
            for part in trees.tables(4)
        ],
        "ctrs": [
            _statistic(part.table(0)) | {"borders": part.array(1, "<f4")}
            for part in trees.tables(7)
        ],
        "text_features": trees.tables(12),
        "embedding_features": trees.tables(18),
    }


def _statistic(settings: _Table) -> dict[str, Any]:
    return _subject(settings.table(0)) | {
        "target_border_idx": settings.number(1),
        "prior_numerator": settings.number(2, "<f4"),
        "prior_denomerator": settings.number(3, "<f4", 1),  # so CatBoost spells it
        "shift": settings.number(4, "<f4"),
        "scale": settings.number(5, "<f4", 1),
    }


def _subject(base: _Table) -> dict[str, Any]:
    """What a statistic counts, and in which groups of rows."""
    parts, kind = base.table(0), _STATISTICS[base.number(1, "u1")]
    elements = [
        *({"cat_feature_index": index} for index in parts.array(0, "<i4").tolist()),
        *({"float_feature_index": i, "border": b} for i, b in parts.array(1, "<i4,<f4").tolist()),
        *({"cat_feature_index": i, "value": v} for i, v in parts.array(2, "<i4,<i4").tolist()),
    ]
    identifier = json.dumps([elements, kind, base.number(2)])
    return {"elements": elements, "ctr_type": kind, "identifier": identifier}


def _statistics(data: bytes, start: int) -> Iterator[tuple[str, dict[str, Any]]]:
    n_tables, start = _number(data, start, "<u4"), start + 4
    for _ in range(n_tables):
        table, start = _Table.root(data, start), start + 4 + _number(data, start, "<u4")
        subject, cells = _subject(table.table(0)), table.array(2, "u1")
        if subject["ctr_type"].endswith("MeanValue"):
            counts = np.array(cells.view("<f4,<i4").tolist()).reshape(-1, 2)
        else:
            is_by_class = subject["ctr_type"] in ("Borders", "Buckets")
            counts = cells.view("<i4").reshape(-1, table.number(4) if is_by_class else 1)
        buckets = table.array(1, "u1").view(_BUCKET)
        buckets = buckets[buckets["hash"] != 2**64 - 1]  # which marks an empty one
        rows = np.column_stack([buckets["hash"].astype(object), counts[buckets["row"]]])
        shape = {"hash_stride": rows.shape[1], "counter_denominator": table.number(3)}
        yield subject["identifier"], {"hash_map": rows.ravel(), **shape}


def _symmetric_trees(trees: _Table) -> Iterator[dict[str, Any]]:
    splits, values, weights = trees.array(1, "<i4"), trees.array(8, "<f8"), trees.array(9, "<f8")
    outputs, first = trees.number(0), 0
    for depth, start in zip(*(trees.array(field, "<u4").tolist() for field in (2, 3)), strict=True):
        own = splits[start : start + depth].tolist()
        end = first + 2 ** len(own)
        yield {
            "splits": [{"split_index": split} for split in own],
            "leaf_values": values[first * outputs : end * outputs],
            "leaf_weights": weights[first:end],
        }
        first = end
    if first * outputs != len(values):
        raise ValueError("its trees have not as many leaves as it has values")


def _nested_trees(trees: _Table) -> Iterator[dict[str, Any]]:
    """A node gives the steps to its children. A step of 0 leads to the node's own leaf."""
    splits, values, weights = trees.array(1, "<i4"), trees.array(8, "<f8"), trees.array(9, "<f8")
    steps, leaves = trees.array(10, "<u2,<u2").tolist(), trees.array(11, "<u4").tolist()
    outputs, seen = trees.number(0), set()

    def leaf(node: int) -> dict[str, Any]:
        weight = weights[leaves[node] // outputs] if len(weights) else 0
        return {"value": values[leaves[node] : leaves[node] + outputs], "weight": weight}

    def subtree(node: int) -> dict[str, Any]:
        if node in seen:
            raise ValueError("its nodes do not form trees")
        seen.add(node)
        if not any(steps[node]):
            return leaf(node)
        left, right = (subtree(node + step) if step else leaf(node) for step in steps[node])
        return {"split": {"split_index": int(splits[node])}, "left": left, "right": right}

    return map(subtree, trees.array(3, "<u4").tolist())
