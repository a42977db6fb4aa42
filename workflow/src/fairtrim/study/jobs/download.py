"""Fetch one public file into `data_dir`."""

from pathlib import Path

from fairtrim.data.download import download
from fairtrim.study.job import Job


def run(job: Job) -> None:
    file = job.settings
    download(file["url"], Path(file["path"]), Path(file["unpacked"]), file["column"])
