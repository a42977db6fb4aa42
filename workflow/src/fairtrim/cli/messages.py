"""What the commands say while they work, and the library's messages in the command line's words."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

#: scikit-learn looks for infinities by adding values up, which overflows near 3e38.
OVERFLOW = "(overflow|invalid value) encountered"
_KEYS = (
    "target|sensitive|positive|cuts|groups|others|where|features|drop|categorical|split_by|member|"
    "sheet|columns|delimiter|decimal|date_format|skip_rows|encoding|na_values|trust|task|classes|"
    "missing"
)
_UNQUOTED = (
    "min_group_size|decision_threshold|max_rows|max_nodes|max_bytes|select_top|favorable_label"
)
_PHRASES = {
    r"^datasets\.table: ": "",
    r"^datasets\.table\.(\w+)\S*:": r"`\1`:",
    r"^forest\.": "--forest ",
    r"^forest:": "--forest:",
    r"\{column: (.*), cuts: \[(.*)\]\}": r"--cuts \1=\2",
    r"`(fairtrim \w+)`": r"\1",
    r"\bpos_label\b": "--positive",
    r"`units`": "--split-by",
    r"\bX_reference\b": "--reference-table",
    r"^period\b": "--period",
    r"\bn_trees\b": "--trees",
    r"\bsensitive_features\b": "--sensitive",
    r"\bsample_weight\b": "--weight",
    r"constraints=\{'(\w+)': ([\d.]+)\}": r"--limit \1=\2",
    r"`table` is for": "--sql-table is for",
    r"`phrases`|(?<=In )phrases": "--phrase",
    r"`(reasons|keep|dialect)`": r"--\1",
    r"`?\bpoints_to_double_odds\b`?": "--points-to-double-odds",
    r"`?\bbase_(points|odds)\b`?": r"--base-\1",
    r"^monotonic_cst\b": "--monotonic",
    r'\binteraction_cst="no_interactions"': "--interactions no_interactions",
    r"^interaction_cst\b": "--interactions",
    r'\bfollow="labels"': "--follow labels",
    r'\bgroup_use="(\w+)"': r"--group-use \1",
    r"\bvalue of follow\b": "value of --follow",
    r"^optimize\b": "--optimize",
    r"\bregrow=False\b": "--no-regrow",
    r"\bconfidence=None\b": "--confidence none",
}


def with_flags(message: str) -> str:
    """A message that names `--skip-rows` where it named the key `skip_rows`."""
    for pattern, words in _PHRASES.items():
        message = re.sub(pattern, words, message)
    return re.sub(
        rf"`({_KEYS}|{_UNQUOTED})`|\b({_UNQUOTED})\b",
        lambda found: "--" + (found[1] or found[2]).replace("_", "-"),
        message,
    )


def say(text: str) -> None:
    """Progress goes to standard error, so that standard output holds the result alone."""
    typer.echo(text, err=True)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Yield a list that holds the text of the block's Python warnings once it has ended."""
    texts: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        yield texts
    found = (" ".join(str(warning.message).split()) for warning in caught)
    texts += (text for text in found if not re.match(OVERFLOW, text))  # threads can lose a filter
