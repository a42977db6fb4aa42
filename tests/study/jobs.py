"""A study's jobs, run in this process in the order of the rules. Snakemake takes far longer."""

import gc
import json
from importlib import import_module
from pathlib import Path

import pandas as pd

from fairtrim.common.terms import BASE
from fairtrim.data import sources
from fairtrim.study import grid, layout
from fairtrim.study.config import load_study
from fairtrim.study.job import Job
from fairtrim.study.job_settings import JobSettings
from fairtrim.study.statistics.analysis_settings import resolve


class Jobs:
    def __init__(self, config, root="results"):
        self.study, self.root = load_study(config), Path(root)
        self.plan = JobSettings(self.study, root, root)
        self.configuration = self.study | {"datasets": config["datasets"]}

    def run(self, name, settings=lambda wildcards: {}, **values):
        spelled = layout.wildcards_of(**values)
        known = spelled.keys() - {"model", "level", "budget"}
        wildcards = {key: str(spelled[key]) for key in known if spelled[key] is not None}
        told = json.loads(json.dumps(settings(wildcards), default=str))
        job = Job(name, self.root, layout.names(wildcards), told)
        gc.freeze()  # as a job's process does, so that a collection skips all of pytest
        try:
            import_module(f"fairtrim.study.jobs.{name}").run(job)
        finally:
            gc.unfreeze()

    def fit(self):
        plan = self.plan
        for dataset in self.study["datasets"]:
            self.run("dataset", lambda w: sources.settings(plan.source(w), "data"), dataset=dataset)
            for split in plan.splits:
                self.run("split", plan.split, dataset=dataset, split=split)
            for model, settings in self.study["models"].items():
                rule = "forest" if grid.is_forest(settings) else "boosted"
                for split in plan.splits:
                    self.run(rule, getattr(plan, rule), dataset=dataset, model=model, split=split)
                self.run("tally", plan.each_split, dataset=dataset, model=model)
        return self

    def prune(self):
        plan, made = self.plan, set()
        for dataset in self.study["datasets"]:
            for cell, model in zip(plan.cells, plan.grid({})["made_for"], strict=True):
                own = cell._replace(model=model)
                if cell.method != BASE and (dataset, own) not in made:
                    made.add((dataset, own))
                    kind = grid.kind_of(self.study["methods"][cell.method])
                    settings = plan.baseline if kind == "baseline" else plan.method
                    rule = "prune" if kind == "pruner" else kind
                    self.run(rule, settings, dataset=dataset, **own._asdict())
                self.run("metrics", plan.metrics, dataset=dataset, **cell._asdict())
        self.run("gather", plan.grid)
        return self

    def predict(self):
        for dataset in self.study["datasets"]:
            for cell in self.plan.cells:
                self.run("predictions", self.plan.each_model, dataset=dataset, **cell._asdict())
        self.run("people", self.plan.grid)
        return self

    def analyse(self):
        """All that follows but the figures."""
        self.run("costs", self.plan.costs)
        told = resolve(self.study, grid.describe(self.study)) | {"seed": 0, "figures": []}
        told |= {"study": self.configuration, "configuration": self.configuration}
        for name in ("statistics", "anova", "paper_text", "report"):
            self.run(name, lambda wildcards: told)
        self.report = (self.root / layout.REPORT).read_text()
        return self

    def read(self, name):
        return pd.read_parquet(self.root / f"{name}.parquet")
