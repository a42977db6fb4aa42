import pandas as pd
import pytest

from fairtrim.rows.periods import read_periods


@pytest.mark.parametrize(
    "in_order",
    [
        [9, 10, 11],
        ["2024-9", "2024-10", "2025-1"],
        ["Q4 2024", "Q1 2025", "Q2 2025"],
        ["Q4-24", "Q1-25", "Q2-25"],
        ["4Q24", "1Q25", "2Q25"],
        ["week 2", "week 10", "week 11"],
        pd.period_range("2024Q4", periods=3, freq="Q"),
        pd.Categorical(["Nov", "Dec", "Jan"], ["Nov", "Dec", "Jan"], ordered=True),
    ],
    ids=lambda values: str(values[0]),
)
def test_periods_come_in_the_order_of_time(in_order):
    found = read_periods(pd.Series(in_order).take([2, 0, 1, 0]), 4)
    assert found.groups == tuple(map(str, in_order)) and found.codes.tolist() == [2, 0, 1, 0]


@pytest.mark.parametrize(
    "form", [pd.Series, list, lambda d: d.date, lambda d: d.tz_localize("CET")]
)
def test_dates_count_by_their_month(form):
    found = read_periods(form(pd.to_datetime(["2025-02-01", "2025-01-31", "2025-01-01"])), 3)
    assert found.groups == ("2025-01", "2025-02") and found.codes.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    "texts",
    [
        ["Jan 2025", "Dec 2024", "DEC 2024 "],
        ["01/2025", "12/2024", "12/2024"],
        ["2025-01-03", "2024-12-31", "2024-12-01"],
    ],
)
def test_months_and_days_in_text_are_dates(texts):
    found = read_periods(texts, 3)
    assert found.groups == ("2024-12", "2025-01") and found.codes.tolist() == [1, 0, 0]


def test_other_words_need_the_rows_in_order():
    assert read_periods(["Nov", "Nov", "Dec", "Jan"], 4).groups == ("Nov", "Dec", "Jan")
    for values, cause in [(["Nov", "Dec", "Nov"], "order"), ([1, None, 2], "missing in 1")]:
        with pytest.raises(ValueError, match=cause):
            read_periods(values, 3)
    with pytest.raises(ValueError, match="month or quarter"):
        read_periods(range(1000), 1000)
