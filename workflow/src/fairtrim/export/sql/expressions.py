"""Numbers, conditions, trees and contributions as SQL expressions."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp, parse_one

from fairtrim.ensemble.inputs import NEARLY_ZERO
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import ValueSet, sides
from fairtrim.explanations.wording import named
from fairtrim.export.c_names import macro_names
from fairtrim.export.decisions import used_columns
from fairtrim.export.raw_values import checked_type, ends
from fairtrim.export.sql.dialects import Dialect

Sql: TypeAlias = Any
#: SQL Server nests CASE ten deep, and SQLite's parser, with its stack of 100, hardly further.
_MOST_NESTED = 6
#: A sum is as deep as it is long, and SQLite and DuckDB stop at a depth of 1,000. DuckDB's
#: planner also takes time in proportion to the depth.
_LONGEST_SUM = 8


class Expressions:
    """The parts of one model's query. They read its columns under the names in `aliases`."""

    def __init__(self, model: TreeModel, dialect: Dialect) -> None:
        self.model, self.dialect, used = model, dialect, used_columns(model)
        names = macro_names([model.inputs.columns[place].name for place in used])
        self.aliases = {place: f"x_{name.lower()}" for place, name in zip(used, names, strict=True)}
        # Of each node, how deeply CASE must nest below it: Strahler's number.
        trees = model.ensemble
        self._nesting = np.zeros(trees.n_nodes, int)
        for node in np.flatnonzero(trees.feature >= 0)[::-1]:
            low, high = sorted(self._nesting[[trees.left[node], trees.right[node]]])
            self._nesting[node] = max(high, low + 1)

    def reading(self, place: int, source: Sql) -> Sql:
        """A column of the user's table as a double, as seconds or as a category."""
        column, dialect, trees = self.model.inputs.columns[place], self.dialect, self.model.ensemble
        if column.kind == "category":
            kind = checked_type(column.categories, f"the categories of {column.name!r}", "SQL")
            pieces = {"text": dialect.text, "boolean": "CAST(x AS INT)", "integer": "x"}
            piece = pieces.get(kind, dialect.number)
        elif column.kind == "date":
            piece = dialect.seconds
        else:
            cuts = trees.threshold[trees.feature == place]
            may_be_boolean = (np.isinf(cuts) | ((cuts >= 0) & (cuts <= 1))).all()
            piece = (may_be_boolean and dialect.number_or_boolean) or dialect.number
        read = parse_one(piece, dialect.name).transform(
            lambda node: (
                source.copy() if isinstance(node, exp.Column) and node.name == "x" else node
            )
        )
        if column.kind != "number" or column.missing is None:
            return read
        if column.missing:
            return exp.Nullif(this=read, expression=self._threshold(column.missing))
        is_present = exp.GT(this=exp.Abs(this=read.copy()), expression=double(NEARLY_ZERO))
        return case([(is_present, read)])

    def condition(self, condition: ValueSet) -> Sql:
        """It is true where the condition holds, and elsewhere false or NULL."""
        column, alias = self.model.inputs.columns[condition.column], self.aliases[condition.column]
        is_null = exp.Is(this=name(alias), expression=exp.Null())
        if not condition.has_values:
            return is_null if condition.missing else _is(False)
        tests = []
        if condition.codes is not None:
            listed, is_complement = named(condition.codes, column)
            values = [self.value(int(v) if isinstance(v, bool | np.bool_) else v) for v in listed]
            member = exp.In(this=name(alias), expressions=values)
            tests += [exp.Not(this=member) if is_complement else member] * bool(listed)
        else:
            above, at_most = ends(condition, column, self.model.ensemble.precision)
            for end, beyond in ((above, True), (at_most, False)):
                if end is not None and column.kind == "date":  # the seconds may have a fraction
                    compare: Any = exp.GTE if beyond else exp.LT
                    tests.append(compare(this=name(alias), expression=whole(end + 1)))
                elif end is not None:
                    compare = exp.GT if beyond else exp.LTE
                    tests.append(compare(this=name(alias), expression=self._threshold(end)))
        if not tests:
            return _is(True) if condition.missing else exp.Not(this=is_null)
        test = all_of(tests)
        return exp.Or(this=test, expression=is_null) if condition.missing else test

    def tree(self, node: int, leaves: NDArray, depth: int = 1) -> Sql:
        """The leaf that a row reaches. The deeper branch continues the same CASE."""
        *choices, (_, otherwise) = self._choices(node, leaves, depth, [])
        return case([(all_of(list(map(self.condition, own))), v) for own, v in choices], otherwise)

    def value(self, value: Any) -> Sql:
        """A category, a label or a phrase."""
        if isinstance(value, bool | np.bool_):
            return exp.Boolean(this=bool(value))
        if not isinstance(value, str):
            return whole(value) if isinstance(value, int | np.integer) else self._threshold(value)
        text = checked_text(value)
        return exp.National(this=text) if self.dialect.name == "tsql" else exp.Literal.string(text)

    def _choices(
        self, node: int, leaves: NDArray, depth: int, before: list[ValueSet]
    ) -> Iterator[tuple[list[ValueSet], Sql]]:
        trees = self.model.ensemble
        while trees.feature[node] >= 0:
            pairs = zip((trees.left[node], trees.right[node]), sides(self.model, node), strict=True)
            (child, side), (node, _) = sorted(pairs, key=lambda pair: self._nesting[pair[0]])
            if depth < _MOST_NESTED:
                yield [*before, side], self.tree(child, leaves, depth + 1)
            else:
                yield from self._choices(child, leaves, depth, [*before, side])
        yield before, whole(leaves[node])

    def _threshold(self, number: float) -> Sql:
        """SQLite may misread the last bit of the shortest decimal, so it gets a closer one."""
        return double(number, ".19g" if self.dialect.name == "sqlite" else "")


