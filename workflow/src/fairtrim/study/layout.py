"""The files of a study, under `results/<name>/`. Rules and jobs both take their paths from here."""

import re
from urllib.parse import quote

DATASET = "datasets/{dataset}.parquet"
SPLIT = "splits/{dataset}/{split}.parquet"
FOREST = "forests/{dataset}/{split}.parquet"
VOTES = "votes/{dataset}/{split}.parquet"
TALLY = "tallies/{dataset}.parquet"
SELECTION = "selections/{dataset}/{method}/{level}.parquet"
SCORES = "metrics/{dataset}/{method}/{level}.parquet"

METRICS = "metrics.parquet"
GROUPS = "groups.parquet"
AUDIT = "audit.parquet"
SPLITS = "splits.parquet"
SELECTIONS = "selections.parquet"
RESOURCES = "resources.parquet"
EFFICIENCY = "efficiency.parquet"


DRAWS = "representative/draws/{dataset}/{model}/{first}-{last}.parquet"
SAMPLED = "representative"
REPRESENTATIVE = "representative/{table}.{format}"
STATISTIC = "stats/{table}.{format}"
FIGURES = "figures/{family}"
REPORT = "report.html"
MODEL = "models/{dataset}/{method}/{level}/{split}.{format}"


def fill(pattern: str, **wildcards: object) -> str:
    """A path. What a folder or Snakemake would misread in a method's label is percent-encoded."""
    label = str(wildcards.get("method"))
    folder = re.sub(r"[/\\{}<>%]", lambda found: quote(found[0], safe=""), label)
    return pattern.format(**wildcards | {"method": folder})
