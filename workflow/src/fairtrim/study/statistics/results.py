"""A study's stored tables, and its metrics as arrays with the splits along the last axis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.terms import BASE
from fairtrim.metrics.names import GAPS, RATIOS, SIGNED
from fairtrim.study.statistics.analysis_settings import FOREST, AnalysisPlan
from fairtrim.study.statistics.parts import narrowed, widened

SCENARIO = ["dataset", "method", "level"]


@dataclass
class Results:
    """What statistics, figures and report read. `results["metrics"]` loads a table once.

    Not every method runs on every model and at every size, so a study is analysed in `parts`:
    one model at its levels, or at its budgets. A part is a `Results` too, and a full grid of
    datasets, methods and sizes. In its plan and its tables, `level` holds the size of either kind.
    """

    plan: AnalysisPlan
    read: Callable[[str], pd.DataFrame]
    #: A dataset's footer and its rows, by the dataset's name.
    describe: Callable[[str], dict[str, Any]]
    rows: Callable[[str], pd.DataFrame]
    _loaded: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._loaded:
            table = self.read(name)
            if "level" in table and "model" not in table:  # stored before studies had models
                table = table.assign(model=FOREST, budget=pd.Series(dtype="Int64"))
            self._loaded[name] = table
        return self._loaded[name]

    def of(self, name: str, dataset: str) -> pd.DataFrame:
        """One dataset's rows of a table."""
        return self[name][self[name]["dataset"] == dataset]

    def parts(self) -> list["Results"]:
        """Each model at its levels and then at its budgets, where any method ran."""
        return [part for part in self._parts.values() if part.plan.methods]

    def whole_parts(self) -> list["Results"]:
        """For each model, a part with the methods that keep it whole. They are at level 0."""
        plan = self.plan
        parts = [self._narrow(model, "level", [0], plan.keep_whole) for model in plan.models]
        return [part for part in parts if part.plan.methods]

    def part(self, model: str, sized_by: str) -> "Results":
        """One model at its sizes of one kind, "level" or "budget"."""
        return self._parts[model, sized_by]

    @cached_property
    def _parts(self) -> dict[tuple[str, str], "Results"]:
        kinds = {"level": self.plan.levels, "budget": self.plan.budgets}
        shrinking = [label for label in self.plan.methods if label not in self.plan.keep_whole]
        return {
            (model, kind): self._narrow(model, kind, sizes, shrinking)
            for model in self.plan.models
            for kind, sizes in kinds.items()
        }

    def _narrow(self, model: str, sized_by: str, sizes: list[int], among: list[str]) -> "Results":
        plan, metrics = self.plan, self["metrics"]
        ran = metrics[(metrics["model"] == model) & metrics[sized_by].isin(sizes)]
        ran = ran[ran["method"].isin(among)]
        methods, reached = set(ran["method"].unique()), set(ran[sized_by].unique())
        own = replace(
            plan,
            models=[model],
            sized_by=sized_by,
            methods=[label for label in plan.methods if label in methods],
            levels=[size for size in sizes if size in reached],
            budgets=[],
            reference=plan.reference if plan.reference in methods else None,
            baseline=plan.baseline if plan.baseline in methods else None,
        )
        return replace(self, plan=own, read=lambda name: narrowed(self[name], own))

    def stacked(
        self, analyse: Callable[["Results"], pd.DataFrame], with_whole: bool = False
    ) -> pd.DataFrame:
        """The tables that `analyse` makes of the parts, as one table of the whole study."""
        parts = self.parts() + (self.whole_parts() if with_whole else [])
        tables = [widened(analyse(part), part.plan) for part in parts]
        table = pd.concat(tables, ignore_index=True)
        if "method" not in table:
            return table
        repeated = table[table["method"] == BASE].duplicated()  # a model's parts share it
        return table.drop(repeated.index[repeated]).reset_index(drop=True)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """The table `metrics` with each gap as its distance from fair: |D| or |log R|."""
        return with_sizes(self["metrics"], self.plan.metrics)

    @cached_property
    def overlap(self) -> NDArray:
        """Per dataset, test rows over all other rows: Nadeau and Bengio's correction."""
        splits = self["splits"]
        tested = splits["rows"].where(splits["role"] == "test", 0).groupby(splits["dataset"]).sum()
        everything = splits.groupby("dataset")["rows"].sum()
        return (tested / (everything - tested))[self.plan.datasets].to_numpy()

    @cached_property
    def same_rows(self) -> NDArray:
        """Per dataset, whether `test_where` gives every split the same test rows."""
        return np.array(["test_where" in self.describe(name) for name in self.plan.datasets])

    @cached_property
    def tested_share(self) -> NDArray:
        """Per dataset, one split's test rows as a share of the rows that any split tests."""
        one, splits = self.overlap / (1 + self.overlap), self["splits"]["split"].nunique()
        return np.where(self.same_rows, 1, one / (1 - (1 - one) ** splits))

    @cached_property
    def complete(self) -> NDArray:
        """Of a part, per (dataset, method, size), whether every split has a model that fits."""
        return np.isfinite(self.grid(self["metrics"], ["accuracy"])[0]).all((-1, -2))

    def grid(self, table: pd.DataFrame, columns: Sequence[str]) -> tuple[NDArray, NDArray]:
        """A part's pruned and unpruned values, as (dataset, method, size, column, split).

        The base has one method and one size, so the two arrays subtract. Only the datasets in
        `table` are there.
        """
        present = set(table["dataset"].unique())
        datasets = [name for name in self.plan.datasets if name in present]
        splits = np.sort(table["split"].unique())
        indexed = table.set_index([*SCENARIO, "split"])[list(columns)]

        def block(methods: list[str], levels: list[int]) -> NDArray:
            axes: list[Any] = [datasets, methods, levels, splits]
            values = indexed.reindex(pd.MultiIndex.from_product(axes)).to_numpy(float)
            return values.reshape(*map(len, axes), len(columns)).swapaxes(-1, -2)

        return block(self.plan.methods, self.plan.levels), block([BASE], [0])

    def axes(self, **last: Sequence[Any]) -> dict[str, Sequence[Any]]:
        """The names along a grid's axes, for `flatten`."""
        plan = self.plan
        return {"dataset": plan.datasets, "method": plan.methods, "level": plan.levels, **last}


def with_sizes(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Replace signed metrics and ratios by their size. Any other metric stays as it is."""
    compared = (name for name in metrics if name in GAPS + SIGNED)
    return table.assign(**{name: size_of(table[name].to_numpy(float), name) for name in compared})


def size_of(values: NDArray, gap: str) -> NDArray:
    """A gap's distance from fair: |D| or |log R|. A ratio of 0 has none."""
    return abs(np.log(np.where(values > 0, values, np.nan)) if gap in RATIOS else values)


def flatten(axes: Mapping[str, Any], columns: Mapping[str, Any]) -> pd.DataFrame:
    """Arrays over named axes as a table with one row per cell."""
    shape = tuple(map(len, axes.values()))
    table = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    return table.assign(**{k: np.broadcast_to(v, shape).ravel() for k, v in columns.items()})
