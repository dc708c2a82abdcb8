"""The workspace: the facade through which a strategy trains. Work is shared behind it, so no plugin arranges that."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.gram import Gram
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.routes import values_of
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.blocks import block_rows, over_blocks
from mcframe.engine.prediction.machines import KernelMachines, Machines
from mcframe.engine.problems.problem import Problem
from mcframe.engine.problems.solution import Convergence, Solution
from mcframe.engine.training.components import Components
from mcframe.engine.training.expansion import expand
from mcframe.engine.training.splits import Split, Splits
from mcframe.engine.training.trainer import FitLog, train_machines
from mcframe.engine.training.training_set import TrainingSet
from mcframe.plugin.component import cache_key
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.solver import Solver
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, UnsupportedError
from mcframe.runtime.memory import require_memory

_CALIBRATION_FOLDS = 5


def training_bytes(n_machines: float, rows_each: float) -> float:
    """Return about the memory that training so many binary machines takes, apart from kernel values."""
    return n_machines * (64 * rows_each + 2000)


class Workspace:
    """One training set, with a kernel, a classifier and a solver. Its rows are sorted by class."""

    def __init__(self, training: TrainingSet, components: Components, log: FitLog) -> None:
        self._training, self._components, self._log = training, components, log
        self._kernel = training.use_kernel(components.kernel) if "kernel" in components.in_use else None
        #: The class of each row, from 0.
        self.labels: Array = training.labels
        self.n_classes: int = training.trained_classes.size
        #: The weight of each row, its class's weight included. All are positive.
        self.weights: Array = training.weights
        #: The weight that the user gave each class by name, else 1. It is a factor of `weights`.
        self.class_weights: Array = training.class_weights
        #: The seed for any random choice: that of the run, or else 0.
        self.seed: int = training.seed

    @property
    def X(self) -> Rows:
        """The rows themselves, as the user gave them."""
        return self._training.X

    @property
    def kernel(self) -> Kernel:
        """The kernel, with its data-dependent defaults fixed."""
        if self._kernel is None:
            raise UnsupportedError(
                "This strategy reads kernel values and the classifier uses no kernel: choose svm, or if the "
                "strategy trains no binary machines, let it set uses_classifier = False."
            )
        return self._kernel

    @cached_property
    def _gram(self) -> Gram:
        return Gram(values_of(self._matrix))

    @property
    def gram(self) -> Gram:
        """The kernel values among the rows."""
        return self._gram

    @cached_property
    def _matrix(self) -> KernelMatrix:
        _ = self.kernel  # It refuses a classifier without one.
        return self._training.kernel_matrix(self._components.kernel)

    def class_order(self, labels: Sequence[Any] | None) -> Array:
        """Return the numbers of the classes, in the order in which a user listed their labels."""
        if labels is None:
            return np.arange(self.n_classes)
        classes, trained = self._training.classes.tolist(), self._training.trained_classes
        number = {str(classes[position]): c for c, position in enumerate(trained)}
        number |= {classes[position]: c for c, position in enumerate(trained)}
        listed = [labels] if isinstance(labels, str) or not np.iterable(labels) else list(labels)
        # Labels that these rows lack are passed over: a fold may miss a rare class.
        order = [number[label] for label in listed if label in number]
        if sorted(order) != list(range(self.n_classes)):
            cause = " A strategy that is not pairwise must set takes_class_order = True." if len(listed) == 1 else ""
            raise InputError(f"order must list each of the classes {classes} exactly once, not {labels!r}.{cause}")
        return np.array(order)

    def in_given_order(self, values: Array) -> Array:
        """Rearrange one value per row as the user gave the rows, with 0 for those of no weight."""
        arranged = np.zeros((self._training.n_input_rows, *values.shape[1:]))
        arranged[self._training.input_rows] = values
        return arranged

    def train_pairs(self) -> Machines:
        """Train one machine for each pair of classes i < j, positive for i, in the order (0, 1), (0, 2), …"""
        n = self.n_classes
        require_memory(
            training_bytes(n * (n - 1) / 2, 2 * self.labels.size / n),
            f"Training {n * (n - 1) // 2:,} pair machines for {n:,} classes",
            "use one-vs-rest, or merge or drop classes",
        )
        return self._train(Splits.pairs(n))

    def train(self, splits: Sequence[Split]) -> Machines:
        """Train one machine for each split, a pair of (positive classes, negative classes)."""
        return self._train(Splits.of(list(splits), self.n_classes))

    def _train(self, splits: Splits) -> Machines:
        matrix = None if self._kernel is None else self._matrix
        return train_machines(self._training, matrix, self._components, splits, self.weights, self._log)

    def solve(self, problem: Problem, solver: Solver | None = None) -> Solution:
        """Solve with the user's solver or the strategy's own, warm-started in a search. The status is reported."""
        solver = self._components.solver if solver is None else solver
        return self.report(self._training.cache.joint_starts[cache_key(solver)].solve(solver, problem))

    def report(self, solution: Solution) -> Solution:
        """Record the outcome of a strategy's own optimiser, so that a failure reaches the user."""
        self._log.solves.append(Convergence.of(solution))
        return solution

    def expand(self, coefficients: Any, biases: Array | None = None) -> KernelMachines:
        """Build kernel machines from a matrix of coefficients: one row per machine, one column per training row."""
        matrix = coefficients.tocsr() if sparse.issparse(coefficients) else sparse.csr_array(coefficients)
        if matrix.ndim != 2 or matrix.shape[1] != self.labels.size:
            raise InputError(f"expand takes a column for each of the {self.labels.size:,} rows, not {matrix.shape}.")
        machines = expand(self._training, self._matrix, (matrix.data, matrix.indices, matrix.indptr), biases)
        self._log.machines.append(machines)
        return machines

    def validation_split(self, fraction: float, fewest: int) -> tuple[Array, Array]:
        """Return the rows to train on, and about this fraction of all to stop early by.

        None are held out if they would be fewer than ``fewest`` `cases`. They are linked to no training row.
        """
        everything = np.arange(self.labels.size)
        if fraction * self.cases(everything) < fewest:
            return everything, everything[:0]
        return self._training.links.validation_split(self.labels, fraction, self.seed)

    def cases(self, rows: Array) -> int:
        """Count the independent cases among these rows: those of one group and one class are a single case."""
        return self._training.links.cases(rows, self.labels)

    def held_out(
        self, fit: Callable[["Workspace"], Any], measure: Callable[[Any, Batch, Array], Array]
    ) -> tuple[Array, Array]:
        """Return some row numbers, and values for those rows from five folds that each trained without them.

        ``fit(part)`` trains on a fold's workspace, which has every class. ``measure(fitted, batch, labels)`` gives
        one row of values for each held-out row. The rows of a group are held out together, rows in time order
        are tested on earlier ones, and the only row or group of a class is never held out.
        """
        training, labels = self._training, self.labels
        links = training.links
        # Groups of one row are dealt in turn, which is much quicker than scikit-learn's splitter.
        links = replace(links, groups=np.arange(labels.size)) if links.groups is None else links
        folds = links.folds_with_all_classes(labels, _CALIBRATION_FOLDS, self.seed)
        # The kernel keeps the width that it took from all the rows, so that every fold has the same one.
        components = replace(self._components, kernel=self.kernel) if self._kernel else self._components

        def measured(kept: Array, rows: Array) -> Array:
            X = self.X[:, training.input_rows[kept]] if self._kernel and self.kernel.precomputed else self.X
            log = FitLog(solves=self._log.solves)
            fitted = fit(Workspace(training.subset(kept, X[kept]), components, log))
            size = block_rows(log.machines, X.shape[1])
            return over_blocks(lambda some: np.asarray(measure(fitted, Batch(X[some]), labels[some])), rows, size)

        if not folds:
            return np.empty(0, np.intp), np.empty((0, 0))
        return np.concatenate([rows for _, rows in folds]), np.concatenate([measured(*fold) for fold in folds])
