"""`fairtrim init`: a folder in which `snakemake` runs a study."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from fairtrim.common.bundle import BUNDLE


def init(
    folder: Annotated[Path, typer.Argument(help="Made if it does not exist.", file_okay=False)],
) -> None:
    """Write a study folder: a Snakefile, configurations and profiles. Existing files are kept.

    Example: fairtrim init my-study && cd my-study && snakemake
    """
    sources = [BUNDLE / "Snakefile", *BUNDLE.glob("config/**/*.*"), *BUNDLE.glob("profiles/*/*.*")]
    # Snakemake looks for `--profile slurm` in the working directory, not in profiles/.
    for name in [*sorted(source.relative_to(BUNDLE) for source in sources), Path("slurm")]:
        target = folder / name
        if target.exists() or target.is_symlink():
            typer.echo(f"kept   {target}")
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if name == Path("slurm"):
            target.symlink_to("profiles/slurm", target_is_directory=True)
        else:
            shutil.copyfile(BUNDLE / name, target)
        typer.echo(f"wrote  {target}")
    typer.echo(f"\nIn {folder}, edit config/config.yaml and run snakemake.")
