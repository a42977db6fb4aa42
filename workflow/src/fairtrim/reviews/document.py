"""A review as a document. Python and every command build it here."""

import json
import platform
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from fairtrim.common import artifacts
from fairtrim.metrics.certificate import Certificate
from fairtrim.metrics.certification import SEEN, cautions, certify_outcomes, check_confidence
from fairtrim.metrics.constraint import Constraint, pair
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.reviews import findings, probes, terminal
from fairtrim.reviews.monitoring import monitoring_numbers
from fairtrim.reviews.numbers import plain, review_numbers
from fairtrim.reviews.text import is_gap
from fairtrim.rows.attributes import Attribute, columns_of
from fairtrim.rows.positive_label import positive_label

FORMAT_VERSION = 1
_FIRST_KEYS = {"format_version", "limits_met", "limits", "metrics", "groups", "rows", "warnings"}
#: What a review may lack, since it does not apply or an earlier release wrote the file.
_OPTIONAL = (
    "pruning compression certificate encoding decision_threshold forest inputs sensitive_inputs "
    "predictions classes weighted units favorable seen unlabelled_rows swaps joint_scores contract "
    "gaps_by_rate explanation input_weights group_use group_columns gap_columns drift monitoring "
    "target positive_is_favorable"
)
_PACKAGES = ("fairtrim", "scikit-learn", "numpy", "pandas", "scipy", "skops", "onnx", "skl2onnx")


@dataclass(frozen=True, repr=False, eq=False)
class Review:
    """What a model does to each group, and whether it meets its limits.

    Attributes
    ----------
    document : dict
        Every figure, as the JSON file holds it.
    certificate : Certificate or None
        The verdict on the limits, if any were set.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> import fairtrim
    >>> model = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    >>> found = fairtrim.review(model, [[0], [1], [1], [0]], [0, 1, 1, 1])
    >>> found.document["metrics"]["accuracy"]["model"]["value"]
    0.75
    """

    document: dict[str, Any]
    certificate: Certificate | None = None

    @property
    def status(self) -> str | None:
        """The certificate's status, or "not_met" after an alarm. None without limits."""
        return completed(self.document)["status"]

    @property
    def alarm(self) -> str | None:
        """The period in which a limit was first shown to be broken, if one was.

        Unlike `status`, it keeps its confidence however often you look.
        """
        return (self.document.get("monitoring") or {}).get("alarm")

    @classmethod
    def load(cls, path: str | Path) -> "Review":
        """Read a review's JSON file, as any release wrote it, to print it or save it as a page.

        Its `certificate` is None. The certificate's figures are in `document`.
        """
        try:
            document = json.loads(Path(path).read_text(encoding="utf-8"))
        except ValueError as error:
            raise ValueError(f"{path} is no review's JSON file, or is damaged: {error}") from None
        if not isinstance(document, dict) or not set(document) >= _FIRST_KEYS:
            raise ValueError(f"{path} is no review's JSON file.")
        if document["format_version"] != FORMAT_VERSION:
            raise ValueError(f"{path} was written by a later fairtrim. Upgrade to read it.")
        return cls(document)

    def summary(self, details: bool = False) -> str:
        """The review's first part as plain text. With `details`, its main tables too."""
        return terminal.summary(completed(self.document), details)

    def text(self, suffix: str) -> str:
        """The contents of a ".html" or a ".json" file."""
        if suffix.lower() == ".json":
            return json.dumps(self.document, indent=1, ensure_ascii=False) + "\n"
        if suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"A review is saved as .html or .json, not as {suffix!r}.")
        from fairtrim.reviews.page import render  # loads matplotlib

        return render(completed(self.document))

    def save(self, path: str | Path) -> None:
        """Write a page that opens offline (.html), or every figure (.json)."""
        text = self.text(Path(path).suffix)
        with artifacts.atomic_write(Path(path)) as scratch:
            scratch.write_text(text, encoding="utf-8")

    def __repr__(self) -> str:
        warnings = (f"Warning: {warning}" for warning in self.document["warnings"])
        return "\n".join([self.summary(), *warnings])


