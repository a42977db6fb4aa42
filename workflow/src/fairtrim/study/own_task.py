"""A user's own folktables problem, from the file that a dataset's `task` names."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairtrim.common.messages import listed, unknown
from fairtrim.data.builtin.acs_tasks import own_task
from fairtrim.selection.plugin import Plugin


def task_files(spec: Mapping[str, Any]) -> list[Path]:
    """The file of a dataset's own task, if it has one."""
    own = own_task(spec.get("task", ""))
    return [Path(own[0]).resolve()] if own else []


@contextmanager
def with_problem(spec: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A dataset's keys with any own `problem`, whose code can run inside the block."""
    if not (own := own_task(spec.get("task", ""))):
        yield spec
        return
    import folktables

    (file, name), theirs = own, list(vars(folktables).values())
    plugin = Plugin(Path(file).resolve())
    problems = {
        key: value
        for key, value in plugin.names.items()
        if isinstance(value, folktables.BasicProblem)
        and (name or not any(value is other for other in theirs))
    }
    if name and name not in problems:
        raise ValueError(f"{file}: {unknown('BasicProblem', name, problems)}")
    if not name and len(problems) != 1:
        found = f"It has {listed(problems)}: write `{file}:NAME`." if problems else "It has none."
        raise ValueError(f"{file} must define one folktables.BasicProblem. {found}")
    with plugin.importing():
        yield {**spec, "problem": problems[name or next(iter(problems))]}
