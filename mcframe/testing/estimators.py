"""The checks of a strategy or a binary classifier, made through an estimator that holds it."""

import traceback
from collections.abc import Callable
from typing import Any
from unittest import SkipTest

import joblib
import numpy as np
from scipy import sparse
from sklearn.utils.estimator_checks import check_estimator

from mcframe.calibration.strategies import giving_probabilities
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.evaluation import Evaluation
from mcframe.engine.prediction.machines import Machines, OpaqueMachines
from mcframe.engine.prediction.matches import Matches
from mcframe.model.classifier import MulticlassClassifier
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import UnsupportedError
from mcframe.testing.subject import ComponentUnderTest, Mismatch, Rules, blobs, require, require_close

#: The rules of strategies and classifiers alike, and those of strategies alone.
RULES, STRATEGY_RULES = Rules(), Rules()
#: How far the check of the sensitivity moves each decision value.
_STEP = 1e-7


def _require_learnt(predicted: Array, truth: Array, setting: str) -> None:
    right = int((predicted == truth).sum())
    require(right >= 0.9 * truth.size, f"{right} of {truth.size} rows right {setting}")


def _learns(subject: ComponentUnderTest, n_classes: int) -> None:
    data = blobs(n_classes, spread=0.2)
    predicted = subject.model().fit(data.X, data.y).predict(data.X_new)
    _require_learnt(predicted, data.y_new, f"with {n_classes} classes")


@RULES.add(
    "many-classes",
    "classes that lie far apart are told apart, however many there are",
    "The highest score wins, and a decision value above 0 means the side whose sign is +1. "
    "Allow for an odd number of classes. An array of integers drops the fractions that are put in it.",
)
def _many_classes(subject: ComponentUnderTest) -> None:
    for n_classes in (3, 4, 5, 7):
        _learns(subject, n_classes)


@RULES.add(
    "two-classes",
    "two classes that lie far apart are told apart",
    "A strategy gives two columns of scores for two classes. A classifier is above 0 where task.signs is +1.",
)
def _two_classes(subject: ComponentUnderTest) -> None:
    _learns(subject, 2)


@RULES.add(
    "labels",
    "the same classes are found under any labels",
    "Classes are numbered in the order of their labels: do not assume that a number or a position means anything else.",
)
def _labels(subject: ComponentUnderTest) -> None:
    data = blobs(4, spread=0.2)
    kept = np.concatenate([np.flatnonzero(data.y == c)[: 12 - c] for c in range(4)])
    for names in (np.array(["pear", "fig", "lime", "date"]), np.array([7, -2, 100, 3])):
        predicted = subject.model().fit(data.X[kept], names[data.y[kept]]).predict(data.X_new)
        _require_learnt(predicted, names[data.y_new], f"with the labels {names.tolist()} on 12, 11, 10 and 9 rows")


@RULES.add(
    "weights",
    "where equal rows have different labels, the label with far more weight wins",
    "Use task.weights or workspace.weights, or raise mcframe.UnsupportedError when they are not all equal.",
)
def _weights(subject: ComponentUnderTest) -> None:
    data = blobs(3, spread=0.2)
    X, y = np.vstack([data.X, data.X]), np.concatenate([data.y, (data.y + 1) % 3])
    for shift, pair in enumerate(([1, 0.02], [0.02, 1])):
        try:
            model = subject.model().fit(X, y, sample_weight=np.repeat(pair, data.y.size))
        except UnsupportedError as refusal:
            raise SkipTest(f"it does not support weights: {refusal}") from None
        _require_learnt(model.predict(data.X), (data.y + shift) % 3, "with weights of 1 against 0.02")


@RULES.add(
    "determinism",
    "the same rows give the same model and the same scores, on any number of threads",
    "Draw random numbers from a generator seeded with workspace.seed or task.seed, "
    "and keep no state in the class or the module.",
)
def _determinism(subject: ComponentUnderTest) -> None:
    (model, rows), data, other = subject.fitted(), subject.sample(), blobs(4, spread=1)
    scores = model.decision_function(rows)
    model.fit(other.X, other.y).set_params(n_jobs=2).fit(data.X, data.y)
    require_close(model.decision_function(rows), scores, "from a second fit", "from the first")


@RULES.add(
    "batches",
    "a row has the same scores alone as among others",
    "Compute each row's scores from that row alone: reduce over axis 1, never over the rows.",
)
def _batches(subject: ComponentUnderTest) -> None:
    model, rows = subject.fitted()
    together = model.decision_function(rows)
    alone = np.vstack([model.decision_function(row[None]) for row in rows[:12]])
    require_close(alone, together[:12], "alone", f"among {len(rows)} rows")


