"""The binary classifier: trains one machine that tells two sides apart."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from mcframe.plugin.component import Component, batch_method
from mcframe.plugin.kernel import Kernel
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import UnsupportedError

if TYPE_CHECKING:
    from mcframe.engine.prediction.machines import Machines
    from mcframe.engine.training.tasks import BinaryTask, TaskSet


@dataclass(frozen=True)
class Expansion:
    """A kernel machine, f(x) = Σ coefficients[i] · k(x, row i) + bias, over a task's rows.

    Rows with a coefficient of 0 are dropped. The rest are shared with the other machines.
    """

    coefficients: Array
    bias: float = 0.0


class Machine(Protocol):
    """Any trained binary machine that is not an `Expansion`."""

    def decision_function(self, X: Rows) -> Array:
        """Return one value per row, above zero for the positive side."""


class BinaryClassifier(Component, ABC):
    """Trains the binary machines of a strategy. Write `fit`, or `fit_all`, or both."""

    #: False if the classifier reads only ``task.X``, so that the kernel and solver play no part.
    uses_kernel: bool = True
    #: False if it has an optimiser of its own, so that the solver plays no part.
    uses_solver: bool = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "fit_all" in vars(cls) and cls.fit is BinaryClassifier.fit:
            cls.fit = _only_all_at_once  # type: ignore[method-assign]

    def check_kernel(self, kernel: Kernel) -> None:
        """Raise `UnsupportedError` for a kernel that this classifier cannot use."""

    @abstractmethod
    def fit(self, task: BinaryTask) -> Expansion | Machine:
        """Train one machine.

        Each call is on a fresh copy of the classifier, possibly in a thread of its own. A classifier
        with its own ``decision_function`` may therefore keep its state and return ``self``.
        """

    def fit_all(self, tasks: TaskSet) -> Machines:
        """Train all of a strategy's machines, as `KernelMachines` or `LinearMachines`. By default, call `fit` for each.

        A step that runs once a fit, such as choosing vectors that all machines share, belongs here.
        """
        return tasks.fit_each(self)

    def fit_path(self, tasks: TaskSet, path: Sequence[Any]) -> Sequence[Machines]:
        """Train the machines of a search's next settings at once: ``path`` holds this classifier and those after it.

        Return those of as many of the first as gain from that. By default it is this one alone.
        """
        return [batch_method(self, BinaryClassifier, "fit", "fit_all")(tasks)]


def _only_all_at_once(self: BinaryClassifier, task: BinaryTask) -> Expansion | Machine:
    """Stand in for `fit` in a classifier that has only `fit_all`."""
    raise UnsupportedError(f"{type(self).__name__} trains all its machines at once, and has no fit for one task.")
