"""Rows that put a saved model's tests to the test, and what its own library makes of them."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairtrim.ensemble.assembly import ParsedTree, tested_codes

#: The probes of a very large model are a sample, so that they take at most 80 MB.
_MOST_CELLS = 10**7
#: A damaged file can also keep a library busy for ever. A whole one takes a second or two.
_SECONDS = 60


def probes(trees: Sequence[ParsedTree], n_columns: int, precision: str) -> NDArray:
    """For each different test, rows that reach a node with it and hold its deciding values.

    Those are the threshold and the next number above it, or each category that it names and an
    unseen one; and a missing value. Categories are the library's own codes.
    """
    codes = {c: np.append(own, own.max(initial=0) + 1) for c, own in tested_codes(trees).items()}
    seen: set[tuple[Any, ...]] = set()
    found: list[dict[int, float]] = [{}]
    for tree in trees:
        with np.errstate(over="ignore"):
            cuts = np.clip(tree.threshold, -1e38, 1e38).astype(precision)
        sides = np.column_stack([cuts, np.nextafter(cuts, np.array(np.inf, precision))]).tolist()
        for node, row in _ways(tree, sides, codes):
            column, is_coded = int(tree.feature[node]), node in tree.codes_left
            values = (
                [*tree.codes_left[node].tolist(), codes[column][-1]] if is_coded else sides[node]
            )
            test = (column, None if is_coded else values[0], bool(tree.missing_left[node]))
            new = [v for v in (*values, np.nan) if (*test, str(v)) not in seen]
            seen.update((*test, str(value)) for value in new)
            found += (row | {column: value} for value in new)
    kept = np.random.default_rng(0).permutation(len(found))[: max(1, _MOST_CELLS // n_columns)]
    rows = np.zeros((len(kept), n_columns))
    for own, number in zip(rows, kept, strict=True):
        own[list(found[number])] = list(found[number].values())
    return rows


def _ways(
    tree: ParsedTree, sides: list[list[float]], codes: dict[int, NDArray]
) -> Iterator[tuple[int, dict[int, float]]]:
    """Each split, with values of the columns above it that lead there."""
    waiting: list[tuple[int, dict[int, float], dict[int, set[int]]]] = [(0, {}, {})]
    while waiting:
        node, row, possible = waiting.pop()
        if tree.left[node] < 0:
            continue
        yield node, row
        column, children = int(tree.feature[node]), (tree.left[node], tree.right[node])
        if node not in tree.codes_left:
            for child, value in zip(children, sides[node], strict=True):
                waiting.append((child, row | {column: value}, possible))
            continue
        own, left = (
            possible.get(column) or set(codes[column].tolist()),
            tree.codes_left[node].tolist(),
        )
        for child, part in zip(
            children, (own.intersection(left), own.difference(left)), strict=True
        ):
            waiting.append(
                (child, row | {column: min(part, default=np.nan)}, possible | {column: part})
            )


def library_scores(
    library: str, model: bytes, rows: NDArray, version: Sequence[int] = ()
) -> NDArray | None:
    """The library's predictions for a file that its release `version` wrote.

    None if it is not installed, is older than that, or fails. A library does fail on whole files
    too: today's XGBoost no longer loads some that it once wrote.
    """
    if not find_spec(library):
        return None
    program = Path(__file__).with_name("library_scores.py")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(Path(p).resolve()) for p in sys.path)
    }
    try:
        with TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(model)
            np.save(Path(folder, "rows.npy"), rows)
            command = [sys.executable, "-P", str(program), library, folder]
            subprocess.run(
                command,
                cwd=folder,
                env=environment,
                capture_output=True,
                check=True,
                timeout=_SECONDS,
            )
            with np.load(Path(folder, "scores.npz")) as saved:
                return saved["scores"] if tuple(saved["version"]) >= tuple(version[:2]) else None
    except (OSError, subprocess.SubprocessError):
        return None