def checked_text(text: str) -> str:
    if "\0" in text or any("\ud800" <= character <= "\udfff" for character in text):
        raise ValueError(f"SQL cannot hold the text {text!r}, which has a NUL or is not Unicode.")
    return str(text)


def name(alias: str) -> Sql:
    """One of the query's own columns."""
    return exp.Column(this=exp.Identifier(this=alias, quoted=False))


def whole(number: Any) -> Sql:
    return exp.Literal(this=str(int(number)), is_string=False)


def double(number: Any, spec: str = "") -> Sql:
    """With an exponent, since most databases take 0.1 for an exact decimal."""
    text = format(float(number), spec)
    return exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)


def case(choices: Sequence[tuple[Sql, Sql]], otherwise: Sql = None, of: Sql = None) -> Sql:
    if not choices:
        return otherwise
    return exp.Case(this=of, ifs=[exp.If(this=c, true=v) for c, v in choices], default=otherwise)


def all_of(tests: Sequence[Sql]) -> Sql:
    if len(tests) > 1:
        tests = [exp.Paren(this=test) if isinstance(test, exp.Or) else test for test in tests]
    return reduce(lambda first, second: exp.And(this=first, expression=second), tests)


def added(terms: Sequence[Sql]) -> Sql:
    """A long sum is put in brackets, part by part."""
    if len(terms) > _LONGEST_SUM:
        starts = range(0, len(terms), _LONGEST_SUM)
        return added([exp.Paren(this=added(terms[at : at + _LONGEST_SUM])) for at in starts])
    return reduce(lambda first, second: exp.Add(this=first, expression=second), terms)


def multiplied(*factors: Sql) -> Sql:
    factors = tuple(exp.Paren(this=f) if isinstance(f, exp.Add | exp.Sub) else f for f in factors)
    return reduce(lambda first, second: exp.Mul(this=first, expression=second), factors)


def _is(truth: bool) -> Sql:
    """SQL Server has no TRUE."""
    return exp.EQ(this=whole(1), expression=whole(truth))
