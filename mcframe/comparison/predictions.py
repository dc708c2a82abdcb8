"""Each candidate's prediction for each test row, as the columns of a table."""

from typing import Any

import numpy as np

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.scheduler import Outcomes
from mcframe.search.naming import names_of

_FIXED = ("dataset", "row", "repeat", "fold", "label")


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
