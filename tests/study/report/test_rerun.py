"""A study's configuration, with its defaults filled in as the report shows it, loads unchanged."""

import pytest
import yaml

from fairtrim.common.bundle import BUNDLE
from fairtrim.study.config import load_study


@pytest.mark.parametrize("path", sorted(BUNDLE.glob("config/*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_study_is_the_same_when_loaded_again(path, monkeypatch):
    monkeypatch.chdir(BUNDLE)
    written = yaml.safe_load(path.read_text())
    study = load_study(written)
    assert load_study(study | {"datasets": written["datasets"]}) == study
