"""`SVC` and `NuSVC`. docs/migrating.md lists where they differ from scikit-learn's.

These two files alone name the parameters of plugins, since translating them is their job.
"""

import copy
import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length

from mcframe.engine.prediction import predict
from mcframe.engine.training.fit import Fit, fit
from mcframe.model import inputs
from mcframe.model.classifier import MulticlassClassifier, set_fit
from mcframe.model.options import components_of
from mcframe.model.svc_translation import (
    UNSET,
    check_parameters,
    class_scores,
    class_weights,
    decisions_of_all_pairs,
    dense_values,
    dual_coefficients,
    estimator_for,
    feature_weights,
    pair_machines,
    row_weights,
    seed_of,
    sound_rows,
    threads,
    trained_pairs,
    values_by_blocks,
    wants_probabilities,
)
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError
from mcframe.runtime.memory import cache_bytes
from mcframe.runtime.threads import thread_budget


def _has_probabilities(svc: "BaseSVC") -> bool:
    if not wants_probabilities(svc):
        raise AttributeError("predict_proba is not available when probability=False: fit with probability=True.")
    return True


class BaseSVC(ClassifierMixin, BaseEstimator):
    """What `SVC` and `NuSVC` have in common."""

    #: The name of the binary classifier, and that of its parameter.
    _classifier: ClassVar[tuple[str, str]]
    #: How the error begins if only one class has weight.
    _one_class: ClassVar[str]

    #: The estimator that does the work. With a function as the kernel, it takes that function's values.
    estimator_: MulticlassClassifier
    classes_: Array
    class_weight_: Array
    support_: Array
    support_vectors_: Any
    dual_coef_: Any
    n_iter_: Array
    shape_fit_: tuple[int, ...]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on rows X with labels y. A row whose weight is 0 or less counts as absent."""
        check_parameters(self)
        before = dict(vars(self))
        try:
            self._train(X, y, sample_weight)
        except BaseException:  # A fit that fails leaves the estimator as it was.
            self.__dict__ = before
            raise
        for cause, message in self.estimator_.fit_.warnings:
            if cause != "not converged" or not self._reached_limit:
                warnings.warn(message, ConvergenceWarning if cause == "not converged" else UserWarning, stacklevel=2)
        if self._reached_limit:
            advice = "Consider pre-processing your data with StandardScaler or MinMaxScaler."
            warnings.warn(f"Solver terminated early (max_iter={self.max_iter}).  {advice}", ConvergenceWarning, 2)
        if self.verbose:
            print(f"[mcframe] {self.n_iter_.sum():,} iterations, {self.support_.size:,} support vectors")
        return self

    def _train(self, X: Any, y: Any, sample_weight: Any) -> None:
        rows, y = self._training_rows(X, y)
        classes, labels = inputs.encode_labels(y)
        if classes.size < 2:
            raise InputError(f"The rows hold only one class ({classes.tolist()[0]!r}): a classifier needs two.")
        by_class = class_weights(self.class_weight, classes, y)
        weights = row_weights(sample_weight, labels, classes, self._one_class)
        weights = weights * self._effective_weights(by_class)[labels]
        estimator = estimator_for(self, rows, *self._classifier)
        components, budget = components_of(estimator), cache_bytes(estimator.cache_mb)
        components.validate()
        with thread_budget(threads()):
            seed = seed_of(self.random_state)
            training = inputs.training_set(rows, classes, labels, weights, None, budget, seed=seed)
            set_fit(estimator, fit(training, components))
        shape = X.shape if hasattr(X, "shape") else (labels.size,) if callable(self.kernel) else rows.shape
        set_estimator(self, estimator, by_class, shape, sparse.issparse(rows), rows)

    def _effective_weights(self, class_weights: Array) -> Array:
        return class_weights

    def _training_rows(self, X: Any, y: Any) -> tuple[Rows, Array]:
        if sparse.issparse(X) and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not supported: give a dense array.")
        with inputs.as_input_errors():
            if callable(self.kernel):
                check_consistent_length(X, y)
                self._given_rows, y = X, column_or_1d(y, warn=True)
                X = self._kernel_values(X, y.size)
            elif inputs.is_plain(X, y):
                self.__dict__.pop("feature_names_in_", None)
                self.n_features_in_ = X.shape[1]
            else:
                X, y = inputs.validated(self, X, y)
        if callable(self.kernel) or self.kernel == "precomputed":
            inputs.require_square(X.shape)
        return sound_rows(X), y

    def _kernel_values(self, X: Any, n_training_rows: int) -> Array:
        """Call the user's function, whose rows may be of any kind, such as text."""
        with thread_budget(threads()):
            values = values_by_blocks(self.kernel, X, self._given_rows)
        values = dense_values(self.kernel(X, self._given_rows)) if values is None else values
        if values.ndim != 2 or values.shape[1] != n_training_rows:
            raise InputError(
                f"The kernel gave values of shape {values.shape}: return a column for each of the "
                f"{n_training_rows:,} training rows."
            )
        return values

    def _rows(self, X: Any) -> Rows:
        n_features = self._fit.n_features
        if callable(self.kernel):
            return inputs.require_finite(self._kernel_values(X, n_features))
        if not (inputs.is_plain(X) and X.shape[1] == n_features) or hasattr(self, "feature_names_in_"):
            X = inputs.validated(self, X)
        if sparse.issparse(X) and not sparse.issparse(self.dual_coef_):
            raise InputError(
                f"cannot use sparse input in {type(self).__name__!r} trained on dense data: use toarray()."
            )
        return inputs.require_finite(X)

    @property
    def _fit(self) -> Fit:
        if not hasattr(self, "estimator_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self.estimator_.fit_

    @property
    def _reached_limit(self) -> bool:
        return bool(0 < self.max_iter <= self.n_iter_.max())

    def predict(self, X: Any) -> Array:
        """Return the class with most votes. A tie goes to the first, or with ``break_ties`` to the highest score."""
        fitted = current_fit(self, self._fit)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo': change one of them.")
        with thread_budget(threads()):
            return self.classes_[fitted.predict(self._rows(X))]

    def decision_function(self, X: Any) -> Array:
        """Return a score for each class, or with "ovo" for each pair. With two classes, one value per row."""
        X, fitted = self._rows(X), self._fit
        with thread_budget(threads()):
            values = predict.decisions(pair_machines(fitted), X, fitted.block_rows)
        values = decisions_of_all_pairs(fitted, values)
        if self.classes_.size == 2:
            return values[:, 0]
        return values if self.decision_function_shape == "ovo" else class_scores(values, self.classes_.size)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class. The likeliest is not always what `predict` gives."""
        X = self._rows(X)
        if not self._fit.strategy.has_probabilities:
            raise NotFittedError("predict_proba is not available when fitted with probability=False: fit again.")
        with thread_budget(threads()):
            return self._fit.probabilities(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def coef_(self) -> Any:
        """For the linear kernel, the weights of the features in each pair's machine. They are read-only."""
        if self._fit.kernel is None or (self._fit.kernel.formula() or ("",))[0] != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel.")
        weights = feature_weights(self._fit)
        weights = type(self.dual_coef_)(weights) if sparse.issparse(self.dual_coef_) else weights
        (weights.data if sparse.issparse(weights) else weights).flags.writeable = False
        return weights

    @property
    def probA_(self) -> Array:
        """Each pair's A in P(first class) = 1 / (1 + exp(A f + B)); empty without probabilities."""
        return self._sigmoid_row(0, "probA_")

    @property
    def probB_(self) -> Array:
        """Each pair's B."""
        return self._sigmoid_row(1, "probB_")

    def _sigmoid_row(self, row: int, name: str) -> Array:
        _, values = self._fit.strategy.formula() or ("", {})
        warnings.warn(f"Attribute `{name}` was deprecated in scikit-learn 1.9.", FutureWarning, stacklevel=3)
        return np.empty(0) if values["sigmoids"] is None else -values["sigmoids"][row]


def current_fit(svc: BaseSVC, fitted: Fit) -> Fit:
    """Return the fit with the tie rule that is set now, since ``break_ties`` may be changed without fitting again."""
    if fitted.strategy.get_params()["break_ties"] == bool(svc.break_ties):
        return fitted
    return replace(fitted, strategy=copy.copy(fitted.strategy).set_params(break_ties=bool(svc.break_ties)))


def set_estimator(
    svc: BaseSVC,
    estimator: MulticlassClassifier,
    class_weights: Array,
    shape: tuple[int, ...],
    is_sparse: bool,
    X: Rows | None = None,
) -> None:
    """Give an SVC its fitted estimator and scikit-learn's attributes. Without the training rows X, they are rounded."""
    fitted = estimator.fit_
    csr = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
    machines, form = pair_machines(fitted), csr if is_sparse else np.asarray
    assert machines.support is not None
    svc.estimator_, svc.classes_, svc.class_weight_, svc.shape_fit_ = estimator, fitted.classes, class_weights, shape
    svc.support_, svc.n_support_ = machines.support.astype(np.int32), estimator.n_support_
    svc.support_vectors_ = np.empty((0, 0))
    if not machines.kernel.precomputed:
        vectors = machines.uncentred_vectors() if X is None else X[machines.support]
        svc.support_vectors_ = form(vectors.astype(float, copy=X is None))
    svc.dual_coef_ = form(dual_coefficients(fitted))
    biases = decisions_of_all_pairs(fitted, (machines.as_linear() or machines).biases)
    svc.intercept_ = np.where(np.abs(biases) < 1e-15, 0.0, biases)  # Beside a margin of 1, that is rounding.
    svc.n_iter_ = np.zeros(svc.intercept_.size, np.int32)
    svc.n_iter_[trained_pairs(fitted)] = np.minimum(estimator.n_iter_, 2**31 - 1)
    svc.fit_status_ = int(estimator.fit_status_ or 0 < svc.max_iter <= svc.n_iter_.max())


class SVC(BaseSVC):
    """scikit-learn's ``SVC``, with its parameters, attributes and answers, on mcframe's engine and all the cores.

    >>> SVC(kernel="linear").fit([[0.0], [1.0], [3.0], [4.0]], ["a", "a", "b", "b"]).coef_
    array([[1.]])
    """

    _classifier = ("svm", "C")
    _one_class = "Invalid input - all samples with positive weights belong to the same class"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = UNSET,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.__dict__.update(_arguments(locals()))


class NuSVC(BaseSVC):
    """scikit-learn's ``NuSVC``, as `SVC` is its ``SVC``. Its machines are those of the classifier ``nu-svm``."""

    _classifier = ("nu-svm", "nu")
    _one_class = "The specified nu is infeasible"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = UNSET,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.__dict__.update(_arguments(locals()))

    def _effective_weights(self, class_weights: Array) -> Array:
        if (class_weights != 1).any():
            message = "NuSVC ignores class_weight, as scikit-learn's does: use sample_weight, or mcframe.make."
            warnings.warn(message, stacklevel=4)
        return np.ones(class_weights.size)


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name != "self"}
