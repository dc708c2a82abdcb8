"""The tasks of a comparison, and how each is performed.

A *search* chooses parameters on the training rows of one split. A *refit* trains with them, and measures the score and
the costs on the test rows. A family of candidates, which can share their trained machines, is one task.
"""

import functools
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mcframe.arrays import Array
from mcframe.comparison.plan import Plan
from mcframe.comparison.running.spelling import placeholder
from mcframe.errors import InputError, arguments_spelt_by, place_of
from mcframe.interfaces.strategy import PairwiseStrategy
from mcframe.runtime.caught_warnings import caught_warnings
from mcframe.runtime.jit import compiler_activity
from mcframe.runtime.threads import native_threads
from mcframe.selection.candidates import families
from mcframe.selection.fitting import same_machines
from mcframe.selection.fold import Fold
from mcframe.selection.search.race import Choice
from mcframe.selection.search.run import search

Value = TypeVar("Value")
#: Packages in which the line of an error tells a plugin's author nothing.
_LIBRARY_PACKAGES = {"mcframe", "numpy", "scipy", "sklearn", "numba", "joblib", *sys.stdlib_module_names}
#: The key of one result: a data set, a split and a candidate, by their positions in the plan.
ResultKey = tuple[int, int, int]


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


@dataclass(frozen=True)
class Failure:
    """Why a candidate gave no result on a split."""

    cause: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """Describe an exception, with the line of the plugin's code that raised it."""
        if isinstance(error, InputError):
            return cls(str(error))
        place = place_of(error, lambda package: package not in _LIBRARY_PACKAGES)
        return cls(": ".join(filter(None, [type(error).__name__, str(error)])) + (f" ({place})" if place else ""))


@dataclass(frozen=True, eq=False)
class Task:
    """The search, or the refit, of one family of candidates on one split. The numbers are positions in the `Plan`."""

    dataset: int
    split: int
    candidates: tuple[int, ...]
    #: For a refit, what the search chose for each candidate.
    choices: tuple[Choice, ...] | None = None

    @property
    def result_keys(self) -> list[ResultKey]:
        """The key of each candidate's result."""
        return [(self.dataset, self.split, candidate) for candidate in self.candidates]

    @property
    def stage(self) -> str:
        """Either "search" or "refit"."""
        return "search" if self.choices is None else "refit"

    def one_by_one(self) -> list["Task"]:
        """Divide the work into one task for each candidate."""
        return [
            Task(dataset, split, (candidate,), self.choices and (self.choices[number],))
            for number, (dataset, split, candidate) in enumerate(self.result_keys)
        ]

    def perform(self, plan: Plan, progress: Callable[[float], None]) -> list[Any]:
        """Return a `Choice` or a `Measurement` for each candidate."""
        # The warnings are dropped here: a search would repeat, for every setting, those that the refit reports.
        with caught_warnings(), arguments_spelt_by(placeholder):
            if self.choices is None:
                return run_search(plan, self, progress)
            return run_refit(plan, self, self.choices)


@dataclass(frozen=True)
class TaskResult:
    """How a task ended: with one result for each candidate, or with a failure."""

    results: Sequence[Any] = ()
    failure: Failure | None = None
    seconds: float = 0.0
    #: The threads that it could use.
    threads: int = 1
    notes: tuple[str, ...] = ()


def tasks_of(plan: Plan) -> list[Task]:
    """List the searches, in an order that finishes one row of the results after another."""
    groups = families(plan.candidates)
    return [
        Task(d, s, family)
        for d, dataset in enumerate(plan.datasets)
        for family in groups
        for s in range(len(dataset.splits))
    ]


def run_search(plan: Plan, task: Task, progress: Callable[[float], None] = lambda fraction: None) -> list[Choice]:
    """Choose each candidate's parameters from the split's training rows."""
    dataset = plan.datasets[task.dataset]
    return search(
        [plan.candidates[c] for c in task.candidates],
        dataset,
        dataset.splits[task.split].train,
        plan.evaluation,
        progress,
    )


