"""A scorecard as CSV, whose lines are added up and compared with the model before it is written."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairtrim.common.csv_files import write_csv
from fairtrim.explanations.rules import as_scores, column_names
from fairtrim.explanations.scorecard import Scorecard
from fairtrim.explanations.wording import OTHER
from fairtrim.export.probes import probes
from fairtrim.export.raw_values import check_distinct


def write_scorecard(card: Scorecard, path: Path) -> None:
    """An open end of a range is left empty, since a spreadsheet takes -inf for a formula."""
    model, table = card.rules.model, card.table()
    check_distinct([column_names(model)[column] for column in card.rules.columns], "A scorecard")
    matrix = model.inputs.matrix(probes(model), model.ensemble.precision)
    expected = card.offset + card.factor * as_scores(model.ensemble.raw(matrix), model)
    if not np.allclose(_totals(card, table, matrix), expected, 0, 1e-9 * abs(expected).max()):
        raise ValueError("The scorecard would score some rows differently, so it was not written.")
    for name, open_end in (("above", -np.inf), ("at_most", np.inf)):
        table[name] = table[name].mask(table[name] == open_end)
    write_csv(path, table)


def _totals(card: Scorecard, table: pd.DataFrame, matrix: NDArray) -> NDArray:
    model, points = card.rules.model, table[card.headings].to_numpy()
    names, real = column_names(model), matrix.dtype.type
    places = {names[column]: column for column in card.rules.columns}
    totals = np.tile(points[0], (len(matrix), 1))
    for line, own in zip(table[1:].to_dict("records"), points[1:], strict=True):
        place = places[line["column"]]
        values, categories = matrix[:, place], model.inputs.columns[place].categories
        if line["range"] == "missing":
            holds = np.isnan(values)
        elif line["range"] == OTHER:
            holds = values == len(categories)
        elif categories:
            holds = values == categories.index(line["category"])
        else:
            holds = (values > real(line["above"])) & (values <= real(line["at_most"]))
        totals[holds] += own
    return totals
