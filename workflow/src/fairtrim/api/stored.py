"""How fairtrim's estimators are stored in a pickle or a skops file."""

import inspect
from typing import Any

#: Of an estimator's state. One that was stored without a number has version 0.
STATE_VERSION = 1
_KEY = "_fairtrim_state_version"


class Stored:
    """A state with a version. Each estimator sets `__module__`, to be stored by its public name."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {**state, _KEY: STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if state.pop(_KEY, 0) > STATE_VERSION:
            raise ValueError("This model was stored by a later fairtrim. Upgrade to open it.")
        parameters = inspect.signature(
            type(self)
        ).parameters  # those added since have their defaults
        vars(self).update({name: each.default for name, each in parameters.items()} | state)
