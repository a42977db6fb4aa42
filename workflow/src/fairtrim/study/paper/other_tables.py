"""The tables whose rows are methods, groups, terms or notes."""

from fairtrim.display.palette import size_title
from fairtrim.study.paper import cells
from fairtrim.study.paper.cells import MISSING, TableCell, number, text
from fairtrim.study.paper.floats import Row
from fairtrim.study.paper.results_tables import Record, method, size, wide
from fairtrim.study.statistics.analysis_settings import ALPHA, BANDS, AnalysisPlan


def wins(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def pair(won: int, lost: int) -> TableCell:
        return TableCell(f"{won}/{lost}", 4.3 * len(f"{won}/{lost}"), is_number=True)

    return wide(
        records,
        lambda r: pair(r["wins"], r["losses"]).beside(
            pair(r["wins_corrected"], r["losses_corrected"])
        ),
        stub=lambda r: {"Sizes": text(BANDS.get(r["band"], "all")), "Method": method(r["method"])},
    )


def verdicts(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def at(level: int | None, budget: int | None) -> TableCell:
        return size({"level": level, "budget": budget}) if level or budget else text("none")

    return [
        {
            "Dataset": text(r["dataset"], 20),
            "Method": method(r["method"]),
            "Safe down to": at(r["deepest_safe_level"], r["smallest_safe_budget"]),
            "First failure": at(r["stop_level"], r["stop_budget"]),
            "On": text(size_title(r["stop_metric"]) if r["stop_metric"] else ""),
            "Status": text(r["stop_status"] or ""),
        }
        for r in records
    ]


def trends(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    return wide(
        records,
        lambda r: number(r["rho"], "z.2f"),
        stub=lambda r: {"Dataset": text(r["dataset"]), "Method": method(r["method"])},
    )


def composition(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    return [
        {
            "Dataset": text(r["dataset"]),
            "Group": text(r["group"]),
            "Rows": number(r["rows"], ",.0f"),
            "Share": number(r["share"], ".1%"),
            "Positive": number(r["positive_rate"], ".1%"),
        }
        for r in records
    ]


def anova(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    def p(value: float | None) -> TableCell:
        if value is None:
            return MISSING
        return cells.p_value(value).marked(cells.SIGNIFICANT * (value < ALPHA))

    return [
        {
            "Response": text(_response(r), 34),
            "Term": text(r["term"].replace(":", " × "), 28),
            "df": number(r["df"], ",.0f"),
            "F": number(r["f"], ",.2f"),
            "η²": number(r["eta_squared"]),
            "Free p": p(r["p_permutation"]),
            "Blocked p": p(r["p_blocked"]),
        }
        for r in records
    ]


def notes(records: list[Record], plan: AnalysisPlan) -> list[Row]:
    rows = []
    for r in records:
        kind = r["sized_by"] and f"{r['sized_by']}s"
        where = [(r.get("response") and _response(r)) or r["dataset"], r["model"], kind]
        rows.append(
            {
                "Analysis": text(r["analysis"]),
                "Of": text(", ".join(filter(None, where)) or "all", 20),
                "Note": text(r.get("note") or r["reason"], 54),
            }
        )
    return rows


def _response(record: Record) -> str:
    names = " and ".join(map(size_title, record["response"].split("~")))
    return f"{names}, {record['dataset']}" if record["dataset"] else names