def build_review(
    rows: Outcomes,
    attributes: Sequence[Attribute],
    *,
    constraints: Sequence[Constraint],
    confidence: float | None,
    min_group_size: float,
    seed: int,
    probe: probes.ModelProbe | None = None,
    periods: Attribute | None = None,
    command: str = "review",
    facts: Mapping[str, Any] | None = None,
    warnings: Iterable[str] = (),
    reword: Callable[[str], str] = str,
) -> Review:
    """The review of a model's predictions.

    `probe` lets it ask the models about other rows. `facts` are further keys of the document.
    `reword` is applied to each warning and doubt.
    """
    check_confidence(confidence)
    if attributes and rows.task.classes:
        positive_label(rows.task.classes, rows.task.pos_label)
    certificate = None
    if constraints:
        options: dict[str, Any] = {"confidence": confidence, "min_group_size": min_group_size}
        certificate = certify_outcomes(rows, constraints, attributes, **options)
        certificate.doubts[:] = map(reword, certificate.doubts)
    limited = [attribute.whole for _, attribute in pair(constraints, attributes) if attribute]
    numbers = review_numbers(rows, [*attributes, *limited], certificate, min_group_size)
    favorable = rows.task.favorable
    document = {
        "format_version": FORMAT_VERSION,
        "command": command,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": seed,
        "positive": None if rows.task.pos_label is None else str(rows.task.pos_label),
        "favorable": None if favorable is None else str(rows.task.favorable_label),
        "positive_is_favorable": None if favorable is None else favorable == rows.task.positive,
        "sensitive": [column.name for column in columns_of(attributes)],
        "warnings": [],
        **numbers,
        "rows": {"test": rows.n_rows},
        **plain(facts or {}),
    }
    if probe and not document.get("explanation"):
        document["input_weights"] = plain(probes.input_weights(probe, rows, seed))
    if probe and attributes:
        asked = rows, attributes, constraints, min_group_size, seed
        document["group_columns"] = plain(probes.group_columns(probe, rows, attributes))
        document["gap_columns"] = plain(probes.gap_columns(probe, *asked))
    if periods:
        watched = rows, periods, attributes, constraints, confidence, min_group_size
        document["monitoring"] = plain(monitoring_numbers(*watched))
        if document["monitoring"]["alarm"] is not None:
            document |= {"status": "not_met", "limits_met": False}
    whole = completed(document)
    found = certificate.warnings if certificate else cautions(rows, [], attributes, min_group_size)
    notes = [
        *([SEEN[rows.seen]] if rows.seen and not (certificate and certificate.doubts) else []),
        *findings.cautions(whole),
        # The review's own caution says which gaps of decisions have widened.
        *(note for note in found if not (rows.task.classes and note.startswith("Less fair"))),
        *warnings,
    ]
    notes = [note for note in notes if note != (whole["compression"] or {}).get("choice")]
    versions = {name: own.version for name in _PACKAGES for own in distributions(name=name)}
    document |= {
        "warnings": [*dict.fromkeys(map(reword, notes))],
        "group_changes": whole["group_changes"],
        "versions": {"python": platform.python_version()} | versions,
    }
    return Review(document, certificate)


def completed(document: Mapping[str, Any]) -> dict[str, Any]:
    """A review's document with every key, whichever release wrote it."""
    empty = dict.fromkeys(_OPTIONAL.split()) | {"task": "binary", "files": {}, "costs": {}}
    review = {
        **empty,
        "uses_groups": (document.get("pruning") or {}).get("uses_groups"),
        **document,
    }
    review.setdefault("status", {True: "met", False: "not_met", None: None}[review["limits_met"]])
    review.setdefault("labelled_rows", review["rows"]["test"])
    if "attributes" not in review:
        gaps = {name: found for name, found in review["metrics"].items() if is_gap(name)}
        groups = [{"label": group["group"], **group} for group in review["groups"]]
        only = {"name": " & ".join(review["sensitive"]), "gaps": gaps, "groups": groups}
        review["attributes"] = [only | {"unknown": None, "undefined": review["undefined"]}]
    review["scores"] = {name: v for name, v in review["metrics"].items() if not is_gap(name)}
    if "group_changes" not in review:
        review["group_changes"] = findings.group_changes(review)
    return review
