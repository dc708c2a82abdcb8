"""The metrics: the named ones, the scorers of scikit-learn and costs; and how a score is written."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcframe.reading.coding import class_numbers
from mcframe.reading.costs import Costs, least_costly
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import unknown

_ALIASES = {"f1-macro": "macro-f1", "matthews-corrcoef": "mcc"}


def confusion(truth: Array, predicted: Array, n_classes: int) -> Array:
    """Count predictions, with one row for each true class and one column for each predicted class."""
    return np.bincount(truth * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)


def _ratio(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator > 0, denominator, 1)


# Each takes three counts a class, along the last axis: correct, true and predicted rows.
def _accuracy(correct: Array, true: Array, predicted: Array) -> Array:
    return correct.sum(-1) / true.sum(-1)


def _balanced_accuracy(correct: Array, true: Array, predicted: Array) -> Array:
    return _ratio(correct, true).sum(-1) / (true > 0).sum(-1)


def _macro_f1(correct: Array, true: Array, predicted: Array) -> Array:
    return _ratio(2 * correct, true + predicted).sum(-1) / (true + predicted > 0).sum(-1)


def _mcc(correct: Array, true: Array, predicted: Array) -> Array:
    total = true.sum(-1).astype(float)
    spread = (total**2 - (predicted**2).sum(-1)) * (total**2 - (true**2).sum(-1))
    return _ratio(correct.sum(-1) * total - (true * predicted).sum(-1), np.sqrt(spread))


METRICS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "accuracy": _accuracy,
    "balanced-accuracy": _balanced_accuracy,
    "macro-f1": _macro_f1,
    "mcc": _mcc,
}


@dataclass(frozen=True)
class NamedScorer:
    """One of scikit-learn's scorers, with the name that it was asked for by. Many share one function."""

    name: str
    scorer: Callable[..., float]

    def __call__(self, estimator: Any, X: Any, y: Array) -> float:
        return self.scorer(estimator, X, y)


@dataclass(frozen=True, eq=False)
class CostScorer:
    """Minus the mean cost of the classes of least expected cost; or, with no probabilities, of those predicted."""

    costs: Costs
    name = "neg_mean_cost"
    _response_method = "predict_proba"

    def predict(self, estimator: Any, X: Any) -> Array:
        """Return the label that each row is given."""
        if not hasattr(estimator, "predict_proba"):
            return estimator.predict(X)
        classes = estimator.classes_
        return classes[least_costly(estimator.predict_proba(X), self._of(classes[:, None], classes))]

    def __call__(self, estimator: Any, X: Any, y: Array) -> float:
        return -float(self._of(np.asarray(y), self.predict(estimator, X)).mean())

    def _of(self, true: Array, predicted: Array) -> Array:
        sides = (true, self.costs.true), (predicted, self.costs.predicted)
        rows, columns = (class_numbers(own.ravel(), np.array(names)).reshape(own.shape) for own, names in sides)
        return self.costs.values[rows, columns]


def resolve_metric(metric: Any) -> str | Callable[..., float]:
    """Return a key of `METRICS`, or a scikit-learn scorer, which is called as ``scorer(estimator, X, y)``."""
    if callable(metric):
        return metric
    name = str(metric).lower().replace("_", "-")
    if _ALIASES.get(name, name) in METRICS:
        return _ALIASES.get(name, name)
    from sklearn.metrics import get_scorer, get_scorer_names

    if metric not in get_scorer_names():
        raise unknown("metric", metric, METRICS)
    return NamedScorer(metric, get_scorer(metric))


def needs_probabilities(metric: str | Callable[..., float]) -> bool:
    """Return whether a metric is known to call ``predict_proba``."""
    scorer = metric.scorer if isinstance(metric, NamedScorer) else metric
    return getattr(scorer, "_response_method", None) == "predict_proba"


def score_labels(metric: str, truth: Array, predicted: Array, n_classes: int) -> float:
    """Compute a named metric from true and predicted class numbers."""
    counts = (np.bincount(labels, minlength=n_classes) for labels in (truth[truth == predicted], truth, predicted))
    return float(METRICS[metric](*counts))


def metric_name(metric: str | Callable[..., float]) -> str:
    """Name a metric. A scorer that was given as an object goes by its function and plain options."""
    if isinstance(metric, str):
        return metric
    if isinstance(metric, NamedScorer | CostScorer):
        return metric.name
    function = getattr(metric, "_score_func", metric)
    name = getattr(function, "__name__", type(function).__name__)
    options = getattr(metric, "_kwargs", {})
    if shown := [f"{option}={value!r}" for option, value in options.items() if isinstance(value, str | int | float)]:
        name += f"({', '.join(shown)})"
    return f"neg_{name}" if getattr(metric, "_sign", 1) < 0 else f"{name} (scorer)" if name in METRICS else name


def widest_gap(metric: str | Callable[..., float]) -> float:
    """Return the most that two scores can differ by, as far as is known."""
    return math.inf if callable(metric) else 2.0 if metric == "mcc" else 1.0


def in_percent(name: str) -> bool:
    """Return whether people read the metric of this name in percent."""
    return name in METRICS and name != "mcc"


def score_text(name: str, score: float) -> str:
    """Write a score, with the name of its metric."""
    return f"{name} {score:{'.2%' if in_percent(name) else '.4f'}}"


def amount(name: str, difference: float) -> str:
    """Write a difference in the metric of this name, for a sentence."""
    if not in_percent(name):
        return f"{difference:.3g}"
    points = f"{round(100 * difference, 2):g}"
    return f"{points} point{'' if points == '1' else 's'}"
