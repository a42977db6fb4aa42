"""Reasons in C, and the C export on a microcontroller."""

import shutil

import numpy as np
import pytest

from fairtrim.explanations.reasons import Reasons
from fairtrim.explanations.rules import values_read
from fairtrim.export.save import Options, save
from tests.explanations.models import with_shares
from tests.export import engines
from tests.export.models import MODELS, THREE, probing_table, random_model
from tests.export.test_c_export import as_the_header_says

KINDS = ["binary", "softmax of two", "counts", "double precision", "intercept alone", "one stump",
         "marks for missing", "dropped columns"]  # fmt: skip
CASES = [(kind, 0) for kind in KINDS] + [("binary", 1), *(("multiclass", k) for k in range(3))]


def ranked(reasons, table):
    return reasons.ranked(reasons.harms(values_read(reasons.rules.model, table)))


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(("kind", "favorable"), CASES)
def test_c_gives_pythons_reasons(tmp_path, kind, favorable):
    model = with_shares(MODELS[kind]())
    label, table = (model.task.classes or ["lower"])[favorable], probing_table(model)
    phrases = {column.name: '"Debts" */' for column in model.inputs.columns[:2]}
    save(model, tmp_path / "m.c", options=Options(5, phrases, label))
    _, found = engines.in_c(tmp_path / "m.c", as_the_header_says(model, table), 5)
    np.testing.assert_array_equal(found, ranked(Reasons.of(model, 5, phrases, label), table))
    texts = r'M_REASONS { "\042Debts\042 \052/"'
    assert (texts in (tmp_path / "m.h").read_text()) == (kind != "intercept alone")


@pytest.mark.skipif(not shutil.which("simavr"), reason="needs gcc-avr, avr-libc and simavr")
@pytest.mark.parametrize(("splits", "task"), [(500, None), (30, THREE)])
def test_a_model_of_a_thousand_nodes_runs_from_an_atmega328ps_flash(tmp_path, splits, task):
    model = random_model(splits, task=task, most=30)
    model, table = with_shares(model, model.task.classes[0]), probing_table(model, 6)
    save(model, tmp_path / "m.c", options=Options(reasons=4))
    labels, reasons, scores, ram = engines.on_avr(
        tmp_path / "m.c", as_the_header_says(model, table)
    )
    assert ram < 32 and (task or (model.ensemble.n_bytes > 2048 and model.ensemble.n_nodes >= 1024))
    np.testing.assert_array_equal(labels, model.task.decide(model.scores(table)))
    np.testing.assert_array_equal(reasons, ranked(Reasons.of(model), table))
    np.testing.assert_allclose(scores, model.scores(table), atol=1e-6, rtol=0)
