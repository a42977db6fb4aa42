"""A tree model as one SELECT, which gives the sums, and so the decisions, that Python gives.

Each step of the query is a WITH clause that reads the one before it:

    inputs   the table's columns as doubles, seconds and categories, with NULL for missing
    sums     each score before the link, as a whole number of units. For reasons, also a 1 or 0 for
             each condition of the model's rules
    rivals   for reasons with more than two classes: the most probable unfavourable class
    harms    for each reason, the sum of its columns' Shapley values against the favourable outcome
    ranks    for each reason that does harm, its place among them
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from sqlglot import exp

from fairtrim.common.messages import listed
from fairtrim.ensemble.packing import pack
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.conditions import ValueSet
from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.rules import ScoreRule, as_scores
from fairtrim.explanations.shapley import quadrature, rounding_error
from fairtrim.export.c_names import literal
from fairtrim.export.decisions import (
    LARGEST_EXPONENT,
    largest_sum,
    probability_columns,
    second_class_from,
)
from fairtrim.export.raw_values import check_distinct, checked_type
from fairtrim.export.sql.dialects import Dialect
from fairtrim.export.sql.expressions import (
    Expressions,
    Sql,
    added,
    all_of,
    case,
    checked_text,
    double,
    multiplied,
    name,
    whole,
)


class Query:
    """The query of a rounded model, which passes the columns `keep` through."""

    def __init__(
        self, model: TreeModel, dialect: Dialect, keep: Sequence[str], reasons: Reasons | None
    ) -> None:
        self.model, self.dialect, self.keep, self.reasons = model, dialect, keep, reasons
        self.parts, self.packed = Expressions(model, dialect), pack(model.ensemble)
        self.probabilities = probability_columns(model.task)
        self.kept = [f"kept_{number + 1}" for number in range(len(keep))]
        n_sums = len(model.task.classes) if model.task.kind == "multiclass" else 1
        self.sums = [f"sum_{number + 1}" for number in range(n_sums)]
        self.read = [model.inputs.columns[place].name for place in self.parts.aliases]
        check_distinct([*self.read, *(set(keep) - set(self.read))], dialect.title, dialect.name_key)
        if model.task.classes:
            checked_type(model.task.classes, "the classes", "SQL")

    def text(self, table: Sequence[str]) -> str:
        """`table` is the table's name, after any schema and catalogue."""
        steps = {"inputs": self.inputs(table, [*self.keep, *self.read])}
        clauses, last = [], ""
        for step, select in {**steps, **dict(self._steps())}.items():
            if len(select.expressions) > self.dialect.most_columns:
                raise ValueError(
                    f"The query would need {len(select.expressions):,} columns, and "
                    f"{self.dialect.title} allows {self.dialect.most_columns:,}. Use a smaller "
                    f"model{', or leave out the reasons' * bool(self.reasons)}."
                )
            if last:
                select.from_(last, copy=False)
            if self.reasons and self.dialect.inlines:
                select.offset(0, copy=False)
            clauses.append((last := f"fairtrim_{step}", select))
        query = self._outputs().from_(last, copy=False)
        for alias, select in clauses:
            query.with_(alias, select, copy=False)
        sql = query.sql(self.dialect.name, pretty=True, max_text_width=100, copy=False)
        return f"{self._comment()}\n{sql}"

    def inputs(self, table: Sequence[str], names: Sequence[str]) -> Sql:
        """The first step. `names` are the table's for the kept columns, and then for those read."""
        # SQLite takes a quoted name that it does not know for text, unless a table precedes it.
        sources = [exp.Column(this=_quoted(each), table=exp.to_identifier("t")) for each in names]
        columns = dict(zip(self.kept, sources, strict=False))
        for place, source in zip(self.parts.aliases, sources[len(self.kept) :], strict=True):
            columns[self.parts.aliases[place]] = self.parts.reading(place, source)
        parts = dict(zip(("this", "db", "catalog"), map(_quoted, reversed(table)), strict=False))
        rows = exp.Table(**parts, alias=exp.TableAlias(this=exp.to_identifier("t")))
        return _select([], columns or {"one": whole(1)}).from_(rows, copy=False)

    def _comment(self) -> str:
        task, trees = self.model.task, self.model.ensemble
        lines = [f"A model of {trees.n_nodes} nodes for {self.dialect.title}, written by fairtrim."]
        lines.append(f"The sums are whole numbers, in units of {self.packed.unit}.")
        if task.kind == "binary":
            label = task.classes[self.probabilities["probability"]]
            lines.append(f"The probability is that of the label {literal(label)}.")
        if self.reasons:
            lines.append(f"The reasons count against the outcome {literal(self.reasons.outcome)}.")
        if self.dialect.name == "postgres":
            lines.append("For a large table, first SET jit = off: compiling this is slow.")
        return "/* " + "\n   ".join(lines) + " */"

    def _steps(self) -> Iterator[tuple[str, Sql]]:
        if (reasons := self.reasons) is None:
            yield "sums", _select(self.kept, self._sums())
            return
        conditions = dict.fromkeys(c for rule in reasons.rules.rules for c in rule.conditions)
        flags = {condition: f"c{number + 1}" for number, condition in enumerate(conditions)}
        tests = {
            flag: exp.cast(_one_if(self.parts.condition(condition)), "DOUBLE", copy=False)
            for condition, flag in flags.items()
        }
        yield "sums", _select(self.kept, self._sums() | tests)
        carried = [*self.kept, *self.sums]
        if len(self.sums) > 1:
            others = [k for k in range(len(self.sums)) if k != reasons.favorable]
            rival = self._largest(others, list(map(whole, others)))
            yield "rivals", _select([*carried, *flags.values()], {"rival": rival})

        terms = defaultdict(list)
        for rule in reasons.rules.rules:
            for place, condition in enumerate(rule.conditions):
                harm = self._line(self._harm(reasons, rule, place, flags))
                terms[reasons.of_column[condition.column]].append(harm)
        harms = {f"harm_{number + 1}": added(terms[number]) for number in sorted(terms)}
        yield "harms", _select(carried, harms)
        least = rounding_error(reasons.rules)
        ranks = {f"rank_{k + 1}": self._rank(k, list(harms), least) for k in range(len(harms))}
        yield "ranks", _select(carried, ranks)

    def _sums(self) -> dict[str, Sql]:
        trees, unit, sums = self.model.ensemble, self.packed.unit, {}
        leaves, base = (
            as_scores(own, self.model) / unit for own in (trees.values, trees.intercept)
        )
        for score, alias in enumerate(self.sums):
            start = exp.cast(whole(base[score]), "BIGINT")
            sums[alias] = added(
                [start, *(self.parts.tree(r, leaves[:, score]) for r in trees.roots)]
            )
        return sums

    def _harm(self, reasons: Reasons, rule: ScoreRule, own: int, flags: dict[ValueSet, str]) -> Sql:
        """The formula of `explanations.shapley`, with each t o + (1 − t) z as t (o + a number)."""
        met, others = (
            [flags[c] for c in rule.conditions],
            np.delete(range(len(rule.fractions)), own),
        )
        value, terms = reasons.sign * rule.value[0] if len(self.sums) == 1 else 1, []
        for t, weight in zip(*quadrature(len(met)), strict=True):
            factors = [
                added([name(met[k]), double((1 - t) / t * rule.fractions[k])]) for k in others
            ]
            terms.append(multiplied(double(value * weight * t ** len(others)), *factors))
        change = exp.Sub(this=name(met[own]), expression=double(rule.fractions[own]))
        if len(self.sums) == 1:
            return multiplied(change, added(terms))
        gains = enumerate(rule.value - rule.value[reasons.favorable])
        choices = [(whole(k), double(gain)) for k, gain in gains if k != reasons.favorable]
        return multiplied(change, added(terms), case(choices, of=name("rival")))

    def _rank(self, own: int, harms: list[str], least: float) -> Sql:
        """A tie goes to the earlier reason, as in Python."""
        ahead = [
            (exp.GTE if other < own else exp.GT)(this=name(harm), expression=name(harms[own]))
            for other, harm in enumerate(harms)
            if other != own
        ]
        place = added([whole(1), *(self._line(_one_if(test)) for test in ahead)])
        return case([(exp.GT(this=name(harms[own]), expression=double(least)), place)])

    def _outputs(self) -> Sql:
        columns = {"label": self._label()}
        columns |= {alias: self._probability(k) for alias, k in self.probabilities.items()}
        if self.reasons:
            for rank, alias in enumerate(self.reasons.names, 1):
                texts = enumerate(self.reasons.texts, 1)
                choices = [(name(f"rank_{k}"), self.parts.value(text)) for k, text in texts]
                columns[alias] = case(choices, exp.cast(exp.Null(), "TEXT"), of=whole(rank))
        if taken := [each for each in self.keep if each.lower() in columns]:
            raise ValueError(f"The query has its own column {listed(taken)}, so it cannot keep it.")
        pairs = zip(self.kept, self.keep, strict=True)
        kept = [exp.Alias(this=name(alias), alias=_quoted(own)) for alias, own in pairs]
        return exp.Select(expressions=[*kept, *_select([], columns).expressions])

    def _label(self) -> Sql:
        model, total = self.model, name(self.sums[0])
        labels = list(map(self.parts.value, model.task.classes))
        if not labels:
            return self._exp(total) if model.ensemble.link == "exp" else self._scaled(total)
        if model.task.kind == "multiclass":
            return self._largest(range(len(labels)), labels)
        is_second = exp.GTE(this=total, expression=whole(second_class_from(model, self.packed)))
        return case([(is_second, labels[1])], labels[0])

    def _largest(self, classes: Sequence[int], values: list[Sql]) -> Sql:
        """The value of the class with the largest sum, and of the first in a tie."""
        sums = [self.sums[k] for k in classes]
        tests = [
            all_of([exp.GTE(this=name(own), expression=name(later)) for later in sums[at + 1 :]])
            for at, own in enumerate(sums[:-1])
        ]
        return case(list(zip(tests, values, strict=False)), values[-1])

    def _probability(self, own: int) -> Sql:
        if len(self.sums) == 1:
            leads = [exp.Neg(this=name(self.sums[0])) if own else name(self.sums[0])]
        else:
            others = [alias for alias in self.sums if alias != self.sums[own]]
            leads = [exp.Sub(this=name(each), expression=name(self.sums[own])) for each in others]
        odds = exp.Paren(this=added([double(1), *map(self._exp, leads)]))
        return exp.Div(this=double(1), expression=odds, typed=True)

    def _scaled(self, units: Sql) -> Sql:
        units = exp.cast(units, "DOUBLE", copy=False)
        return multiplied(units, double(self.packed.unit))

    def _exp(self, units: Sql) -> Sql:
        """Several databases fail where the result would overflow or vanish."""
        power, most = self._scaled(units), LARGEST_EXPONENT
        if 2 * largest_sum(self.packed) * self.packed.unit > most:
            high = exp.GT(this=power.copy(), expression=double(most)), double(most)
            low = exp.LT(this=power.copy(), expression=double(-most)), double(-most)
            power = case([high, low], power)
        return exp.Exp(this=power)

    def _line(self, term: Sql) -> Sql:
        """A term on a line of its own. sqlglot would give a line to every bracket."""
        return exp.Var(this="\n  " + term.sql(self.dialect.name, copy=False))


def _select(carried: Sequence[str], columns: dict[str, Sql]) -> Sql:
    new = [exp.Alias(this=own, alias=exp.to_identifier(alias)) for alias, own in columns.items()]
    return exp.Select(expressions=[*map(name, carried), *new])


def _one_if(test: Sql) -> Sql:
    return case([(test, whole(1))], whole(0))


def _quoted(text: str) -> Sql:
    return exp.Identifier(this=checked_text(text), quoted=True)
