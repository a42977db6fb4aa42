"""One zip file from which a study can be checked and run again. It holds no rows of data."""

import platform
import sys
from collections.abc import Iterator
from copy import deepcopy
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import yaml

from fairtrim.common import artifacts
from fairtrim.common.bundle import BUNDLE, PACKAGE
from fairtrim.data import sources
from fairtrim.study import layout
from fairtrim.study.fingerprint import plugin_files
from fairtrim.study.job import Job
from fairtrim.study.report.provenance import commit

_README = """\
# The study {name}

It was run with fairtrim {version} ({commit}) on Python {python}.
Its results are in `archived/`. Open `archived/report.html`.

To run it again:

1. Install that fairtrim, and `pip install --requirement requirements.txt`.
2. Put your own tables where `data.sha256` lists them. `snakemake fetch --configfile study.yaml`
   downloads the public ones.
3. Check the data: `sha256sum --check data.sha256`.
4. Run `snakemake --cores all --configfile study.yaml`.

`results/{name}/metrics.parquet` then has the numbers of `archived/metrics.parquet`.
"""


def run(job: Job) -> None:
    study = deepcopy(job.settings["configuration"])
    code = {_place(file): file for file in _relocate_plugins(study)}
    results = {f"archived/{path.relative_to(job.root)}": path for path in _results(job)}
    texts = {
        "study.yaml": yaml.safe_dump(study, sort_keys=False, allow_unicode=True),
        "requirements.txt": "".join(sorted(_pins(), key=str.casefold)),
        "data.sha256": "".join(dict.fromkeys(_checksums(job, study))),
        "README.md": _README.format(
            name=study["name"],
            version=version("fairtrim"),
            commit=f"commit {found}" if (found := commit(BUNDLE)) else "not from a git checkout",
            python=platform.python_version(),
        ),
    }
    with (
        artifacts.atomic_write(job.path(layout.ARCHIVE)) as path,
        ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, text in texts.items():
            archive.writestr(name, text)
        for name, file in {"Snakefile": BUNDLE / "Snakefile", **code, **results}.items():
            archive.write(file, name)


def _results(job: Job) -> Iterator[Path]:
    for path in map(Path, job.settings["results"]):
        yield from sorted(path.glob("[!.]*")) if path.is_dir() else [path]


def _relocate_plugins(study: dict[str, Any]) -> Iterator[Path]:
    """Every file of the user's code. The configuration is changed to name them in the archive."""
    named: list[tuple[Any, Any]] = [(entry, "method") for entry in study["methods"].values()]
    named += [(spec, "task") for spec in study["datasets"].values() if "task" in spec]
    named += [(study["metrics"], at) for at in range(len(study["metrics"]))]
    for holder, key in named:
        file, mark, rest = holder[key].rpartition(".py")
        if mark:
            path = Path(file + mark).resolve()
            holder[key] = _place(path) + rest
            reached = (each.resolve() for each in plugin_files(path))
            yield from (
                f
                for f in sorted(reached)
                if not any(map(f.is_relative_to, (PACKAGE, Path(sys.prefix))))
            )


def _place(file: Path) -> str:
    """A file keeps its place in the study's folder. Those outside it stay beside one another."""
    if file.is_relative_to(here := Path.cwd().resolve()):
        return str(file.relative_to(here))
    return str("outside" / file.relative_to(file.anchor))


def _pins() -> set[str]:
    return {f"{p.name}=={p.version}\n" for p in distributions() if p.name not in (None, "fairtrim")}


def _checksums(job: Job, study: dict[str, Any]) -> Iterator[str]:
    """Of the files as they were read. Adult and German Credit are part of fairtrim."""
    for name, spec in sources.expand(job.settings["configuration"]["datasets"]).items():
        recorded = artifacts.read_meta(job.path(layout.DATASET, dataset=name))["sha256"]
        for file in sources.files(spec, study["data_dir"]):
            yield f"{recorded.get(str(Path(file))) or recorded[Path(file).name]}  {file}\n"
