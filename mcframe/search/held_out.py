"""The held-out rows of a final model's inner folds, which give its probabilities, prediction sets and rejections.

The folds are of all rows even if the search saw a sample, whose machines have other margins.
"""

from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from mcframe.calibration import Calibrated, HeldOut
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.predict import over_blocks
from mcframe.engine.training.fit import Fit
from mcframe.model.held_out import HeldOutValues, Landmarks, assess
from mcframe.model.inputs import class_weights
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError
from mcframe.runtime.threads import parallel_map
from mcframe.search.candidates import Candidate
from mcframe.search.fold import Fold, KeptFits
from mcframe.search.splits import EvaluationSettings, Split, stratified_sample

#: No further fold is fitted once there are so many independent cases. Of those that the search kept more are
#: taken, up to so many rows, or rows × classes.
_ENOUGH, _MOST_ROWS, _MOST_CELLS = 900, 3000, 2**19
#: A search and a calibration take about so many degrees of freedom from the held-out rows. Each class takes one, for
#: its share of a fold, and with sigmoids so many more. They were set so that sets cover in simulations.
_FITTED, _FITTED_A_CLASS = 4, 12
#: The decision values of pair machines are kept for a second use up to so many for each fold.
_KEPT_VALUES = 2**22
#: Machines without vectors keep so many training rows, and so many cells, to tell which rows are near.
_KEPT_ROWS, _KEPT_CELLS = 5000, 2**20


