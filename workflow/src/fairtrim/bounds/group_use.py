"""What the groups may be used for, in meeting a limit on a gap."""

from typing import Any, Literal, get_args

from fairtrim.common.messages import unknown

#: "choose": only to choose among models that were fitted without them. "fit": to set the leaves
#: too, but the model depends on a sensitive column or a stand-in no more than the original did, and
#: keeps its selection rate and mean score. "predict": in any way.
GroupUse = Literal["choose", "fit", "predict"]


def check_group_use(group_use: Any) -> None:
    """Raise ValueError unless this is one of the three."""
    if not isinstance(group_use, str) or group_use not in get_args(GroupUse):
        raise ValueError(unknown("group_use", group_use, get_args(GroupUse)))
