"""The held-out predictions of a comparison row by row, and which columns and rows explain them."""

import copy
import re
import warnings
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.comparison.measuring import class_numbers_of
from mcframe.comparison.scheduler import Outcomes
from mcframe.comparison.tasks import Plan
from mcframe.reading.dataset import Dataset
from mcframe.report.records import Explanation, Importance, Miss
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import shortened
from mcframe.search.candidates import names_of
from mcframe.search.fold import Fold, fit_chosen
from mcframe.search.splits import Split, stratified_sample

#: Beyond this many source columns none is shuffled: it would take long, and no one of them would show.
MOST_COLUMNS = 300
#: At most so many splits are fitted again. On each, a column is shuffled until about so many rows have been predicted.
_MOST_SPLITS, _ROWS = 5, 2000
_MOST_MISSES, _SHOWN_CELLS = 20, 4
_FIXED = ("dataset", "row", "repeat", "fold", "label")


def explain(plan: Plan, outcomes: Outcomes, d: int, c: int, first_row: int) -> Explanation:
    """Explain candidate ``c`` on data set ``d``. ``first_row`` is where a separate test set begins."""
    with warnings.catch_warnings(action="ignore"):  # The comparison has reported those of these fits.
        importances = _importances(plan, outcomes, d, c)
    columns = _source_columns(plan.datasets[d].data) if importances else {}
    shown = [columns[one.column][0] for one in importances if len(columns[one.column]) == 1]
    misses = _misses(plan, outcomes, d, c, first_row, shown or [0])
    return Explanation(names_of(plan.candidates)[c], importances, misses)


def _source_columns(data: Dataset) -> dict[str, list[int]]:
    """Return the features of each source column. A column of lists has several, named ``name[0]`` and so on."""
    columns: dict[str, list[int]] = {}
    for position, feature in enumerate(data.features):
        columns.setdefault(re.sub(r"\[\d+\]$", "[…]", feature.name), []).append(position)
    return columns


