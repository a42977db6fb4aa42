"""What a small model must keep of its source, and the proof that its trees do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.ensemble.assembly import nodes_by_feature
from fairtrim.ensemble.leaf_order import Ranks, ordered_leaves
from fairtrim.ensemble.tree_ensemble import Link, Precision, TreeEnsemble


@dataclass(frozen=True)
class Contract:
    """Promises that hold for every input. A column is a position among a model's `Inputs.columns`.

    An adapter gives what the model's settings promise, with `declared` or `shown_by`. The rest is
    read off the trees before they are compressed. The default promises nothing.
    """

    #: 1 if the score never falls as the column rises, and −1 if it never rises. Of two classes it
    #: is the second one's probability, and of more, each class's sum before the softmax.
    directions: Mapping[int, int] = field(default_factory=dict)
    #: The order in which a monotone column of categories rises.
    ranks: Mapping[int, Ranks] = field(default_factory=dict)
    #: A path from a root to a leaf tests one column, or columns of one of these groups.
    interactions: tuple[tuple[int, ...], ...] | None = None
    #: A path tests at most so many different columns.
    most_interacting: int | None = None
    #: Whether the settings were lost, so that the promises above are those that the trees show.
    is_inferred: bool = False
    unread: tuple[int, ...] = ()
    link: Link | None = None
    #: The precision without which values that the source tells apart would become one.
    precision: Precision = "float32"
    #: The number, or the category's code, whose way a missing value takes at every split.
    missing_as: Mapping[int, float] = field(default_factory=dict)
    #: The code whose way an unseen category takes. NaN stands for a missing value.
    unseen_as: Mapping[int, float] = field(default_factory=dict)

    def allows(self, columns: frozenset[int]) -> bool:
        """Whether one path may test all these columns."""
        if len(columns) > (self.most_interacting or len(columns)):
            return False
        if self.interactions is None or len(columns) < 2:
            return True
        return any(columns.issubset(group) for group in self.interactions)

    def allowed_below(self, columns: frozenset[int]) -> set[int] | None:
        """The columns that a path may go on to test after these, or None if it may test any."""
        if len(columns) == self.most_interacting:
            return set(columns)
        if self.interactions is None or not columns:
            return None
        return set(columns).union(*(own for own in self.interactions if columns.issubset(own)))


def declared(directions: Any = None, interactions: Iterable[Any] | None = None) -> Contract:
    """The contract of a library's settings: a direction for each column, and groups of columns.

    Examples
    --------
    >>> contract = declared([1, 0, -1], [[0], [2, 1]])
    >>> contract.directions, contract.interactions
    ({0: 1, 2: -1}, ((1, 2),))
    """
    signs = enumerate(() if directions is None else directions)
    return Contract(
        {column: int(np.sign(sign)) for column, sign in signs if sign},
        interactions=None if interactions is None else as_groups(interactions),
    )


def as_groups(groups: Iterable[Iterable[int]]) -> tuple[tuple[int, ...], ...]:
    """Groups in one order, without those of one column, which is always allowed."""
    distinct = {tuple(sorted({int(column) for column in group})) for group in groups}
    return tuple(sorted(group for group in distinct if len(group) > 1))


def shown_by(ensemble: TreeEnsemble) -> Contract:
    """What boosted trees show of the settings that their file does not record.

    A column is monotone if at each of its splits all leaves on one side are at most all on the
    other, which is how the libraries enforce it. Two columns may interact if some path tests both.
    """
    splits = np.flatnonzero(ensemble.feature >= 0)
    left, right = ensemble.left[splits], ensemble.right[splits]
    least = ensemble.values.sum(1).tolist()  # a boosted leaf adds to one output
    most = least.copy()
    for node, yes, no in reversed(np.column_stack([splits, left, right]).tolist()):
        least[node], most[node] = min(least[yes], least[no]), max(most[yes], most[no])
    low, high = np.array(least), np.array(most)
    is_number = (ensemble.category_set[splits] < 0) & (len(ensemble.intercept) != 2)
    tested = ensemble.feature[splits]
    rising = set(tested.tolist()) - set(tested[~is_number | (high[left] > low[right])].tolist())
    falling = set(tested.tolist()) - set(tested[~is_number | (low[left] < high[right])].tolist())
    directions = {column: 1 if column in rising else -1 for column in sorted(rising ^ falling)}
    return Contract(directions, interactions=_cliques(paths(ensemble)), is_inferred=True)


def paths(ensemble: TreeEnsemble) -> set[frozenset[int]]:
    """The sets of columns that are tested on the way to a split, with its own."""
    splits = np.flatnonzero(ensemble.feature >= 0)
    above: dict[int, frozenset[int]] = {}
    found = set()
    fields = splits, ensemble.feature[splits], ensemble.left[splits], ensemble.right[splits]
    for node, column, left, right in np.column_stack(fields).tolist():
        above[left] = above[right] = columns = above.pop(node, frozenset()) | {column}
        found.add(columns)
    return found


def breaches(contract: Contract, ensemble: TreeEnsemble, columns: Sequence[Any]) -> list[str]:
    """Each promise that the trees break for some input. An empty list proves the contract.

    The proof reads only the trees' tests and leaves, so give it the trees as they are exported.
    `columns` are the model's `Inputs.columns`.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from fairtrim.ensemble.source import read_source
    >>> X = [[1.0], [3.0]]
    >>> model = read_source(DecisionTreeRegressor().fit(X, [10, 20]), X).tree_model
    >>> breaches(declared([1]), model.ensemble, model.inputs.columns)
    []
    >>> breaches(declared([-1]), model.ensemble, model.inputs.columns)
    ["the score can rise with 'x0'"]
    """
    return list(dict.fromkeys(_breaches(contract, ensemble, columns)))


def _breaches(contract: Contract, ensemble: TreeEnsemble, columns: Sequence[Any]) -> Iterator[str]:
    if contract.link not in (None, ensemble.link):
        yield f"the link is {ensemble.link}, not {contract.link}"
    if contract.precision == "float64" != ensemble.precision:
        yield "the inputs are rounded to float32"
    for column, nodes in nodes_by_feature(ensemble).items():
        name, unseen = columns[column].name, len(columns[column].categories)
        if column in contract.unread:
            yield f"{name!r} is read"
        if _parts(ensemble, nodes, np.nan, contract.missing_as.get(column, np.nan)):
            yield f"a missing {name!r} goes another way"
        if _parts(ensemble, nodes, unseen, contract.unseen_as.get(column, unseen)):
            yield f"an unseen {name!r} goes another way"
        is_category = ensemble.category_set[nodes[0]] >= 0
        if is_category and column in contract.directions and column not in contract.ranks:
            yield f"the categories of {name!r} have no order"
    if contract.interactions is not None or contract.most_interacting:
        for path in sorted(map(sorted, paths(ensemble))):
            if not contract.allows(frozenset(path)):
                yield f"{listed(columns[column].name for column in path)} interact"
    lower, higher, stepped = ordered_leaves(ensemble, contract.directions, contract.ranks).T
    values = _monotone_outputs(ensemble)
    for column in np.unique(stepped[(values[lower] > values[higher]).any(1)]).tolist():
        way = "fall" if contract.directions[column] > 0 else "rise"
        yield f"the score can {way} with {columns[column].name!r}"


def _parts(ensemble: TreeEnsemble, nodes: NDArray, first: float, second: float) -> bool:
    """Whether some node sends the two values different ways."""
    one, other = (ensemble.goes_left(nodes, np.full(len(nodes), float(v))) for v in (first, second))
    return bool((one != other).any())


def _monotone_outputs(ensemble: TreeEnsemble) -> NDArray:
    """What each node adds to the numbers that `Contract.directions` is about."""
    values = ensemble.values
    if values.shape[1] != 2:
        return values
    return values[:, 1:] - values[:, :1] * (ensemble.link == "softmax")


def _cliques(found: set[frozenset[int]]) -> tuple[tuple[int, ...], ...] | None:
    """Groups that hold every path, and in which each two columns share one. None if all do."""
    partners: dict[int, set[int]] = {}
    for path in found:
        for column in path:
            partners.setdefault(column, set()).update(path)
    if all(len(own) == len(partners) for own in partners.values()):
        return None
    groups: list[set[int]] = []
    holding: dict[int, set[int]] = {column: set() for column in partners}
    for columns in sorted(map(sorted, found), key=lambda columns: (-len(columns), columns)):
        if set.intersection(*(holding[column] for column in columns)):
            continue
        group = set.intersection(*(partners[column] for column in columns))
        for column in sorted(group):
            group &= partners[column] if column in group else group
        for column in group:
            holding[column].add(len(groups))
        groups.append(group)
    return as_groups(groups)
