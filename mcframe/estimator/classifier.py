"""The estimator: the only class that knows scikit-learn's contract."""

import time
import warnings
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from mcframe.arrays import Array, Rows
from mcframe.engine import prediction
from mcframe.engine.history import Match, history
from mcframe.engine.machines import KernelMachines
from mcframe.engine.matches import pairs_of
from mcframe.engine.memory import cache_bytes
from mcframe.engine.threads import thread_budget
from mcframe.engine.training import TrainingSet
from mcframe.engine.workspace import Workspace
from mcframe.errors import InputError
from mcframe.estimator import inputs
from mcframe.estimator.options import path_for, successor
from mcframe.estimator.parts import Parts
from mcframe.interfaces.strategy import PairwiseStrategy
from mcframe.registry.discovery import KINDS
from mcframe.registry.parts import instantiate, name_of, resolve


def _has_probabilities(estimator: "MulticlassClassifier") -> bool:
    strategy = getattr(estimator, "strategy_", None) or resolve("strategy", estimator.strategy)
    if not strategy.has_probabilities:
        raise AttributeError(f"{strategy!r} gives no probabilities: use max-wins with probability=True.")
    return True


class MulticlassClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier made of four parts. `mcframe.make` is the short way to build one.

    It does not scale the features; put it in a ``Pipeline`` after a scaler.

    Parameters
    ----------
    strategy, kernel, classifier, solver
        Each a name from ``mcframe plugins list``, a class or an instance. The kernel may also be
        a function of two blocks of rows, and the classifier any scikit-learn classifier.
    class_weight
        None, "balanced", or a dict from labels to weights.
    n_jobs
        The threads for fitting and predicting. None is every core.
    cache_mb
        The memory for kernel values. None is a quarter of what is available, at most 2,000 MB.

    Attributes
    ----------
    classes_
        The sorted labels.
    strategy_, kernel_
        The fitted strategy, and the kernel with its data-dependent defaults fixed.
    support_
        For a kernel model, the indices of the support vectors among the rows passed to `fit`.
    status_
        "optimum"; "stationary point" where convexity is not known; or "not converged".
    iterations_
        The solver's iterations, over all machines.
    objective_
        For ``kernel-density``, the objective in the form of Jackson's paper; for ``crammer-singer``, the primal.
    """

    def __init__(
        self,
        strategy: Any = "max-wins",
        kernel: Any = "rbf",
        classifier: Any = "svm",
        solver: Any = "smo",
        *,
        class_weight: Any = None,
        n_jobs: int | None = None,
        cache_mb: float | None = None,
    ) -> None:
        self.strategy = strategy
        self.kernel = kernel
        self.classifier = classifier
        self.solver = solver
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.cache_mb = cache_mb

    def set_params(self, **params: Any) -> Self:
        """Set parameters, by a nested name such as ``kernel__gamma`` or a plain one such as ``gamma``.

        A part that is replaced by a name passes on the options that were set on it, where the new one has them.
        """
        own = self.get_params(deep=False)
        for name, value in sorted(params.items(), key=lambda item: (item[0] not in own, "__" in item[0])):
            if name not in own and name.partition("__")[0] not in KINDS:
                name = path_for(self, name)
            kind, _, inner = name.partition("__")
            if inner:
                value = instantiate(kind, getattr(self, kind)).set_params(**{inner: value})
            elif kind in KINDS:
                value = successor(self, kind, value)
            setattr(self, kind, value)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        try:
            tags.input_tags.pairwise = resolve("kernel", self.kernel).precomputed
        except InputError:  # `fit` reports it.
            tags.input_tags.pairwise = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on rows X, dense or sparse, with labels y. A row of weight 0 counts as absent."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Array | None = None, seed: int = 0) -> Self:
        """Fit with the groups and the seed of a run. A fit that fails leaves the estimator as it was."""
        before = dict(vars(self))
        try:
            self._validate_and_fit(X, y, sample_weight, groups, seed)
        except BaseException:
            self.__dict__ = before
            raise
        for category, message in self._warnings:
            warnings.warn(message, category, stacklevel=3)
        return self

    def _validate_and_fit(self, X: Any, y: Any, sample_weight: Any, groups: Array | None, seed: int) -> None:
        parts = Parts.of(self)
        parts.validate()
        with inputs.as_input_errors():
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False)
        X = inputs.require_finite(X)
        if parts.kernel.precomputed and X.shape[0] != X.shape[1]:
            raise InputError(
                f"A precomputed kernel must be training rows × training rows, not {X.shape[0]} × {X.shape[1]}."
            )
        classes, labels = inputs.encode_labels(y)
        with thread_budget(self.n_jobs):
            training = inputs.training_set(
                X, classes, labels, sample_weight, self.class_weight, cache_bytes(self.cache_mb), groups, seed
            )
            self._fit_shared(training, parts)

    def _fit_shared(self, training: TrainingSet, parts: Parts) -> float:
        """Fit on a training set that other estimators share. Gives the seconds, borrowed work included."""
        began = time.perf_counter()
        kernel = parts.kernel if "kernel" in parts.in_use else None
        workspace = Workspace(training, kernel, parts.classifier, parts.solver)
        parts.strategy.fit(workspace)
        self.strategy_, self.classes_, self.n_features_in_ = (
            parts.strategy,
            training.all_classes,
            training.X.shape[1],
        )
        self.kernel_ = workspace._values and workspace._values.kernel
        self._present = training.present
        self._block_rows = prediction.block_rows(workspace._machines, self.n_features_in_)
        self.__dict__.pop("support_", None)
        if supports := [m.support for m in workspace._machines if isinstance(m, KernelMachines)]:
            self.support_ = np.unique(np.concatenate(supports))
        statuses = [solution.status for solution in workspace._solutions]
        failed = sum(not solution.converged for solution in workspace._solutions)
        self.iterations_ = sum(int(solution.iterations) for solution in workspace._solutions)
        self.status_ = (
            "not converged" if failed else "stationary point" if "stationary point" in statuses else "optimum"
        )
        self._warnings: list[tuple[type[Warning], str]] = []
        if failed:
            self._warnings.append((
                ConvergenceWarning,
                f"{failed} of {len(statuses)} problems had not converged after "
                f"{max(s.iterations for s in workspace._solutions):,} iterations, so the model may be poor: "
                "scale the features, lower C, or raise max_iter.",
            ))  # fmt: skip
        if workspace._values and workspace._values.is_constant:
            self._warnings.append((
                UserWarning,
                f"All values of the kernel {self.kernel_!r} are equal on these rows, so it cannot tell them apart: "
                "centre and scale the features, or change gamma.",
            ))  # fmt: skip
        return time.perf_counter() - began + workspace._borrowed_seconds

    @property
    def objective_(self) -> float:
        """The objective of a strategy that solves one joint problem, in that strategy's own form."""
        return self.strategy_.objective_  # type: ignore[attr-defined]

    def predict(self, X: Any) -> Array:
        """The class of each row: the one with the highest score in `decision_function`."""
        X = self._rows(X)
        with thread_budget(self.n_jobs):
            winners = prediction.winners([self.strategy_], X, self._present.size, self._block_rows)
        return self.classes_[self._present[winners[:, 0]]]

    def decision_function(self, X: Any) -> Array:
        """One score for each row and class. With two classes, one value a row, above 0 for the second."""
        X, strategy, n_classes = self._rows(X), self.strategy_, self._present.size
        with thread_budget(self.n_jobs):
            scores = prediction.class_scores(
                lambda batch: prediction.checked_scores(strategy, batch, n_classes),
                X,
                self._block_rows,
                strategy.sensitivity(),
            )
        scores = self._aligned(scores, scores.min(axis=1, keepdims=True) - 1)
        return scores[:, 1] - scores[:, 0] if self.classes_.size == 2 else scores

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, for strategies that have them."""
        X = self._rows(X)
        with thread_budget(self.n_jobs):
            return self._aligned(
                prediction.class_scores(self.strategy_.probabilities, X, self._block_rows, np.inf), 0.0
            )

    def margins(self, X: Any) -> Array:
        """For a pairwise strategy, every pair machine's decision value, of shape (rows, classes, classes).

        ``margins[row, i, j]`` is above zero where ``classes_[i]`` beats ``classes_[j]``.
        """
        X = self._rows(X)
        strategy = self.strategy_
        if not isinstance(strategy, PairwiseStrategy):
            raise InputError(f"{name_of(strategy)} has no pair machines: use a pairwise strategy such as max-wins.")
        with thread_budget(self.n_jobs):
            values = prediction.evaluate(lambda batch: batch.decisions(strategy.machines_), X, self._block_rows)
        first, second = (self._present[side] for side in pairs_of(self._present.size))
        table = np.zeros((X.shape[0], self.classes_.size, self.classes_.size))
        table[:, first, second], table[:, second, first] = values, -values
        return table

    def matches(self, row: Any) -> list[Match]:
        """For a pairwise strategy, the matches that decide one row, in the order played.

        Each has the labels ``first``, ``second`` and ``winner``, and the ``margin`` of the first.
        """
        margins = self.margins(np.reshape(row, (1, -1)) if np.ndim(row) == 1 else row)
        if len(margins) != 1:
            raise InputError(f"matches takes one row, not {len(margins)}: pass X[i].")
        rule = cast(PairwiseStrategy, self.strategy_)
        return history(rule, margins[0], self._present[rule.order_], self.classes_.tolist())

    def cost(self, X: Any) -> prediction.Cost:
        """Count the ``machines_per_row`` and ``kernel_values_per_row`` that predicting these rows takes."""
        X = self._rows(X)
        with thread_budget(self.n_jobs):
            return prediction.count(self.strategy_, X, self._block_rows)

    def _aligned(self, values: Array, filler: Array | float) -> Array:
        """Give a column to each class that had no weight in training."""
        if self._present.size == self.classes_.size:
            return values
        aligned = np.zeros((len(values), self.classes_.size)) + filler
        aligned[:, self._present] = values
        return aligned

    def _rows(self, X: Any) -> Rows:
        if not hasattr(self, "strategy_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        # `validate_data` takes longer than predicting a row, so a plain array of the right shape skips it.
        plain = type(X) is np.ndarray and X.dtype in _FLOATS and X.ndim == 2 and not hasattr(self, "feature_names_in_")
        if not (plain and X.shape[0] and X.shape[1] == self.n_features_in_):
            shape: Any = getattr(X, "shape", ())
            if self.kernel_ and self.kernel_.precomputed and len(shape) == 2 and shape[1] != self.n_features_in_:
                raise InputError(
                    f"A precomputed kernel must be test rows × training rows, here {shape[0]} × "
                    f"{self.n_features_in_}, but X has {shape[1]} features, while "
                    f"{type(self).__name__} is expecting {self.n_features_in_} features as input."
                )
            with inputs.as_input_errors():
                X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False)
        return inputs.require_finite(X)


_FLOATS = (np.float64, np.float32)
