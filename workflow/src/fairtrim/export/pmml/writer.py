"""A tree model as PMML 4.4: a Scorecard if it is additive, and else a sum of trees."""

from functools import partial
from xml.etree.ElementTree import indent, tostring

import numpy as np
import pandas as pd

from fairtrim.ensemble.tree_model import TreeModel
from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.rules import RuleSet
from fairtrim.explanations.scorecard import Scorecard
from fairtrim.export.decisions import check_exact, check_takes_the_table, positions
from fairtrim.export.pmml.document import Document
from fairtrim.export.pmml.runner import evaluate
from fairtrim.export.probes import FileAnswers, check_on_probes


def is_scorecard(model: TreeModel) -> bool:
    """Whether the model is written as a Scorecard, which has one total and no link."""
    has_one_total = model.task.kind != "multiclass" and model.ensemble.link != "exp"
    return has_one_total and bool((rules := RuleSet.of(model)).rules) and rules.is_additive


def to_pmml(model: TreeModel, card: Scorecard | None = None, reasons: Reasons | None = None) -> str:
    """The text of a rounded model's file: its trees, or its `card` with codes for `reasons`."""
    check_exact(model)
    check_takes_the_table(model, "PMML")
    if reasons and not card:
        raise ValueError(
            "PMML has reason codes only for a Scorecard: an additive model of two classes or of a "
            'number. Compress with interaction_cst="no_interactions", or save as SQL or C.'
        )
    document = Document(model)
    root = document.root(document.scorecard(card, reasons) if card else document.chain())
    indent(root)
    text = f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
    check_on_probes(model, partial(_answers, document, text, reasons), reasons, "PMML")
    return text


def _answers(
    document: Document, text: str, reasons: Reasons | None, rows: pd.DataFrame
) -> FileAnswers:
    places = positions(document.model.inputs)
    found = evaluate(text, {name: rows[places[p]] for p, name in document.read.items()}, len(rows))
    labels, scores = found[document.label], [found[name] for name in document.probabilities]
    given = [found[document.own(name)] for name in (reasons.names if reasons else ())]
    return FileAnswers(labels, np.transpose(scores) if scores else labels, np.transpose(given))
