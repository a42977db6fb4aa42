"""`fairtrim compress`: spend a budget of nodes, review the result on untouched rows, write both."""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from fairtrim.api.compress import compressed_models
from fairtrim.api.compressed import or_refusal
from fairtrim.cli import outputs, targets
from fairtrim.cli.before_after import review_and_write, too_few_rows
from fairtrim.cli.fit_forest import fitted
from fairtrim.cli.flags import CompressFlags
from fairtrim.cli.load_model import loaded
from fairtrim.cli.messages import collecting_warnings, say
from fairtrim.cli.original import Original
from fairtrim.cli.roles import Plan
from fairtrim.cli.settings import (
    dataset_keys,
    export_options,
    for_columns,
    group_use,
    pairs,
    read_limits,
)
from fairtrim.common.defaults import COMPRESS
from fairtrim.data.keys import Spec, find
from fairtrim.ensemble.source import read_source
from fairtrim.explanations.reasons import needed_outcome
from fairtrim.export.save import SUFFIXES, check_format
from fairtrim.metrics.constraint import Constraint, check_measurable
from fairtrim.rows.positive_label import positive_label
from fairtrim.selection.result import UnmetBoundsWarning


def run(flags: CompressFlags) -> str | None:
    """Compress, review and write, and return the status of the limits."""
    spec, limits, use = dataset_keys(flags), read_limits(flags), group_use(flags)
    if flags.max_nodes and flags.max_bytes:
        raise ValueError("Give one budget: --max-nodes or --max-bytes.")
    if not (flags.max_nodes or flags.max_bytes or limits):
        raise ValueError(
            "Give a size with --max-nodes or --max-bytes, or a limit such as "
            "--limit changed_decisions=0.01."
        )
    check_format(flags.output, (*SUFFIXES, ".skops"))
    (options := export_options(flags)).check(flags.output.suffix)
    files = outputs.beside(flags.output, flags)
    outputs.check(files, [flags.table, flags.test, flags.model])

    with collecting_warnings() as caught:
        warnings.simplefilter("ignore", UnmetBoundsWarning)  # the review gives the verdict
        warnings.filterwarnings("ignore", ".* too few to certify")  # said below, before the work
        start = _original(flags, spec)
        limits = for_columns(limits, start.facts["sensitive"])
        check_measurable(limits, start.task, labels=bool(start.rows["test"].labelled.any()))
        if flags.sensitive and start.task.classes:
            positive_label(start.task.classes, start.task.pos_label)
        if options.reasons or options.phrases:
            needed_outcome(start.task)
        notes = too_few_rows(flags, start, limits)
        small = _compressed(flags, start, limits, use)
    status = review_and_write(
        "compress",
        flags,
        start,
        small,
        limits,
        files=files,
        save=partial(small.save, X=start.rows["test"].X, **vars(options)),
        warnings=[*notes, *caught],
    )
    say(_preprocessing(small, flags.output))
    return status


def _original(flags: CompressFlags, spec: Spec) -> Original:
    plan = Plan("fit", {"test": ("fit", None if flags.test else COMPRESS.test_size)})
    if flags.model:
        return loaded(flags, spec, plan, flags.test, needs_labels=flags.needs_labels)
    read = partial(targets.of_any_kind, positive=spec.get("positive"), kind=flags.task)
    return fitted(flags, spec, plan, read)


def _compressed(flags: CompressFlags, start: Original, limits: list[Constraint], use: str) -> Any:
    rows = start.rows["fit"]
    say(f"Compressing on {len(rows):,} rows")
    (small,) = compressed_models(
        read_source(start.model, rows.table),
        rows,
        start.rows["test"],
        [(flags.max_nodes, flags.max_bytes)],
        follow=flags.follow,
        **_added_contract(flags, start),
        regrow=flags.regrow,
        attributes=flags.attributes,
        constraints=limits,
        confidence=flags.confidence,
        optimize=flags.optimize,
        group_use=use,
        select_top=flags.select_top,
        pos_label=start.task.pos_label,
        favorable_label=start.task.favorable_label,
        decision_threshold=flags.decision_threshold,
        min_group_size=flags.min_group_size,
        max_rows=flags.max_rows,
        progress=sys.stderr.isatty(),
        random_state=flags.seed,
    )
    return or_refusal(small)


def _added_contract(flags: CompressFlags, start: Original) -> dict[str, Any]:
    """`monotonic_cst` and `interaction_cst`. Python's directions are those of the second class."""
    inputs, task = start.facts["inputs"], start.task

    def place(name: str) -> int:
        return inputs.index(find(name.strip(), inputs, "input of the model"))

    directions = pairs(flags.monotonic, "monotonic")
    if wrong := [sign for sign in directions.values() if sign not in (1, -1)]:
        raise ValueError(f"--monotonic takes COLUMN=1 or COLUMN=-1, not {wrong[0]!r}.")
    way = 1
    if directions and task.kind == "binary":
        way = 1 if positive_label(task.classes, task.pos_label) == task.classes[1] else -1
    groups: Any = flags.interactions or None
    if groups in (["no_interactions"], ["pairwise"]):
        groups = groups[0]
    elif groups:
        groups = [[place(name) for name in group.split(",")] for group in groups]
    signs = {place(name): way * sign for name, sign in directions.items()}
    return {"monotonic_cst": signs or None, "interaction_cst": groups}


def _preprocessing(small: Any, path: Path) -> str:
    """What a caller must do to a row before the written model can take it."""
    inputs = small.tree_model_.inputs
    kinds = {column.kind for column in inputs.columns if not inputs.steps}
    is_c = path.suffix == ".c"
    duties = {
        "category": "categories as the codes in its header"
        if is_c
        else "categories as the original model spells them",
        "date": "dates as days since 1970" if is_c else "dates as dates",
    }
    remaining = " and ".join(duty for kind, duty in duties.items() if kind in kinds)
    ending = f"Pass {remaining}. No other" if remaining else "No"
    return f"{path} takes the table's own columns. {ending} preprocessing remains."
