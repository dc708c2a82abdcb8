"""The four parts of an estimator, resolved and checked against each other."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from mcframe.interfaces.classifier import BinaryClassifier
from mcframe.interfaces.kernel import Kernel
from mcframe.interfaces.solver import Solver
from mcframe.interfaces.strategy import MulticlassStrategy
from mcframe.registry.discovery import KINDS
from mcframe.registry.parts import resolve


@dataclass(frozen=True)
class Parts:
    """A strategy, a kernel, a binary classifier and a solver."""

    strategy: MulticlassStrategy
    kernel: Kernel
    classifier: BinaryClassifier
    solver: Solver

    @classmethod
    def of(cls, estimator: Any) -> "Parts":
        """Unfitted copies of an estimator's parts."""
        return cls(**{kind: _unfitted(resolve(kind, getattr(estimator, kind))) for kind in KINDS})

    @property
    def in_use(self) -> tuple[str, ...]:
        """The kinds of part that affect the model."""
        if not self.strategy.uses_classifier:
            return ("strategy", "kernel", "solver") if self.strategy.uses_solver else ("strategy", "kernel")
        return tuple(KINDS) if self.classifier.uses_kernel else ("strategy", "classifier")

    def validate(self) -> None:
        """Refuse a parameter out of range, or a kernel that the strategy cannot use."""
        for kind in KINDS:
            getattr(self, kind).validate()
        if "kernel" in self.in_use:
            self.strategy.check_kernel(self.kernel)


def _unfitted(part: Any) -> Any:
    # `clone` would deep-copy a function's or an array's contents, and work on the copy could not be shared.
    return type(part)(
        **{
            name: clone(value) if hasattr(value, "fit") else value
            for name, value in part.get_params(deep=False).items()
        }
    )
