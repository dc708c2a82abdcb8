"""Refitting candidates on one split, and measuring their scores, confidences and costs on its test rows."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mcframe.engine.prediction.predict import over_blocks
from mcframe.engine.training.fit import Fit
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.report.records import NOISE_SECONDS
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.caught_warnings import caught_warnings
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import compiler_activity
from mcframe.runtime.threads import native_threads
from mcframe.search.candidates import Candidate
from mcframe.search.fold import Fold, same_machines
from mcframe.search.metrics import CostScorer
from mcframe.search.race import Choice
from mcframe.storage.files import file_size

Value = TypeVar("Value")
#: A prediction that is slower than this is not timed a third time.
_LONG_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Measurement:
    """One candidate on one split, refitted with the parameters that it chose."""

    score: float
    #: The class number given to each test row.
    predicted: Array
    #: Training shared with other candidates is charged in full.
    fit_seconds: float
    predict_seconds: float
    converged: bool = True
    #: None where the candidate has no such thing.
    machines_per_row: float | None = None
    kernel_values_per_row: float | None = None
    support_vectors: int | None = None
    notes: list[str] = field(default_factory=list)
    #: Each of the times of which `predict_seconds` is the least.
    timings: list[float] = field(default_factory=list)
    #: For each test row; see `confidences`.
    confidence: Array | None = None
    file_bytes: int | None = None


def measure(
    fold: Fold, candidates: Sequence[Candidate], choices: Sequence[Choice], with_sizes: bool
) -> list[Measurement]:
    """Fit and measure the candidates of one family."""
    if candidates[0].is_external:
        return [_measure_external(fold, candidate.build({})) for candidate in candidates]
    models = [candidate.build(choice.params) for candidate, choice in zip(candidates, choices, strict=True)]
    fits: dict[int, tuple[float, list[str]]] = {}
    for members in same_machines(candidates, [choice.params for choice in choices]):
        fits |= _without_compiling(functools.partial(_fit_cold, fold, {m: models[m] for m in members}))
    fold.clear_cache()
    timed = _timed_predictions(fold, models)
    measured = [_measure(fold, model, *fits[number], *timed[number]) for number, model in enumerate(models)]
    sure = confidences([model.fit_ for model in models], fold.X_test, [one.predicted for one in measured])
    each = zip(measured, models, sure, strict=True)
    return [_with_costs(one, model, fold.X_test, own, with_sizes) for one, model, own in each]


def _first_lines(caught: list[Warning]) -> list[str]:
    return sorted({str(warning).strip().partition("\n")[0] for warning in caught})


def _fit_cold(fold: Fold, models: dict[int, Any]) -> dict[int, tuple[float, list[str]]]:
    """Fit models that share their machines, from an empty cache, and return the seconds and warnings of each."""
    fold.clear_cache()
    fits: dict[int, tuple[float, list[str]]] = {}
    shared: list[Warning] = []
    # The warnings of the shared machines concern all, so a rule that does not calibrate goes first.
    for number in sorted(models, key=lambda number: models[number].strategy.has_probabilities):
        with caught_warnings() as caught:
            seconds = fold.fit(models[number]).seconds
        shared = shared if fits else caught
        fits[number] = seconds, _first_lines(shared + caught)
    return fits


def _without_compiling(timed: Callable[[], Value]) -> Value:
    """Call a function that times itself, and again if code was compiled or loaded meanwhile and that could show."""
    before, began = compiler_activity(), time.perf_counter()
    value = timed()
    return timed() if compiler_activity() != before and time.perf_counter() - began < 60 else value


def class_numbers_of(fold: Fold, model: Any, labels: Any) -> Array:
    """Return the class number of each label that a model predicted."""
    classes = fold.dataset.classes
    numbers = np.searchsorted(classes, np.ravel(labels)).clip(max=classes.size - 1)
    if not np.array_equal(classes[numbers], np.ravel(labels)):
        raise InputError(f"{model!r} predicted something that is not one of the labels: it must be a classifier.")
    return numbers


def _timed_predictions(fold: Fold, models: Sequence[Any]) -> list[tuple[Array, list[float]]]:
    """Return, for each model, the class number that it gives each test row and several times that predicting took.

    The models take turns, so that a slow spell of the machine, as just after training, does not fall on one alone.
    """

    def once(model: Any) -> tuple[Array, float]:
        began = time.perf_counter()
        return model.predict(fold.X_test), time.perf_counter() - began

    firsts = [_without_compiling(functools.partial(once, model)) for model in models]
    # A short first call spends much of its time on preparing the model, so it does not count.
    timings = [[first] * (first >= _LONG_SECONDS) for _, first in firsts]
    for turn in range(3):
        for model, own, (_, first) in zip(models, timings, firsts, strict=True):
            if turn == 0 or (first < _LONG_SECONDS and own[0] >= NOISE_SECONDS / 4):
                own.append(once(model)[1])
    predicted = [class_numbers_of(fold, model, labels) for model, (labels, _) in zip(models, firsts, strict=True)]
    return list(zip(predicted, timings, strict=True))


def _measure(
    fold: Fold, model: Any, fit_seconds: float, notes: list[str], predicted: Array, timings: list[float]
) -> Measurement:
    """Score a fitted model's predictions of the test rows. Under costs the likeliest class is not the one judged."""
    if isinstance(fold.metric, CostScorer):
        predicted = class_numbers_of(fold, model, fold.metric.predict(model, fold.X_test))
    if not math.isfinite(score := fold.score(model, predicted)):
        raise InputError(f"The metric gave {score} on a test fold, which may lack a class: try fewer folds.")
    return Measurement(score, predicted, fit_seconds, min(timings), notes=notes, timings=timings)


