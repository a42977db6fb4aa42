"""What a smaller model does to each group. Sentences and tables all read `changes`."""

import pandas as pd

from fairtrim.display.words import records
from fairtrim.study.report.cases import Context, at
from fairtrim.study.statistics.results import Results

#: 1 where a rise harms a group, and −1 where a fall does. Being selected can be either.
_HARM = {"error_rate": 1, "selection_rate": 0, "tpr": -1, "fpr": 1, "precision": -1}
_MOST_NAMED = 3


def changes(part: Results, dataset: str) -> pd.DataFrame:
    """`group_changes`, with whether a change is `shown` by its interval, and is a `loss`."""
    table = part.of("group_changes", dataset)
    judged = table["test_rows"] >= part.describe(dataset)["min_group_size"]
    shown = judged & ((table["low"] > 0) | (table["high"] < 0))
    harm = table["change"] * table["rate"].map(_HARM).astype(float)
    return table.assign(judged=judged, shown=shown, harm=harm, loss=shown & (harm > 0))


def findings(table: pd.DataFrame, method: str, size: int) -> Context:
    """Each group's largest loss by one method at one size, and the largest loss by any."""
    own = at(table[table["judged"]], method, size).dropna(subset="change")
    losses = own[own["loss"]].sort_values("harm", ascending=False, kind="stable")
    losers = records(losses.drop_duplicates("group"))
    worst = records(own[own["rate"] == "error_rate"].nlargest(1, "change"))
    selected = own[own["shown"] & (own["rate"] == "selection_rate")]
    selected = selected.sort_values("change", key=abs, ascending=False, kind="stable")
    return {
        "losers": losers[:_MOST_NAMED],
        "further_losers": len(losers[_MOST_NAMED:]),
        "fares_worst": next(iter(worst), None),
        "selected": records(selected.head(_MOST_NAMED)),
        "further_selected": len(selected[_MOST_NAMED:]),
        "largest_loss": next(iter(records(table[table["loss"]].nlargest(1, "harm"))), None),
        "smallest_group": table.loc[table["judged"], "test_rows"].min(),
    }
