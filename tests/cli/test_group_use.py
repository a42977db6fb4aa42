"""--group-use, with the flags that name the favourable outcome and a reference."""

import numpy as np
import pandas as pd
import pytest

from fairtrim import load
from tests.cli.commands import fairtrim, refusal, written
from tests.people import households

pytestmark = pytest.mark.usefixtures("no_page")
NEW = households(5000, 1)[0]
ASKED = (
    "people.csv --target verdict --positive declined --favorable-label approved --sensitive male "
    "--reference male=1 --limit adverse_impact_ratio=0.42 "
    "--forest n_estimators=8 --forest max_depth=6"
)
COMPRESS = f"compress {ASKED} --max-nodes 40 --output small.json"


@pytest.fixture(autouse=True)
def people(folder):
    X, y, _ = households(9000, 0)
    X.assign(verdict=np.array(["declined", "approved"])[y]).to_csv("people.csv", index=False)


@pytest.mark.parametrize(
    ("flags", "use"),
    [
        ("", "fit"),
        ("--sensitive-as-feature", "predict"),
        ("--sensitive-as-feature --group-use choose", "choose"),
    ],
)
def test_compress(flags, use):
    fairtrim(f"{COMPRESS} {flags}")
    small = load("small.json")
    approved = pd.Series(small.predict(NEW) == "approved").groupby(NEW["male"]).mean()
    assert approved[0] / approved[1] > 0.42 and small.group_use_ == use


def test_prune():
    prune = f"prune {ASKED} --trees 4 --sensitive-as-feature"
    for flags, use in (("", "predict"), ("--group-use fit", "fit")):
        fairtrim(f"{prune} {flags}")
        assert written()["pruning"]["details"]["group_use"] == use
    assert "cannot be 'choose'" in refusal(f"{prune} --refit-leaves --group-use choose")
    assert "Did you mean 'choose'" in refusal(f"{COMPRESS} --group-use chose")


def test_a_refit_of_a_saved_forest_counts_rows_without_a_label():
    fairtrim("prune people.csv --target verdict --positive approved --sensitive male --trees 8 "
             "--forest n_estimators=8 --forest max_depth=6 --output large.skops")  # fmt: skip
    X, y, _ = households(8000, 2)
    X.assign(verdict=np.where(X.index < 600, np.array(["declined", "approved"])[y], "")).to_csv(
        "new.csv", index=False
    )
    fairtrim("prune new.csv --model large.skops --target verdict --positive approved --trees 4 "
             "--sensitive male --limit adverse_impact_ratio=0.6 --confidence 0.95")  # fmt: skip
    assert written()["rows"]["prune"] == 4000
