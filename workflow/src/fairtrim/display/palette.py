"""The colours and names that figures and pages share. Loads no plotting library."""

from collections.abc import Iterable
from itertools import cycle

from fairtrim.metrics.names import RATIOS, SIGNED

#: Okabe and Ito's colours for colour-blind readers, with Tol's wine and indigo for their yellow
#: and black. They repeat after eight.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#882255", "#332288")
INK = "#1f2933"
GREY = "#8d949c"

_WORDS = {"diff": "difference", "abs": "absolute", "r2": "R²"}
_WORDS |= {word: word.upper() for word in ("tpr", "fpr", "fnr", "auc", "rmse")}


def colours(names: Iterable[str], grey: str | None = None) -> dict[str, str]:
    """One colour per name, by position. The method named by `grey` is drawn in grey."""
    hues = cycle(COLOURS)
    return {name: GREY if name == grey else next(hues) for name in names}


def metric_title(metric: str) -> str:
    """A metric's or a rate's name in words."""
    title = " ".join(_WORDS.get(word, word) for word in metric.split("_"))
    return title[0].upper() + title[1:]


def size_title(metric: str) -> str:
    """The title of a metric's distance from fair, which is what the analyses compare."""
    title = metric_title(metric)
    if metric in RATIOS:
        return f"|log {title}|"
    return f"|{title}|" if metric in SIGNED else title.replace(" difference", " gap")


def short(name: object, width: int = 28) -> str:
    """A name cut in the middle to fit a label, since long names often differ at their ends."""
    text = str(name)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-(width - 1) // 2 + 1 :]}"
