"""What a source hands over."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from fairtrim.data.keys import find_all


@dataclass
class Table:
    """Typed rows, with what their source knows about them and what was left out so far."""

    frame: pd.DataFrame
    files: list[Path] = field(default_factory=list)
    #: Values for the keys that a dataset's configuration leaves out.
    defaults: dict[str, Any] = field(default_factory=dict)
    #: By column: its usual `cuts` or `groups`, the `names` of its codes and its `privileged` group.
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)
    #: What a missing number becomes among the features, if not NaN.
    fill: float | None = None
    #: Whether a row without a target is a negative example, rather than one to drop.
    unlabelled_are_negative: bool = False
    #: The 0/1 labels by row and what 1 means, where a source defines them and the keys do not.
    label: tuple[pd.Series, str] | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    #: Columns of the source that the frame leaves out, because no key has a use for them.
    unread: list[str] = field(default_factory=list)
    #: What the reader had to assume.
    warnings: list[str] = field(default_factory=list)

    def columns(self, names: Any) -> list[str]:
        """The frame's columns among those that a key names. An unknown name is an error."""
        found = find_all(names, [*self.frame, *self.unread])
        return [name for name in found if name in self.frame]

    def keep(self, rows: Any, reason: str) -> None:
        """Keep the rows that are true in `rows`, and count the others under `reason`."""
        if lost := len(self.frame) - int(rows.sum()):
            self.dropped[reason] = self.dropped.get(reason, 0) + lost
            self.frame = self.frame[rows]
        if not len(self.frame):
            counts = "; ".join(f"{why}: {count:,}" for why, count in self.dropped.items())
            raise ValueError(f"No row is left. Dropped rows, by reason: {counts}.")
