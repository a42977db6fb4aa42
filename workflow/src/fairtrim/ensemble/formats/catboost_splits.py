"""What CatBoost's splits ask of a row: a number, a category, or a target statistic.

A target statistic is a number that was stored for each category in training, such as the share of
its rows with a positive label. It may be stored for combinations too: job, town and age > 30.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.formats.city_hash import city_hash

_COMBINING = np.uint64(0x4906BA494954CB65)
#: From a column or a statistic to its value in each row. A category's value is its hash.
Values = Callable[["int | Statistic"], NDArray]


@dataclass(frozen=True)
class Condition:
    """A row goes right if its `subject` is above `value`, or for a category equal to it."""

    subject: "int | Statistic"
    value: float
    is_category: bool = False

    @property
    def columns(self) -> set[int]:
        return {self.subject} if isinstance(self.subject, int) else self.subject.columns

    def holds(self, values: Values) -> NDArray:
        own = values(self.subject)
        return own == self.value if self.is_category else own > self.value


@dataclass(frozen=True, eq=False)
class Statistic:
    """A number for each combination of some columns' categories and some conditions."""

    categories: tuple[int, ...]
    conditions: tuple[Condition, ...]
    #: The hashes of the combinations that were seen, in order.
    keys: NDArray
    #: One for each key, and last the one for any other.
    numbers: NDArray

    @property
    def columns(self) -> set[int]:
        return set(self.categories).union(*(condition.columns for condition in self.conditions))

    def places(self, values: Values) -> NDArray:
        """Each row's place in `keys`, or −1."""
        parts = [*map(values, self.categories), *(c.holds(values) for c in self.conditions)]
        key = np.zeros(len(parts[0]), np.uint64)
        for part in parts:
            key = _COMBINING * (key + _COMBINING * part.astype(np.int64).view(np.uint64))
        places = self.keys.searchsorted(key)
        return np.where(np.append(self.keys, np.uint64(0))[places] == key, places, -1)


def category_text(category: Any) -> str:
    """CatBoost knows a category by its text, so to it 7 and "7" are one.

    Examples
    --------
    >>> [category_text(category) for category in (7, 7.0, "07", True)]
    ['7', '7', '07', '1']
    """
    if isinstance(category, Real | np.bool_) and category % 1 == 0:
        return str(int(category))  # type: ignore[arg-type]
    return category.decode() if isinstance(category, bytes) else str(category)


def hashes(categories: Sequence[Any]) -> NDArray:
    """The signed 32 bits that CatBoost stores in the place of each category."""
    found = (city_hash(category_text(category).encode()) % 2**32 for category in categories)
    return np.fromiter(found, np.uint32).view(np.int32)


def read_conditions(document: Mapping[str, Any]) -> Iterator[Condition]:
    """Every condition of a saved model, in the order in which its splits number them."""
    features = document["features_info"]
    numbers, categories = (
        features.get(f"{kind}_features", ()) for kind in ("float", "categorical")
    )

    def condition(element: Mapping[str, Any]) -> Condition:
        if "border" in element:
            column = numbers[element["float_feature_index"]]["flat_feature_index"]
            return Condition(column, np.float32(element["border"]).item())
        column = categories[element["cat_feature_index"]]["flat_feature_index"]
        return Condition(column, int(element.get("value", 0)), is_category=True)

    for index, feature in enumerate(numbers):
        for border in feature.get("borders") if feature.get("borders") is not None else ():
            yield condition({"float_feature_index": index, "border": border})
    for index, feature in enumerate(categories):
        for value in feature.get("values", ()):
            yield condition({"cat_feature_index": index, "value": value})
    for settings in features.get("ctrs", ()):
        parts = [(condition(e), "border" in e or "value" in e) for e in settings["elements"]]
        whole: Any = tuple(part.subject for part, is_tested in parts if not is_tested)
        if not parts:
            raise ValueError("a statistic is of no column")
        statistic = Statistic(
            whole,
            tuple(part for part, is_tested in parts if is_tested),
            *_table(settings, document["ctr_data"][settings["identifier"]]),
        )
        for border in settings["borders"]:
            yield Condition(statistic, np.float32(border).item())


def _table(settings: Mapping[str, Any], stored: Mapping[str, Any]) -> tuple[NDArray, NDArray]:
    """The keys and their numbers, (count + prior) / (total + prior), shifted and scaled."""
    rows = np.asarray(stored["hash_map"], object).reshape(-1, stored["hash_stride"])
    keys, first = np.unique(np.fromiter(map(int, rows[:, 0]), np.uint64), return_index=True)
    cells = np.pad(rows[first, 1:].astype(float), ((0, 1), (0, 0)))  # no rows of any other key
    kind, label = settings["ctr_type"], settings["target_border_idx"]
    if kind in ("Counter", "FeatureFreq"):
        count, total = cells[:, 0], np.full(len(cells), stored["counter_denominator"])
    elif kind.endswith("MeanValue"):
        count, total = cells.T
    else:  # the cells count the rows of each label, or of each range of a number
        count = cells[:, label] if kind == "Buckets" else cells[:, label + 1 :].sum(1)
        total = cells.sum(1)
    names = "prior_numerator", "prior_denomerator", "shift", "scale"
    above, below, shift, scale = (np.float32(float(settings[name])) for name in names)
    return keys, ((count.astype("f4") + above) / (total.astype("f4") + below) + shift) * scale
