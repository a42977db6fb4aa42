"""The methods by which a compressed model explains itself, and its query."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.reasons import USUAL_COUNT, Reasons
from fairtrim.explanations.scorecard import Scaling, Scorecard
from fairtrim.explanations.shapley import contributions
from fairtrim.explanations.shares import measured
from fairtrim.export import save
from fairtrim.rows.columns import as_weights

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Explaining:
    """For an estimator that holds its trees as `tree_model_`."""

    tree_model_: TreeModel

    def describe(
        self,
        *,
        favorable_label: Any = None,
        points_to_double_odds: float = Scaling.points_to_double_odds,
        base_points: float = Scaling.base_points,
        base_odds: float = Scaling.base_odds,
    ) -> str:
        """The whole model in the table's own words: its inputs by weight, and its rules.

        An additive model is shown as a scorecard.

        Parameters
        ----------
        favorable_label, points_to_double_odds, base_points, base_odds : optional
            As for `scorecard`.

        Returns
        -------
        str
            Print it. A notebook shows it as tables.
        """
        from fairtrim.explanations.description import describe

        scaling = Scaling(points_to_double_odds, base_points, base_odds)
        return describe(self._trees(), scaling, favorable_label)

    def scorecard(
        self,
        *,
        favorable_label: Any = None,
        points_to_double_odds: float = Scaling.points_to_double_odds,
        base_points: float = Scaling.base_points,
        base_odds: float = Scaling.base_odds,
    ) -> pd.DataFrame:
        """The points of an additive model, for each range or category of each column.

        Parameters
        ----------
        favorable_label : optional
            The outcome that more points make more probable, if the model does not know it. If
            nobody names one, it is `pos_label`, or else the second class.
        points_to_double_odds : float
            So many more points double the odds of that outcome.
        base_points, base_odds : float
            A total of `base_points` stands for odds of `base_odds` to 1.

        Returns
        -------
        pandas.DataFrame
            The columns ``column``, ``range``, ``above``, ``at_most``, ``category`` and ``points``.
            A row's total is the first line, the base, plus one line for each of its columns.
        """
        scaling = Scaling(points_to_double_odds, base_points, base_odds)
        return Scorecard.of(self._trees(), scaling, favorable_label).table()

    def plot_effects(self, X: Any = None, *, max_inputs: int = 12) -> "Figure":
        """Draw how the score depends on each input, on average over the others.

        Parameters
        ----------
        X : table, optional
            The contributions of up to 1,000 of its rows are added as dots.
        max_inputs : int
            How many inputs get a panel, from the weightiest down.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from fairtrim.explanations.effect_plots import effect_plots

        return effect_plots(self._trees(), X, max_inputs)

    def contributions(self, X: Any) -> pd.DataFrame:
        """Each input's exact Shapley value in each row's score, as ``pred_contrib`` gives it.

        Parameters
        ----------
        X : table
            As the original model takes it.

        Returns
        -------
        pandas.DataFrame
            A column for each input, and ``baseline``. Each row sums to the score before the link,
            which for two classes is the log-odds of the second. With more classes there is such a
            table for each, as in ``contributions(X)[label]``.
        """
        return contributions(self._trees(), X)

    def reasons(
        self,
        X: Any,
        k: int = USUAL_COUNT,
        *,
        phrases: Mapping[Any, str] | None = None,
        favorable_label: Any = None,
    ) -> pd.DataFrame:
        """The columns that count most against the favourable outcome, and never one that helped.

        Parameters
        ----------
        X : table
            As the original model takes it.
        k : int
            The most reasons for a row.
        phrases : dict, optional
            The words to give in place of a column's name. Columns with the same phrase are one
            reason, and their contributions are added up.
        favorable_label : optional
            The outcome that people want, unless the model was compressed with it. For a model
            that predicts a number it is ``"higher"`` or ``"lower"``.

        Returns
        -------
        pandas.DataFrame
            The columns ``reason_1`` to ``reason_k``, with None where a row has no more reasons.
        """
        return Reasons.of(self._trees(), k, phrases, favorable_label).table(X)

    def with_shares(self, X: Any, sample_weight: Any = None) -> Self:
        """A copy that predicts the same, and explains a row by comparing it with these rows.

        A model that was saved without its shares needs this before it gives contributions. The
        bins by which a review measures drift stay as they are, or are made if there are none.

        Parameters
        ----------
        X : table
            The share of its rows at each node is stored. The rows are not.
        sample_weight : array, optional

        Returns
        -------
        CompressedClassifier or CompressedRegressor
        """
        model, counted = self._trees(), copy(self)
        matrix = model.inputs.lean_matrix(X, model.ensemble.precision)
        new = measured(model, matrix, as_weights(sample_weight, len(matrix)))
        counted.tree_model_ = replace(new, profile=model.profile or new.profile)
        return counted

    def to_sql(
        self,
        table: str | Sequence[str] = save.TABLE,
        dialect: str = save.DIALECT,
        *,
        keep: str | Sequence[str] = (),
        reasons: int = 0,
        phrases: Mapping[Any, str] | None = None,
        favorable_label: Any = None,
    ) -> str:
        """A query that scores each row of a table in a database.

        Parameters
        ----------
        table : str or list of str
            Such as ``"applicants"`` or ``"risk.applicants"``. A name that holds a dot is given
            as a list of its parts.
        dialect : {"duckdb", "sqlite", "postgres", "spark", "bigquery", "snowflake", "sqlserver"}
        keep : list of str
            Columns of the table to pass through, such as its key.
        reasons : int
            How many reasons to give for each row.
        phrases, favorable_label : optional
            As for the method `reasons`.

        Returns
        -------
        str
            A SELECT of the kept columns, ``label``, ``probability``, and ``reason_1`` and so on.
        """
        options = save.Options(reasons or None, phrases, favorable_label, table, dialect, keep)
        return options.sql_of(self._trees())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model's description in place of scikit-learn's diagram."""
        if not hasattr(self, "tree_model_"):
            return super()._repr_mimebundle_(**options)  # type: ignore[misc]
        description: Any = self.describe()
        return {"text/plain": repr(self), "text/html": description._repr_html_()}

    def _trees(self) -> TreeModel:
        check_is_fitted(self)
        return self.tree_model_
