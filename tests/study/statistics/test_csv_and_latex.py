import csv

import pandas as pd
import pytest

from fairtrim.common.csv_files import write_csv
from fairtrim.study.statistics.csv_and_latex import escape

NAMES = [
    "=1+1",
    "+x",
    "-x",
    "@x",
    " =x",
    "[a] $b_1$ & 5% #{c}",
    r"*\input{d} ~^ <script>|--",
    "≥ 25",
]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_csv_disarms_text_and_leaves_numbers(tmp_path, dtype):
    table = pd.DataFrame({"=name": pd.Series([*NAMES, None], dtype=dtype), "value": -0.5})
    write_csv(tmp_path / "t.csv", table)
    header, *rows = csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines())
    assert header == ["'=name", "value"]
    assert [row[0] for row in rows] == [*("'" + name for name in NAMES[:5]), *NAMES[5:], ""]
    assert {row[1] for row in rows} == {"-0.5"}
    assert table.iloc[0, 0] == "=1+1"


def test_latex_escapes_text():
    assert escape(NAMES[5]) == r"{[}a{]} \$b\_1\$ \& 5\% \#\{c\}"
    assert escape(NAMES[6]).startswith(r"{*}\textbackslash{}input\{d\} ")
    assert escape(NAMES[6]).endswith(r"\textless{}script\textgreater{}\textbar{}-{}-{}")
    assert escape("_" * 30, breakable=True).replace(r"\allowbreak{}", "") == r"\_" * 30