def _importances(plan: Plan, outcomes: Outcomes, d: int, c: int) -> list[Importance]:
    dataset, candidate, data = plan.datasets[d], plan.candidates[c], plan.datasets[d].data
    if not candidate.takes_numbers or (sparse.issparse(data.X) and len(data.features) > MOST_COLUMNS):
        return []
    columns, rng = _source_columns(data), np.random.default_rng(plan.evaluation.seed)
    if not 1 < len(columns) <= MOST_COLUMNS:
        return []
    losses: dict[str, list[float]] = {name: [] for name in columns}
    for s, split in enumerate(dataset.splits[:_MOST_SPLITS]):
        test = split.test[stratified_sample(dataset.labels[split.test], _ROWS, plan.evaluation.seed)]
        fold = Fold.of(dataset, Split(split.train, test), plan.evaluation, candidate)
        model = fit_chosen([candidate], [outcomes.choices[d, s, c].params], fold)[0].model
        X = data.X[test].toarray() if sparse.issparse(data.X) else data.X[test]
        whole = _score(fold, model, X)
        for _ in range(int(np.clip(_ROWS // test.size, 3 if len(dataset.splits) == 1 else 1, 5))):
            order = rng.permutation(test.size)
            for name, positions in columns.items():
                shuffled = X.copy()
                shuffled[:, positions] = X[order[:, None], positions]
                losses[name].append(whole - _score(fold, model, shuffled))
    found = [
        Importance(name, float(np.mean(own)), float(np.std(own, ddof=1) / len(own) ** 0.5))
        for name, own in losses.items()
    ]
    return sorted(found, key=lambda one: -one.loss)


def _score(fold: Fold, model: Any, X: Array) -> float:
    """Score a fitted model on these versions of the fold's test rows."""
    assert fold.preprocessor is not None
    changed, rows = copy.copy(fold), fold.preprocessor.transform(X)
    changed.X_test = rows.toarray() if sparse.issparse(rows) and not sparse.issparse(fold.X_test) else rows
    return changed.score(model, class_numbers_of(fold, model, model.predict(changed.X_test)))


def _misses(plan: Plan, outcomes: Outcomes, d: int, c: int, first_row: int, shown: list[int]) -> list[Miss]:
    dataset, found = plan.datasets[d], dict[int, tuple[float, int]]()
    for s, split in enumerate(dataset.splits):
        measured = outcomes.measurements[d, s, c]
        if measured.confidence is None:
            return []
        for k in np.flatnonzero(measured.predicted != dataset.labels[split.test]):
            own = float(measured.confidence[k]), int(measured.predicted[k])
            found[int(split.test[k])] = max(own, found.get(int(split.test[k]), own))
    labels = list(map(str, dataset.classes.tolist()))
    shown = shown[:_SHOWN_CELLS] if not plan.candidates[c].precomputed else []
    return [
        Miss(row - first_row + 1, labels[dataset.labels[row]], labels[guess], sure, _cells(dataset.data, row, shown))
        for row, (sure, guess) in sorted(found.items(), key=lambda item: -item[1][0])[:_MOST_MISSES]
    ]


def _cells(data: Dataset, row: int, columns: list[int]) -> str:
    """Write a row's kept cells, and those of some features."""
    cells = [f"{name} = {shortened(values[row])}" for name, values in data.kept.items()]
    for column in columns:
        feature, value = data.features[column], data.X[row, column]
        if feature.kind in ("text", "object"):
            text = str(value) if len(str(value)) <= 200 else f"{str(value)[:200]}…"
        elif np.isnan(value):
            text = "missing"
        elif feature.categories is not None:
            text = shortened((*feature.categories, "unseen")[int(value)])
        else:
            text = str(np.datetime64(int(value // 1), "D")) if feature.kind == "date" else f"{value:.6g}"
        cells.append(f"{feature.name} = {text}")
    return "; ".join(cells)


def prediction_columns(
    plan: Plan, outcomes: Outcomes, first_row: int = 0, confidence: bool = False
) -> dict[str, list[Any]]:
    """Build columns with one entry for each tested row and repeat, in the order of the rows, numbered from 1.

    ``first_row`` is where a separate test set begins, so that its rows go by their own numbers.
    """
    names = [f"{name} (predicted)" if name in _FIXED else name for name in names_of(plan.candidates)]
    ran = sorted({c for _, _, c in outcomes.measurements})
    sure = {c: f"{names[c]} confidence" for c in ran if confidence}
    columns: dict[str, list[Any]] = {name: [] for name in (*_FIXED, *(names[c] for c in ran), *sure.values())}
    kept = {key: f"{key} (kept)" if key in columns else key for dataset in plan.datasets for key in dataset.data.kept}
    columns |= {name: [] for name in kept.values()}
    for d, dataset in enumerate(plan.datasets):
        rows = np.concatenate([split.test for split in dataset.splits])
        splits = np.repeat(np.arange(len(dataset.splits)), [split.test.size for split in dataset.splits])
        repeats, folds = np.divmod(splits, dataset.folds or 1)
        order = np.lexsort((rows, repeats))
        labels = np.array([*dataset.classes.tolist(), None], dtype=object)  # −1, for no prediction, is the last.
        found = {
            "dataset": np.full(rows.size, dataset.data.name, dtype=object),
            "row": rows - first_row + 1,
            "repeat": repeats + 1,
            "fold": folds + 1,
            "label": labels[dataset.labels[rows]],
        }
        for c in ran:
            given = [
                outcomes.measurements[d, s, c].predicted if (d, s, c) in outcomes.measurements else np.full(n, -1)
                for s, n in enumerate(np.bincount(splits))
            ]
            found[names[c]] = labels[np.concatenate(given)]
        for c, name in sure.items():
            own = [_confidence(outcomes, (d, s, c), n) for s, n in enumerate(np.bincount(splits).tolist())]
            found[name] = np.concatenate(own)
        for key, name in kept.items():
            found[name] = dataset.data.kept[key][rows] if key in dataset.data.kept else np.full(rows.size, None)
        for name, values in found.items():
            columns[name] += values[order].tolist()
    return columns


def _confidence(outcomes: Outcomes, key: tuple[int, int, int], n_rows: int) -> Any:
    values = outcomes.measurements[key].confidence if key in outcomes.measurements else None
    return np.full(n_rows, None) if values is None else values.astype(float).round(4).astype(object)
