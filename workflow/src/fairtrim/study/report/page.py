"""Sections into one HTML file that needs nothing beside it.

A section is a name, a context with a `title`, and the partial `sections/<name>.html`, which sees
that context as `section`. A section whose context is None is left out.
"""

import base64
import io
import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from fairtrim.display.palette import colours, metric_title, size_title
from fairtrim.display.templates import templates
from fairtrim.display.words import records
from fairtrim.study.report.cases import labeller, of_part
from fairtrim.study.statistics.analysis_settings import AnalysisPlan
from fairtrim.study.statistics.results import Results

#: So many datasets get the long tables. Verdicts, warnings and the explorer cover them all.
MOST_DETAILED = 12
#: Figures lose quality, and then pixels, until the page is within this many bytes.
MOST_BYTES = 9_500_000
_QUALITIES = ((85, 1), (60, 1), (30, 1), (30, 0.7))


def detailed(plan: AnalysisPlan, drawn: AnalysisPlan) -> list[str]:
    """The datasets that the page treats at length: those drawn, then the first others."""
    names = list(dict.fromkeys([*drawn.datasets, *plan.datasets]))
    return names[: max(MOST_DETAILED, len(drawn.datasets))]


def render(
    name: str,
    results: Results,
    drawn: AnalysisPlan,
    sections: Mapping[str, Mapping[str, Any] | None],
    figure_folders: Iterable[Path],
    description: Mapping[str, Any],
    lines: Mapping[str, str],
) -> str:
    """The page of the study `name`.

    The folders are those that `figures.style.save_all` wrote. `description` is the footer of
    `metrics.parquet`, which has the methods' kinds and what was left out. `lines` says what each
    method does.
    """
    label = labeller(results)
    environment = templates(
        {"metric": metric_title, "size": size_title, "label": label, "axes": _axes}
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    plan, gallery, methods = results.plan, _gallery(figure_folders), description.get("methods", {})
    methods = {**methods, **{name: methods[label] for name, label in plan.swept.items()}}
    hues = colours(dict.fromkeys([*drawn.methods, *plan.methods]), plan.reference)
    environment.globals |= {
        "plan": plan,
        "drawn": drawn,
        "detailed": detailed(plan, drawn),
        "colours": hues | {plan.label(name): hues[name] for name in reversed(hues)},
        "method_lines": lines,
        "gallery": gallery,
        "placed": set(),
        "need_groups": [label for label in methods if methods[label]["needs_groups"]],
        "new_trees": [label for label in methods if methods[label]["kind"] != "pruner"],
        "left_out": description.get("left_out", []),
        "notes": [note | {"label": label(note)} for note in records(results["notes"].fillna(""))],
    }
    page = partial(
        environment.get_template("page.html").render,
        name=name,
        splits=results["metrics"]["split"].nunique(),
        sections={key: context for key, context in sections.items() if context is not None},
        parts=[of_part(part) for part in results.parts()],
    )
    if figures := [figure for kind in gallery.values() for figure in kind]:
        _embed(figures, room=MOST_BYTES - len(page().encode()))
    return page()


def _axes(part: AnalysisPlan) -> dict[str, Any]:
    """What the page's script knows of a part."""
    names = {"model": part.model, "sizedBy": part.sized_by}
    return names | {"methods": part.methods, "sizes": part.levels}


def _gallery(folders: Iterable[Path]) -> dict[str, list[dict[str, Any]]]:
    """The figures by kind, each with an empty `source` for `_embed` to fill."""
    gallery: dict[str, list[dict[str, Any]]] = {}
    for folder in folders:
        for stem, entry in json.loads((folder / "index.json").read_text()).items():
            path = folder / f"{stem}.png"
            with Image.open(path) as image:
                names = {"path": path, "file": f"figures/{folder.name}/{stem}.pdf"}
                figure = entry | names | {"size": image.size, "source": ""}
            gallery.setdefault(entry["kind"], []).append(figure)
    return gallery


def _embed(figures: list[dict[str, Any]], room: int) -> None:
    """Give each figure its image as a data address, at the best quality that fits in `room`."""
    for quality, scale in _QUALITIES:
        for figure in figures:
            data = base64.b64encode(_webp(figure["path"], quality, scale))
            figure["source"] = f"data:image/webp;base64,{data.decode()}"
        if sum(len(figure["source"]) for figure in figures) <= room:
            return


def _webp(path: Path, quality: int, scale: float) -> bytes:
    with Image.open(path) as image, io.BytesIO() as data:
        scaled = ImageOps.scale(image.convert("RGB"), scale)
        scaled.save(data, "webp", quality=quality, method=1)
        return data.getvalue()
