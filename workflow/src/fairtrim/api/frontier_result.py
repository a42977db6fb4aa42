"""What `frontier` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtrim.api.pruning import pruned_model
from fairtrim.common.messages import listed, unknown
from fairtrim.common.terms import BASE
from fairtrim.metrics.certification import certify_outcomes
from fairtrim.metrics.choice import by_column, constraint_on, shortfall, smallest
from fairtrim.metrics.constraint import Constraint, read_constraints
from fairtrim.metrics.intervals import SHOWN_ALPHA, SHOWN_CONFIDENCE, z_score
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.metrics.table import METRICS
from fairtrim.rows.attributes import Attribute
from fairtrim.selection.result import Selection
from fairtrim.votes.votes import Votes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Watched if no gap is limited. The first two are the same whichever label is positive.
_USUAL_GAPS = (
    "demographic_parity_difference",
    "equalized_odds_difference",
    "mean_prediction_difference",
)


def confidence_among(n_models: int) -> float:
    """The confidence for each of so many models, so that any pick holds at 95% (Bonferroni)."""
    return 1 - (1 - SHOWN_CONFIDENCE) / n_models


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """What each model of a frontier said of the test rows."""

    outcomes: Sequence[Outcomes]
    attributes: Sequence[Attribute]
    min_group_size: float

    def meet(self, constraints: Sequence[Constraint], sure: bool) -> list[bool]:
        """Which models have a certificate that says "met"."""
        options: dict[str, Any] = {"min_group_size": self.min_group_size, "explain": False}
        options["confidence"] = confidence_among(len(self.outcomes)) if sure else None
        found = (
            certify_outcomes(o, constraints, self.attributes, **options) for o in self.outcomes
        )
        return [certificate.status == "met" for certificate in found]


@dataclass(frozen=True, repr=False)
class Frontier:
    """Smaller models by method and size, scored on rows that none of them saw.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per method and size, and the original as `base`. Each score, loss and gap has its 95%
        interval in `<name>_low` and `<name>_high`. With `select_top` there is a `threshold` too.
        With limits, `meets_limits` says which models are certified, as for `smallest`.
    limits : dict
        The bounds, by their columns in `table`.
    methods : dict
        Each label's `method` and the options that it was given.
    small_groups : list
        Those under `min_group_size` scored rows, which are left out of the gaps.
    size : str
        The column that ranks the models: `n_trees`, `n_nodes` or `n_bytes`.
    warnings : sequence of str
        What the model of `smallest()` has lost that was not limited, and whom no limit covers.
    """

    table: pd.DataFrame
    limits: dict[str, Any]
    methods: dict[str, dict[str, Any]]
    small_groups: list[Any]
    _forest: Any = field(compare=False)
    _votes: Votes | None = field(compare=False)
    _selections: dict[tuple[str, int], Selection] = field(compare=False)
    #: By their rows in `table`.
    _compressed: Mapping[int, Any] | None = field(default=None, compare=False)
    size: str = "n_trees"
    warnings: Sequence[str] = ()
    #: None in a frontier that was stored without them.
    _scored: ScoredRows | None = field(default=None, compare=False)

    @property
    def pareto(self) -> pd.DataFrame:
        """The rows that no other beats on size, accuracy and gaps at once.

        The gaps are those that have a limit, or else demographic parity and equalized odds.
        """
        return self.table[self.table["pareto"]]

    def smallest(self, limits: Any = None, *, sure: bool = True) -> Any:
        """The row of the smallest and then most accurate model that meets the limits; or None.

        The pick is certified: although it is the best-looking of many, it breaks a limit in at most
        5% of samples. With ``sure=False`` the estimates decide, and a pick near a limit is then
        likely to break it on other rows. A model that predicts almost one class meets no limit.
        """
        bounds = self.limits if limits is None else by_column(read_constraints(limits))
        self._check_measured(bounds or ())
        if not bounds:
            raise ValueError("Give limits, such as {'accuracy_loss': 0.01}.")
        if self._scored:
            meets = self._scored.meet([constraint_on(*each) for each in bounds.items()], sure)
        else:
            spare = z_score(SHOWN_ALPHA) * sure
            meets = (shortfall(self.table, bounds, spare) == 0) & ~self.table["one_class"]
        return smallest(self.table[meets], self.size) if any(meets) else None

    def choose(self, confidence: float | None = None) -> Any:
        """The row that `fairtrim prune` takes: likely to meet the limits on further rows too.

        It is the smallest with a standard error to spare on every limit, beyond those that a
        certificate at `confidence` takes; or else the one with most to spare. It is never `base`.
        """
        spare = 1 + (z_score(1 - confidence) if confidence else 0)
        smaller = self.table[self.table["method"] != BASE]
        if smaller.empty:
            raise ValueError(" ".join(["There is no smaller model.", *self.warnings]))
        short = shortfall(smaller, self.limits, spare)
        return smallest(smaller, self.size, short, smaller["one_class"])

    def model(
        self,
        method: str | pd.Series,
        n_trees: int | None = None,
        *,
        n_nodes: int | None = None,
        budget: int | None = None,
    ) -> Any:
        """The model that a row scored, with its decision threshold.

        Give the row itself, as `smallest` returns it, or its method and one of its sizes.
        """
        if method is None:
            raise ValueError("There is no such model: `smallest` found none within the limits.")
        row = (
            method if isinstance(method, pd.Series) else self._row(method, n_trees, n_nodes, budget)
        )
        if self._compressed and row.name in self._compressed:
            return self._compressed[row.name]
        if self._votes is None:
            return self._forest
        selection = self._selections[row["method"], row["n_trees"]]
        small = pruned_model(self._forest, selection, self._votes)
        if "threshold" in row:
            small.threshold = row["threshold"]
        return small

    def _row(self, method: str, *sizes: int | None) -> pd.Series:
        tried = self.table[self.table["method"] == method]
        if tried.empty:
            raise ValueError(unknown("method", method, self.table["method"].unique()))
        rows = tried
        key = "budget" if "budget" in tried and tried["budget"].notna().all() else "n_trees"
        choices = f"{key}={listed(tried[key].astype(int), 30)}"
        for column, size in zip(("n_trees", "n_nodes", "budget"), sizes, strict=True):
            if size is not None:
                rows = rows[rows.reindex(columns=[column])[column] == size]
            if rows.empty:
                raise ValueError(f"Method {method!r} has no {column}={size}. It has {choices}.")
        if len(rows) > 1 and len(rows[["n_nodes", *watched(rows, ())]].drop_duplicates()) > 1:
            raise ValueError(f"Method {method!r} has several such models. Say which: {choices}.")
        return rows.iloc[0]

    def plot(self, metrics: Iterable[str] | None = None) -> "Figure":
        """A matplotlib figure of metrics by size; by default, those of `pareto` and `limits`."""
        from fairtrim.reviews.frontier_plot import draw

        usual = dict.fromkeys([*watched(self.table, self.limits), *self.limits])
        names = [metrics] if isinstance(metrics, str) else list(metrics or usual)
        self._check_measured(names)
        spans = {name: constraint_on(name, bound).span for name, bound in self.limits.items()}
        return draw(self.table, names, spans, self.smallest() if self.limits else None, self.size)

    def __repr__(self) -> str:
        shown = ["method", self.size, *watched(self.table, self.limits)]
        rows = self.pareto[shown].sort_values(self.size, kind="stable")
        kind, maker = ("model", "method") if self._compressed else ("forest", "pruner")
        lines = [
            f"The Pareto set of {len(self.table)} {kind}s, on rows that no {maker} saw:",
            rows.to_string(index=False, float_format="{:.3f}".format),
        ]
        if self.small_groups:
            lines.append(f"Too small for the gaps: {listed(self.small_groups)}.")
        if self.limits:
            wanted = " and ".join(str(constraint_on(*limit)) for limit in self.limits.items())
            best = self.smallest()
            found = (
                "none is shown to"
                if best is None
                else f"{best.method}, {self.size}={best[self.size]}"
            )
            lines.append(f"The smallest {kind} that has {wanted}: {found}.")
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def _check_measured(self, columns: Iterable[str]) -> None:
        for name in columns:
            if name in self.table:
                continue
            if (metric := name.partition("[")[0]) not in METRICS:
                raise ValueError(unknown("limit", name, METRICS))
            if metric not in self.table and "positive" in METRICS[metric].needs:
                raise ValueError(f"Pass pos_label: {name!r} depends on which label is positive.")
            raise ValueError(f"{name} was not measured. Give frontier a limit on it.")


def watched(table: pd.DataFrame, limits: Iterable[str]) -> list[str]:
    """The score and the gaps that decide the Pareto set. Without labels, agreement is the score."""
    gaps = [name for name in limits if "groups" in METRICS[name.partition("[")[0]].needs]
    scores = ("accuracy",) if "accuracy" in table else ("rmse", "changed_decisions")
    return [name for name in (*scores, *(gaps or _USUAL_GAPS)) if name in table]
