"""The multiclass strategy: turns machines, or one joint problem, into a score for each class."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from mcframe.plugin.component import Component, is_in_force
from mcframe.plugin.kernel import Kernel
from mcframe.runtime.arrays import Array

if TYPE_CHECKING:
    from mcframe.engine.prediction.batch import Batch
    from mcframe.engine.prediction.matches import Matches
    from mcframe.engine.training.workspace import Workspace


class MulticlassStrategy(Component, ABC):
    """Trains from a `Workspace` and gives one score per class. The highest score is the prediction.

    Classes are numbered from 0, and each has at least one training row.
    """

    #: False if the strategy trains no binary machines, so that the classifier plays no part.
    uses_classifier: bool = True
    #: False if, besides, it solves nothing or brings its own optimiser, so that the solver plays no part.
    uses_solver: bool = True
    #: True if the strategy estimates densities, so that a search tries narrow kernels.
    narrow_kernel: bool = False
    #: True if it learns the kernel's parameters itself, so that a search leaves them alone.
    learns_kernel: bool = False
    #: True if its parameter ``order`` is a list of the labels, so that ``-p order=c,a,b`` is one value and not three.
    takes_class_order: bool = False
    #: Parameters that are costly and that only the final model needs, such as one that turns calibration on.
    #: Where the user fixes one, the search for a model to save runs with its default.
    final_params: tuple[str, ...] = ()

    def training_key(self) -> Hashable:
        """Return a key that is equal for strategies which train the same machines, or None to share with none.

        A comparison fits strategies with equal keys on one training set, so only the first of them trains.
        They must leave the workspace's arrays and the batch's rows as they found them.
        """
        return None

    def check_kernel(self, kernel: Kernel) -> None:
        """Raise `UnsupportedError` for a kernel that this strategy cannot use."""

    @abstractmethod
    def fit(self, workspace: Workspace) -> None:
        """Train, and keep the result in attributes whose names end in an underscore."""

    @abstractmethod
    def scores(self, batch: Batch) -> Array:
        """Return one row of class scores for each row of the batch."""

    @property
    def has_probabilities(self) -> bool:
        """Whether `probabilities` can be called. True by default where it is overridden."""
        return type(self).probabilities is not MulticlassStrategy.probabilities

    def probabilities(self, batch: Batch) -> Array:
        """Return class probabilities for each row. They sum to 1 and peak where `scores` does."""
        raise NotImplementedError(f"{type(self).__name__} gives no probabilities.")

    def sensitivity(self) -> float:
        """Return the most that a score moves when every decision value moves by 1.

        With a finite answer, `predict` runs in single precision and repeats in double only those
        rows whose two best scores are close enough for rounding to matter.
        """
        return math.inf

    def formula(self) -> tuple[str, dict[str, Any]] | None:
        """Once fitted, return the name and the values of a standard rule that gives this strategy, or None.

        Only such a strategy can be exported. The plugin reference lists the rules. A subclass that overrides how
        scores are found does not inherit its parent's formula.
        """
        return None


class PairwiseStrategy(MulticlassStrategy):
    """A rule that decides each row by matches between pairs of classes. Only `decide` is required.

    The pairs are trained once for all such rules, and a match is evaluated only when it is asked for.
    A rule whose answer depends on the order of the classes takes ``order`` as a parameter.
    """

    takes_class_order = True
    #: The labels in the order in which the rule sees them; sorted if None.
    order: Any = None
    #: A class that wins all its matches always wins. A study of class orders then skips such rows.
    unbeaten_wins: bool = False
    #: Once fitted: the class numbers in the rule's order, and the machines of `Workspace.train_pairs`.
    order_: Array
    machines_: Any

    @abstractmethod
    def decide(self, matches: Matches) -> Array:
        """Return scores of shape ``(matches.n_rows, matches.n_classes)``."""

    def training_key(self) -> Hashable:
        # A `fit` or `scores` of its own holds the training set or the rows, and could leave anything in them.
        is_plain = type(self).fit is PairwiseStrategy.fit and type(self).scores is PairwiseStrategy.scores
        return "pairs" if is_plain else None

    def fit(self, workspace: Workspace) -> None:
        self.order_ = workspace.class_order(self.order)
        self.machines_ = workspace.train_pairs()

    def scores(self, batch: Batch) -> Array:
        if self.order_.size == 2:
            margins = batch.decisions(self.machines_)
            return np.hstack([margins, -margins]) / 2
        by_position = self.decide(batch.matches(self.machines_, self.order_, self.unbeaten_wins))
        return np.asarray(by_position)[:, np.argsort(self.order_)]

    def sensitivity(self) -> float:
        # A score may sum a class's margins. Matches too close to call are noticed as they are played.
        return float(self.order_.size)


def formula_of(strategy: MulticlassStrategy) -> tuple[str, dict[str, Any]] | None:
    """Return a fitted strategy's formula, unless a subclass has since changed what it stands for."""
    return strategy.formula() if is_in_force(strategy, "formula", "scores", "decide", "probabilities") else None
