"""`compress` and `load`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from fairtrim.api.compressed import (
    Compressed,
    CompressedClassifier,
    CompressedRegressor,
    or_refusal,
)
from fairtrim.api.reading import divided, marked, read_rows, read_test_rows
from fairtrim.common.defaults import COMPRESS
from fairtrim.common.moved_names import MOVED
from fairtrim.ensemble.source import Source, read_source
from fairtrim.ensemble.wrappers import task_of, unfitted_copy
from fairtrim.export.json_format import load_json
from fairtrim.rows.rows import Rows

Small = CompressedClassifier | CompressedRegressor


def compress(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    max_nodes: int | None = None,
    max_bytes: int | None = None,
    follow: Literal["model", "labels"] = "model",
    monotonic_cst: Any = None,
    interaction_cst: Any = None,
    regrow: bool = True,
    sensitive_features: Any = None,
    attributes: Literal["crossed", "each", "both"] | str = COMPRESS.attributes,
    constraints: Any = None,
    confidence: float | None = COMPRESS.confidence,
    optimize: str | None = None,
    group_use: Literal["choose", "fit", "predict"] | str = "fit",
    select_top: float | None = None,
    X_test: Any = None,
    y_test: Any = None,
    sensitive_features_test: Any = None,
    sample_weight_test: Any = None,
    units_test: Any = None,
    test_size: float = COMPRESS.test_size,
    sample_weight: Any = None,
    units: Any = None,
    pos_label: Any = None,
    favorable_label: Any = None,
    decision_threshold: float | None = None,
    min_group_size: float = COMPRESS.min_group_size,
    max_rows: int | None = COMPRESS.max_rows,
    progress: bool = True,
    random_state: Any = None,
) -> Small:
    """The same model within a budget of nodes or bytes, and within limits on what it loses.

    The result keeps the model's monotone directions, allowed interactions, unread columns and link,
    and sends missing and unseen values its way. That is proved on its trees, for every input.

    Parameters
    ----------
    model : estimator or Booster
        A fitted tree ensemble of scikit-learn, XGBoost or LightGBM, bare or in wrappers.
    X : table
        The rows to compress on. They may be the model's own training rows.
    y : array, optional
        Their labels, of which some may be missing. Only ``follow="labels"`` and limits on errors
        need them.
    max_nodes, max_bytes : int, optional
        The budget: decisions and leaves together, or the constant tables of the C export. Fewer
        are used where more would gain nothing. Without either, the result is the smallest model
        within the limits on its scores or, with no such limit, one of 256 nodes.
    follow : {"model", "labels"}
        Fit the model's own scores, so that few decisions change. Or fit `y`, for the most accurate
        small model, whatever the original decides.
    monotonic_cst : dict or array, optional
        Directions to keep beside the model's own, by column: 1 if the prediction, or the
        probability of the second class, must never fall as the column rises, and -1 for never rise.
    interaction_cst : "no_interactions", "pairwise" or list of lists of columns, optional
        The columns that may interact, within what the model allows. As in scikit-learn, those that
        no list names form one more.
    regrow : bool
        Whether new splits are tried beside the model's own.
    sensitive_features : array or table, optional
        Each row's groups, for limits on gaps. The result does not need them to predict.
    attributes : {"crossed", "each", "both"}
        Whether a gap compares the combinations of several columns, each column alone, or both.
    constraints : dict or list of Constraint, optional
        Such as ``{"adverse_impact_ratio": 0.8, "accuracy_loss": 0.02}``.
    confidence : float or None
        Of the certificate. None aims to meet the limits on average, and judges by the estimates.
    optimize : str, optional
        A gap to close as far as the limits on the scores allow.
    group_use : {"fit", "choose", "predict"}
        What the groups may be used for. "fit" sets the leaves with them, and "choose" only chooses
        among models that were fitted without them. Either way the result depends on a sensitive
        column, or on a stand-in for one, no more than `model` does, and keeps its selection rate
        and mean score. With "predict" it may decide by the group, and keeps neither.
    select_top : float, optional
        Set the threshold so that this share of the rows is selected.
    X_test, y_test, sensitive_features_test, sample_weight_test, units_test : optional
        The rows that certify the limits. The model must not have been fitted on them. They need
        weights and units if the other rows have some.
    test_size : float
        The share of `X` that is set aside to certify, if there are constraints and no `X_test`.
    sample_weight : array, optional
        2 counts a row twice, and 0 drops it. The model's class weights apply as well.
    units : array, optional
        Each row's person or case, where several rows belong to one.
    pos_label : optional
        Needed for labels other than 0/1, if a limit or a threshold depends on it.
    favorable_label : optional
        The outcome that people want, whose rates the adverse-impact ratio compares. Without it, the
        ratio must hold for both outcomes.
    decision_threshold : float, optional
        The probability from which `pos_label` is predicted. By default the model's own.
    min_group_size : float
        Smaller groups are left out of the gaps, and the certificate says so.
    max_rows : int or None
        Of more rows, a stratified sample of this many is fitted on. All test rows are scored.
    progress : bool
        Whether a run of more than a few seconds shows its progress.
    random_state : int, optional
        The same arguments always give the same model. None is the same as 0.

    Returns
    -------
    CompressedClassifier or CompressedRegressor
        Fitted. It takes the `X` that `model` takes.

    Warns
    -----
    UnmetBoundsWarning
        If the certificate's status is not "met".

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> import fairtrim
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> forest = RandomForestClassifier(random_state=0).fit(X[::2], y[::2])
    >>> small = fairtrim.compress(forest, X[::2], max_nodes=32)
    >>> small.n_nodes_ <= 32 and small.score(X[1::2], y[1::2]) > 0.9
    True
    """
    (small,) = _compress(
        model,
        [(max_nodes, max_bytes)],
        (X, y, sensitive_features, sample_weight, units),
        (X_test, y_test, sensitive_features_test, sample_weight_test, units_test),
        follow=follow,
        monotonic_cst=monotonic_cst,
        interaction_cst=interaction_cst,
        regrow=regrow,
        attributes=attributes,
        constraints=constraints,
        confidence=confidence,
        optimize=optimize,
        group_use=group_use,
        select_top=select_top,
        test_size=test_size,
        pos_label=pos_label,
        favorable_label=favorable_label,
        decision_threshold=decision_threshold,
        min_group_size=min_group_size,
        max_rows=max_rows,
        progress=progress,
        random_state=random_state,
    )
    return small


def compress_path(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    max_nodes: Iterable[int] = (),
    max_bytes: Iterable[int] = (),
    **options: Any,
) -> list[Small]:
    """What `compress` gives for each budget, for little more than the cost of the largest."""
    groups = ("sensitive_features", "sample_weight", "units")
    rows = X, y, *(options.pop(name, None) for name in groups)
    test = tuple(options.pop(f"{name}_test", None) for name in ("X", "y", *groups))
    sizes = [*((n, None) for n in max_nodes), *((None, n) for n in max_bytes)]
    return _compress(model, sizes, rows, test, **options)


def load(path: str | PathLike[str], trusted: Iterable[str] = ()) -> Small:
    """Read a compressed model from its JSON or skops file. No code from the file is run.

    Parameters
    ----------
    path : str or Path
    trusted : list of str
        Further types that a skops file may hold, such as a transformer of your own.

    Returns
    -------
    CompressedClassifier or CompressedRegressor
        Fitted, without its certificate, which belongs to the review.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> import fairtrim
    >>> X, y = load_diabetes(return_X_y=True)
    >>> small = fairtrim.CompressedRegressor(max_nodes=32).fit(X, y)
    >>> small.save("small.json")
    >>> bool((fairtrim.load("small.json").predict(X) == small.predict(X)).all())
    True
    """
    path = Path(path)
    if path.suffix == ".skops":
        from fairtrim.forest.saving import load_skops

        return load_skops(path, [*trusted, *OWN_ESTIMATORS])
    if path.suffix != ".json":
        raise ValueError(f"fairtrim.load reads .json and .skops files, and {path} is neither.")
    return Compressed.of(load_json(path))


_NAMES = [f"{kind.__module__}.{kind.__name__}" for kind in Compressed.__subclasses__()]
#: The compressed estimators, under every name that a release has stored them by.
OWN_ESTIMATORS = [*_NAMES, *(old for old, new in MOVED.items() if new in _NAMES)]


def compressed_models(
    source: Source, rows: Rows, test: Rows | None, sizes: list[tuple[Any, Any]], **params: Any
) -> list[Small | str]:
    """For each size a fitted estimator, or why there is none. The rows are already divided."""
    from fairtrim.api.compressing import compress_rows  # loads Numba, which `load` does without

    model, kind = source.model, _kind_for(source.model)
    results = compress_rows(kind(**params), source, rows, test, sizes)
    unfitted = unfitted_copy(model) if hasattr(model, "fit") else None
    found: list[Small | str] = []
    for (max_nodes, max_bytes), result in zip(sizes, results, strict=True):
        small = kind(unfitted, max_nodes=max_nodes, max_bytes=max_bytes, **params)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(model, name):
                setattr(small, name, getattr(model, name))
        found.append(result if isinstance(result, str) else small._adopt(result))
    return found


def _kind_for(model: Any) -> type[Small]:
    return CompressedClassifier if task_of(model).classes else CompressedRegressor


def _compress(
    model: Any, sizes: list[tuple[Any, Any]], given: tuple, given_test: tuple, **params: Any
) -> list[Small]:
    """`given` and `given_test` hold X, y, the groups, the weights and the units."""
    from fairtrim.api.compressing import seed_of, settings_of

    task, asked = task_of(model), _kind_for(model)(**params)
    has_constraints = bool(settings_of(asked, task, sizes).constraints)
    rows = read_rows(model, task, *given, attributes=asked.attributes, needs_labels=False)
    test = read_test_rows(rows, task, given_test, asked.attributes)
    source = read_source(model, rows.table)
    if has_constraints or test:
        rows, test = divided(source, rows, test, asked.test_size, seed_of(asked))
    else:
        rows = marked(source, rows)
    return list(map(or_refusal, compressed_models(source, rows, test, sizes, **params)))
