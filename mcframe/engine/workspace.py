"""The workspace: what a strategy trains from. Sharing lives here, so no plugin has to arrange it."""

import contextlib
import copy
import itertools
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.engine.batch import Batch
from mcframe.engine.frame import Frame
from mcframe.engine.gram import Gram
from mcframe.engine.held_out import held_out
from mcframe.engine.machines import KernelMachines, Machines, PlainMachines
from mcframe.engine.memory import require_memory
from mcframe.engine.problem import DualProblem
from mcframe.engine.stores import PairStore
from mcframe.engine.task import BinaryTask, Memory
from mcframe.engine.threads import checkpoint, parallel_map
from mcframe.engine.training import TrainingSet, identity
from mcframe.engine.values import KernelValues, overflow_error
from mcframe.errors import InputError, UnsupportedError
from mcframe.interfaces.classifier import BinaryClassifier, Expansion
from mcframe.interfaces.kernel import Kernel
from mcframe.interfaces.solver import Solution, Solver

#: The classes on the positive side of a machine, and those on its negative side.
Split = tuple[Sequence[int], Sequence[int]]
_THREADED_FROM_ROWS = 300


@dataclass(frozen=True)
class _Trained:
    key: Hashable
    machines: Machines
    solutions: list[Solution]
    seconds: float


