"""Every table under stats/ but the analyses of variance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from fairtrim.rows.attributes import Attribute
from fairtrim.study.statistics import paired, ranks, safety, summaries
from fairtrim.study.statistics.curves import curve_tables
from fairtrim.study.statistics.flips import flips
from fairtrim.study.statistics.notes import notes
from fairtrim.study.statistics.pareto import pareto
from fairtrim.study.statistics.pooled import main, pooled
from fairtrim.study.statistics.results import Results
from fairtrim.study.statistics.retraining import retraining

#: The tables that need no range of sizes, and so cover the methods that keep a model whole.
_AT_ANY_SIZE = ("paired", "safety", "group_changes", "summary", "flips")


def comparison_tables(
    results: Results,
    tolerances: Mapping[str, float],
    attributes: Mapping[str, Sequence[Attribute]],
) -> dict[str, pd.DataFrame]:
    """The tables by name. `attributes` holds, per dataset, those that its gaps are judged by."""
    of_a_part: dict[str, Callable[[Results], pd.DataFrame]] = {
        "paired": lambda part: paired.paired_tests(part, tolerances),
        "wins": lambda part: paired.wins(part["paired"], part.plan),
        "retraining": lambda part: retraining(part, tolerances),
        "safety": lambda part: safety.safety(part, tolerances),
        "verdicts": lambda part: safety.verdicts(part["safety"]),
        "group_changes": safety.group_changes,
        "summary": lambda part: summaries.summary(part, attributes),
        "ranks": ranks.ranks,
        "posthoc": lambda part: ranks.posthoc(part["ranks"]),
        "trends": summaries.trends,
        "direction": summaries.direction,
        "correlations": summaries.correlations,
        "tradeoffs": summaries.tradeoffs,
        "flips": lambda part: flips(part, results),
        "pooled": pooled,
    }
    tables: dict[str, pd.DataFrame] = {}
    growing = replace(results, read=lambda name: tables[name] if name in tables else results[name])
    for name, analyse in of_a_part.items():
        tables[name] = growing.stacked(analyse, with_whole=name in _AT_ANY_SIZE)
    return tables | {
        "composition": summaries.composition(growing),
        "pareto": pareto(growing),
        "notes": notes(growing),
        "main": main(growing),
        **curve_tables(growing, tolerances),
    }
