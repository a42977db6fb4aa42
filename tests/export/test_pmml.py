import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fairtrim.ensemble.inputs import Column
from fairtrim.explanations.reasons import Reasons
from fairtrim.export.save import Options, save
from fairtrim.rows.task import Task
from tests.explanations.models import additive_model, dated_model, with_shares
from tests.export import engines
from tests.export.models import MODELS, REGRESSION, columns_of, probing_table, random_model
from tests.export.test_sql import AWKWARD, with_doubles

jpmml = pytest.importorskip("jpmml_evaluator")
etree = pytest.importorskip("lxml.etree")
pytestmark = [
    pytest.mark.skipif(not shutil.which("java"), reason="needs Java"),
    pytest.mark.filterwarnings("ignore:.* has no reason codes"),
]
KINDS = ["threshold on the first class", "ties", "softmax of two", "multiclass ties", "regression",
         "counts", "double precision", "intercept alone", "marks for missing"]  # fmt: skip


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """Saves a model, validates the file by PMML's schema, and compares JPMML's answers."""
    (jar,) = Path(jpmml.__file__).parent.glob("dependencies/pmml-model-[0-9]*.jar")
    with zipfile.ZipFile(jar) as archive:
        schema = etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))
    path = tmp_path_factory.mktemp("pmml") / "m.pmml"

    def check(model, table, options=None):
        save(model, path, options=options)
        schema.assertValid(document := etree.parse(path))
        found, scores = engines.in_jpmml(java, path, table), model.scores(table)
        label = found["label_" if "label_" in found else "label"]
        if classes := model.task.classes:
            assert label.tolist() == [classes[k] for k in model.task.decide(scores)]
        given = found.filter(like="probability(") if classes else label
        np.testing.assert_allclose(given, scores, rtol=1e-11, atol=1e-13)
        return found, etree.QName(document.getroot()[-1]).localname

    with engines.java() as java:
        yield check


@pytest.mark.parametrize("kind", KINDS)
def test_jpmml_decides_as_python(scored, kind):
    model = MODELS[kind]()
    scored(model, with_doubles(probing_table(model, 50)))


@pytest.mark.parametrize(("task", "favorable"), [(None, 0), (None, 1), (REGRESSION, "lower")])
def test_an_additive_model_is_a_scorecard_with_pythons_reasons(scored, task, favorable):
    model, phrases = with_shares(additive_model(task=task)), {"x0": "<Debts>", "x2": "<Debts>"}
    options = Options(
        None, phrases, favorable, points_to_double_odds=40, base_points=500, base_odds=10
    )
    found, kind = scored(model, table := probing_table(model, 200), options)
    expected = Reasons.of(model, 4, phrases, favorable).table(table)
    assert kind == "Scorecard"
    assert (
        found[list(expected)].fillna("").to_numpy().tolist()
        == expected.fillna("").to_numpy().tolist()
    )
    if task is None:
        chance = model.scores(table)[:, favorable]
        np.testing.assert_allclose(found["points"], 500 + 40 * np.log2(chance / (1 - chance) / 10))


def test_a_column_that_does_no_harm_gives_no_reason_code(scored):
    model = additive_model(columns_of(0, 0))
    table = probing_table(model, 1)
    found, _ = scored(with_shares(model, 0, rows=table), table)
    assert found.filter(like="reason").shape == (1, 4) and found["reason_1"].isna().all()


def test_without_a_favourable_label_there_are_no_reason_codes(tmp_path):
    with pytest.warns(UserWarning, match="has no reason codes.*favorable_label"):
        save(with_shares(additive_model()), tmp_path / "m.pmml")
    assert "reasonCode" not in (tmp_path / "m.pmml").read_text()
    with pytest.raises(ValueError, match="reason codes only for a Scorecard"):
        save(with_shares(random_model(), 0), tmp_path / "m.pmml", options=Options(reasons=4))


@pytest.mark.parametrize("most", [1, 8])
def test_dates_and_awkward_names_and_categories(scored, most):
    scored(*dated_model(most=most))
    texts = (*AWKWARD, "<&>", "a b", "")
    columns = (
        *(Column(name, "category", texts) for name in [*AWKWARD[:8], "label", "points"]),
        Column("flag", "category", (False, True)),
        Column("zone", "category", (3, 10, 700)),
        Column("rate", "category", (0.1, 2.0)),
    )
    model = random_model(50, columns, Task(tuple(AWKWARD[:2])), most=most)
    unseen = {"flag": {"never seen": True}, "zone": {"never seen": 4}, "rate": {"never seen": 4.5}}
    scored(model, probing_table(model, 200).replace(unseen))


def test_text_that_xml_lacks_is_refused(tmp_path):
    with pytest.raises(ValueError, match="XML lacks"):
        save(random_model(5, (Column("bell\a"), Column("b"))), tmp_path / "m.pmml")
