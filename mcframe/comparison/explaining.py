"""The held-out predictions of a comparison row by row, how true their probabilities are, and the worst misses."""

from statistics import fmean
from typing import Any

import numpy as np

from mcframe.comparison.importance import MOST_SPLITS
from mcframe.comparison.measuring import class_numbers_of
from mcframe.comparison.scheduler import Outcomes
from mcframe.comparison.tasks import Plan
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import feature_names
from mcframe.report.records import Explanation, Importance, Miss, Reliability
from mcframe.runtime.errors import shortened
from mcframe.search.candidates import names_of
from mcframe.search.final import fit_calibrated
from mcframe.search.fold import Fold, KeptFits

#: The rows after which no further fold is calibrated, and the fewest rows of one point of the plot.
_ENOUGH_ROWS, _FEWEST_ROWS = 2000, 15
_MOST_MISSES, _SHOWN_CELLS = 20, 4
_FIXED = ("dataset", "row", "repeat", "fold", "label")


def explain(plan: Plan, outcomes: Outcomes, d: int, c: int, first_row: int, found: list[Importance]) -> Explanation:
    """Explain candidate ``c`` on data set ``d``, given its importances. A separate test set begins at ``first_row``."""
    names = feature_names(plan.datasets[d].data.features) if found else []
    shown = [names.index(one.column) for one in found[:_SHOWN_CELLS] if not one.band and "[…]" not in one.column]
    misses = _misses(plan, outcomes, d, c, first_row, shown or [0])
    return Explanation(names_of(plan.candidates)[c], found, _reliability(plan, outcomes, d, c), misses)


def _reliability(plan: Plan, outcomes: Outcomes, d: int, c: int) -> list[Reliability]:
    """Fit each fold's model as a saved one is fitted, and see how often its likeliest class is right."""
    dataset, candidate, probabilities, hits = plan.datasets[d], plan.candidates[c], [], []
    for s, split in enumerate(dataset.splits[:MOST_SPLITS] if candidate.offers_probabilities else ()):
        fold = Fold.of(dataset, split, plan.evaluation, candidate)
        model, _ = fit_calibrated(candidate, outcomes.choices[d, s, c].params, fold, plan.evaluation, KeptFits())
        if not hasattr(model, "predict_proba"):
            return []
        chances = model.predict_proba(fold.X_test)
        probabilities += chances.max(axis=1).tolist()
        hits += (class_numbers_of(fold, model, model.classes_[chances.argmax(axis=1)]) == fold.truth).tolist()
        if len(hits) >= _ENOUGH_ROWS:
            break
    pairs = np.array(sorted(zip(probabilities, hits, strict=True), key=lambda pair: pair[0]))
    # Equal steps of probability, where each takes in the next until it has enough rows to show something.
    ends = [0]
    for end in pairs[:, 0].searchsorted(np.arange(1, 10) / 10).tolist() if hits else ():
        ends += [end] * (min(end - ends[-1], len(hits) - end) >= _FEWEST_ROWS)
    return [Reliability(fmean(own[:, 0]), fmean(own[:, 1]), len(own)) for own in np.split(pairs, ends[1:]) if len(own)]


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