@RULES.add(
    "read-only-prediction",
    "predicting changes nothing in the model",
    "Set attributes only in fit(). Several threads predict with one model at once.",
)
def _read_only(subject: ComponentUnderTest) -> None:
    model, rows = subject.fitted()
    before = _state(model.strategy_)
    model.predict(rows)
    for name, digest in _state(model.strategy_).items():
        require(digest == before.get(name), f"predict changed {name}")


def _state(strategy: Any) -> dict[str, str | None]:
    """Return a digest of each array and plain value in a strategy and its machines. Other objects may hold caches."""
    held = [value for value in vars(strategy).values() if isinstance(value, OpaqueMachines)]
    owners = [strategy, *(machine for machines in held for machine in machines.machines)]
    return {
        f"{type(owner).__name__}.{name}{f' in machine {number}' if number else ''}": joblib.hash(value)
        for number, owner in enumerate(owners)
        for name, value in getattr(owner, "__dict__", {}).items()
        if isinstance(value, np.ndarray | np.generic | int | float | str | None)
    }


@RULES.add(
    "sparse-input",
    "sparse rows give the same scores as dense ones",
    "task.X, workspace.X and batch.X are CSR arrays when the user's rows are sparse: handle them, "
    "call .toarray(), or raise mcframe.UnsupportedError.",
)
def _sparse_input(subject: ComponentUnderTest) -> None:
    (model, rows), data = subject.fitted(), subject.sample()
    dense = model.decision_function(rows)
    try:
        scores = subject.model().fit(sparse.csr_array(data.X), data.y).decision_function(sparse.csr_array(rows))
    except UnsupportedError as refusal:
        raise SkipTest(f"it does not support sparse rows: {refusal}") from None
    except Exception as error:
        raise Mismatch(f"{type(error).__name__} on sparse rows: {error}") from None
    require_close(scores, dense, "from sparse rows", "from dense rows", 1e-2)


