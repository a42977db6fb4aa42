"""`fairtrim audit --model`: the review of a saved model on all the rows of a table."""

import joblib

from fairtrim.api.review import compared
from fairtrim.cli import outputs
from fairtrim.cli.flags import AuditFlags
from fairtrim.cli.load_model import loaded
from fairtrim.cli.messages import collecting_warnings, with_flags
from fairtrim.cli.roles import Plan
from fairtrim.cli.settings import for_columns
from fairtrim.data.keys import Spec
from fairtrim.metrics.constraint import Constraint, check_measurable
from fairtrim.reviews.document import Review, build_review
from fairtrim.reviews.model_facts import model_facts


def review_of_model(flags: AuditFlags, spec: Spec, limits: list[Constraint]) -> Review:
    """The model decides by its own threshold, unless a flag gives another rule."""
    with collecting_warnings() as caught:
        start = loaded(
            flags, spec, Plan("test", {}), needs_labels=False, reference=flags.reference_table
        )
        check_measurable(limits, start.task, bins=True)
        rows = start.rows["test"]
        with joblib.parallel_config("sequential"):  # threads add trees in any order, and move ties
            given = start.model, None, rows, start.task, flags.select_top, start.task
            outcomes, probe = compared(*given, reference=start.reference)
    with collecting_warnings():  # those of saving a trial file
        facts = model_facts(start.model, None, rows.X, outcomes.task) | start.facts
    facts["files"]["model"] = facts["files"].pop("unpruned")
    return build_review(
        outcomes,
        rows.attributes,
        constraints=for_columns(limits, start.facts["sensitive"]),
        confidence=flags.confidence,
        min_group_size=flags.min_group_size,
        seed=flags.seed,
        probe=probe,
        periods=start.periods,
        command="audit",
        facts=facts | {"arguments": outputs.arguments(flags)},
        warnings=[*start.warnings, *caught],
        reword=with_flags,
    )
