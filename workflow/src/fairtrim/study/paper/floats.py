"""Rows of cells as LaTeX floats, each of which fits a column or the page of a two-column paper."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from fairtrim.study.paper.cells import MISSING, TableCell, text

#: A printed row's cells by their headings.
Row = dict[str, TableCell]

#: Points of a column and of the page in `\documentclass[twocolumn]{article}`, the narrowest usual.
COLUMN, PAGE = 229, 469
_BETWEEN, _MOST_LINES = 9, 40
#: LaTeX holds back only so many floats before it gives up.
_MOST_WAITING = 18
_EMPTY = TableCell("", 0)


def floats(
    rows: Sequence[Row], stubs: int, caption: str, label: str, heading_letters: int = 12
) -> Iterator[str]:
    """One table, continued where it is too long or too wide. The caption is LaTeX.

    The first `stubs` columns name the rows, and come again in each piece.
    """
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {name: [row.get(name, MISSING) for row in rows] for name in names}
    sides = {name: "r" if columns[name][0].is_number else "l" for name in names}
    headings = {name: text(name, heading_letters, sides[name], "b") for name in names}
    points = {n: _BETWEEN + max(cell.points for cell in [headings[n], *columns[n]]) for n in names}
    count = 0
    for shown in _side_by_side(points, stubs):
        body = list(zip(*(columns[name] for name in shown), strict=True))
        kind = "table" if sum(points[name] for name in shown) <= COLUMN else "table*"
        for piece in _pieces(body):
            count += 1
            yield "\n".join(
                [
                    rf"\begin{{{kind}}}[tp]",
                    rf"\caption{{{caption}{' (Continued.)' * (count > 1)}}}",
                    rf"\label{{tab:{label}{f'-{count}' * (count > 1)}}}",
                    r"\smallskip\centering\fontsize{8}{10}\selectfont",
                    rf"\setlength{{\tabcolsep}}{{{_BETWEEN / 2}pt}}",
                    rf"\begin{{tabular}}{{{''.join(sides[name] for name in shown)}}}",
                    *(r"\toprule", _line(headings[name] for name in shown), r"\midrule"),
                    *_lines(piece, stubs),
                    *(r"\bottomrule", r"\end{tabular}", rf"\end{{{kind}}}", ""),
                ]
            )


def document(tables: Iterable[str]) -> str:
    """Floats to `\\input` in a document that loads `booktabs`."""
    parts = [
        table + "\\clearpage\n" * (count % _MOST_WAITING == 0)
        for count, table in enumerate(tables, 1)
    ]
    return "\n".join(parts) or "% This study has no rows for this table.\n"


def _side_by_side(points: Mapping[str, float], stubs: int) -> list[list[str]]:
    names = list(points)
    groups = [names[: stubs + 1]]
    for name in names[stubs + 1 :]:
        if sum(points[other] for other in [*groups[-1], name]) > PAGE:
            groups.append(names[:stubs])
        groups[-1].append(name)
    return groups


def _pieces(body: list[tuple[TableCell, ...]]) -> Iterator[list[tuple[TableCell, ...]]]:
    """Runs of rows that fit a page. Rows with the same first cell stay together if they can."""
    piece: list[tuple[TableCell, ...]] = []
    used = 0.0
    for _, same in groupby(body, lambda row: row[0]):
        block = [(row, max(cell.lines for cell in row)) for row in same]
        whole = sum(lines for _, lines in block)
        for at, (row, lines) in enumerate(block):
            needed = whole if at == 0 and whole <= _MOST_LINES - 1 else lines
            if piece and used + needed > _MOST_LINES:
                yield piece
                piece, used = [], 0
            piece.append(row)
            used += lines
        used += 0.5
    yield piece


def _lines(rows: list[tuple[TableCell, ...]], stubs: int) -> Iterator[str]:
    """A stub is named once for the rows that share it, and a space sets off each first one."""
    before: tuple[TableCell, ...] = ()
    for row in rows:
        same = sum(row[:count] == before[:count] for count in range(1, stubs))
        if before and stubs > 1 and not same:
            yield r"\addlinespace"
        yield _line([_EMPTY] * same + list(row[same:]))
        before = row


def _line(cells: Iterable[TableCell]) -> str:
    return " & ".join(cell.latex for cell in cells) + r" \\"
