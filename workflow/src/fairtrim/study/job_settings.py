"""The inputs, settings, threads and resources of each job of the pruning study.

A job gets only the settings that it needs, because a change in its settings reruns it.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from fairtrim.common.terms import BASE
from fairtrim.data.sources import only
from fairtrim.selection.registry import BUILT_IN, REFIT_STEP, trees_kept
from fairtrim.study import grid, layout
from fairtrim.study.config import method_options, n_splits
from fairtrim.study.fit_methods import module_of
from fairtrim.study.own_metrics import metric_files
from fairtrim.study.swept_bounds import at_bound

#: Compressed megabytes of a dataset for which a model gets a further thread, and the most it gets.
_MB_PER_THREAD, _MOST_THREADS = 4, 8
#: The pruners that score many whole sub-forests, and the sizes that a budget may have one try.
_SEARCHES, _SIZES_TRIED = ("genetic", "glowworm", "weighted", "l1", "fair"), 4


@dataclass(frozen=True)
class JobSettings:
    """Functions of a job's wildcards, for the rules' `input`, `params` and `resources`."""

    study: Mapping[str, Any]
    #: The study's folder as the rules name it, and where a module's `prefix:` has put it.
    root: str
    on_disk: str

    @property
    def splits(self) -> range:
        return range(n_splits(self.study))

    @cached_property
    def cells(self) -> list[grid.GridCell]:
        return grid.cells(self.study)

    def models_of(self, *, forests: bool) -> str:
        """A pattern for the wildcard `at_model`: the forests, or the boosted models."""
        labels = (k for k, m in self.study["models"].items() if grid.is_forest(m) == forests)
        spelled = (layout.wildcards_of(model=label)["at_model"] for label in labels)
        return "|".join(["(?!)", *map(re.escape, spelled)])  # one of them may be empty

    def methods_of(self, kind: str) -> str:
        """A pattern for the wildcard `method`."""
        methods = self.study["methods"]
        return only(layout.escaped(k) for k in methods if grid.kind_of(methods[k]) == kind)

    def tables(self, datasets: Iterable[str]) -> list[str]:
        """The prepared tables of these datasets."""
        return [self._path(layout.DATASET, dataset=dataset) for dataset in datasets]

    def nodes(self) -> list[str]:
        """All votes, so that a deleted one is made again before a job needs it, and all scores."""
        votes = [{"model": m, "split": s} for m in self.study["models"] for s in self.splits]
        scores = [cell._asdict() for cell in self.cells]
        return [
            self._path(pattern, dataset=dataset, **place)
            for pattern, places in ((layout.VOTES, votes), (layout.SCORES, scores))
            for dataset in self.study["datasets"]
            for place in places
        ]

    def predictions(self) -> list[str]:
        """Every cell's, if the study asks for them."""
        datasets = self.study["datasets"] if self.study["predictions"] else ()
        places = [{"dataset": name, **cell._asdict()} for name in datasets for cell in self.cells]
        return [self._path(layout.PREDICTIONS, **place) for place in places]

    def tallied(self, wildcards: Any) -> list[str]:
        """A dataset's splits, and the votes of the job's model on each."""
        names = layout.names(wildcards)
        patterns = [layout.SPLIT, layout.VOTES][: 1 + (names["model"] != layout.ANY_MODEL)]
        return [self._path(pattern, **names, split=s) for pattern in patterns for s in self.splits]

    def selection(self, wildcards: Any) -> list[str]:
        """What a method made, for the job that scores or exports it. The whole model has none."""
        names = layout.names(wildcards)
        if names["method"] == BASE:
            return []
        return [self._path(layout.SELECTION, **names | {"model": self._made_for(names)})]

    def dataset(self, wildcards: Any) -> str:
        return layout.names(wildcards)["dataset"]

    def source(self, wildcards: Any) -> Mapping[str, Any]:
        """The configuration of the job's dataset."""
        return self.study["datasets"][self.dataset(wildcards)]

    def split(self, wildcards: Any) -> dict[str, Any]:
        splits = self.study["splits"]
        kfold = splits["scheme"] == "kfold"
        return {
            "seed": self.study["seed"],
            "scheme": splits["scheme"],
            "folds": splits["folds"] if kfold else 1,
            "test_size": 0 if kfold else splits["test_size"],
            "holdout": splits["prune_on"] == "holdout",
        }

    def boosted(self, wildcards: Any) -> dict[str, Any]:
        return {"seed": self.study["seed"], "model": dict(sorted(self._model(wildcards).items()))}

    def forest(self, wildcards: Any) -> dict[str, Any]:
        return self.boosted(wildcards) | {"prune_on": self.study["splits"]["prune_on"]}

    def each_split(self, wildcards: Any) -> dict[str, Any]:
        return {"n_splits": len(self.splits)}

    def method(self, wildcards: Any) -> dict[str, Any]:
        entry, names = self._method(wildcards), layout.names(wildcards)
        settings = self.each_split(wildcards) | {
            "seed": self.study["seed"],
            "method": entry["method"],
            "options": method_options(at_bound(entry, names.get("bound"))),
        }
        if "level" in names and not grid.keeps_whole(entry):
            n_trees = self._model(wildcards)["n_estimators"]
            settings["k"] = trees_kept(n_trees, int(names["level"]))
        return settings

    def baseline(self, wildcards: Any) -> dict[str, Any]:
        return self.method(wildcards) | {"model": dict(sorted(self._model(wildcards).items()))}

    def baseline_code(self, wildcards: Any) -> list[str | Path]:
        return [module_of(self._method(wildcards)["method"])]

    def prune_code(self, wildcards: Any) -> list[str | Path]:
        entry = self._method(wildcards)
        name = entry["method"]
        own = f"fairtrim.selection.methods.{name}" if name in BUILT_IN else Path(name).resolve()
        return [own, REFIT_STEP] if entry.get("refit_leaves") else [own]

    def made(self, wildcards: Any) -> dict[str, Any]:
        """Where a job finds the model of its cell."""
        names = layout.names(wildcards)
        is_pruned = names["method"] == BASE or grid.kind_of(self._method(wildcards)) == "pruner"
        return {
            "from_votes": is_pruned and grid.is_forest(self._model(wildcards)),
            "made_for": self._made_for(names),
        }

    def each_model(self, wildcards: Any) -> dict[str, Any]:
        return self.each_split(wildcards) | self.made(wildcards)

    def metrics(self, wildcards: Any) -> dict[str, Any]:
        return self.each_model(wildcards) | {"metrics": metric_files(self.study["metrics"])}

    def metrics_code(self, wildcards: Any) -> list[Path]:
        return self._metric_paths

    def grid(self, wildcards: Any) -> dict[str, Any]:
        made_for = [self._made_for(cell._asdict()) for cell in self.cells]
        datasets = list(self.study["datasets"])
        return {"datasets": datasets, "made_for": made_for, **grid.describe(self.study)}

    def costs(self, wildcards: Any) -> dict[str, Any]:
        return self.grid(wildcards) | {"predictions": self.study["predictions"]}

    def forest_threads(self, wildcards: Any) -> int:
        return min(
            _MOST_THREADS, 1 + int(self._megabytes(layout.DATASET, wildcards) / _MB_PER_THREAD)
        )

    def model_scale(self, per_mb: float) -> Any:
        """An amount per megabyte of dataset, grown by the number and the depth of the trees."""

        def amount(wildcards: Any) -> float:
            model = self._model(wildcards)
            n_trees = model.get("n_estimators", model.get("max_iter", 100))
            depth = model.get("max_depth") or (24 if model and grid.is_forest(model) else 8)
            return per_mb * max(1, n_trees / 100) * max(1, min(depth, 24) / 8)

        return amount

    def votes_memory(self, wildcards: Any) -> float:
        """Megabytes for a job that holds one split's votes at a time."""
        refits = bool(self._method(wildcards).get("refit_leaves"))
        return 300 + 200 * refits + (60 + 40 * refits) * self._megabytes(layout.VOTES, wildcards)

    def votes_minutes(self, wildcards: Any) -> float:
        """Minutes for a job that goes through every split's votes, and may wait for a solver."""
        entry = self._method(wildcards)
        solving = (
            entry.get("time_limit", 60) / 60 if entry.get("solver", "search") != "search" else 0
        )
        per_mb = 0.5 if entry.get("refit_leaves") or entry.get("method") in _SEARCHES else 0.1
        one = solving + per_mb * (1 + self._megabytes(layout.VOTES, wildcards))
        return len(self.splits) * one * (_SIZES_TRIED if self._budget(wildcards) else 1)

    def rows_memory(self, wildcards: Any) -> float:
        """Megabytes for a job that fits on a dataset's rows, one split at a time."""
        per_mb = self.model_scale(250)(wildcards) + self._budget(wildcards) / 4
        return 600 + per_mb * self._megabytes(layout.DATASET, wildcards)

    def predictions_memory(self, wildcards: Any) -> float:
        """Megabytes for a job that holds one model, and every split's test rows."""
        per_mb = self.model_scale(250)(wildcards) + 10 * len(self.splits)
        return 400 + per_mb * self._megabytes(layout.DATASET, wildcards)

    def rows_minutes(self, wildcards: Any) -> float:
        """Minutes for such a job. Constraints, as in `reductions`, take many fits."""
        fits = 5 if self._method(wildcards).get("constraints") else 1
        per_mb = self.model_scale(1)(wildcards) + fits * self._budget(wildcards) / 512
        return len(self.splits) * (0.2 + per_mb * self._megabytes(layout.DATASET, wildcards))

    def own_request(self, key: str, default: Any) -> Any:
        """A resource of a method's job: what it asks for, doubled per retry, or `default`."""

        def request(wildcards: Any, input: Any, attempt: int) -> int:
            own = self._method(wildcards)["resources"].get(key)
            return own * 2 ** (attempt - 1) if own else default(wildcards, input, attempt)

        return request

    def method_threads(self, wildcards: Any) -> int:
        return self._method(wildcards)["resources"].get("threads", 1)

    @cached_property
    def _metric_paths(self) -> list[Path]:
        return [Path(file).resolve() for file in metric_files(self.study["metrics"])]

    def _made_for(self, cell: Mapping[str, Any]) -> str:
        """A baseline that reads no base model serves all that have no class weights."""
        entry, model = self.study["methods"].get(cell["method"]), cell["model"]
        shared = (
            entry and entry["method"] in (*grid.RETRAINING, "reductions") and cell.get("budget")
        )
        weighted = self.study["models"][model].get("class_weight")
        return layout.ANY_MODEL if shared and not weighted else model

    def _method(self, wildcards: Any) -> Mapping[str, Any]:
        return self.study["methods"].get(layout.names(wildcards)["method"], {})

    def _model(self, wildcards: Any) -> Mapping[str, Any]:
        return self.study["models"].get(layout.names(wildcards)["model"], {})

    def _budget(self, wildcards: Any) -> int:
        return int(layout.names(wildcards).get("budget", 0))

    def _path(self, pattern: str, **wildcards: Any) -> str:
        return f"{self.root}/{layout.fill(pattern, **wildcards)}"

    def _megabytes(self, pattern: str, wildcards: Any) -> float:
        """The size of the dataset's file, or its first split's; 0 before that is made."""
        try:
            path = Path(self.on_disk, pattern.format_map({**wildcards, "split": 0}))
            return path.stat().st_size / 2**20
        except FileNotFoundError:
            return 0
