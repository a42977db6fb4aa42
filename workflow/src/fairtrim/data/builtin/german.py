"""Statlog German Credit (Hofmann): is an applicant a good credit risk?"""

from pathlib import Path

import pandas as pd

from fairtrim.data.keys import Spec
from fairtrim.data.table import Table

FILE = Path(__file__).with_name("uci") / "german.data.xz"
_HEADER = (
    "checking_account duration credit_history purpose amount savings employment installment_rate "
    "sex other_debtors residence_since property age other_plans housing existing_credits job "
    "dependents telephone foreign_worker credit"
)
COLUMNS = _HEADER.split()
# Attribute 9 joins sex and marital status. As a feature it would give sex away, so only sex stays.
_SEX = {"A91": "male", "A92": "female", "A93": "male", "A94": "male", "A95": "female"}


def load(paths: list[Path], spec: Spec) -> Table:
    """All 1,000 applicants."""
    frame = pd.read_csv(FILE, sep=" ", names=COLUMNS)
    return Table(
        frame.assign(sex=frame["sex"].map(_SEX), credit=frame["credit"].map({1: "good", 2: "bad"})),
        [FILE],
        defaults={"target": "credit", "positive": "good", "sensitive": "sex"},
        presets={"sex": {"privileged": "male"}, "age": {"cuts": [26], "privileged": "age >= 26"}},
    )
