"""The prediction tasks that Ding, Hardt, Miller and Schmidt defined on the ACS for folktables."""

from dataclasses import dataclass, field
from typing import Any

_FIPS = (
    "AL01 AK02 AZ04 AR05 CA06 CO08 CT09 DE10 DC11 FL12 GA13 HI15 ID16 IL17 IN18 IA19 KS20 KY21 "
    "LA22 ME23 MD24 MA25 MI26 MN27 MS28 MO29 MT30 NE31 NV32 NH33 NJ34 NM35 NY36 NC37 ND38 OH39 "
    "OK40 OR41 PA42 RI44 SC45 SD46 TN47 TX48 UT49 VT50 VA51 WA53 WV54 WI55 WY56 PR72"
)
STATES = {entry[:2]: int(entry[2:]) for entry in _FIPS.split()}


@dataclass(frozen=True)
class AcsTask:
    """`positive` and `where` are conditions, written as in a dataset's configuration."""

    target: str
    positive: Any
    features: str
    where: dict[str, Any] = field(default_factory=dict)


_WEIGHTED = {"PWGTP": {"at_least": 1}}

TASKS = {
    "income": AcsTask(
        "PINCP",
        {"above": 50_000},
        "AGEP COW SCHL MAR OCCP POBP RELP WKHP SEX RAC1P",
        {"AGEP": {"above": 16}, "PINCP": {"above": 100}, "WKHP": {"above": 0}, **_WEIGHTED},
    ),
    "travel_time": AcsTask(
        "JWMNP",
        {"above": 20},
        "AGEP SCHL MAR SEX DIS ESP MIG RELP RAC1P PUMA ST CIT OCCP JWTR POWPUMA POVPIP",
        {"AGEP": {"above": 16}, "ESR": 1, **_WEIGHTED},
    ),
    "employment": AcsTask(
        "ESR", 1, "AGEP SCHL MAR RELP DIS ESP CIT MIG MIL ANC NATIVITY DEAR DEYE DREM SEX RAC1P"
    ),
    "employment_filtered": AcsTask(
        "ESR",
        1,
        "AGEP SCHL MAR SEX DIS ESP MIG CIT MIL ANC NATIVITY RELP DEAR DEYE DREM RAC1P GCL",
        {"AGEP": {"above": 16, "below": 90}, **_WEIGHTED},
    ),
    "public_coverage": AcsTask(
        "PUBCOV",
        1,
        "AGEP SCHL MAR SEX DIS ESP CIT MIG MIL ANC NATIVITY DEAR DEYE DREM PINCP ESR ST FER RAC1P",
        {"AGEP": {"below": 65}, "PINCP": {"at_most": 30_000}},
    ),
    "health_insurance": AcsTask(
        "HINS2",
        1,
        "AGEP SCHL MAR SEX DIS ESP CIT MIG MIL ANC NATIVITY DEAR DEYE DREM RACAIAN RACASN RACBLK "
        "RACNH RACPI RACSOR RACWHT PINCP ESR ST FER",
    ),
    "mobility": AcsTask(
        "MIG",
        1,
        "AGEP SCHL MAR SEX DIS ESP CIT MIL ANC NATIVITY RELP DEAR DEYE DREM RAC1P GCL COW ESR WKHP "
        "JWMNP PINCP",
        {"AGEP": {"above": 18, "below": 35}},
    ),
    "income_poverty_ratio": AcsTask(
        "POVPIP",
        {"below": 250},
        "AGEP SCHL MAR SEX DIS ESP MIG CIT MIL ANC NATIVITY RELP DEAR DEYE DREM RAC1P GCL ESR OCCP "
        "WKHP",
    ),
}
