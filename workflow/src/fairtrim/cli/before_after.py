"""What `prune` and `compress` do alike: warn of too few rows, then review and write the result."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fairtrim.api.predictions import decided
from fairtrim.api.review import compared
from fairtrim.cli import outputs
from fairtrim.cli.flags import ShrinkFlags
from fairtrim.cli.messages import collecting_warnings, say, with_flags
from fairtrim.cli.original import Original
from fairtrim.ensemble.wrappers import task_of
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.forecast import forecast
from fairtrim.metrics.outcomes import Outcomes
from fairtrim.reviews.document import Review, build_review
from fairtrim.reviews.model_facts import model_facts

#: The forecast needs only the groups' shares and rates, which this many rows give closely enough.
_FORECAST_ROWS = 50_000
#: What the making of a model warned of, and its review finds out for itself.
_SUPERSEDED = re.compile("^(Less fair|Worse) than the original|too few to certify")


def too_few_rows(
    flags: ShrinkFlags,
    start: Original,
    limits: Sequence[Constraint],
) -> list[str]:
    """Say now, and return for the review, that the test rows cannot certify the limits."""
    if flags.confidence is None or not limits:
        return []
    test = start.rows["test"]
    rows = test.take(np.arange(0, len(test), 1 + len(test) // _FORECAST_ROWS))
    warning = forecast(
        Outcomes.of(rows, *decided(start.model, rows, start.task, flags.select_top)),
        limits,
        rows.attributes,
        n_rows=len(test),
        confidence=flags.confidence,
        min_group_size=flags.min_group_size,
    )
    if warning:
        say(f"Note: {warning}")
    return [warning] if warning else []


def review_and_write(
    command: str,
    flags: ShrinkFlags,
    start: Original,
    small: Any,
    limits: Sequence[Constraint],
    *,
    files: outputs.Files,
    save: Callable[[Path], None],
    warnings: Sequence[str],
    choice: Mapping[str, Any] | None = None,
) -> str | None:
    """Review `small` on the test rows, write it and its review, and return the limits' status.

    With --select-top, the original selects that share too, so that like is compared with like.
    """
    test = start.rows["test"]
    say(f"Reviewing on {len(test):,} test rows")
    rule = task_of(small).settled(None, start.task.pos_label, start.task.favorable_label)
    with joblib.parallel_config("sequential"):  # threads add the trees in any order, and move ties
        outcomes, probe = compared(
            small, start.model, test, rule, None, start.task, flags.select_top
        )
    with collecting_warnings():  # those of saving a trial file, which `save` gives again
        facts = model_facts(small, start.model, test.X, rule, choice) | start.facts

    arguments = outputs.arguments(flags)

    def make_review(scratch: Mapping[Path, Path]) -> Review:
        path = files.model[0]
        with collecting_warnings() as caught:
            save(scratch[path])
        notes = [note.replace(str(scratch[path]), str(path)) for note in caught]
        written = {"model": outputs.described(scratch[path])}
        return build_review(
            outcomes,
            test.attributes,
            constraints=limits,
            confidence=flags.confidence,
            min_group_size=flags.min_group_size,
            seed=flags.seed,
            probe=probe,
            command=command,
            facts=facts | {"files": facts["files"] | written, "arguments": arguments},
            warnings=[*start.warnings, *filterfalse(_SUPERSEDED.search, warnings), *notes],
            reword=with_flags,
        )

    return outputs.publish(make_review, files, flags.details)
