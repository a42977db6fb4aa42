"""The files of a study, under `results/<name>/`. Rules and jobs both take their paths from here."""

import re
from collections.abc import Mapping
from typing import Any

DATASET = "datasets/{dataset}.parquet"
SPLIT = "splits/{dataset}/{split}.parquet"
FOREST = "forests/{dataset}{at_model}/{split}.parquet"
VOTES = "votes/{dataset}{at_model}/{split}.parquet"
TALLY = "tallies/{dataset}{at_model}.parquet"
SELECTION = "selections/{dataset}{at_model}/{method}/{size}.parquet"
SCORES = "metrics/{dataset}{at_model}/{method}/{size}.parquet"
PREDICTIONS = "predictions/{dataset}{at_model}/{method}/{size}.parquet"

METRICS = "metrics.parquet"
GROUPS = "groups.parquet"
AUDIT = "audit.parquet"
SPLITS = "splits.parquet"
BOUNDS = "bounds.parquet"
SELECTIONS = "selections.parquet"
RESOURCES = "resources.parquet"
EFFICIENCY = "efficiency.parquet"
PEOPLE = "people.parquet"
REPEAT_FLIPS = "repeat_flips.parquet"
ARCHIVE = "archive.zip"


DRAWS = "representative/draws/{dataset}/{model}/{first}-{last}.parquet"
SAMPLED = "representative"
REPRESENTATIVE = "representative/{table}.{format}"
STATISTIC = "stats/{table}.{format}"
FIGURES = "figures/{family}"
METHODS = "paper/methods.tex"
REFERENCES = "paper/references.bib"
PAPER_FIGURES = "paper/{columns}/{family}"
REPORT = "report.html"
MODEL = "models/{dataset}{at_model}/{method}/{size}/{split}.{format}"

#: The label of the model that the key `forest` describes. Paths leave it out.
ONLY_MODEL = "forest"
#: The model of a baseline that serves all models. No user's label starts with a dot.
ANY_MODEL = ".any"

_NODES = "-nodes"
_UNSAFE = re.compile(r"[^\w .+\x80-\U0010ffff-]")


def fill(pattern: str, **values: Any) -> str:
    """A path, from a dataset, a split, a model, a method, a level or a budget, and a bound."""
    return pattern.format(**wildcards_of(**values))


def wildcards_of(**values: Any) -> dict[str, Any]:
    """These values as they are spelled in paths: `adult@deep/compress/64-nodes@0.02`."""
    model, budget = values.get("model", ONLY_MODEL), values.get("budget")
    size = values.get("level") if budget is None else f"{budget}{_NODES}"
    return values | {
        **{key: escaped(values[key]) for key in values.keys() & {"dataset", "method"}},
        "at_model": "" if model == ONLY_MODEL else f"@{escaped(model)}",
        "size": size if values.get("bound") is None else f"{size}@{float(values['bound'])}",
    }


def names(wildcards: Mapping[str, Any]) -> dict[str, Any]:
    """The values that `fill` made these wildcards from."""
    found = {}
    for key, value in wildcards.items():
        if key == "at_model":
            found["model"] = _unescaped(value[1:]) or ONLY_MODEL
        elif key == "size":
            size, _, bound = value.partition("@")
            found["budget" if size.endswith(_NODES) else "level"] = size.removesuffix(_NODES)
            found |= {"bound": bound} if bound else {}
        else:
            found[key] = _unescaped(value) if key in ("dataset", "method") else value
    return found


def escaped(name: object) -> str:
    """A user's name, with ASCII punctuation spelled `~` and two hexadecimal digits.

    Snakemake's executors put wildcards into shell commands without escaping them. The mark is not
    `%`, which SLURM expands in the name of a job's log.
    """
    return _UNSAFE.sub(lambda found: f"~{ord(found[0]):02X}", str(name))


def _unescaped(text: str) -> str:
    return re.sub("~([0-9A-F]{2})", lambda found: chr(int(found[1], 16)), text)
