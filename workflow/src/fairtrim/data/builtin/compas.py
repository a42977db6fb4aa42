"""COMPAS (ProPublica): is a defendant charged again within two years?"""

from pathlib import Path

import pandas as pd

from fairtrim.data.builtin.published import blaming
from fairtrim.data.keys import Spec, find
from fairtrim.data.table import Table

TARGETS = ["two_year_recid", "is_violent_recid"]
#: What is known at the screening. The tool's own scores and all that happened later are left out.
FEATURES = [
    "sex",
    "age",
    "race",
    "juv_fel_count",
    "juv_misd_count",
    "juv_other_count",
    "priors_count",
    "c_charge_degree",
]
_OTHERS = ["age_cat", "c_charge_desc", "days_b_screening_arrest", "is_recid", "score_text"]


def load(paths: list[Path], spec: Spec) -> Table:
    """The defendants that pass ProPublica's own filters."""
    target = find(spec.get("target", TARGETS[0]), TARGETS, "target")
    with blaming(paths[0]):
        frame = pd.read_csv(paths[0], usecols=[*FEATURES, *_OTHERS, target])
    table = Table(
        frame.assign(sex=frame["sex"].str.lower()),
        paths,
        defaults={"target": target, "positive": 1, "sensitive": "race", "features": FEATURES},
        presets={
            "race": {"groups": ["African-American", "Caucasian"], "privileged": "Caucasian"},
            "sex": {"privileged": "female"},
            "age": {"cuts": [25], "privileged": "age >= 25"},
        },
    )
    table.keep(
        frame["days_b_screening_arrest"].between(-30, 30),
        "not screened within 30 days of the arrest",
    )
    frame = table.frame
    table.keep(
        (frame["is_recid"] != -1) & (frame["c_charge_degree"] != "O") & frame["score_text"].notna(),
        "no case or score found, or a traffic offence",
    )
    table.frame = table.frame.drop(columns="is_recid")
    return table
