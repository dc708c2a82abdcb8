"""`MulticlassClassifier`: scikit-learn's contract and attributes, as a shell round one `Fit`."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.metaestimators import available_if

from mcframe.calibration.strategies import giving_probabilities
from mcframe.engine.prediction.evaluation import Cost
from mcframe.engine.prediction.machines import KernelMachines, LinearMachines
from mcframe.engine.prediction.matches import Match, history
from mcframe.engine.training.fit import Fit, fit
from mcframe.engine.training.links import Links
from mcframe.model import inputs
from mcframe.model.options import components_of, path_for, replacement
from mcframe.plugin.component import parameter_defaults, unfitted_copy
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.registry import KINDS
from mcframe.plugin.resolving import instantiate, name_of, resolve
from mcframe.plugin.strategy import MulticlassStrategy, PairwiseStrategy, formula_of
from mcframe.runtime.arrays import Array, Rows, as_given
from mcframe.runtime.errors import InputError
from mcframe.runtime.memory import cache_bytes
from mcframe.runtime.threads import thread_budget


class SvmAttributes:
    """A mixin for an estimator with a ``fit_``. An attribute that its model lacks raises ``AttributeError``."""

    fit_: Fit

    @property
    def fit_status_(self) -> int:
        """0 if every problem converged, and else 1."""
        return int(self.fit_.status == "not converged")

    @property
    def n_iter_(self) -> Array:
        """The iterations of each binary machine; or one number, for a joint problem or a model that was loaded."""
        each = self.fit_.machine_iterations
        return np.array([self.fit_.iterations]) if each is None else each

    @property
    def n_support_(self) -> Array:
        """The number of support vectors in each class."""
        machines, counts = self._expansion("n_support_"), np.zeros(self.fit_.classes.size, np.int32)
        counts[self.fit_.trained_classes] = np.diff(np.asarray(machines.class_starts))
        return counts

    @property
    def support_vectors_(self) -> Rows:
        """The training rows at ``support_``, but for rounding."""
        machines = self._expansion("support_vectors_")
        if machines.kernel.precomputed or machines.support is None:
            raise AttributeError("support_vectors_ needs training rows, and this model was given none.")
        return as_given(machines.uncentred_vectors()[np.argsort(machines.support)])

    @property
    def coef_(self) -> Rows:
        """For linear machines, the weights of the features: one row per machine."""
        weights = self._linear("coef_").weights
        return weights.tocsr() if sparse.issparse(weights) else weights

    @property
    def intercept_(self) -> Array:
        """The biases that go with `coef_`."""
        return self._linear("intercept_").biases

    def _expansion(self, name: str) -> KernelMachines:
        machines = self.fit_.machines
        if len(machines) != 1 or not isinstance(machines[0], KernelMachines) or machines[0].class_starts is None:
            raise AttributeError(f"{name} needs one set of machines whose vectors are training rows.")
        return machines[0]

    def _linear(self, name: str) -> LinearMachines:
        """Return the machines; with two classes, one that is positive for the second, as `decision_function` is."""
        machines = (formula_of(self.fit_.strategy) or ("", {}))[1].get("machines")
        linear = machines.as_linear() if isinstance(machines, KernelMachines) else machines
        if not isinstance(linear, LinearMachines):
            raise AttributeError(f"{name} needs linear-svm or the linear kernel, and a strategy that has a formula.")
        if self.fit_.classes.size > 2:
            return linear
        signs = sparse.csr_array([[-1.0, 1.0][: len(linear)]])
        return LinearMachines(signs @ linear.weights, signs @ linear.biases)


def _has_probabilities(estimator: "MulticlassClassifier") -> bool:
    strategy = getattr(estimator, "strategy_", None) or resolve("strategy", estimator.strategy)
    if not strategy.has_probabilities:
        way = "give it" if giving_probabilities(strategy) else "use max-wins with"
        raise AttributeError(f"{strategy!r} gives no probabilities: {way} probability=True.")
    return True


class MulticlassClassifier(SvmAttributes, ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier made of four components. `mcframe.make` is the short way to build one.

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
        The memory for kernel values. None is a quarter of what is available.

    Attributes
    ----------
    classes_
        The sorted labels.
    strategy_, kernel_
        The fitted strategy, and the kernel with its data-dependent defaults fixed.
    support_
        For a kernel model, the indices of the support vectors among the rows passed to `fit`.
    support_vectors_, n_support_, coef_, intercept_, n_iter_, fit_status_
        As in scikit-learn's SVMs, where the model has such a thing.
    status_
        "optimum"; "stationary point" where convexity is not known; or "not converged".
    iterations_
        The solver's iterations, over all machines.
    objective_
        The objective of a strategy that solves one joint problem: Jackson's for the density strategies and
        ``best-subset``, and the primal for ``crammer-singer`` and ``weston-watkins``.
    fit_
        The engine's record of the fit, which the other attributes come from. Its own fields may change.
    """

    fit_: Fit
    classes_: Array
    n_features_in_: int
    strategy_: MulticlassStrategy
    kernel_: Kernel | None
    support_: Array
    status_: str
    iterations_: int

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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if ``deep``, those of the components too."""
        if deep:
            return super().get_params()
        # scikit-learn inspects the constructor at every call, and a search makes thousands.
        return {name: getattr(self, name) for name in sorted(parameter_defaults(type(self)))}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, by a nested name such as ``kernel__gamma`` or a plain one such as ``gamma``.

        A component that is replaced by a name passes on the options that were set on it, where the new one has them.
        """
        own = self.get_params(deep=False)
        for name, value in sorted(params.items(), key=lambda item: (item[0] not in own, "__" in item[0])):
            if name not in own and name.partition("__")[0] not in KINDS:
                name = path_for(self, name)
            kind, _, inner = name.partition("__")
            if inner:
                value = instantiate(kind, getattr(self, kind)).set_params(**{inner: value})
            elif kind in KINDS:
                value = replacement(self, kind, value)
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
        fit_estimator(self, X, y, sample_weight)
        return self

    @property
    def objective_(self) -> float:
        """The objective of a strategy that solves one joint problem, in that strategy's own form."""
        return self.strategy_.objective_  # type: ignore[attr-defined]

    def predict(self, X: Any) -> Array:
        """Return the class of each row: the one with the highest score in `decision_function`."""
        X = self._rows(X)
        with thread_budget(self.n_jobs):
            return self.classes_[self._fit.predict(X)]

    def decision_function(self, X: Any) -> Array:
        """Return one score for each row and class. With two classes, one value per row, above 0 for the second."""
        X = self._rows(X)
        with thread_budget(self.n_jobs):
            scores = self._fit.scores(X)
        return scores[:, 1] - scores[:, 0] if self.classes_.size == 2 else scores

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, for strategies that have them."""
        X = self._rows(X)
        with thread_budget(self.n_jobs):
            return self._fit.probabilities(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def margins(self, X: Any) -> Array:
        """For a pairwise strategy, return every pair machine's decision value, of shape (rows, classes, classes).

        ``margins[row, i, j]`` is above zero where ``classes_[i]`` beats ``classes_[j]``.
        """
        X, strategy = self._rows(X), self.strategy_
        if not isinstance(strategy, PairwiseStrategy):
            raise InputError(f"{name_of(strategy)} has no pair machines: use a pairwise strategy such as max-wins.")
        with thread_budget(self.n_jobs):
            return self._fit.margins(X)

    def matches(self, row: Any) -> list[Match]:
        """For a pairwise strategy, list the matches that decide one row, in the order played.

        Each has the labels ``first``, ``second`` and ``winner``, and the ``margin`` of the first.
        """
        if self.kernel_ and self.kernel_.takes_objects:
            row = [row]
        elif np.ndim(row) == 1:
            row = np.reshape(row, (1, -1))
        margins, rule = self.margins(row), self.strategy_
        if len(margins) != 1:
            raise InputError(f"matches takes one row, not {len(margins)}: pass X[i].")
        assert isinstance(rule, PairwiseStrategy)
        return history(rule, margins[0], self._fit.trained_classes[rule.order_], self.classes_.tolist())

    def cost(self, X: Any) -> Cost:
        """Count the ``machines_per_row`` and ``kernel_values_per_row`` that predicting these rows takes."""
        X = self._rows(X)
        with thread_budget(self.n_jobs):
            return self._fit.cost(X)

    @property
    def _fit(self) -> Fit:
        """`fit_`, with the strategy that is in `strategy_` now: a researcher may put another rule there."""
        return self.fit_ if self.fit_.strategy is self.strategy_ else replace(self.fit_, strategy=self.strategy_)

    def _rows(self, X: Any) -> Rows:
        if not hasattr(self, "fit_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        if self.kernel_ and self.kernel_.takes_objects:
            return inputs.object_rows(X)
        if not (inputs.is_plain(X) and X.shape[1] == self.n_features_in_) or hasattr(self, "feature_names_in_"):
            shape: Any = getattr(X, "shape", ())
            if self.kernel_ and self.kernel_.precomputed and len(shape) == 2 and shape[1] != self.n_features_in_:
                raise InputError(
                    f"A precomputed kernel must be test rows × training rows, here {shape[0]} × "
                    f"{self.n_features_in_}, but X has {shape[1]} features, while "
                    f"{type(self).__name__} is expecting {self.n_features_in_} features as input."
                )
            X = inputs.validated(self, X)
        return inputs.require_finite(X)


def fit_estimator(
    estimator: MulticlassClassifier, X: Any, y: Any, weights: Any = None, links: Links | None = None
) -> None:
    """Fit an estimator, whose calibration respects the links among the rows. A fit that fails leaves it as it was."""
    components, before = components_of(estimator), dict(vars(estimator))
    components.validate()
    try:
        if components.takes_objects:
            X = inputs.object_rows(X)
            y = inputs.validated(estimator, np.zeros((len(X), 1)), y)[1]
        elif inputs.is_plain(X, y):
            estimator.__dict__.pop("feature_names_in_", None)
        else:
            X, y = inputs.validated(estimator, X, y)
        X = inputs.require_finite(X)
        if components.kernel.precomputed:
            inputs.require_square(X.shape)
        classes, labels = inputs.encode_labels(y)
        with thread_budget(estimator.n_jobs):
            budget = cache_bytes(estimator.cache_mb)
            training = inputs.training_set(X, classes, labels, weights, estimator.class_weight, budget, links)
            set_fit(estimator, fit(training, components))
    except BaseException:
        estimator.__dict__ = before
        raise
    for cause, message in estimator.fit_.warnings:
        warnings.warn(message, ConvergenceWarning if cause == "not converged" else UserWarning, stacklevel=3)


def set_fit(estimator: MulticlassClassifier, fitted: Fit) -> MulticlassClassifier:
    """Make the estimator the shell of a fit, with the attributes that scikit-learn's users expect, and return it."""
    estimator.fit_, estimator.strategy_, estimator.kernel_ = fitted, fitted.strategy, fitted.kernel
    estimator.classes_, estimator.n_features_in_ = fitted.classes, fitted.n_features
    estimator.status_, estimator.iterations_ = fitted.status, fitted.iterations
    estimator.__dict__.pop("support_", None)
    if fitted.support is not None:
        estimator.support_ = fitted.support
    return estimator


def make(
    strategy: Any = "max-wins",
    *,
    kernel: Any = "rbf",
    classifier: Any = "svm",
    solver: Any = "smo",
    **options: Any,
) -> MulticlassClassifier:
    """Build a scikit-learn classifier. It does not scale the features.

    Each component is a name, a class or an instance. Every other option goes to the component that has it;
    where two have, say which, as in ``kernel__gamma``.

    >>> make("ddag", kernel="poly", degree=2, C=10)
    MulticlassClassifier(classifier=SVM(C=10), kernel=Polynomial(degree=2),
                         solver=SMO(), strategy=DDAG())
    """
    given = {"strategy": strategy, "kernel": kernel, "classifier": classifier, "solver": solver}
    model = MulticlassClassifier(**{kind: unfitted_copy(instantiate(kind, one)) for kind, one in given.items()})
    return model.set_params(**options)
