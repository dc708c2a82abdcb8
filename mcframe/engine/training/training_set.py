"""A training set in the engine's form, with everything that several fits on it can share."""

from collections.abc import Hashable

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.routes import RowCache, is_constant
from mcframe.engine.training.cache import FitCache
from mcframe.engine.training.links import Links
from mcframe.engine.training.splits import Splits, TaskRows
from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import cache_key
from mcframe.plugin.kernel import Kernel
from mcframe.runtime.arrays import Array, Rows, as_given


class TrainingSet:
    """The rows of positive weight, sorted by class, and a cache of what the last kernel computed on them.

    ``labels`` are positions in ``classes``; a class that is left with no row is dropped from the numbering.
    ``weights`` include "balanced" class weights, and ``class_weights`` are the explicit ones.
    ``links`` decide which rows calibration may hold out, and ``seed`` seeds every random choice.
    ``will_refit`` says that more fits will follow, as in a search, so that kernel values are worth keeping.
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
        links: Links | None = None,
        seed: int = 0,
        will_refit: bool = False,
    ) -> None:
        weights = weights * class_weights[labels]
        kept = np.flatnonzero(weights > 0)
        #: Where each row is among the caller's rows.
        self.input_rows = kept[np.argsort(labels[kept].astype(np.min_scalar_type(classes.size)), kind="stable")]
        counts = np.bincount(labels[kept])
        #: Where each class is among the caller's classes.
        self.trained_classes = np.flatnonzero(counts)
        self.labels = np.repeat(np.arange(self.trained_classes.size), counts[self.trained_classes])
        #: Class c has the rows from ``class_starts[c]`` up to ``class_starts[c + 1]``.
        self.class_starts = np.searchsorted(self.labels, np.arange(self.trained_classes.size + 1))
        self.X = X[self.input_rows] if sparse.issparse(X) else X.take(self.input_rows, axis=0)
        self.sample_weights, self.weights = sample_weights[self.input_rows], weights[self.input_rows]
        self.class_weights = class_weights[self.trained_classes]
        self.links = (links or Links()).take(self.input_rows)
        self.classes, self.n_input_rows = classes, labels.size
        self.budget, self.seed, self.will_refit = budget, seed, will_refit
        self.cache = FitCache()
        #: The classifiers that a search is about to fit in turn, with one kernel.
        self.path: list[BinaryClassifier] = []
        self._rows = RowCache(self.X, self.sample_weights, self.input_rows, budget)
        self._kernel: tuple[Hashable, Kernel] | None = None
        self._matrix: KernelMatrix | None = None
        self._is_constant: bool | None = None
        self._task_rows: tuple[Splits, TaskRows] | None = None

    def clear_cache(self) -> None:
        """Drop the trained machines and the warm starts, and keep the kernel values."""
        self.cache = FitCache()

    def use_kernel(self, kernel: Kernel) -> Kernel:
        """Return the kernel with its defaults fixed from the rows. Another kernel than the last clears the cache."""
        key = cache_key(kernel)
        if self._kernel is None or self._kernel[0] != key:
            self._kernel = self._matrix = self._is_constant = None
            self.clear_cache()
            self._kernel = key, kernel.resolve(as_given(self.X), self.sample_weights)
        return self._kernel[1]

    def kernel_matrix(self, kernel: Kernel) -> KernelMatrix:
        """Return the kernel's matrix. It takes a copy of the rows, which a strategy that never asks is spared."""
        resolved = self.use_kernel(kernel)
        self._matrix = self._matrix or self._rows.matrix_of(resolved)
        return self._matrix

    def has_constant_kernel(self) -> bool:
        """Say whether the last kernel's matrix has one value throughout."""
        if self._is_constant is None and self._matrix is not None:
            self._is_constant = is_constant(self._matrix)
        return bool(self._is_constant)

    def task_rows(self, splits: Splits) -> TaskRows:
        """Return the rows of each machine."""
        if self._task_rows is None or (self._task_rows[0] is not splits and self._task_rows[0] != splits):
            self._task_rows = splits, TaskRows.of(splits, self.class_starts)
        return self._task_rows[1]

    def subset(self, rows: Array, X: Rows) -> "TrainingSet":
        """Return a training set of these rows, which must hold every class. ``X`` has their features."""
        labels = self.labels[rows]
        classes, weights = self.classes[self.trained_classes], self.weights[rows] / self.class_weights[labels]
        weighting = self.sample_weights[rows], weights, self.class_weights
        return TrainingSet(X, labels, classes, *weighting, self.budget, self.links.take(rows), self.seed)
