"""The metrics, of all predictions at once or of those that arrive a chunk at a time."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcframe.model.decisions import REJECTED, UNANSWERED, Decisions
from mcframe.reading.coding import ClassFinder, class_numbers
from mcframe.reading.costs import Costs, least_costly
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import counted, listing, unknown

_ALIASES = {"f1-macro": "macro-f1", "matthews-corrcoef": "mcc"}
#: Beyond this many labels that a model lacks, further ones count as one class, so that memory stays flat.
_MOST_UNKNOWN_LABELS = 10_000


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
    return f"{name} {_figure(name, score)}"


def _figure(name: str, score: float) -> str:
    return f"{score:.2%}" if in_percent(name) else f"{score:.4f}"


def amount(name: str, difference: float) -> str:
    """Write a difference in the metric of this name, for a sentence."""
    if not in_percent(name):
        return f"{difference:.3g}"
    points = f"{round(100 * difference, 2):g}"
    return f"{points} point{'' if points == '1' else 's'}"


class Scorecard:
    """Compares a model's predictions with labels as a file wrote them. An empty label is not scored."""

    def __init__(self, classes: Array, metric: str, rejects: bool = False) -> None:
        self._rejects = rejects
        resolved = resolve_metric(metric)
        if not isinstance(resolved, str):
            raise unknown("metric", metric, METRICS)
        self.metric, self.n_classes = resolved, classes.size
        self._finder = ClassFinder(classes)
        self._unknown_labels: dict[str, int] = {}
        #: The correct, true and predicted rows of each class, the unknown labels last.
        self._counts = np.zeros((3, classes.size + _MOST_UNKNOWN_LABELS + 2), np.int64)
        self._unlabelled = 0
        #: All the rows so far, and those that were given a class.
        self.offered, self.answered = 0, 0

    @property
    def rows(self) -> int:
        """The rows that had a label and an answer."""
        return int(self._counts[1].sum())

    def add(self, labels: Sequence[str] | None, predicted: Array) -> None:
        """Count some rows, given their labels if they have any, and the class number that each was given."""
        self.offered += predicted.size
        self.answered += int(np.count_nonzero(predicted >= 0))
        if labels is None:
            return
        for (label, guess), count in Counter(zip(labels, predicted.tolist(), strict=True)).items():
            if not label:
                self._unlabelled += count * (guess != UNANSWERED)
                continue
            truth = self._number(label)
            if guess == REJECTED:  # That is the right answer for an unknown class alone.
                guess = truth if truth >= self.n_classes else self._counts.shape[1] - 1
            if guess != UNANSWERED:
                self._counts[(0, 1, 2), (truth, truth, guess)] += (count * (truth == guess), count, count)

    def _number(self, label: str) -> int:
        """Return the class number of a label. One that the model lacks gets a number after the last class."""
        if (number := self._finder.number(label)) >= 0:
            return number
        if len(self._unknown_labels) < _MOST_UNKNOWN_LABELS:
            self._unknown_labels.setdefault(label, len(self._unknown_labels))
        return self.n_classes + self._unknown_labels.get(label, _MOST_UNKNOWN_LABELS)

    def score(self) -> float:
        """Return the metric over all the labelled rows so far."""
        return float(METRICS[self.metric](*self._counts))

    def notes(self) -> list[str]:
        """Return notes on the labels that were unknown or missing."""
        notes = []
        if self._unknown_labels and self._counts[1, self.n_classes :].any() and not self._rejects:
            shown = listing(self._unknown_labels, 5) + (
                ", at least" if len(self._unknown_labels) == _MOST_UNKNOWN_LABELS else ""
            )
            count = self._counts[1, self.n_classes :].sum()
            notes.append(f"Labels that the model never saw ({shown}) count as errors, in {count:,} of the rows.")
        if self.rows and self._unlabelled:
            notes.append(f"The score leaves out the rows with no label: {self._unlabelled:,}.")
        return notes


class DecisionTally:
    """Counts how the likeliest few, the sets, the rejections and the costs turn out, a chunk at a time."""

    def __init__(self, classes: Array, costs: Array | None) -> None:
        self._classes, self._costs, self._top = classes, costs, 0
        #: For each figure, its sum and the number of its rows.
        self._sums: defaultdict[str, Array] = defaultdict(lambda: np.zeros(2))

    def add(self, labels: Sequence[str] | None, decisions: Decisions) -> None:
        """Count some rows. Only those of a known class can show whether an answer is right."""
        predicted, self._top = decisions.predicted, decisions.top.shape[1]
        if not decisions.chances.size:
            return
        written = np.array(labels or [""] * predicted.size, object)
        truth, is_rejected = class_numbers(written, self._classes), predicted == REJECTED
        (known,) = (truth >= 0).nonzero()
        figures = {
            "all": is_rejected,
            "known": is_rejected[known],
            "unknown": is_rejected[(truth < 0) & (written != "")],
        }
        if self._top:
            figures["top"] = (decisions.top == truth[:, None]).any(axis=1)[known]
        if decisions.sets is not None:
            figures |= {"size": decisions.sets.sum(axis=1), "covered": decisions.sets[known, truth[known]]}
        if self._costs is not None:
            figures["cost"] = self._costs[truth, predicted.clip(0)][(truth >= 0) & (predicted >= 0)]
        for name, values in figures.items():
            self._sums[name] += values.sum(), values.size

    def lines(self, rejects: bool) -> list[str]:
        """Return a line for each kind of answer that there is something to say of."""

        def line(title: str, **forms: str) -> str:
            own = [(form, self._sums[name]) for name, form in forms.items() if self._sums[name][1]]
            return (
                f"{title}: {'; '.join(form.format(total / n, counted(int(n), 'row')) for form, (total, n) in own)}"
                if own
                else ""
            )

        by_class = {"known": "{:.2%} of {} of known classes", "unknown": "{:.2%} of {} of unknown classes"}
        lines = [
            line(f"Top {self._top}", top="they hold the true class in {:.2%} of {}"),
            line("Sets", size="{:.2f} classes on average", covered="they hold the true class in {:.2%} of {}"),
            line("Rejected", all="{:.2%} of {}", **by_class) * rejects,
            line("Cost", cost="{:.4g} on average, over {}"),
        ]
        return list(filter(None, lines))
