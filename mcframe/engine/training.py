"""A training set in the engine's form, with everything that fits on it can share."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.engine.frame import Frame
from mcframe.engine.placement import Placements
from mcframe.engine.values import KernelValues
from mcframe.interfaces.kernel import Kernel


class _Same:
    """Equal only to a wrapper of the very same object, which it keeps alive."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def identity(part: Any) -> Any:
    """A key that is equal for parts of the same class with the same parameters."""
    if part is None or isinstance(part, str | int | float):
        return type(part), part  # 1 equals 1.0 and True, but a parameter may give them different meanings.
    if hasattr(part, "get_params") and not isinstance(part, type):
        return type(part), tuple((name, identity(value)) for name, value in part.get_params(deep=False).items())
    return _Same(part)


class TrainingSet:
    """The rows of positive weight, sorted by class, and what the last kernel computed on them.

    ``labels`` are positions in ``classes``; a class left with no row is dropped from the numbering.
    ``weights`` include "balanced" class weights, and ``class_weights`` are the explicit ones.
    Rows with the same value in ``groups`` stay in one calibration fold, and ``seed`` seeds every random choice.
    """

    def __init__(
        self,
        X: Rows,
        labels: Array,
        classes: Array,
        sample_weights: Array,
        weights: Array,
        class_weights: Array,
        budget: int,
        groups: Array | None = None,
        seed: int = 0,
    ) -> None:
        weights = weights * class_weights[labels]
        kept = np.flatnonzero(weights > 0)
        #: Where each row is among the caller's rows.
        self.origin = kept[np.argsort(labels[kept].astype(np.min_scalar_type(classes.size)), kind="stable")]
        counts = np.bincount(labels[kept])
        #: Where each class is among the caller's classes.
        self.present = np.flatnonzero(counts)
        self.labels = np.repeat(np.arange(self.present.size), counts[self.present])
        self.all_classes, self.n_given, self.budget = classes, labels.size, budget
        self.groups, self.seed = None if groups is None else groups[self.origin], seed
        self.class_weights = class_weights[self.present]
        self.sample_weights, self.weights = sample_weights[self.origin], weights[self.origin]
        self.X = X[self.origin] if sparse.issparse(X) else X.take(self.origin, axis=0)
        #: Class c has the rows from ``starts[c]`` up to ``starts[c + 1]``.
        self.starts = np.searchsorted(self.labels, np.arange(self.present.size + 1))
        #: Whether it will be fitted again, as in a search, so that kernel values are worth keeping.
        self.searched = False
        self.forget()

    def forget(self) -> None:
        """Free all that was computed."""
        self._placements = Placements(self.X, self.sample_weights, self.origin, self.budget)
        self._kernel: Hashable = None
        self._current: tuple[Frame, KernelValues] | None = None
        #: What was trained or solved with the current kernel.
        self.remembered: dict[Hashable, Any] = {}

    def use(self, kernel: Kernel) -> tuple[Frame, KernelValues]:
        """Make this the current kernel, with its defaults fixed from the rows, and give its values."""
        key = identity(kernel)
        if self._current is None or key != self._kernel:
            self._current, self.remembered = None, {}
            self._current = self._placements.values_for(kernel.resolve(self.X, self.sample_weights))
            self._kernel = key
        return self._current
