"""The states, and the names of folktables' tasks. Reading a study needs no more than these."""

_FIPS = (
    "AL01 AK02 AZ04 AR05 CA06 CO08 CT09 DE10 DC11 FL12 GA13 HI15 ID16 IL17 IN18 IA19 KS20 KY21 "
    "LA22 ME23 MD24 MA25 MI26 MN27 MS28 MO29 MT30 NE31 NV32 NH33 NJ34 NM35 NY36 NC37 ND38 OH39 "
    "OK40 OR41 PA42 RI44 SC45 SD46 TN47 TX48 UT49 VT50 VA51 WA53 WV54 WI55 WY56 PR72"
)
STATES = {entry[:2]: int(entry[2:]) for entry in _FIPS.split()}

#: Each task's `BasicProblem` in folktables (Ding, Hardt, Miller and Schmidt, 2021).
TASKS = {
    "income": "ACSIncome",
    "travel_time": "ACSTravelTime",
    "employment": "ACSEmployment",
    "employment_filtered": "ACSEmploymentFiltered",
    "public_coverage": "ACSPublicCoverage",
    "health_insurance": "ACSHealthInsurance",
    "mobility": "ACSMobility",
    "income_poverty_ratio": "ACSIncomePovertyRatio",
}
#: For the tasks whose label comes from a number, the side of a `threshold` that is positive.
POSITIVE_SIDE = {"income": "above", "travel_time": "above", "income_poverty_ratio": "below"}


def own_task(task: str) -> tuple[str, str] | None:
    """The file and any name in a user's task, `tasks.py` or `tasks.py:Name`."""
    if task.endswith(".py"):
        return task, ""
    file, mark, name = task.rpartition(".py:")
    return (f"{file}.py", name) if mark else None
