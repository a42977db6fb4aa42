import ctypes
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from fairtrim.ensemble.inputs import Column
from fairtrim.export.save import save
from fairtrim.rows.task import Task
from tests.export.engines import STRICT, run
from tests.export.models import MODELS, probing_table, random_ensemble, random_model

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
HOSTILE = [
    "*/ int broken; /*", "two\nlines\r", "ends in \\", "why??/", '"; x', "%s\0", "città", "citta",
    "CITTA", "citta_at_6", "", "int", "1st", "収入", "{{ 7 }}", "x" * 99, "x" * 98, "\u202e\udc80",
]  # fmt: skip


def as_the_header_says(model, table):
    """Every column in its place, with categories as their codes."""
    coded = {c.name: c.numbers(table[c.name]) for c in model.inputs.columns if c.categories}
    return np.ascontiguousarray(table.assign(**coded), model.ensemble.precision)


def assert_predicts_as_python(model, x, scores, folder):
    save(model, folder / "m.c")
    flags = ["-std=c99", *STRICT, "-shared", "-fPIC", "-nostdlib", "-fsanitize=undefined"]
    run("cc", *flags, "-fsanitize-undefined-trap-on-error", "m.c", "-o", "m.so", folder=folder)
    library, rows = ctypes.CDLL(str(folder / "m.so")), [row.ctypes for row in x]
    if not model.task.classes:
        library.m_predict.restype = ctypes.c_double
    predicted, error = list(map(library.m_predict, rows)), 1e-12 * (model.ensemble.link == "exp")
    np.testing.assert_allclose(predicted, model.task.decide(scores), rtol=error)
    if model.task.classes:
        probabilities = np.zeros(scores.shape)
        for row, out in zip(rows, probabilities, strict=True):
            library.m_predict_proba(row, out.ctypes)
        np.testing.assert_allclose(probabilities, scores, rtol=1e-12)


@pytest.mark.parametrize("kind", MODELS)
def test_c_predicts_as_python_from_tables_of_the_stated_size(tmp_path, kind):
    model = MODELS[kind]()
    table, odd = probing_table(model), np.float32([[-1, -0.5, 0.5, 1001, 5e9, np.inf, -np.inf]]).T
    x = np.vstack([as_the_header_says(model, table), odd.repeat(table.shape[1], axis=1)])
    odd_scores = model.ensemble.scores(odd.repeat(len(model.inputs.columns), axis=1))
    assert_predicts_as_python(model, x, np.concatenate([model.scores(table), odd_scores]), tmp_path)

    symbols = [line.split() for line in run("nm", "-S", "m.so", folder=tmp_path).splitlines()]
    own = [symbol for symbol in symbols if symbol[-1].startswith(b"m_")]
    assert {symbol[2] for symbol in own} == {b"r", b"t", b"T"}  # constants and code
    assert sum(int(s[1], 16) for s in own if s[2] == b"r") == model.ensemble.n_bytes
    assert not [symbol for symbol in symbols if symbol[0] == b"U"]


@pytest.mark.parametrize("stem", ["int", '9 "lives"??=\n*\\', "模型"])
def test_users_names_stay_text_in_c_and_cpp(tmp_path, stem):
    columns = tuple(Column(name, "category", tuple(HOSTILE)) for name in HOSTILE)
    save(random_model(150, columns, Task(tuple(HOSTILE))), tmp_path / f"{stem}.c")
    header = (tmp_path / f"{stem}.h").rename(tmp_path / "m.h").read_text("ascii")
    (tmp_path / f"{stem}.c").rename(tmp_path / "m.c")
    macros = re.findall(r"^#define (\w+)", header, re.M)
    assert len(set(macros)) == len(macros)
    name = re.search(r"int (\w+)_predict\(", header)[1]
    (tmp_path / "main.c").write_text(f"""
        #include <stdio.h>
        #include "m.h"
        int main(void) {{
            const char *labels[] = {name.upper()}_LABELS, *words[] = {name.upper()}_CATEGORIES_INT;
            float x[{name.upper()}_N_COLUMNS] = {{0}};
            int k;
            for (k = 0; k < {name.upper()}_N_CLASSES; k++) printf("%s|%s|", labels[k], words[k]);
            return {name}_predict(x) < 0;
        }}
    """)
    run("cc", "-std=c99", *STRICT, "-c", "m.c", folder=tmp_path)
    texts = [text.split("\0")[0].encode(errors="backslashreplace") for text in HOSTILE]
    for language in (["-std=c99"], ["-std=c++11", "-xc++"]):
        run("cc", *STRICT, "m.o", *language, "main.c", "-o", "main", folder=tmp_path)
        assert run("./main", folder=tmp_path) == b"".join((text + b"|") * 2 for text in texts)


