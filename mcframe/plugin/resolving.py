"""From a name, a class, a function or another library's estimator to a component."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mcframe.engine.training.tasks import BinaryTask
from mcframe.plugin.classifier import BinaryClassifier, Machine
from mcframe.plugin.component import Component
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.registry import ALL_KINDS, registry
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError


class FunctionKernel(Kernel):
    """A kernel given as ``function(X, Y)``, which returns a block of values."""

    def __init__(self, function: Callable[[Array, Array], Array] | None = None) -> None:
        self.function = function

    def __call__(self, X: Rows, Y: Rows) -> Array:
        assert self.function is not None
        return self.function(X, Y)


def seed_unseeded(estimator: Any, seed: int) -> None:
    """Set each ``random_state`` that is None in a scikit-learn estimator, at any depth."""
    params = estimator.get_params()
    if unseeded := [name for name, value in params.items() if name.endswith("random_state") and value is None]:
        estimator.set_params(**dict.fromkeys(unseeded, seed))


class ScikitLearnClassifier(BinaryClassifier):
    """Any scikit-learn classifier as the binary machine."""

    uses_kernel = False

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def fit(self, task: BinaryTask) -> Machine:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        estimator, options = clone(self.estimator), {}
        seed_unseeded(estimator, task.seed)
        if (task.weights != 1).any():
            if not has_fit_parameter(estimator, "sample_weight"):
                raise InputError(
                    f"{estimator!r} takes no sample_weight: drop the weights or choose another classifier."
                )
            options["sample_weight"] = task.weights
        self.fitted_ = estimator.fit(task.X, (task.signs > 0).astype(int), **options)
        return self

    def decision_function(self, X: Rows) -> Array:
        if hasattr(self.fitted_, "decision_function"):
            return np.ravel(self.fitted_.decision_function(X))
        if hasattr(self.fitted_, "predict_proba"):
            return 2 * self.fitted_.predict_proba(X)[:, 1] - 1
        return 2.0 * self.fitted_.predict(X) - 1


def instantiate(kind: str, given: Any) -> Any:
    """Return an instance for a name or a class; anything else as it is."""
    if isinstance(given, str):
        return registry().find(kind, given).cls()
    return given() if isinstance(given, type) else given


def resolve(kind: str, given: Any) -> Any:
    """Return a component of that kind, through an adapter where one is needed."""
    component, base = instantiate(kind, given), ALL_KINDS[kind][0]
    if isinstance(component, base):
        return component
    if kind == "kernel" and callable(component) and not isinstance(component, Component):
        return FunctionKernel(component)
    is_estimator = hasattr(component, "fit") and hasattr(component, "get_params")
    if kind == "classifier" and is_estimator and not isinstance(component, Component):
        return ScikitLearnClassifier(component)
    raise InputError(
        f"{given!r} cannot be the {kind}: give a name from `mcframe plugins list` or a mcframe.{base.__name__}."
    )


def name_of(component: Any) -> str:
    """Return the registered name of a component, or else the name of its class or function."""
    if isinstance(component, FunctionKernel):
        component = component.function
    elif isinstance(component, ScikitLearnClassifier):
        component = component.estimator
    entry = registry().entry_of(type(component))
    return entry.name if entry else getattr(component, "__name__", type(component).__name__)
