"""`fairtrim prune`: choose the trees, review the result on untouched rows, and write both."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

from tqdm import tqdm

from fairtrim.api.arguments import check_count
from fairtrim.api.frontier import explore
from fairtrim.api.predictions import decided, top_share
from fairtrim.api.pruning import pruned_model
from fairtrim.api.voting import gather_votes, read_model, with_constraints
from fairtrim.cli import outputs, targets
from fairtrim.cli.before_after import review_and_write, too_few_rows
from fairtrim.cli.fit_forest import fitted
from fairtrim.cli.flags import PruneFlags
from fairtrim.cli.load_model import loaded
from fairtrim.cli.messages import collecting_warnings, say
from fairtrim.cli.original import Original
from fairtrim.cli.roles import Plan
from fairtrim.cli.settings import (
    dataset_keys,
    for_columns,
    forest_settings,
    group_use,
    pairs,
    read_limits,
)
from fairtrim.common.defaults import COMMAND_LINE, STUDY
from fairtrim.common.messages import listed
from fairtrim.data.keys import Spec
from fairtrim.forest.saving import check_format, save_model
from fairtrim.forest.wrappers import unwrap
from fairtrim.metrics.constraint import Constraint, check_measurable
from fairtrim.rows.splits import HOLDOUT_SHARE
from fairtrim.rows.task import Task
from fairtrim.selection.fairness.problem import check_refit_group_use
from fairtrim.selection.registry import BOUNDING_METHOD, find_method
from fairtrim.selection.result import UnmetBoundsWarning

#: A method and its options, as a study writes them.
Method = dict[str, Any]
#: The method, options and candidates, for the review.
Choice = dict[str, Any]


def run(flags: PruneFlags) -> str | None:
    """Prune, review and write, and return the status of the limits."""
    spec, limits = dataset_keys(flags), read_limits(flags)
    if not (flags.trees or limits):
        raise ValueError("Give a size with --trees, or limits such as --limit accuracy_loss=0.01.")
    check_measurable(limits, Task((0, 1), pos_label=1))
    method = _method(flags, limits)
    check_format(flags.output)
    files = outputs.beside(flags.output, flags)
    outputs.check(files, [flags.table, flags.test, flags.model])

    with collecting_warnings() as caught:
        warnings.simplefilter("ignore", UnmetBoundsWarning)  # the review judges, on the test rows
        refits = bool(flags.trees and limits and method and method.get("refit_leaves"))
        start = _original(flags, spec, needs_labels=not refits)
        limits = for_columns(limits, start.facts["sensitive"])
        notes = too_few_rows(flags, start, limits)
        choose = _at_size if flags.trees else _smallest
        small, choice = choose(flags, start, _rule(flags, start), limits, method)
    if not flags.trees and all(limit.is_gap for limit in limits):
        notes.append("No limit guards accuracy. Add one, such as --limit accuracy_loss=0.01.")
    status = review_and_write(
        "prune",
        flags,
        start,
        small,
        limits,
        files=files,
        save=partial(save_model, small, X=start.rows["test"].X),
        warnings=[*caught, *notes],
        choice=choice,
    )
    if not flags.model:
        say(f"{flags.output} predicts 1 for {start.facts['positive']!r}, and otherwise 0.")
    return status


def _method(flags: PruneFlags, limits: Sequence[Constraint]) -> Method | None:
    """The method that the flags ask for; None to try them all."""
    options, use = pairs(flags.option, "option"), group_use(flags)
    if flags.refit_leaves is not None:
        if "refit_leaves" in options:
            raise ValueError("Give --refit-leaves or --option refit_leaves, not both.")
        options["refit_leaves"] = flags.refit_leaves
    if not (flags.method or flags.trees):
        if options:
            flag = "--option" if flags.option else "--refit-leaves"
            raise ValueError(f"{flag} needs --method, or --trees.")
        return None
    has_gap = any(limit.is_gap for limit in limits)
    name = flags.method or (BOUNDING_METHOD if has_gap else "greedy")
    pruner = find_method(name)
    if pruner.meets_bounds and pruner.can_refit:
        options.setdefault("refit_leaves", COMMAND_LINE.refit_leaves and use != "choose")
    if options.get("refit_leaves") and has_gap:
        check_refit_group_use(options.get("group_use", use))
    pruner.check(options)
    return {"method": name, **options}


def _original(flags: PruneFlags, spec: Spec, needs_labels: bool) -> Original:
    half = COMMAND_LINE.test_size
    choose = {"choose": ("prune", None if flags.trees else half)}
    if flags.model:
        plan = Plan("prune", {"test": ("prune", None if flags.test else half), **choose})
        return loaded(
            flags,
            spec,
            plan,
            flags.test,
            _check_two_classes,
            needs_positive=True,
            needs_labels=needs_labels,
        )
    if (flags.trees or 0) > (total := forest_settings(flags)["n_estimators"]):
        raise ValueError(
            f"--trees is {flags.trees}, and the forest would have {total}. Fit more with "
            "--forest n_estimators=N."
        )
    test = ("fit", None if flags.test else STUDY.test_size)
    plan = Plan("fit", {"test": test, "prune": ("fit", HOLDOUT_SHARE), **choose})
    return fitted(
        flags, spec, plan, partial(targets.positive_or_not, positive=spec.get("positive"))
    )


def _check_two_classes(model: Any) -> None:
    if len(classes := unwrap(model).forest.classes_) != 2:
        raise ValueError(
            f"This command needs two classes, and the model has {listed(classes)}. fairtrim "
            "compress takes any number, and so does fairtrim.prune in Python."
        )


def _rule(flags: PruneFlags, start: Original) -> Task:
    """The task with the threshold that the trees are chosen for."""
    if not flags.select_top:
        return start.task
    if start.task.threshold is not None:
        raise ValueError(f"--select-top sets the threshold, and {flags.model} has its own.")
    return decided(start.model, start.rows["prune"], start.task, flags.select_top)[0]


def _at_size(
    flags: PruneFlags, start: Original, task: Task, limits: Sequence[Constraint], method: Any
) -> tuple[Any, Choice]:
    parts = read_model(start.model, task.threshold, task.pos_label, task.favorable_label)
    options = dict(method)
    pruner, rows = find_method(options.pop("method")), start.rows["prune"]
    k = check_count("n_trees", flags.trees, len(parts.forest.estimators_))
    n_rows = min(len(rows), flags.max_rows or len(rows))
    say(f"Choosing trees by {pruner.name} on {n_rows:,} rows")
    votes = gather_votes(
        parts,
        rows,
        seed=flags.seed,
        max_rows=flags.max_rows,
        min_group_size=flags.min_group_size,
        attributes=flags.attributes,
        group_use=group_use(flags),
    )
    options = with_constraints(pruner, options, limits, votes, to_certify=bool(flags.confidence))
    selection = pruner.run(votes, k, flags.seed, options)
    choice = {"method": pruner.name, "options": options, "uses_groups": selection.uses_groups}
    small = pruned_model(start.model, selection, votes)
    if flags.select_top:  # fewer trees give other scores, and so need a threshold of their own
        scores = selection.probabilities(votes).T
        small.threshold = top_share(task, flags.select_top, scores, votes.weights)[0].threshold
    return small, choice


def _smallest(
    flags: PruneFlags, start: Original, task: Task, limits: Sequence[Constraint], method: Any
) -> tuple[Any, Choice]:
    say(f"Trying methods and sizes on {len(start.rows['prune']):,} rows")
    found = explore(
        start.model,
        task,
        start.rows["prune"],
        start.rows["choose"],
        constraints=limits,
        attributes=flags.attributes,
        methods=method and {find_method(method["method"]).name: method},
        n_trees=None,
        min_group_size=flags.min_group_size,
        max_rows=flags.max_rows,
        seed=flags.seed,
        to_certify=bool(flags.confidence),
        select_top=flags.select_top,
        group_use=group_use(flags),
        progress=partial(tqdm, unit="forest", leave=False, disable=None),
    )
    best, table = found.choose(flags.confidence), found.table.drop(columns="kept_indices")
    table["chosen"] = table.index == best.name
    candidates = table.astype(object).where(table.notna(), None).to_dict("records")
    options = dict(found.methods[best["method"]])
    choice = {"method": options.pop("method"), "options": options, "candidates": candidates}
    choice["uses_groups"] = best["uses_groups"]
    return found.model(best), choice