def test_the_header_gives_positions_codes_and_what_is_left_to_do(tmp_path):
    columns = (Column("opened", "date"), Column("home town", "category", ("Köln", "Oslo")))
    model = random_model(20, columns, Task(("no", "yes"), "yes", 0.25))
    save(model, tmp_path / "loans-v2.c")
    header = (tmp_path / "loans-v2.h").read_text()
    for line in [
        "LOANS_V2_COLUMN_HOME_TOWN 1", "LOANS_V2_CODE_HOME_TOWN_KOLN 0", "LOANS_V2_CLASS_YES 1",
        "LOANS_V2_UNSEEN_HOME_TOWN 2", "days since 1970", "probability is at least 0.25",
    ]:  # fmt: skip
        assert line in header


def test_no_macro_has_the_name_of_another_label(tmp_path):
    columns = (Column("a", "category", ("b c", "d")), Column("a b", "category", ("c", "d")))
    save(random_model(20, columns, Task((-1, 1))), tmp_path / "m.c")
    macros = dict(re.findall(r"#define M_(\w+) (\d+)", (tmp_path / "m.h").read_text()))
    assert (macros["CLASS_MINUS_1"], macros["CLASS_1"]) == ("0", "1")
    assert "CODE_A_B_C" not in macros and len([m for m in macros if "CODE" in m]) == 4


def test_a_build_that_would_ignore_missing_values_fails(tmp_path):
    save(random_model(), tmp_path / "m.c")
    with pytest.raises(AssertionError, match="Missing values are NaN"):
        run("cc", "-ffast-math", "-fsyntax-only", "m.c", folder=tmp_path)


@pytest.mark.parametrize("blocked", ["m.c", "m.h"])
def test_source_and_header_are_replaced_together(tmp_path, blocked):
    (tmp_path / blocked).mkdir()
    other = tmp_path / ({"m.c", "m.h"} - {blocked}).pop()
    other.write_text("earlier")
    with pytest.raises(IsADirectoryError):
        save(random_model(), tmp_path / "m.c")
    assert other.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("stem", ["m", "prêts 2024's"])
def test_a_source_beside_another_models_header_does_not_compile(tmp_path, stem):
    model = random_model()
    other = replace(model, ensemble=replace(model.ensemble, values=-model.ensemble.values))
    source, header = tmp_path / f"{stem}.c", tmp_path / f"{stem}.h"
    save(other, source)
    others = header.read_text()
    save(model, source)
    run("cc", *STRICT, "-std=c99", "-fsyntax-only", source, folder=tmp_path)
    for text in (others, re.sub(".*FINGERPRINT.*", "", others)):  # headers once had none
        header.write_text(text)
        with pytest.raises(AssertionError, match="from different models"):
            run("cc", "-fsyntax-only", source, folder=tmp_path)


@pytest.mark.parametrize("name", ["m.c", "m.onnx"])
def test_a_model_is_not_rounded_behind_the_users_back(tmp_path, name):
    with pytest.raises(ValueError, match="not rounded"):
        save(replace(random_model(), ensemble=random_ensemble(5)), tmp_path / name)
    assert not list(tmp_path.iterdir())
