"""`fit`, which trains a strategy, and `Fit`, the record that it returns and that everything else predicts from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from mcframe.engine.prediction import predict
from mcframe.engine.prediction.evaluation import Cost
from mcframe.engine.prediction.machines import KernelMachines, Machines, join
from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.prediction.predict import block_rows, lazy_block_rows
from mcframe.engine.prediction.proof import proven_classes
from mcframe.engine.problems.problem import Convergence, Status
from mcframe.engine.training.training_set import TrainingSet
from mcframe.engine.training.workspace import Components, FitLog, Workspace
from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import cache_key
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.strategy import MulticlassStrategy, PairwiseStrategy
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError

#: With more classes, rules that play few matches gain more from that than from sharing kernel values between settings.
_JOINED_CLASSES = 32
#: For fewer kernel values, preparing for single precision and checking it cost more than they save.
_SINGLE_FROM_VALUES = 150_000


class FitWarning(NamedTuple):
    """Something that the user should know about a fit."""

    cause: Literal["not converged", "constant kernel"]
    message: str


@dataclass(frozen=True, eq=False)
class Fit:
    """A trained strategy, and all that is known about its training.

    Its methods take finite rows of `n_features` columns, and number the classes by their positions in `classes`.
    """

    strategy: MulticlassStrategy
    #: The kernel with its data-dependent defaults fixed, or None if no kernel was used.
    kernel: Kernel | None
    #: The sorted labels.
    classes: Array
    #: The positions in `classes` of those that had weight. The strategy knows only these, numbered from 0.
    trained_classes: Array
    n_features: int
    machines: tuple[Machines, ...]
    #: The positions of the support vectors among the input rows, or None if the vectors are not training rows.
    support: Array | None
    status: Status
    iterations: int
    warnings: tuple[FitWarning, ...] = ()
    #: The time that training took, with machines from the cache charged in full.
    seconds: float = 0.0
    #: The iterations of each binary machine, or None where there are none or that is not known.
    machine_iterations: Array | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def n_vectors(self) -> int | None:
        """The number of vectors that the kernel machines keep, or None if there are no such machines."""
        if self.support is not None:
            return int(self.support.size)
        counts = [machines.vectors.shape[0] for machines in self.machines if isinstance(machines, KernelMachines)]
        return sum(counts) if counts else None

    @cached_property
    def block_rows(self) -> int:
        """How many rows to predict at a time."""
        return block_rows(self.machines, self.n_features)

    @cached_property
    def evaluates_lazily(self) -> bool:
        """Whether the strategy is a pairwise rule that computes the kernel values of only a few machines per row."""
        return isinstance(self.strategy, PairwiseStrategy) and predict.evaluates_lazily(self.strategy)

    def predict(self, X: Rows) -> Array:
        """Return the class of each row."""
        if (proven := proven_classes(self.strategy, X)) is None:
            return predict_together([self], X)[:, 0]
        classes, (rest,) = self.trained_classes[proven], (proven < 0).nonzero()
        for start in range(0, rest.size, step := 16 * self.block_rows):
            classes[rest[start : start + step]] = predict_together([self], X[rest[start : start + step]])[:, 0]
        return classes

    def scores(self, X: Rows) -> Array:
        """Return one score for each row and class. A class that had no weight scores below all others."""
        scores = predict.scores(self.strategy, X, self.trained_classes.size, self.block_rows)
        return self._with_all_classes(scores, scores.min(axis=1, keepdims=True) - 1)

    def probabilities(self, X: Rows) -> Array:
        """Return one probability for each row and class."""
        return self._with_all_classes(predict.probabilities(self.strategy, X, self.block_rows), 0.0)

    def margins(self, X: Rows) -> Array:
        """Return the decision value of every pair machine of a pairwise strategy, of shape (rows, classes, classes)."""
        assert isinstance(self.strategy, PairwiseStrategy)
        values = predict.decisions(self.strategy.machines_, X, self.block_rows)
        first, second = (self.trained_classes[side] for side in pairs_of(self.trained_classes.size))
        table = np.zeros((X.shape[0], self.classes.size, self.classes.size))
        table[:, first, second], table[:, second, first] = values, -values
        return table

    def cost(self, X: Rows) -> Cost:
        """Count the machines and kernel values that predicting these rows takes."""
        return predict.cost(self.strategy, X, self.block_rows)

    def _with_all_classes(self, values: Array, filler: Array | float) -> Array:
        if self.trained_classes.size == self.classes.size:
            return values
        aligned = np.zeros((len(values), self.classes.size)) + filler
        aligned[:, self.trained_classes] = values
        return aligned


def predict_together(fits: Sequence[Fit], X: Rows) -> Array:
    """Return the class that each fit (a column) gives each row. They are of one training set and one kernel.

    Machines that they share are evaluated once, and so are the kernel values that different machines share.
    """
    trained, size, joined = fits[0].trained_classes, fits[0].block_rows, None
    machines = list(dict.fromkeys(own for one in fits for own in one.machines))
    if len(fits) > 1 and (trained.size <= _JOINED_CLASSES or not all(one.evaluates_lazily for one in fits)):
        joined = join(machines)
    if joined:
        size = block_rows([joined.machines], fits[0].n_features)
    elif X.shape[0] > size and all(one.evaluates_lazily for one in fits):
        size = max(size, lazy_block_rows(X.shape[0], trained.size))
    single = X.shape[0] * (fits[0].n_vectors or 0) >= _SINGLE_FROM_VALUES
    return trained[predict.best_classes([one.strategy for one in fits], X, trained.size, size, single, joined)]


def fit(training: TrainingSet, components: Components, later: Sequence[BinaryClassifier] = ()) -> Fit:
    """Train the strategy of some unfitted components, and reuse whatever earlier fits left in the training set.

    ``later`` are the classifiers that a search will fit next, with the same kernel.
    """
    workspace, strategy = Workspace(training, components, log := FitLog(), later), components.strategy
    began = time.perf_counter() - training.kernel_seconds
    strategy.fit(workspace)
    kernel = workspace.kernel if "kernel" in components.in_use else None
    # A strategy may also build machines of its own, which the workspace never sees.
    own = (value for value in vars(strategy).values() if isinstance(value, Machines))
    machines = tuple(dict.fromkeys([*log.machines, *own]))
    convergence = sum(log.solves, Convergence())
    warnings = [_not_converged(convergence)] if convergence.not_converged else []
    if kernel is not None and training.has_constant_kernel():
        warnings.append(_constant_kernel(kernel))
    return Fit(
        strategy,
        kernel,
        training.classes,
        training.trained_classes,
        training.n_features,
        machines,
        _support(machines),
        convergence.status,
        convergence.iterations,
        tuple(warnings),
        time.perf_counter() - began + log.cached_seconds,
        np.concatenate(log.iterations) if log.iterations else None,
    )


def fit_path(training: TrainingSet, path: Sequence[Components]) -> list[Fit | InputError]:
    """Fit settings of one kernel in turn: the first cold, and each of the others warm-started by the last.

    One that fails gives its error.
    """
    training.clear_cache()
    keys = [cache_key(one.classifier) for one in path]
    coming = {key: one.classifier for key, one in zip(keys, path, strict=True)}
    fits: list[Fit | InputError] = []
    for key, components in zip(keys, path, strict=True):
        coming.pop(key, None)
        try:
            fits.append(fit(training, components, list(coming.values())))
        except InputError as error:
            fits.append(error)
    training.clear_cache()  # Otherwise every fold of a search would hold its machines until its next path.
    return fits


def _support(machines: Sequence[Machines]) -> Array | None:
    supports = [one.support for one in machines if isinstance(one, KernelMachines)]
    known = [support for support in supports if support is not None]
    if not known or len(known) < len(supports):
        return None
    return np.bincount(np.concatenate(known)).nonzero()[0]


def _not_converged(convergence: Convergence) -> FitWarning:
    return FitWarning(
        "not converged",
        f"{convergence.not_converged} of {convergence.problems} problems had not converged after "
        f"{convergence.most_iterations:,} iterations, so the model may be poor: "
        "scale the features, regularise more strongly, or raise max_iter.",
    )


def _constant_kernel(kernel: Kernel) -> FitWarning:
    return FitWarning(
        "constant kernel",
        f"All values of the kernel {kernel!r} are equal on these rows, so it cannot tell them apart: "
        "centre and scale the features, or change gamma.",
    )
