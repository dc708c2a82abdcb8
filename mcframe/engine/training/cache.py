"""What the fits on one training set with one kernel leave for each other: trained machines and warm starts."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from mcframe.engine.prediction.machines import Machines
from mcframe.engine.problems.solution import Convergence
from mcframe.engine.problems.warm_start import SetWarmStart, WarmStart
from mcframe.engine.training.splits import Splits
from mcframe.runtime.arrays import Array


@dataclass(frozen=True)
class TrainedMachines:
    """Machines, with a key for the classifier, solver and weights that trained them, and how that went."""

    trained_by: Hashable
    machines: Machines
    convergence: Convergence
    #: The iterations of each machine.
    iterations: Array
    seconds: float


@dataclass(eq=False)
class TaskWarmStarts:
    """The warm starts of one set of tasks."""

    #: For a classifier that solves all its tasks at once.
    together: SetWarmStart = field(default_factory=SetWarmStart)
    #: For one that solves them one by one, by the task's number.
    single: defaultdict[int, WarmStart] = field(default_factory=lambda: defaultdict(WarmStart))
    #: For one that has an optimiser of its own.
    own: dict[Any, Any] = field(default_factory=dict)


@dataclass(eq=False)
class FitCache:
    """The work that a later fit with the same kernel can reuse."""

    #: The last machines of each list of splits. All pairwise rules train once because of this.
    machines: dict[Splits, TrainedMachines] = field(default_factory=dict)
    #: By the splits and the solver's cache key.
    task_starts: defaultdict[tuple[Splits, Hashable], TaskWarmStarts] = field(
        default_factory=lambda: defaultdict(TaskWarmStarts)
    )
    #: For a strategy that poses one joint problem, by the solver's cache key.
    joint_starts: defaultdict[Hashable, WarmStart] = field(default_factory=lambda: defaultdict(WarmStart))
