"""A training set in the engine's form, the rows of each machine, and what several fits on it can share."""

import functools
import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.evaluator import overflow_error
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.routes import RowCache, is_constant
from mcframe.engine.prediction.machines import KernelMachines, Machines
from mcframe.engine.problems.problem import Convergence
from mcframe.engine.problems.problem_set import WarmStart
from mcframe.engine.training.links import Links
from mcframe.plugin.component import cache_key
from mcframe.plugin.kernel import Examples, Kernel
from mcframe.runtime.arrays import Array, Rows, as_given
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import compiler_activity

#: The classes on the positive side of a machine, and those on its negative side.
Split = tuple[Sequence[int], Sequence[int]]


def _checked_sides(split: Split, n_classes: int) -> tuple[list[int], list[int]]:
    positive, negative = (list(side) if np.iterable(side) else [] for side in split)
    both = [*positive, *negative]
    if not (positive and negative and len(set(both)) == len(both) and set(both) <= set(range(n_classes))):
        raise InputError(
            f"A split needs two different, non-empty lists of class numbers from 0 to {n_classes - 1}, such as "
            f"([0], [1]), not {split!r}."
        )
    return positive, negative


@dataclass(frozen=True)
class Splits:
    """The splits of several machines. Equal splits compare and hash equal, so they serve as the key of a cache."""

    #: The classes of each machine's positive side and then of its negative side, machine after machine.
    classes: Array = field(compare=False)
    #: The number of classes on each side: one row per machine, and two columns.
    sizes: Array = field(compare=False)
    _key: tuple[bytes, bytes]

    @classmethod
    def of(cls, splits: Sequence[Split], n_classes: int) -> "Splits":
        """Check a strategy's list of splits."""
        sides = [_checked_sides(split, n_classes) for split in splits]
        if not sides:
            raise InputError("There is no machine to train: give at least one split.")
        classes = np.array([number for split in sides for side in split for number in side], np.int64)
        sizes = np.array([[len(side) for side in split] for split in sides], np.int64)
        return cls(classes, sizes, (classes.tobytes(), sizes.tobytes()))

    def in_parts(self, class_starts: Array, most: int) -> list["Splits"]:
        """Cut the splits into runs of machines that have about so many rows in all."""
        ends = self.sizes.sum(axis=1).cumsum()
        entries = np.diff(class_starts)[self.classes].cumsum()[ends - 1]
        cuts = np.unique(entries.searchsorted(np.arange(most, entries[-1], most))) + 1
        parts = zip(np.split(self.classes, ends[cuts - 1]), np.split(self.sizes, cuts), strict=True)
        return [Splits(own, sizes, (own.tobytes(), sizes.tobytes())) for own, sizes in parts if sizes.size]

    @classmethod
    @functools.lru_cache(maxsize=2)
    def pairs(cls, n_classes: int) -> "Splits":
        """Return one split for each pair of classes, in the order (0, 1), (0, 2), …"""
        classes = np.argwhere(np.arange(n_classes)[:, None] < np.arange(n_classes)).astype(np.int64).ravel()
        sizes = np.ones((classes.size // 2, 2), np.int64)
        return cls(classes, sizes, (classes.tobytes(), sizes.tobytes()))


@dataclass(frozen=True, eq=False)
class TaskRows:
    """The training rows of each machine, as flat arrays. Machine k has the entries from ``starts[k]`` on."""

    starts: Array
    rows: Array
    #: 0 on a machine's positive side, and 1 on its negative side.
    groups: Array

    @classmethod
    def of(cls, splits: Splits, class_starts: Array) -> "TaskRows":
        """List the rows, given where each class begins among training rows that are sorted by class."""
        firsts = class_starts[splits.classes]
        counts, sizes = class_starts[1:][splits.classes] - firsts, splits.sizes.ravel()
        ends = counts.cumsum()
        rows = (firsts - (ends - counts)).repeat(counts)
        rows += np.arange(rows.size)
        sides = (np.arange(sizes.size) & 1).repeat(sizes)
        return cls(np.concatenate([[0], ends[sizes.cumsum()[1::2] - 1]]), rows, sides.repeat(counts))


@dataclass(frozen=True)
class TrainedMachines:
    """Machines, and how their training went."""

    machines: Machines
    convergence: Convergence
    #: The iterations of each machine.
    iterations: Array
    seconds: float = 0.0


@dataclass(eq=False)
class TaskWarmStarts:
    """The warm starts of one set of tasks."""

    #: For a classifier that solves its tasks one by one, by the task's number.
    single: defaultdict[int, WarmStart] = field(default_factory=lambda: defaultdict(WarmStart))
    #: For one that has an optimiser of its own.
    own: dict[Any, Any] = field(default_factory=dict)


@dataclass(eq=False)
class FitCache:
    """The work that a later fit with the same kernel can reuse."""

    #: The last machines of each list of splits, by the classifier, solver and weights that trained them. All pairwise
    #: rules train once because of this.
    machines: dict[Splits, dict[Hashable, TrainedMachines]] = field(default_factory=dict)
    #: By the splits and the solver's cache key.
    task_starts: defaultdict[tuple[Splits, Hashable], TaskWarmStarts] = field(
        default_factory=lambda: defaultdict(TaskWarmStarts)
    )
    #: For a strategy that poses one joint problem, by the solver's cache key.
    joint_starts: defaultdict[Hashable, WarmStart] = field(default_factory=lambda: defaultdict(WarmStart))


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
        self._given, self.n_features = X, X.shape[1]
        self.sample_weights, self.weights = sample_weights[self.input_rows], weights[self.input_rows]
        self.class_weights = class_weights[self.trained_classes]
        self.links = (links or Links()).take(self.input_rows)
        self.classes, self.n_input_rows = classes, labels.size
        self.budget, self.seed, self.will_refit = budget, seed, will_refit
        self.cache = FitCache()
        self._rows = RowCache(X, self.sample_weights, self.input_rows, budget)
        self._kernel: tuple[Hashable, Kernel] | None = None
        #: What the last kernel took to learn and to fix its defaults. What it found in the memo is charged in full.
        self.kernel_seconds = 0.0
        #: What kernels have learnt from these rows. Training sets of the same rows may share one.
        self.memo: dict[Any, Any] = {}
        self._matrix: KernelMatrix | None = None
        self._is_constant: bool | None = None
        self._task_rows: tuple[Splits, TaskRows] | None = None

    @functools.cached_property
    def X(self) -> Rows:
        """A copy of the rows. Kernel machines can do without it."""
        X = self._given
        return X[self.input_rows] if sparse.issparse(X) else X.take(self.input_rows, axis=0)

    def clear_cache(self) -> None:
        """Drop the trained machines and the warm starts, and keep the kernel values."""
        self.cache = FitCache()

    def use_kernel(self, kernel: Kernel) -> Kernel:
        """Return the kernel with its defaults fixed from the rows. Another kernel than the last clears the cache."""
        key = cache_key(kernel)
        if self._kernel is None or self._kernel[0] != key:
            self._kernel = self._matrix = self._is_constant = None
            self.clear_cache()
            began, compiled = time.perf_counter(), compiler_activity()
            self._kernel = key, self._resolved(kernel)
            self.kernel_seconds = max(time.perf_counter() - began, self.memo.get((TrainingSet, type(kernel)), 0.0))
            if self.memo and compiler_activity() == compiled:
                self.memo.setdefault((TrainingSet, type(kernel)), self.kernel_seconds)
        return self._kernel[1]

    def _resolved(self, kernel: Kernel) -> Kernel:
        if type(kernel).learn is Kernel.learn and self.labels.size == self.n_input_rows:
            weights = np.empty(self.n_input_rows)
            weights[self.input_rows] = self.sample_weights
            return kernel.resolve(as_given(self._given), weights)
        examples = Examples(as_given(self.X), self.labels, self.links.groups, self.seed, self.memo)
        return kernel.learn(examples).resolve(examples.X, self.sample_weights)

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


def expand(
    training: TrainingSet, matrix: KernelMatrix, entries: tuple[Array, Array, Array], biases: Array | None
) -> KernelMachines:
    """Build machines from the parts of a machines × rows matrix in CSR form: coefficients, rows and starts."""
    (coefficients, rows, starts), kernel = entries, matrix.evaluator.kernel
    (kept,) = (coefficients != 0).nonzero()  # Several times as fast as on the numbers themselves.
    coefficients, rows, starts = coefficients[kept], rows[kept], kept.searchsorted(starts)
    biases = np.zeros(starts.size - 1) if biases is None else np.asarray(biases, dtype=float)
    if not (np.isfinite(coefficients).all() and np.isfinite(biases).all()):
        raise overflow_error(kernel)
    is_used = np.zeros(training.labels.size, bool)
    is_used[rows] = True
    (used,) = is_used.nonzero()
    support = training.input_rows[used]
    return KernelMachines(
        kernel,
        support[:, None].astype(float) if kernel.precomputed else matrix.rows.X[used],
        sparse.csr_array((coefficients, (is_used.cumsum() - 1)[rows], starts), shape=(starts.size - 1, used.size)),
        biases,
        matrix.rows.transform.centre,
        support,
        used.searchsorted(training.class_starts),
    )
