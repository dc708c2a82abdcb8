"""The four components of a classifier, resolved and checked against each other."""

from dataclasses import dataclass

from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.solver import Solver
from mcframe.plugin.strategy import MulticlassStrategy


@dataclass(frozen=True)
class Components:
    """A strategy, a kernel, a binary classifier and a solver."""

    strategy: MulticlassStrategy
    kernel: Kernel
    classifier: BinaryClassifier
    solver: Solver

    @property
    def in_use(self) -> tuple[str, ...]:
        """The kinds of component that affect the model."""
        if not self.strategy.uses_classifier:
            return ("strategy", "kernel", "solver") if self.strategy.uses_solver else ("strategy", "kernel")
        if not self.classifier.uses_kernel:
            return ("strategy", "classifier")
        return ("strategy", "kernel", "classifier", *(("solver",) if self.classifier.uses_solver else ()))

    @property
    def takes_objects(self) -> bool:
        """Whether a row is one object, such as a string, and not numbers."""
        return self.kernel.takes_objects and "kernel" in self.in_use

    def validate(self) -> None:
        """Refuse a parameter out of range, or a kernel that the strategy cannot use."""
        for component in (self.strategy, self.kernel, self.classifier, self.solver):
            component.validate()
        if "kernel" in self.in_use:
            self.strategy.check_kernel(self.kernel)
            if "classifier" in self.in_use:
                self.classifier.check_kernel(self.kernel)