class Workspace:
    """One training set, with a kernel, a classifier and a solver. Its rows are sorted by class."""

    def __init__(
        self, training: TrainingSet, kernel: Kernel | None, classifier: BinaryClassifier, solver: Solver
    ) -> None:
        self._training, self._classifier, self._solver = training, classifier, solver
        self._frame: Frame | None = None
        self._values: KernelValues | None = None
        if kernel is not None:
            self._frame, self._values = training.use(kernel)
        #: The class of each row, from 0.
        self.labels: Array = training.labels
        self.n_classes: int = training.present.size
        #: The weight of each row, its class's weight included. All are positive.
        self.weights: Array = training.weights
        #: The weight that the user gave each class by name, else 1. It is a factor of `weights`.
        self.class_weights: Array = training.class_weights
        #: The seed for any random choice: that of ``--seed``, or else 0.
        self.seed: int = training.seed
        # What the estimator reads afterwards.
        self._solutions: list[Solution] = []
        self._machines: list[Machines] = []
        self._borrowed_seconds = 0.0

    @property
    def X(self) -> Rows:
        """The rows themselves, as the user gave them."""
        return self._training.X

    @property
    def gram(self) -> Gram:
        """The kernel values among the rows."""
        values = self._kernel_values()[1]
        values.store()
        return self._training.remembered.setdefault("gram", Gram(values))

    def _kernel_values(self) -> tuple[Frame, KernelValues]:
        if self._frame is None or self._values is None:
            raise UnsupportedError(
                "This strategy reads kernel values and the classifier uses no kernel: choose svm, or if the "
                "strategy trains no binary machines, let it set uses_classifier = False."
            )
        return self._frame, self._values

    def class_order(self, labels: Sequence[Any] | None) -> Array:
        """The numbers of the classes, in the order in which a user listed their labels."""
        if labels is None:
            return np.arange(self.n_classes)
        classes = self._training.all_classes.tolist()
        number = {str(classes[position]): c for c, position in enumerate(self._training.present)}
        number |= {classes[position]: c for c, position in enumerate(self._training.present)}
        listed = [labels] if isinstance(labels, str) or not np.iterable(labels) else list(labels)
        # Labels that these rows lack are passed over: a fold may miss a rare class.
        order = [number[label] for label in listed if label in number]
        if sorted(order) != list(range(self.n_classes)):
            raise InputError(f"order must list each of the classes {classes} exactly once, not {labels!r}.")
        return np.array(order)

    def in_given_order(self, values: Array) -> Array:
        """One value a row, rearranged as the user gave the rows, with 0 for those of no weight."""
        arranged = np.zeros((self._training.n_given, *values.shape[1:]))
        arranged[self._training.origin] = values
        return arranged

    def solve(self, problem: DualProblem) -> Solution:
        """Solve with the chosen solver, warm-started in a search. The estimator reports the status."""
        memory = self._training.remembered.setdefault(("joint", identity(self._solver)), Memory())
        return self.report(memory.solve(self._solver, problem))

    def report(self, solution: Solution) -> Solution:
        """Record the outcome of a strategy's own optimiser, so that a failure reaches the user."""
        self._solutions.append(solution)
        return solution

    def held_out(
        self, fit: Callable[["Workspace"], Any], measure: Callable[[Any, Batch, Array], Array]
    ) -> tuple[Array, Array]:
        """Some row numbers, and values for those rows from five folds that each trained without them.

        ``fit(part)`` trains on a fold's workspace, which has every class. ``measure(fitted, batch, labels)``
        gives one row of values for each held-out row. The rows of a group are held out together, and the
        only row or group of a class never is.
        """
        return held_out(self, fit, measure)

    def expand(self, coefficients: Any, biases: Array | None = None) -> KernelMachines:
        """Kernel machines from a matrix of coefficients: one row a machine, one column a training row."""
        frame, values = self._kernel_values()
        training, kernel = self._training, values.kernel
        matrix = sparse.csr_array(coefficients, dtype=float, copy=True)
        matrix.eliminate_zeros()
        biases = np.zeros(matrix.shape[0]) if biases is None else np.asarray(biases, dtype=float)
        if not (np.isfinite(matrix.data).all() and np.isfinite(biases).all()):
            raise overflow_error(kernel)
        used = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]))
        support = training.origin[used]
        vectors = support[:, None].astype(float) if kernel.precomputed else values.X[used]
        starts = np.searchsorted(used, training.starts)
        machines = KernelMachines(kernel, frame, vectors, support, starts, matrix[:, used], biases)
        self._machines.append(machines)
        return machines

    def train_pairs(self) -> Machines:
        """One machine for each pair of classes i < j, positive for i, in the order (0, 1), (0, 2), …"""
        n = self.n_classes
        require_memory(
            56 * (n - 1) * self.labels.size + 1000 * n * n,
            f"Training {n * (n - 1) // 2:,} pair machines for {n:,} classes",
            "use one-vs-rest, or merge or drop classes",
        )
        return self.train([((i,), (j,)) for i in range(n) for j in range(i + 1, n)])

    def train(self, splits: Sequence[Split]) -> Machines:
        """One machine for each split, a pair of (positive classes, negative classes)."""
        sides = tuple((tuple(positive), tuple(negative)) for positive, negative in splits)
        key = (identity(self._classifier), identity(self._solver))
        trained = self._training.remembered.get(sides)
        if trained is not None and trained.key == key:
            self._borrowed_seconds += trained.seconds
            self._machines.append(trained.machines)
        else:
            trained = self._training.remembered[sides] = self._train(sides, key)
        self._solutions += trained.solutions
        return trained.machines

    def _train(self, splits: Sequence[Split], key: Hashable) -> _Trained:
        began = time.perf_counter()
        task_for = self._tasks(splits)

        def train_one(number: int) -> tuple[Any, Array, list[Solution]]:
            checkpoint()
            with task_for(number) as task:
                machine, members = copy.copy(self._classifier).fit(task), task._members
            if isinstance(machine, Expansion):
                coefficients = np.asarray(machine.coefficients, dtype=float)
                if coefficients.shape != members.shape:
                    raise InputError(
                        f"{self._classifier!r}.fit gave coefficients of shape {coefficients.shape}: "
                        f"return one for each of the task's {members.size} rows."
                    )
                used = coefficients.nonzero()[0]
                machine, members = Expansion(coefficients[used], machine.bias), members[used]
            elif not hasattr(machine, "decision_function"):
                raise InputError(
                    f"{self._classifier!r}.fit gave {machine!r}: return an Expansion, or self with a decision_function."
                )
            return machine, members, task._solutions

        # Small machines spend their time in Python, where a second thread only competes for the GIL.
        rows_each = self.labels.size * (len(splits[0][0]) + len(splits[0][1])) / self.n_classes
        step = len(splits) if rows_each < _THREADED_FROM_ROWS else 1
        runs = [range(first, first + step) for first in range(0, len(splits), step)]
        outcomes = parallel_map(lambda run: [train_one(number) for number in run], runs)
        fitted, members, solutions = zip(*itertools.chain(*outcomes), strict=True)
        if len({isinstance(machine, Expansion) for machine in fitted}) > 1:
            raise InputError(
                f"{self._classifier!r}.fit gave an Expansion for some tasks and a machine of its own for others: "
                "return the same kind for all. A constant machine is an Expansion with zeros for coefficients."
            )
        machines: Machines
        if isinstance(fitted[0], Expansion):
            starts = np.cumsum([0, *(rows.size for rows in members)])
            entries = np.concatenate([m.coefficients for m in fitted]), np.concatenate(members), starts
            matrix = sparse.csr_array(entries, shape=(len(splits), self.labels.size))
            machines = self.expand(matrix, np.array([m.bias for m in fitted]))
        else:
            machines = PlainMachines(list(fitted))
            self._machines.append(machines)
        flat = [solution for own in solutions for solution in own]
        return _Trained(key, machines, flat, time.perf_counter() - began)

    def _tasks(self, splits: Sequence[Split]) -> Callable[[int], contextlib.AbstractContextManager[BinaryTask]]:
        """What gives the task of each split, with kernel values from the store that suits them all."""
        values, training = self._values, self._training
        pairs = not training.searched and all(len(positive) == len(negative) == 1 for positive, negative in splits)
        store = (
            PairStore(values, training.starts)
            if values and pairs and PairStore.suits(values, training.starts)
            else None
        )
        gram = self.gram if values and not store else None
        setups = training.remembered.setdefault((splits, identity(self._solver)), {})

        @contextlib.contextmanager
        def task_for(number: int) -> Iterator[BinaryTask]:
            if number not in setups:
                members, signs = self._members(splits[number])
                setups[number] = members, signs, gram and gram.subset(members), Memory()
            members, signs, subset, memory = setups[number]
            with store.pair(*itertools.chain(*splits[number])) if store else contextlib.nullcontext() as local:
                subset = Gram(local, members) if local else subset
                yield BinaryTask(signs, self.weights[members], subset, self.seed, self.X, members, self._solver, memory)

        return task_for

    def _members(self, split: Split) -> tuple[Array, Array]:
        """The rows of a split, and their signs."""
        positive, negative = split
        classes, starts = [*positive, *negative], self._training.starts
        if not (
            positive
            and negative
            and len(set(classes)) == len(classes)
            and 0 <= min(classes) <= max(classes) < self.n_classes
        ):
            raise InputError(f"A split needs two different, non-empty sets of class numbers, not {split!r}.")
        parts = [np.arange(starts[c], starts[c + 1]) for c in classes]
        members = np.concatenate(parts)
        signs = np.ones(members.size)
        signs[sum(part.size for part in parts[: len(positive)]) :] = -1
        return members, signs
