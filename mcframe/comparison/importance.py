"""Which columns a candidate relies on: what its held-out score loses when each is shuffled.

Of many columns that are in order, as a spectrum's are, bands are shuffled. Of many others, each fold shuffles those
that tell its training rows' classes apart best.
"""

import copy
import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mcframe.comparison.measuring import class_numbers_of
from mcframe.comparison.scheduler import Outcomes
from mcframe.comparison.tasks import Plan
from mcframe.model.preprocessing import numbers_of, numeric_columns
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Numbered
from mcframe.report.records import Importance
from mcframe.runtime.arrays import Array, Rows
from mcframe.search.fold import Fold, fit_chosen
from mcframe.search.splits import Split, SplitDataset, stratified_sample

#: At most so many splits are fitted again, and about so many rows are predicted for each column, on all of them.
MOST_SPLITS, _ROWS = 5, 1500
#: Beyond the first number of columns, each fold shuffles only the second number of them.
_MOST_COLUMNS, _SCREENED = 100, 30
#: Columns are in order if there are so many, and the median correlation of neighbours is at least this.
_ORDERED_COLUMNS, _SMOOTH = 60, 0.9
#: No column is shuffled a second time beyond so many shuffles in all.
_MOST_SHUFFLES = 250
_BANDS = 20


class _Part(NamedTuple):
    """Features that are shuffled together."""

    name: str
    columns: tuple[int, ...]
    is_band: bool = False


def importances(plan: Plan, outcomes: Outcomes, d: int, c: int) -> list[Importance]:
    """Return the importances for candidate ``c`` on data set ``d``, the largest first."""
    dataset, candidate, seed = plan.datasets[d], plan.candidates[c], plan.evaluation.seed
    if not candidate.takes_numbers or len(dataset.data.features) < 2:
        return []
    splits, random, losses = dataset.splits[:MOST_SPLITS], np.random.default_rng(seed), defaultdict(list)
    parts, n_shuffles = _parts(dataset.data), 0
    for s, split in enumerate(splits):
        test = split.test[stratified_sample(dataset.labels[split.test], _ROWS // max(3, len(splits)), seed)]
        fold = Fold.of(dataset, Split(split.train, test), plan.evaluation, candidate)
        model = fit_chosen([candidate], [outcomes.choices[d, s, c].params], fold)[0].model
        whole = _score(fold, model, _Part("", ()), test)
        own = parts or _screened(dataset, split.train[:: 1 + split.train.size // 5000])
        affordable = min(_ROWS // test.size, _MOST_SHUFFLES // len(own)) // len(splits)
        for _ in range(int(np.clip(affordable, 3 if len(splits) == 1 else 1, 5))):
            others, n_shuffles = random.permutation(test), n_shuffles + 1
            for part in own:
                losses[part].append(whole - _score(fold, model, part, others))
    found = []
    for part, measured in losses.items():
        values, band = np.pad(measured, (0, n_shuffles - len(measured))), [part.columns[0], len(part.columns)]
        error = float(values.std(ddof=1) / values.size**0.5)
        found.append(
            Importance(dataset.data.name, part.name, float(values.mean()), error, band if part.is_band else None)
        )
    return sorted(found, key=lambda one: -one.loss)


def _parts(data: Dataset) -> list[_Part]:
    """Return the source columns or their bands; or nothing, where there are too many to shuffle all."""
    features, columns = data.features, defaultdict(list)
    if isinstance(features, Numbered):
        return []
    if not sparse.issparse(data.X) and (numeric := numeric_columns(features)).size >= _ORDERED_COLUMNS:
        sample = np.nan_to_num(numbers_of(data.X[:: 1 + data.y.size // 500], features))
        sample = (sample - sample.mean(axis=0)) / np.maximum(sample.std(axis=0), 1e-300)
        if np.median((sample[:, 1:] * sample[:, :-1]).mean(axis=0)) >= _SMOOTH:
            bands = [own.tolist() for own in np.array_split(numeric, _BANDS)]
            parts = [_Part(f"{features[own[0]].name} to {features[own[-1]].name}", tuple(own), True) for own in bands]
            return parts + [_Part(one.name, (j,)) for j, one in enumerate(features) if j not in numeric]
    for position, feature in enumerate(features):  # A column of lists has the features name[0], name[1] and so on.
        columns[re.sub(r"\[\d+\]$", "[…]", feature.name)].append(position)
    if len(columns) == 1:
        columns = {feature.name: [position] for position, feature in enumerate(features)}  # type: ignore[assignment]
    return [_Part(name, tuple(own)) for name, own in columns.items()] if len(columns) <= _MOST_COLUMNS else []


def _screened(dataset: SplitDataset, rows: Array) -> list[_Part]:
    """Return the numeric columns of whose variance the classes explain most, and the first columns of other kinds."""
    features, labels = dataset.data.features, np.unique(dataset.labels[rows], return_inverse=True)[1]
    X, numeric = numbers_of(dataset.data.X[rows], features), numeric_columns(features)
    if not sparse.issparse(X):
        X = np.nan_to_num(X - np.nan_to_num(X).sum(axis=0) / np.isfinite(X).sum(axis=0).clip(1))
    members = sparse.csr_array((np.bincount(labels)[labels] ** -0.5, (labels, np.arange(labels.size))))
    common, sums = X.sum(axis=0) ** 2 / labels.size, members @ X
    shares = np.nan_to_num(((sums * sums).sum(axis=0) - common) / np.maximum((X * X).sum(axis=0) - common, 1e-300))
    others = np.delete(np.arange(len(features)), numeric)[:_MOST_COLUMNS]
    return [
        _Part(features[j].name, (j,)) for j in [*numeric[np.argsort(-shares)[:_SCREENED]].tolist(), *others.tolist()]
    ]


def _shuffled(X: Rows, others: Rows, part: _Part) -> Rows:
    """Return the rows with one part taken from others."""
    columns = list(part.columns)
    if sparse.issparse(X):
        mask = sparse.csr_array((np.ones(len(columns)), (columns, columns)), (X.shape[1],) * 2)
        return sparse.csr_array(X + (others - X) @ mask)
    X, taken = X.copy(), others[:, columns]
    if part.is_band:  # Only the band's shape moves. A step at its ends would be like no row, wherever it is.
        gaps = (X[:, columns] - taken)[:, [0, -1]].astype(float)
        taken = taken + np.nan_to_num(gaps) @ np.linspace([1, 0], [0, 1], len(columns)).T
    X[:, columns] = taken
    return X


def _score(fold: Fold, model: Any, part: _Part, others: Array) -> float:
    """Score a fitted model on the fold's test rows, with one part taken from those other rows."""
    assert fold.preprocessor is not None
    dataset, test, changed = fold.dataset, fold.split.test, copy.copy(fold)
    counted = {j: dataset.terms_of(others if j in part.columns else test)[j] for j in dataset.terms_of(test[:0])}
    rows = fold.preprocessor.transform(_shuffled(dataset.data.X[test], dataset.data.X[others], part), counted)
    changed.X_test = rows.toarray() if sparse.issparse(rows) and not sparse.issparse(fold.X_test) else rows
    return changed.score(model, class_numbers_of(fold, model, model.predict(changed.X_test)))
