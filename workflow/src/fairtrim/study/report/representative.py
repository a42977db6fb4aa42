"""The section on which metrics to watch."""

from collections.abc import Sequence

from fairtrim.display.words import records
from fairtrim.representative.clustering import OPPOSED, opposed
from fairtrim.representative.findings import Findings
from fairtrim.study.report.cases import Context

#: Each is the other's negative, so their correlation says nothing about the data.
_MIRRORS = ({"tpr_diff", "fnr_diff"}, {"discovery_diff", "precision_diff"})


def context(found: Findings, datasets: Sequence[str]) -> Context:
    """The findings for the datasets given, or for the first if it has none of them."""
    shown = [name for name in datasets if name in found.datasets] or found.datasets[:1]
    return {
        "title": "Metrics to watch",
        "threshold": found.threshold,
        "absolute": found.absolute,
        "gaps": found.gaps,
        "opposed": OPPOSED,
        "findings": [_finding(found, name, model) for name in shown for model in found.models],
    }


def _finding(found: Findings, dataset: str, model: str) -> Context:
    clusters = found.clusters(dataset, model)
    metrics = found.of("clusters", dataset, model).set_index("metric", drop=False)
    metrics = metrics.assign(covered=metrics["gap_r"] >= found.threshold)
    placed, errors = metrics[metrics["apart"].isna()], found.matrix(dataset, model, "error")
    return {
        **records(found.of("counts", dataset, model))[0],
        "placed": len(placed),
        "clusters": [
            {**metrics.loc[leader], "members": records(metrics.loc[members])}
            for leader, members in clusters.items()
        ],
        "uncovered": placed.index[~placed["covered"]].tolist(),
        "opposed": [
            pair
            | {
                "error": errors.loc[pair["metric"], pair["other"]],
                "mirror": {pair["metric"], pair["other"]} in _MIRRORS,
            }
            for pair in records(opposed(found.matrix(dataset, model), list(clusters)))
        ],
        "apart": records(metrics.dropna(subset="apart")),
        "undefined": records(placed[placed["undefined"] > 0]),
    }