def _with_costs(measured: Measurement, model: Any, X: Rows, confidence: Array, with_size: bool) -> Measurement:
    """Add what only our own models can tell."""
    cost, fit = model.cost(X), model.fit_
    return replace(
        measured,
        converged=fit.status != "not converged",
        machines_per_row=cost.machines_per_row,
        kernel_values_per_row=None if fit.n_vectors is None else cost.kernel_values_per_row,
        support_vectors=fit.n_vectors,
        notes=[message for _, message in fit.warnings] + measured.notes,
        confidence=confidence,
        file_bytes=file_size(model) if with_size else None,
    )


def _measure_external(fold: Fold, model: Any) -> Measurement:
    """Fit, time and score another library's classifier, whose costs cannot be counted."""
    with caught_warnings() as caught, native_threads():
        began = time.perf_counter()
        fold.fit_external(model)
        fit_seconds = time.perf_counter() - began
        measured = _measure(fold, model, fit_seconds, [], *_timed_predictions(fold, [model])[0])
        confidence = external_confidences(model, fold.X_test, fold.dataset.classes[measured.predicted])
    converged = not any(isinstance(warning, ConvergenceWarning) for warning in caught)
    return replace(measured, converged=converged, notes=_first_lines(caught), confidence=confidence)


def confidences(fits: Sequence[Fit], X: Rows, predicted: Sequence[Array]) -> list[Array]:
    """Return each fit's confidence in the class numbers that it predicted.

    The lead of a pairwise rule is its class's worst margin against any other, which is negative if it lost a match.
    """
    found, worst_margins = [], {}
    for fit, classes in zip(fits, predicted, strict=True):
        rule = fit.strategy
        if rule.has_probabilities:
            values = fit.probabilities(X)
        elif isinstance(rule, PairwiseStrategy) and rule.training_key() == "pairs":
            if rule.machines_ not in worst_margins:
                worst_margins[rule.machines_] = _worst_margins(fit, X)
            values = worst_margins[rule.machines_]
        else:
            values = _leads(fit.scores(X))
        found.append(values[np.arange(classes.size), classes].astype(np.float32))
    return found


def external_confidences(model: Any, X: Rows, predicted: Array) -> Array | None:
    """As `confidences`, for another library's classifier and its labels; or None if it gives only labels."""
    classes = np.asarray(getattr(model, "classes_", ()))
    if hasattr(model, "predict_proba"):
        values = np.asarray(model.predict_proba(X))
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X))
        values = np.column_stack([-scores, scores]) if scores.ndim == 1 else _leads(scores)
    else:
        return None
    if values.shape != (predicted.size, classes.size):
        return None
    return values[np.arange(predicted.size), (predicted[:, None] == classes).argmax(axis=1)].astype(np.float32)


def _leads(scores: Array) -> Array:
    return scores - np.partition(scores, -2, axis=1)[:, [-2]]


def _worst_margins(fit: Fit, X: Rows) -> Array:
    n = fit.classes.size
    is_rival = np.isin(np.arange(n), fit.trained_classes) & ~np.eye(n, dtype=bool)
    size = max(1, min(fit.block_rows, 2**21 // n**2))
    return over_blocks(lambda rows: fit.margins(rows).min(axis=2, where=is_rival, initial=np.inf), X, size)
