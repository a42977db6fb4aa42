"""The rules `fetch`, `download` and `dataset`, run by Snakemake against a loopback server."""

import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import yaml
from folktables import ACSIncome

from fairtrim.common.bundle import BUNDLE
from fairtrim.data.dataset_file import load_dataset
from tests.data.tables import KEYS, loans


def publish(path):
    rng = np.random.default_rng(0)
    persons = pd.DataFrame({name: rng.integers(1, 3, 99) for name in [*ACSIncome.features, "ESR"]})
    persons = persons.assign(AGEP=40, PWGTP=1, PINCP=rng.integers(200, 100_000, 99))
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("psam_p56.csv", persons.to_csv(index=False))


def test_a_file_is_fetched_once_and_an_edit_reruns_its_dataset_only(tmp_path):
    def snakemake(*arguments):
        command = [sys.executable, "-m", "snakemake", *arguments, "-s", BUNDLE / "Snakefile"]
        done = subprocess.run(
            [*command, "--cores", "1", "--configfile", "study.yaml"],
            cwd=tmp_path,
            env=os.environ | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    publish(tmp_path / "site/2018/1-Year/csv_pwy.zip")
    own = tmp_path / "my $loans (2).csv"
    loans().assign(id=range(80)).to_csv(own, index=False)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        datasets = {
            "acs": {
                "source": "acs",
                "states": "WY",
                "base_url": f"http://127.0.0.1:{site.server_port}",
            },
            "own": {"source": "file", "path": own.name, **KEYS},
        }
        study = {"name": "s", "datasets": datasets, "data_dir": str(tmp_path / "the cache")}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
        try:
            assert "100%|" in snakemake("fetch")
        finally:
            site.shutdown()

    targets = [f"results/s/datasets/{name}.parquet" for name in datasets]
    assert "Feature 'id' looks like an identifier" in snakemake(*targets, "--forceall")
    assert len(load_dataset(tmp_path / targets[0]).label) == 99

    loans(seed=1).to_csv(own, index=False)
    planned = snakemake(*targets, "--dry-run")
    assert "dataset=own" in planned
    assert "dataset=acs" not in planned