def run_refit(plan: Plan, task: Task, choices: Sequence[Choice]) -> list[Measurement]:
    """Fit each candidate on all the split's training rows, and measure it on the test rows."""
    dataset, candidates = plan.datasets[task.dataset], [plan.candidates[c] for c in task.candidates]
    fold = Fold.of(dataset, dataset.splits[task.split], plan.evaluation, candidates[0])
    if candidates[0].is_external:
        return [_measure_external(fold, candidate.build({})) for candidate in candidates]
    models = [candidate.build(choice.params) for candidate, choice in zip(candidates, choices, strict=True)]
    fits: dict[int, tuple[float, list[str]]] = {}
    for members in same_machines(candidates, [choice.params for choice in choices]):
        fits |= _without_compiling(functools.partial(_fit_cold, fold, {m: models[m] for m in members}))
    fold.clear_cache()
    return [_measure(fold, model, *fits[number]) for number, model in enumerate(models)]


def _first_lines(caught: list[Warning]) -> list[str]:
    return sorted({str(warning).strip().partition("\n")[0] for warning in caught})


def _score(fold: Fold, model: Any, predicted: Array) -> float:
    score = fold.score(model, predicted)
    if not math.isfinite(score):
        raise InputError(f"The metric gave {score} on a test fold, which may lack a class: try fewer folds.")
    return score


def _fit_cold(fold: Fold, models: dict[int, Any]) -> dict[int, tuple[float, list[str]]]:
    """Fit models that share their machines, from an empty cache, and return the seconds and warnings of each."""
    fold.clear_cache()
    fits: dict[int, tuple[float, list[str]]] = {}
    shared: list[Warning] = []
    # The warnings of the shared machines concern all, so a rule that trains nothing else goes first.
    for number in sorted(models, key=lambda number: type(models[number].strategy).fit is not PairwiseStrategy.fit):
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


def _timed_predict(fold: Fold, model: Any) -> tuple[Array, float]:
    """Return the class number that a model gives each test row, and the seconds that predicting took."""

    def once() -> tuple[Array, float]:
        began = time.perf_counter()
        return model.predict(fold.X_test), time.perf_counter() - began

    labels, seconds = _without_compiling(once)
    if seconds < 0.2:  # A first call also prepares the model, and a short time is mostly noise.
        seconds = min(seconds, once()[1])
    classes = fold.dataset.classes
    numbers = np.searchsorted(classes, np.ravel(labels)).clip(max=classes.size - 1)
    if not np.array_equal(classes[numbers], np.ravel(labels)):
        raise InputError(f"{model!r} predicted something that is not one of the labels: it must be a classifier.")
    return numbers, seconds


def _measure(fold: Fold, model: Any, fit_seconds: float, notes: list[str]) -> Measurement:
    """Score a fitted model on the test rows, and time and count its predictions."""
    predicted, predict_seconds = _timed_predict(fold, model)
    cost, has_kernel = model.cost(fold.X_test), model.fit_.n_vectors is not None
    return Measurement(
        _score(fold, model, predicted),
        predicted,
        fit_seconds,
        predict_seconds,
        model.status_ != "not converged",
        cost.machines_per_row,
        cost.kernel_values_per_row if has_kernel else None,
        model.fit_.n_vectors,
        [message for _, message in model.fit_.warnings] + notes,
    )


def _measure_external(fold: Fold, model: Any) -> Measurement:
    """Fit, time and score another library's classifier, whose costs cannot be counted."""
    with caught_warnings() as caught, native_threads():
        began = time.perf_counter()
        fold.fit_external(model)
        fit_seconds = time.perf_counter() - began
        predicted, predict_seconds = _timed_predict(fold, model)
    converged = not any(isinstance(warning, ConvergenceWarning) for warning in caught)
    score = _score(fold, model, predicted)
    return Measurement(score, predicted, fit_seconds, predict_seconds, converged, notes=_first_lines(caught))
