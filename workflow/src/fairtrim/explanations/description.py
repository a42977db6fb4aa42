"""A model in words and tables, as plain text and for a notebook."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.common.messages import listed
from fairtrim.display.templates import templates
from fairtrim.display.words import counted
from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.effects import ColumnEffect, by_importance, effects
from fairtrim.explanations.rules import NO_SHARES, RuleSet, ScoreRule, column_names
from fairtrim.explanations.scorecard import Scaling, Scorecard, log_odds_cutoff
from fairtrim.explanations.wording import in_words, printable, quoted, score_name

_WIDTH = 100
#: A reader should find their own category in a table. This many fill two or three lines.
_SPELT_OUT = 20


@dataclass(frozen=True)
class TextTable:
    """Lines of some numbers and then some words, in which each condition has its own line."""

    title: str
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str]
    tables: list[TextTable]


class Description(str):
    """A model as text, which a notebook shows as tables. `sections` holds its parts."""

    sections: list[Section]

    def _repr_html_(self) -> str:
        return templates({}).get_template("description.html").render(sections=self.sections)

    def __repr__(self) -> str:
        return str(self)


def describe(
    model: TreeModel, scaling: Scaling | None = None, favorable_label: Any = None
) -> Description:
    """What the model is, its inputs by importance, and its rules or its scorecard."""
    rules = RuleSet.of(model)
    sections = [_overview(rules), _inputs(rules)]
    if rules.is_additive:
        sections.append(_scorecard(Scorecard.of(model, scaling or Scaling(), favorable_label)))
    else:
        sections += _rules(rules)
    description = Description("\n\n".join(map(_text, sections)))
    description.sections = sections
    return description


def _overview(rules: RuleSet) -> Section:
    model = rules.model
    task, trees = model.task, model.ensemble
    size = f"{counted(trees.n_nodes, 'node')} in {counted(trees.n_trees, 'tree')}"
    reads = f"{len(rules.columns)} of its {counted(len(model.inputs.columns), 'input')}"
    if not task.classes:
        predicts = "a number"
    elif task.threshold is None:
        *first, last = map(quoted, task.classes)
        predicts = f"{', '.join(first)} or {last}, whichever is most probable"
    else:
        other = task.classes[task.positive == 0]
        predicts = (
            f"{quoted(task.pos_label)} if the probability of that is at least "
            f"{task.threshold:.6g}, and else {quoted(other)}"
        )
    sentences = [f"It has {size}, and reads {reads}. It predicts {predicts}."]
    if task.favorable_label is not None:
        sentences.append(f"The favourable outcome is {quoted(task.favorable_label)}.")
    names = column_names(model)
    for sign, verb in ((1, "falls"), (-1, "rises")):
        own = [names[c] for c in rules.columns if model.contract.directions.get(c) == sign]
        if own:
            inputs = ", ".join(map(printable, own))
            sentences.append(f"The {score_name(model)} never {verb} with a rise in {inputs}.")
    if any(model.inputs.columns[place].categories for place in rules.columns):
        sentences.append("A category that it does not know is called unseen.")
    if steps := model.inputs.step_names:
        sentences.append(f"Its inputs are the output of {listed(steps)}, not the table's columns.")
    for column in (model.inputs.columns[place] for place in rules.columns):
        if column.missing is not None:
            sentences.append(f"In {printable(column.name)}, {quoted(column.missing)} is missing.")
    return Section("The model", [" ".join(sentences)], [])


def _inputs(rules: RuleSet) -> Section:
    names, importances = list(map(printable, column_names(rules.model))), rules.model.importances
    order = by_importance(rules)
    if importances is None:
        paragraphs = [f"Those with the largest rules come first. {NO_SHARES}"]
        table = TextTable("", ("input",), [(names[column],) for column in order])
    else:
        score = score_name(rules.model)
        paragraphs = [f"An input's weight is how far it moves the {score}, on average."]
        total, spec = sum(importances) or 1, _spec(np.array(importances))
        rows = [
            (format(importances[c], spec), f"{importances[c] / total:.1%}", names[c]) for c in order
        ]
        table = TextTable("", ("weight", "share", "input"), rows)
    if unread := [name for column, name in enumerate(names) if column not in set(order)]:
        more = f" and {len(unread) - 20:,} more" if len(unread) > 20 else ""
        paragraphs.append(f"It never reads {', '.join(unread[:20])}{more}.")
    return Section("Inputs, by weight", paragraphs, [table] if order else [])


def _scorecard(card: Scorecard) -> Section:
    values = np.concatenate([[0], *(effect.values.ravel() for effect in card.points)])
    spec = _spec(values)
    start = f"Start from {_each(card.base, spec, card.rules)} and add one line of each table."
    tables = [_ranges(effect, card.rules, tuple(card.headings), spec) for effect in card.points]
    return Section("Scorecard", [f"{start} {card.meaning()}"], tables)


def _rules(rules: RuleSet) -> list[Section]:
    """The rules on one column are added up for each of its ranges, and the others are listed."""
    model, spec = rules.model, _spec(np.array([rule.value for rule in rules.rules]))
    header = ("adds",) if len(rules.base) == 1 else tuple(map(quoted, model.task.classes))
    alone = replace(rules, rules=tuple(r for r in rules.rules if len(r.conditions) == 1))
    base = alone.baseline if rules.has_shares else alone.base
    text = (
        f"To get the {score_name(model)}, start from {_each(base, spec, rules)}. Add one line of "
        "each table in this section, and every rule of the next section that holds."
    )
    if model.task.kind == "binary" and model.ensemble.link != "identity":
        label, cutoff = quoted(model.task.classes[1]), log_odds_cutoff(model)
        text += f" The model predicts {label} above {cutoff:z{spec}}."
    tables = [_ranges(effect, rules, header, spec) for effect in effects(alone)]
    return [Section("Rules on one input", [text], tables), _combinations(rules, header, spec)]


def _combinations(rules: RuleSet, header: tuple[str, ...], spec: str) -> Section:
    names = list(map(printable, column_names(rules.model)))
    rank = {column: place for place, column in enumerate(by_importance(rules))}
    same: dict[tuple, ScoreRule] = {}
    for rule in rules.rules:
        key = tuple(sorted(rule.conditions, key=lambda each: rank[each.column]))
        if len(key) > 1 and all(each.has_values or each.missing for each in key):
            same[key] = replace(rule, value=rule.value + (same[key].value if key in same else 0))

    def weight(key: tuple) -> float:
        return abs(same[key].value).max() * (same[key].share if rules.has_shares else 1)

    rows = defaultdict(list)
    for key in sorted(same, key=lambda key: (rank[key[0].column], -weight(key))):
        words = "\nand ".join(f"{names[c.column]} is {in_words(c, rules.model)}" for c in key)
        share = [f"{same[key].share:.1%}"] * rules.has_shares
        rows[key[0].column].append((*_numbers(same[key].value, spec), *share, words))
    header = (*header, *["of rows"] * rules.has_shares, "if")
    tables = [TextTable(f"With {names[column]}", header, own) for column, own in rows.items()]
    return Section("Rules that combine inputs", [], tables)


def _ranges(effect: ColumnEffect, rules: RuleSet, header: tuple[str, ...], spec: str) -> TextTable:
    effect, name = effect.merged(), column_names(rules.model)[effect.column]
    lines = list(zip(effect.ranges, effect.values, strict=True))
    if effect.ranges[0].codes is not None:  # from the most points down, and then missing
        lines.sort(key=lambda line: (line[0].missing, -line[1][0]))
    rows = [
        (*_numbers(value, spec), in_words(own, rules.model, _SPELT_OUT))
        for own, value in lines
        if own.high > -np.inf or not own.has_values
    ]
    return TextTable(printable(name), (*map(printable, header), "if it is"), rows)


def _spec(values: NDArray) -> str:
    """A format with as many decimals as give the largest value four digits."""
    largest = abs(values).max(initial=0) or 1
    return f".{max(0, 3 - int(np.floor(np.log10(largest))))}f"


def _numbers(values: NDArray, spec: str) -> list[str]:
    return [f"{value:+z{spec}}" for value in values]


def _each(values: NDArray, spec: str, rules: RuleSet) -> str:
    if len(values) == 1:
        return f"{values[0]:z{spec}}"
    pairs = zip(values, rules.model.task.classes, strict=True)
    return ", ".join(f"{value:z{spec}} for {quoted(label)}" for value, label in pairs)


def _text(section: Section) -> str:
    parts = [f"{section.title}\n{'-' * len(section.title)}"]
    parts += ["\n".join(_wrapped(paragraph, _WIDTH)) for paragraph in section.paragraphs]
    for table in section.tables:
        rows = [table.header, *table.rows]
        widths = [max(len(row[place]) for row in rows) + 2 for place in range(len(rows[0]) - 1)]
        lines, margin = [table.title] * bool(table.title), sum(widths) + 2
        for *numbers, words in rows:
            room = max(_WIDTH - margin, _WIDTH // 2)
            wrapped = [line for part in words.split("\n") for line in _wrapped(part, room, "    ")]
            start = "".join(map(str.rjust, numbers, widths))
            lines.append(f"{start}  " + f"\n{' ' * margin}".join(wrapped))
        parts.append("\n".join(lines))
    return f"{parts[0]}\n" + "\n\n".join(parts[1:])


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
