"""`fairtrim audit --model`: the review of a saved model on all the rows of a table."""

from dataclasses import replace

import joblib

from fairtrim.api.predictions import decided
from fairtrim.cli import outputs
from fairtrim.cli.flags import AuditFlags
from fairtrim.cli.load_model import loaded
from fairtrim.cli.messages import collecting_warnings, with_flags
from fairtrim.cli.roles import Plan
from fairtrim.cli.settings import for_columns
from fairtrim.data.keys import Spec
from fairtrim.metrics.constraint import Constraint, check_measurable
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.reviews.document import Review, build_review
from fairtrim.reviews.model_facts import model_facts


def review_of_model(flags: AuditFlags, spec: Spec, limits: list[Constraint]) -> Review:
    """The model decides by its own threshold, unless a flag gives another rule."""
    with collecting_warnings() as caught:
        start = loaded(flags, spec, Plan("test", {}), needs_labels=False)
        check_measurable(limits, start.task)
        rows = start.rows["test"]
        with joblib.parallel_config("sequential"):  # threads add trees in any order, and move ties
            task, said = decided(start.model, rows, start.task, flags.select_top)
    with collecting_warnings():  # those of saving a trial file
        facts = model_facts(start.model, None, rows.X, task) | start.facts
    facts["files"]["model"] = facts["files"].pop("unpruned")
    return build_review(
        replace(Outcomes.of(rows, task, said), seen="model" if rows.seen else None),
        rows.attributes,
        constraints=for_columns(limits, start.facts["sensitive"]),
        confidence=flags.confidence,
        min_group_size=flags.min_group_size,
        seed=flags.seed,
        command="audit",
        facts=facts | {"arguments": outputs.arguments(flags)},
        warnings=[*start.warnings, *caught],
        reword=with_flags,
    )
