"""What `prune` and `compress` do alike: warn of too few rows, then review and write the result."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib

from fairtrim.api.review import predictions_of
from fairtrim.cli import outputs
from fairtrim.cli.flags import ShrinkFlags
from fairtrim.cli.messages import collecting_warnings, say, with_flags
from fairtrim.cli.original import Original
from fairtrim.ensemble.wrappers import task_of
from fairtrim.metrics.constraint import Constraint
from fairtrim.metrics.forecast import forecast
from fairtrim.reviews.document import Review, build_review
from fairtrim.reviews.model_facts import model_facts

#: The forecast looks at no more rows than this.
_FORECAST_ROWS = 50_000


def too_few_rows(
    flags: ShrinkFlags,
    start: Original,
    limits: Sequence[Constraint],
) -> list[str]:
    """Say now, and return for the review, that the test rows cannot certify the limits."""
    if flags.confidence is None or not limits:
        return []
    tested = start.data.places["test"]
    sample = tested[:: 1 + len(tested) // _FORECAST_ROWS]
    rows = start.data.cases.take(sample)
    warning = forecast(
        start.outcomes(rows, start.predictions(rows, flags.select_top)[1]),
        limits,
        start.data.attributes(sample),
        n_rows=len(tested),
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
    data, test = start.data, start.data.rows("test")
    say(f"Reviewing on {len(test.y):,} test rows")
    with joblib.parallel_config("sequential"):  # threads add the trees in any order, and move ties
        after = predictions_of(small, test.X)
    _, before = start.predictions(test, flags.select_top)
    rule = task_of(small).settled(pos_label=start.task.pos_label)
    with collecting_warnings():  # those of saving a trial file, which `save` gives again
        facts = model_facts(small, start.model, test.X, rule, choice) | data.facts

    arguments = outputs.arguments(flags)

    def make_review(scratch: Mapping[Path, Path]) -> Review:
        path = files.model[0]
        with collecting_warnings() as caught:
            save(scratch[path])
        notes = [note.replace(str(scratch[path]), str(path)) for note in caught]
        written = {"model": outputs.described(scratch[path])}
        return build_review(
            start.outcomes(test, after, before),
            data.attributes(data.places["test"]),
            constraints=limits,
            confidence=flags.confidence,
            min_group_size=flags.min_group_size,
            seed=flags.seed,
            command=command,
            facts=facts | {"files": facts["files"] | written, "arguments": arguments},
            warnings=[*data.warnings, *warnings, *notes],
            left_out=data.left_out,
            reword=with_flags,
        )

    return outputs.publish(make_review, files)