class _PoorScoreClassifier(MulticlassClassifier):
    """Spared scikit-learn's demands on accuracy, which a sound but weak method would fail."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


@RULES.add(
    "scikit-learn",
    "the estimator passes scikit-learn's check_estimator",
    "Run sklearn.utils.estimator_checks.check_estimator on mcframe.make(...) with this component to see the "
    "traceback. It tries tiny classes, one feature, single precision and read-only rows.",
)
def _scikit_learn(subject: ComponentUnderTest) -> None:
    for result in check_estimator(
        _PoorScoreClassifier(**subject.model().get_params(deep=False)), on_fail=None, on_skip=None
    ):
        name, error = result["check_name"], result["exception"]
        # Weights and sparse rows have checks of their own. scikit-learn's want a weight of 2 to equal
        # a repeated row to seven digits, which its own SVC does not manage.
        excused = "sample_weight_equivalence" in name or "sparse" in name
        declined = error and any(isinstance(cause, UnsupportedError) for cause in (error, error.__cause__))
        if result["status"] == "failed" and not (excused or declined):
            detail = " ".join(str(error).split())[:200] or traceback.extract_tb(error.__traceback__)[-1].line
            raise Mismatch(f"{name} failed with {type(error).__name__}: {detail}")


@STRATEGY_RULES.add(
    "scores",
    "one finite score for each row and class",
    "Return an array of shape (n_rows, n_classes). Give an eliminated class a low score, not -inf.",
)
def _scores(subject: ComponentUnderTest) -> None:
    model, rows = subject.fitted()
    scores = np.asarray(model.strategy_.scores(Batch(rows)))
    require(scores.shape == (len(rows), 3), f"shape {scores.shape} for {len(rows)} rows and 3 classes")
    require(np.isfinite(scores).all(), "a score that is NaN or infinite")


@STRATEGY_RULES.add(
    "probabilities",
    "probabilities are not negative, sum to 1, and peak at the predicted class",
    "Derive scores() and probabilities() from the same numbers, and divide by each row's sum. "
    "On a base of mcframe.calibration, let __init__ take and store probability=False.",
    giving_probabilities,
)
def _probabilities(subject: ComponentUnderTest) -> None:
    model, rows = ComponentUnderTest(subject.kind, giving_probabilities(subject.original)).fitted()
    rows = np.vstack([rows, 1000 * rows[:4]])
    shares = model.predict_proba(rows)
    require(shares.shape == (len(rows), 3), f"shape {shares.shape} for {len(rows)} rows and 3 classes")
    require_close(shares.sum(axis=1), np.ones(len(rows)), "as a row's sum", "is wanted")
    require(shares.min() >= 0, f"a probability of {shares.min():.3g}")
    predicted = shares[np.arange(len(rows)), model.predict(rows)]
    require_close(predicted, shares.max(axis=1), "for the predicted class", "for another")


class _ChangedEvaluation(Evaluation):
    """Gives the decision values of another evaluation, after a change."""

    def __init__(self, exact: Evaluation, change: Callable[[Array], Array]) -> None:
        super().__init__(exact.machines, exact.X, None, None)
        self._values = change(exact.all())

    def _compute_all(self) -> Array:
        return self._values

    def _compute_at(self, rows: Array, which: Array) -> Array:
        return self._values[which, rows]


class _ChangedBatch(Batch):
    """A batch whose decision values, as machines × rows, go through a function."""

    def __init__(self, X: Array, change: Callable[[Array], Array]) -> None:
        super().__init__(X)
        self._change = change

    def _evaluation(self, machines: Machines) -> Evaluation:
        return _ChangedEvaluation(super()._evaluation(machines), self._change)


def _perturbed(values: Array) -> Array:
    return values + np.random.default_rng(0).choice([-_STEP, _STEP], values.shape)


@STRATEGY_RULES.add(
    "lazy-evaluation",
    "only the machines that can affect a row's scores are evaluated for it",
    "Ask only for what a row needs, with batch.decisions(machines, rows, which) or matches.play(first, second, rows).",
    lambda strategy: strategy.uses_classifier,
)
def _lazy_evaluation(subject: ComponentUnderTest) -> None:
    data = blobs(13, spread=0.2, rows_each=3)
    model, needed = subject.model().fit(data.X, data.y), 0.0
    scores = np.array(model.strategy_.scores(Batch(data.X_new)))
    if len(model.fit_.machines) != 1:
        raise SkipTest("this check needs a strategy that keeps exactly one set of machines")
    count = len(model.fit_.machines[0])
    # Each machine is reversed in turn, and strongly, since a minimum or a maximum hides a small change.
    for flipped in 1 - 1001 * np.eye(count)[:, :, None]:
        changed = model.strategy_.scores(_ChangedBatch(data.X_new, flipped.__mul__))
        needed += (changed != scores).any(axis=1).mean()
    charged = model.cost(data.X_new).machines_per_row
    require(
        charged <= 1.25 * needed + 1, f"{charged:.3g} machines per row were evaluated, and {needed:.3g} had an effect"
    )


@STRATEGY_RULES.add(
    "sensitivity",
    "no score moves by more than sensitivity() times the change in the decision values",
    "Let sensitivity() return a larger number, or math.inf to predict in double precision throughout.",
)
def _sensitivity(subject: ComponentUnderTest) -> None:
    data = blobs(5, spread=1)
    strategy = subject.model().fit(data.X, data.y).strategy_
    moves = np.abs(
        np.subtract(
            strategy.scores(_ChangedBatch(data.X_new, _perturbed)), strategy.scores(Batch(data.X_new)), dtype=float
        )
    )
    if not np.isfinite(moves).all():
        raise SkipTest("this check needs finite scores")
    # A vote may flip on a row or two, and the engine notices such close calls by other means.
    ratio = np.quantile(moves.max(axis=1), 0.95) / _STEP
    require(ratio <= 1.01 * strategy.sensitivity(), f"{ratio:.3g} times, against {strategy.sensitivity():.3g} declared")


@STRATEGY_RULES.add(
    "unbeaten-wins",
    "a class that wins all its matches has the highest score, as unbeaten_wins = True declares",
    "Set unbeaten_wins = False. A study of class orders then replays every row.",
    lambda strategy: isinstance(strategy, PairwiseStrategy) and strategy.unbeaten_wins,
)
def _unbeaten_wins(subject: ComponentUnderTest) -> None:
    random, rows = np.random.default_rng(0), np.arange(400)
    for n_classes in (3, 4, 5, 6, 9, 13):
        data, champion = blobs(n_classes, spread=0.2, rows_each=3), rows % n_classes
        margins = np.triu(random.normal(size=(rows.size, n_classes, n_classes)), 1)
        margins -= margins.transpose(0, 2, 1)
        leads = random.uniform(0.001, 0.1, (rows.size, n_classes)) * (np.arange(n_classes) != champion[:, None])
        margins[rows, champion], margins[rows, :, champion] = leads, -leads
        strategy: Any = subject.model().fit(data.X, data.y).strategy_
        lost = int((np.argmax(strategy.decide(Matches.from_table(margins)), axis=1) != champion).sum())
        require(not lost, f"another class won {lost} of {rows.size} random tournaments among {n_classes} classes")
