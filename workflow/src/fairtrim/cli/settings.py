"""From flags to a dataset's keys, a forest's settings and limits, checked as a study's are."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any

import yaml

from fairtrim.bounds.group_use import check_group_use
from fairtrim.cli.flags import ExportFlags, FileFlags, ReviewFlags, ShrinkFlags
from fairtrim.common.messages import listed
from fairtrim.data.keys import find, fold
from fairtrim.data.sources import expand
from fairtrim.export.save import Options
from fairtrim.metrics.certification import check_confidence
from fairtrim.metrics.constraint import Constraint, with_chosen_groups
from fairtrim.rows.attributes import CROSS, arrange
from fairtrim.study.schema import validated

_SAME_AS_KEYS = (
    "target features drop split_by sensitive_as_feature min_group_size decision_threshold"
)


def dataset_keys(flags: ReviewFlags) -> dict[str, Any]:
    """The keys of a dataset whose source is `file`, with `attributes` and any `weight`."""
    arrange([], flags.attributes)
    attributes = {fold(column): {"column": column} for column in flags.sensitive or ()}
    readers: dict[str, Callable[[str], Any]] = {"cuts": _list, "groups": _list, "others": str}
    for key, read in readers.items():
        for column, value in pairs(getattr(flags, key), key, read).items():
            if fold(column) not in attributes:
                raise ValueError(
                    f"--{key} names {column!r}, and --sensitive names "
                    f"{listed(flags.sensitive or ()) or 'none'}."
                )
            attributes[fold(column)][key] = value
    positive = [_condition(value) for value in flags.positive or ()]
    spec = {key: getattr(flags, key, None) for key in _SAME_AS_KEYS.split()} | {
        "sensitive": list(attributes.values()),
        "positive": positive[0] if len(positive) == 1 else positive or None,
        "where": pairs(flags.where, "where", _condition) or None,
    }
    checked = file_keys(flags, **spec)
    checked |= {"sensitive": list(attributes.values()), "attributes": flags.attributes}
    return checked | ({"weight": flags.weight} if flags.weight else {})


def file_keys(flags: FileFlags, **more: Any) -> dict[str, Any]:
    """The keys that say how to read a table's file, checked together with any `more`.

    A study needs a target and groups, and a command may have neither.
    """
    spec = {field.name: getattr(flags, field.name) for field in fields(FileFlags)} | {
        "source": "file",
        "path": "table",  # the commands open the file, whose name need not suit Snakemake
        "columns": flags.columns and flags.columns.split(","),
    }
    given = {key: value for key, value in (spec | more).items() if value not in (None, [])}
    lacking = {key: f"no {key}" for key in ("target", "sensitive") if key not in given}
    checked = expand(validated({"datasets": {"table": given | lacking}})["datasets"])["table"]
    return {key: value for key, value in checked.items() if key not in lacking}


def group_use(flags: ShrinkFlags) -> str:
    """What --group-use says, or else what --sensitive-as-feature implies."""
    use = flags.group_use or ("predict" if flags.sensitive_as_feature else "fit")
    check_group_use(use)
    return use


def export_options(flags: ExportFlags) -> Options:
    """Those that `compress` and `explain` share."""
    phrases, keep = pairs(flags.phrase, "phrase", str) or None, flags.keep or None
    return Options(flags.reasons, phrases, table=flags.sql_table, dialect=flags.dialect, keep=keep)


def forest_settings(flags: ShrinkFlags) -> dict[str, Any]:
    """The value of a study's key `forest`."""
    study = {"datasets": {"any": {"source": "adult"}}, "forest": pairs(flags.forest, "forest")}
    return {"random_state": flags.seed % 2**32, **validated(study)["forest"]}


def read_limits(flags: ReviewFlags) -> list[Constraint]:
    """The constraints of --limit, which is NAME=NUMBER, NAME:COLUMN=NUMBER or NAME=LOW,HIGH."""
    check_confidence(flags.confidence)
    constraints = []
    for name, bound in pairs(flags.limit, "limit", _bound).items():
        metric, _, attribute = (part.strip() for part in name.partition(":"))
        constraints.append(Constraint(metric, bound, attribute or None))
    if gaps := [each.metric for each in constraints if each.is_gap and not flags.sensitive]:
        raise ValueError(f"{gaps[0]} compares groups. Name their column with --sensitive.")
    return _with_chosen_groups(for_columns(constraints, flags.sensitive or ()), flags)


def _with_chosen_groups(constraints: list[Constraint], flags: ReviewFlags) -> list[Constraint]:
    """The constraints with --reference and --compare. Those make each column a limit of its own."""
    columns = flags.sensitive or []
    chosen: dict[str, dict[str, Any]] = {}
    for flag, field, read in (("reference", "reference", str), ("compare", "groups", _texts)):
        for name, value in pairs(getattr(flags, flag), flag, read).items():
            chosen.setdefault(find(name, columns, "column of --sensitive"), {})[field] = value
    found = with_chosen_groups(constraints, chosen, columns)
    if unused := set(chosen) - {each.attribute for each in found}:
        raise ValueError(
            f"--reference and --compare apply to a limit on a gap, and {listed(sorted(unused))} "
            "has none. Add one, such as --limit adverse_impact_ratio=0.8."
        )
    return found


def for_columns(constraints: Iterable[Constraint], columns: Iterable[str]) -> list[Constraint]:
    """The constraints, with their attributes spelled as these sensitive columns are."""
    names = list(columns)

    def spelled(attribute: str) -> str:
        parts = [attribute] if fold(attribute) in map(fold, names) else attribute.split("&")
        return CROSS.join(find(part, names, "column of --sensitive") for part in parts)

    return [replace(c, attribute=c.attribute and spelled(c.attribute)) for c in constraints]


def pairs(given: list[str] | None, flag: str, read: Any = None) -> dict[str, Any]:
    """The names and values of a flag that is written NAME=VALUE. By default a value is YAML."""
    found = {}
    for text in given or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise ValueError(f"--{flag} takes NAME=VALUE, not {text!r}.")
        if name in found:
            raise ValueError(f"--{flag} names {name!r} twice.")
        found[name] = (read or _value)(value)
    return found


def _value(text: str) -> Any:
    try:
        return float(text) if "e" in text[1:] and text[0].isdigit() else yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        raise ValueError(
            f"{text!r} is no number, word, [list] or {{name: value}}. Inside brackets, put quotes "
            "around a value that holds signs."
        ) from None


def _condition(text: str) -> Any:
    """Plain text, so that >50K and 007 stay what they are, unless it is in brackets."""
    return _value(text) if text.startswith(("{", "[")) else text


def _bound(text: str) -> Any:
    return _list(text) if "," in text else _value(text)


def _texts(text: str) -> list[Any]:
    return _value(text) if text.startswith("[") else [part.strip() for part in text.split(",")]


def _list(text: str) -> Any:
    return _value(text if text.startswith(("{", "[")) else f"[{text}]")
