"""What a user asks of a compression, checked before any work is done."""

from dataclasses import dataclass
from typing import Any

from fairtrim.bounds.group_use import check_group_use
from fairtrim.common.messages import unknown
from fairtrim.metrics.certification import check_confidence
from fairtrim.metrics.constraint import Constraint, check_measurable
from fairtrim.metrics.table import METRICS
from fairtrim.rows.budget import Budget
from fairtrim.rows.task import Task

FOLLOWED = ("model", "labels")
#: A split and its two leaves.
FEWEST_NODES = 3
#: With one output. Each output has a Hessian whose size is the square of the number of splits.
MOST_NODES = 8192
#: The budget without one, which is about a kilobyte in C; and the largest model that is tried for
#: a limit on the loss. More than 1,024 nodes rarely predict better.
USUAL_NODES, LARGEST_TRIED = 256, 2048
#: The tables of one split on a number: an intercept, a tree, a split, a test and a step per output.
_SPLIT_BYTES, _OUTPUT_BYTES = 7, 6
#: What the C export takes with one output.
_MOST_BYTES_A_NODE = 4
_GAPS = tuple(name for name, each in METRICS.items() if "groups" in each.needs)


def most_nodes(task: Task) -> int:
    """The largest model that can be solved for in a few gigabytes."""
    n_classes = len(task.classes)
    return int(MOST_NODES / (n_classes if n_classes > 2 else 1) ** 0.5)


@dataclass(frozen=True)
class Settings:
    """The arguments of `fairtrim.compress` that are not rows."""

    task: Task
    constraints: list[Constraint]
    confidence: float | None
    optimize: str | None
    select_top: float | None
    regrow: bool
    min_group_size: float
    max_rows: int | None
    #: One of `FOLLOWED`.
    follow: str = "model"
    monotonic_cst: Any = None
    interaction_cst: Any = None
    group_use: str = "fit"

    def __post_init__(self) -> None:
        if self.follow not in FOLLOWED:
            raise ValueError(unknown("value of follow", self.follow, FOLLOWED))
        check_confidence(self.confidence)
        check_group_use(self.group_use)
        if self.optimize is not None:
            if self.optimize not in _GAPS:
                raise ValueError(unknown("gap to optimize", self.optimize, _GAPS))
            if not self.limits_loss:
                raise ValueError(
                    "optimize needs a limit on what may be lost for it, such as "
                    "constraints={'accuracy_loss': 0.005}."
                )
        if self.select_top is not None:
            self.task.checked_for_share(self.select_top)
        check_measurable([*self.constraints, *self.steered], self.task)

    @property
    def steered(self) -> list[Constraint]:
        """The constraints that moving the score can meet."""
        steered = [each for each in self.constraints if each.is_steered]
        if self.optimize and self.optimize not in [each.metric for each in steered]:
            metric = METRICS[self.optimize]
            loosest = 0 if metric.side == "floor" else min(metric.most, 1e100)
            steered.append(Constraint(self.optimize, loosest))
        return steered

    @property
    def uses_groups(self) -> bool:
        return any(constraint.is_gap for constraint in self.steered)

    @property
    def is_guarded(self) -> bool:
        """Whether the model may depend on the groups no more than the original does."""
        return self.uses_groups and self.group_use != "predict"

    @property
    def only_chooses(self) -> bool:
        """Whether the groups may only choose among models that were fitted without them."""
        return self.uses_groups and self.group_use == "choose"

    @property
    def limits_loss(self) -> bool:
        """Whether a model can be too small for the constraints."""
        return any(not c.is_gap and c.metric != "selection_rate" for c in self.constraints)

    def budget(self, max_nodes: Any, max_bytes: Any) -> tuple[Budget, bool]:
        """The budget, and whether the smallest model within the limits is wanted."""
        if max_nodes is not None and max_bytes is not None:
            raise ValueError("Give max_nodes or max_bytes, not both.")
        most, outputs = most_nodes(self.task), max(len(self.task.classes) - 1, 1)
        if max_nodes is None and max_bytes is None:
            smallest = self.limits_loss and not self.optimize
            nodes = LARGEST_TRIED if smallest and not self.only_chooses else USUAL_NODES
            return Budget(min(nodes, most), "nodes"), smallest
        if max_bytes is None:
            budget, fewest = Budget(max_nodes, "nodes"), FEWEST_NODES
        else:
            budget, fewest = Budget(max_bytes, "bytes"), _SPLIT_BYTES + _OUTPUT_BYTES * outputs
            most *= _MOST_BYTES_A_NODE + outputs - 1
        if budget.amount < fewest:
            raise ValueError(
                f"{budget.argument}={budget.amount} cannot hold one split, which takes {fewest} "
                f"{budget.unit}."
            )
        if budget.amount > most:
            raise ValueError(
                f"{budget.argument}={budget.amount} is too large to solve for: the most for this "
                f"model is {most:,}. More than 1,024 nodes rarely predict better."
            )
        return budget, False