class TestedFold(NamedTuple):
    """A fit on an inner fold, and some of the rows that it did not train on."""

    fold: Fold
    fit: Fit
    #: Their positions in the data set, and the rows as encoded.
    rows: Array
    X: Rows
    #: Those rows in blocks, if what is computed for them is kept.
    kept: list[Batch]

    def evaluate(self, function: Any) -> Array:
        """Apply a function to a batch of the rows at a time."""
        starts, size = range(0, self.rows.size, self.fit.block_rows), self.fit.block_rows
        parts = parallel_map(
            lambda i: function(self.kept[i // size] if self.kept else Batch(self.X[i : i + size], shared=True)), starts
        )
        return np.concatenate(parts)


def tested_folds(
    final: Fit,
    whole: Fold,
    candidate: Candidate,
    params: dict[str, Any],
    evaluation: EvaluationSettings,
    kept: KeptFits,
) -> list[TestedFold]:
    """Return enough inner folds. One that the search did not keep is fitted."""
    training, labels, rows = whole.dataset, whole.dataset.labels, whole.split.train
    own_labels = np.unique(labels[rows], return_inverse=True)[1]
    folds = training.links.take(rows).folds_with_all_classes(own_labels, evaluation.inner_folds, evaluation.seed)
    splits = [Split(rows[train], rows[test]) for train, test in folds]
    found = sorted(((*kept.find(split.train, params), split) for split in splits), key=lambda own: own[1] is None)
    most, tested = int(np.clip(_MOST_CELLS // final.classes.size, _ENOUGH, _MOST_ROWS)), list[TestedFold]()
    for fold, fit, split in found:
        if training.links.cases(_rows_of(tested), labels) >= (_ENOUGH if fit is None else most):
            break
        fold = fold or Fold.of(training, split, evaluation, candidate)
        try:
            fit = fit or fold.fit(candidate.build(params))
        except InputError:  # A setting may suit all the rows and not a part of them.
            continue
        fold.clear_cache()
        own = stratified_sample(fold.truth, most, evaluation.seed, least=0)
        own = own[np.isin(fold.truth[own], final.trained_classes)]
        if own.size and np.array_equal(fit.trained_classes, final.trained_classes):
            X, size = fold.X_test[own], fit.block_rows
            is_kept = (
                isinstance(fit.strategy, PairwiseStrategy) and own.size * sum(map(len, fit.machines)) < _KEPT_VALUES
            )
            batches = [Batch(X[i : i + size], shared=True) for i in range(0, own.size * is_kept, size)]
            tested.append(TestedFold(fold, fit, fold.split.test[own], X, batches))
    return tested


def _rows_of(tested: list[TestedFold]) -> Array:
    return np.concatenate([np.empty(0, np.intp), *(one.rows for one in tested)])


def calibrate(final: Fit, whole: Fold, class_weight: Any, tested: list[TestedFold]) -> None:
    """Calibrate the final strategy on the held-out rows, and give the folds' strategies the same probabilities."""
    training, strategy, rows = whole.dataset, final.strategy, _rows_of(tested)
    assert isinstance(strategy, Calibrated)
    counts = np.bincount(training.labels[whole.split.train], minlength=training.classes.size)
    labels, before = training.labels[rows], dict(vars(strategy))
    evidence = [one.evaluate(cast(Calibrated, one.fit.strategy).evidence) for one in tested]
    strategy.calibrate(
        HeldOut(
            np.concatenate(evidence) if evidence else strategy.evidence(Batch(whole.X_test[:1]))[:0],
            final.trained_classes.searchsorted(labels),
            np.multiply(*class_weights(class_weight, training.classes, counts))[labels],
            training.links.cases(rows, training.labels),
        )
    )
    learnt = {name: value for name, value in vars(strategy).items() if name not in before or before[name] is not value}
    for one in tested:
        vars(one.fit.strategy).update(learnt, probability=True)


def held_out_values(tested: list[TestedFold], whole: Fold, landmarks: Landmarks | None) -> HeldOutValues | None:
    """Return what a model keeps of the held-out rows, if there are any.

    A fold has fewer rows to be near to than the model has. So independent rows are measured against all the others.
    """
    if not tested:
        return None
    training, rows, parts = whole.dataset, _rows_of(tested), []
    labels, groups, trained = training.labels, training.links.groups, tested[0].fit.trained_classes
    are_apart = (
        training.links.kind == "stratified" and landmarks and landmarks.rows is not None and landmarks.rows.size > 4
    )
    for one in tested:
        own = None if are_apart else Landmarks.of(one.fit) or kept_rows(one.fold)
        assessed, known = one.evaluate(partial(assess, one.fit, own)), np.ones(one.rows.size)
        encoding, text = (whole if are_apart else one.fold).preprocessor, None
        if encoding and encoding.texts and len(training.data.features) == 1:
            text = encoding.texts[0]
            known = text.known_shares(training.data.X[one.rows, 0], labels.size if are_apart else 0)
        if are_apart and landmarks:
            X = whole.X_train[one.rows]
            X = text.leave_one_out(X, labels.size) if text and sparse.issparse(X) else X
            assessed[:, 0] = over_blocks(partial(_nearness, landmarks, X, one.rows), np.arange(one.rows.size), 256)
        parts.append((assessed, known))
    units = np.arange(labels.size) if groups is None else groups
    is_lone = np.bincount(np.unique(units * (labels.max() + 1) + labels) % (labels.max() + 1))[labels] < 2
    assessed, known = map(np.concatenate, zip(*parts, strict=True))
    cases, untested = np.unique(units[rows]).size, min(0.99, float(is_lone.mean()))
    has_sigmoids = getattr(tested[0].fit.strategy, "sigmoids_", None) is not None
    fitted = _FITTED + trained.size * (1 + _FITTED_A_CLASS * has_sigmoids)
    found = HeldOutValues.of(assessed, known, trained.searchsorted(labels[rows]), cases, untested)
    return found._replace(optimism=1 + min(2.0, fitted / cases))


def _nearness(landmarks: Landmarks, X: Rows, rows: Array, some: Array) -> Array:
    return landmarks.nearness(X[some], rows[some])


def kept_rows(fold: Fold) -> Landmarks | None:
    """Return some of a fold's training rows, for machines that have no vectors."""
    X, data, train = fold.X_train, fold.dataset.data, fold.split.train
    if not fold.preprocessor:
        return None
    cells = 1 + X.nnz // X.shape[0] if sparse.issparse(X) else X.shape[1]
    labels, size = fold.dataset.labels[train], min(_KEPT_ROWS, _KEPT_CELLS // cells)
    own = stratified_sample(labels, max(size, fold.dataset.classes.size), fold.seed, least=1)
    texts = data.X[train[own], 0].tolist() if [one.kind for one in data.features[:2]] == ["text"] else None
    return Landmarks(X[own], labels[own], train[own], texts)
