"""The workspace, through which a strategy trains. Work is shared behind it, so no plugin arranges that."""

import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.gram import Gram, TaskGrams
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.routes import joint_values
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.machines import KernelMachines, Machines, join
from mcframe.engine.prediction.predict import block_rows, over_blocks
from mcframe.engine.problems.problem import Convergence, Problem, Solution
from mcframe.engine.training.tasks import TaskSet
from mcframe.engine.training.training_set import Split, Splits, TaskWarmStarts, TrainedMachines, TrainingSet, expand
from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import cache_key, is_in_force, unfitted_copy
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.solver import Solver, require_kind
from mcframe.plugin.strategy import MulticlassStrategy
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, UnsupportedError
from mcframe.runtime.memory import require_memory

#: The most entries of all the problems that are solved at once. Each takes about 60 bytes.
_MOST_AT_ONCE = 2**22
_CALIBRATION_FOLDS = 5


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


@dataclass(eq=False)
class FitLog:
    """What has happened so far in one fit."""

    machines: list[Machines] = field(default_factory=list)
    solves: list[Convergence] = field(default_factory=list)
    #: For each set of binary machines, the iterations of each machine.
    iterations: list[Array] = field(default_factory=list)
    #: The seconds that earlier fits spent on the machines which this one took from the cache.
    cached_seconds: float = 0.0


def train_machines(
    training: TrainingSet,
    matrix: KernelMatrix | None,
    components: Components,
    splits: Splits,
    weights: Array,
    log: FitLog,
    later: Sequence[BinaryClassifier],
) -> Machines:
    """Return one machine for each split, and log how they were trained. ``matrix`` is None if no kernel is used.

    The classifier may train those of the ``later`` settings of a search too, which then find them in the cache.
    """
    classifier, solver = components.classifier, components.solver
    # A strategy may have put weights of its own in the workspace.
    own_weights = None if weights is training.weights else weights.tobytes()
    key = cache_key(classifier), cache_key(solver), own_weights
    if trained := training.cache.machines.get(splits, {}).get(key):
        log.cached_seconds += trained.seconds
    else:
        began, n_classes = time.perf_counter(), training.trained_classes.size
        rows_each = 2 * weights.size / n_classes if splits.classes.size == splits.sizes.size else None
        grams = None if matrix is None else TaskGrams(matrix, rows_each, training.will_refit)
        warm_starts, path = training.cache.task_starts[splits, cache_key(solver)], [unfitted_copy(classifier)]
        n_entries = splits.classes.size * weights.size / n_classes
        if later and matrix and own_weights is None:
            path += later[: max(0, int(_MOST_AT_ONCE // n_entries) - 1)]

        def train(some: Splits, starts: TaskWarmStarts) -> list[TrainedMachines]:
            return _fitted(path, lambda settings: TaskSet(training, some, weights, grams, solver, starts, settings))

        is_large = n_entries > 2 * _MOST_AT_ONCE and matrix and classifier.uses_solver
        parts = splits.in_parts(training.class_starts, _MOST_AT_ONCE) if is_large else []
        found = _joined(train(part, TaskWarmStarts())[0] for part in parts) or train(splits, warm_starts)
        seconds, keys = (time.perf_counter() - began) / len(found), [(cache_key(one), *key[1:]) for one in later]
        training.cache.machines[splits] = {
            own: replace(one, seconds=seconds) for own, one in zip([key, *keys], found, strict=False)
        }
        trained = training.cache.machines[splits][key]
    log.machines.append(trained.machines)
    log.solves.append(trained.convergence)
    log.iterations.append(trained.iterations)
    return trained.machines


def _fitted(path: list[BinaryClassifier], tasks_for: Callable[[int], TaskSet]) -> list[TrainedMachines]:
    """Return the machines of the first classifier, and perhaps those of later ones."""
    found: Sequence[Any] = ()
    if len(path) > 1 and is_in_force(path[0], "fit_path", "fit", "fit_all"):
        with contextlib.suppress(InputError):  # Whose error it is shows when each is trained alone.
            found = path[0].fit_path(tasks := tasks_for(len(path)), path)
    found = found or BinaryClassifier.fit_path(path[0], tasks := tasks_for(1), path)
    if not all(isinstance(machines, Machines) and len(machines) == len(tasks) for machines in found):
        raise InputError(f"{path[0]!r}.fit_all must return KernelMachines or LinearMachines, one for each task.")
    return [TrainedMachines(machines, *tasks.outcome(setting)) for setting, machines in enumerate(found)]


def _joined(trained: Iterable[TrainedMachines]) -> list[TrainedMachines]:
    """Join machines that are trained in parts to spare memory. It gives none if they cannot be joined."""
    parts = list(trained)
    if not (joined := join([part.machines for part in parts])):
        return []
    convergence = sum((part.convergence for part in parts), Convergence())
    return [TrainedMachines(joined.machines, convergence, np.concatenate([part.iterations for part in parts]))]


def training_bytes(n_machines: float, rows_each: float) -> float:
    """Return about the memory that training so many binary machines takes, apart from kernel values."""
    return n_machines * (48 * rows_each + 400)


class Workspace:
    """One training set, with a kernel, a classifier and a solver. Its rows are sorted by class."""

    def __init__(
        self, training: TrainingSet, components: Components, log: FitLog, later: Sequence[BinaryClassifier] = ()
    ) -> None:
        self._training, self._components, self._log, self._later = training, components, log, later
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
        return Gram(joint_values(self._matrix))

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
        return train_machines(self._training, matrix, self._components, splits, self.weights, self._log, self._later)

    def solve(self, problem: Problem, solver: Solver | None = None) -> Solution:
        """Solve with the user's solver or the strategy's own, warm-started in a search. The status is reported."""
        solver = self._components.solver if solver is None else solver
        require_kind(solver, problem.kind)
        return self.report(self._training.cache.joint_starts[cache_key(solver)].solve(solver.solve, problem))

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
        self, fit: Callable[["Workspace"], Any], measure: Callable[[Any, Batch, Array], Array], enough: float = np.inf
    ) -> tuple[Array, Array]:
        """Return some row numbers, and values for those rows from five folds that each trained without them.

        ``fit(part)`` trains on a fold's workspace, which has every class. ``measure(fitted, batch, labels)`` gives
        one row of values for each held-out row. The rows of a group are held out together, rows in time order
        are tested on earlier ones, and the only row or group of a class is never held out.
        No further fold is trained once ``enough`` `cases` have been held out.
        """
        training, labels = self._training, self.labels
        links = training.links
        # Groups of one row are dealt in turn, which is much quicker than scikit-learn's splitter.
        links = replace(links, groups=np.arange(labels.size)) if links.groups is None else links
        folds = links.folds_with_all_classes(labels, _CALIBRATION_FOLDS, self.seed)
        folds = folds[: 1 + np.cumsum([self.cases(rows) for _, rows in folds]).searchsorted(enough)]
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
