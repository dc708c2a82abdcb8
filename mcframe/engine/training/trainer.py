"""Training the binary machines that a strategy asks for, or taking them from the cache."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.task_grams import TaskGrams
from mcframe.engine.prediction.machines import Machines
from mcframe.engine.problems.problem_set import ProblemSet
from mcframe.engine.problems.solution import Convergence
from mcframe.engine.training.cache import TrainedMachines
from mcframe.engine.training.components import Components
from mcframe.engine.training.splits import Splits
from mcframe.engine.training.tasks import TaskSet
from mcframe.engine.training.training_set import TrainingSet
from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import batch_method, cache_key, is_in_force, unfitted_copy
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError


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
) -> Machines:
    """Return one machine for each split, and log how they were trained. ``matrix`` is None if no kernel is used."""
    classifier, solver = components.classifier, components.solver
    # A strategy may have put weights of its own in the workspace.
    key = cache_key(classifier), cache_key(solver), None if weights is training.weights else weights.tobytes()
    trained = training.cache.machines.get(splits)
    if trained is not None and trained.trained_by == key:
        log.cached_seconds += trained.seconds
    else:
        began, solves = time.perf_counter(), list[Convergence]()
        pairs = None if training.will_refit else splits.as_pairs()
        grams = None if matrix is None else TaskGrams(matrix, training.class_starts, pairs)
        warm_starts = training.cache.task_starts[splits, cache_key(solver)]
        tasks = TaskSet(training, splits, weights, grams, solver, warm_starts, solves)
        if weights is training.weights and len(training.path) > 1 and cache_key(training.path[0]) == key[0]:
            warm_starts.together.solve_ahead(solver, _problems_of(training.path, tasks))
        machines = batch_method(unfitted_copy(classifier), BinaryClassifier, "fit", "fit_all")(tasks)
        if not isinstance(machines, Machines) or len(machines) != len(tasks):
            raise InputError(f"{classifier!r}.fit_all must return KernelMachines or LinearMachines, one for each task.")
        convergence, seconds = sum(solves, Convergence()), time.perf_counter() - began
        trained = TrainedMachines(key, machines, convergence, tasks.iterations, seconds)
        training.cache.machines[splits] = trained
    log.machines.append(trained.machines)
    log.solves.append(trained.convergence)
    log.iterations.append(trained.iterations)
    return trained.machines


def _problems_of(path: list[BinaryClassifier], tasks: TaskSet) -> Iterator[ProblemSet]:
    """Yield the problems that these classifiers will pose, as far as they can tell."""
    for classifier in path:
        if not is_in_force(classifier, "problems", "fit", "fit_all") or (posed := classifier.problems(tasks)) is None:
            return
        yield posed
