"""What each candidate said of each row that was held out from it."""

from typing import Any

import numpy as np

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.run import Outcomes
from mcframe.selection.naming import names_of

_FIXED = ("dataset", "row", "repeat", "fold", "label")


def held_out(plan: Plan, outcomes: Outcomes, first_row: int = 0) -> dict[str, list[Any]]:
    """Columns with one entry for each tested row and repeat, in the order of the rows, numbered from 1.

    ``first_row`` is where a separate test set begins, so that its rows go by their own numbers.
    """
    names = [f"{name} (predicted)" if name in _FIXED else name for name in names_of(plan.candidates)]
    ran = sorted({c for _, _, c in outcomes.measurements})
    columns: dict[str, list[Any]] = {name: [] for name in (*_FIXED, *(names[c] for c in ran))}
    for t, trial in enumerate(plan.trials):
        rows = np.concatenate([split.test for split in trial.splits])
        splits = np.repeat(np.arange(len(trial.splits)), [split.test.size for split in trial.splits])
        repeats, folds = np.divmod(splits, trial.folds or 1)
        order = np.lexsort((rows, repeats))
        labels = np.array([*trial.classes.tolist(), None], dtype=object)  # −1, for no prediction, is the last.
        found = {
            "dataset": np.full(rows.size, trial.data.name, dtype=object),
            "row": rows - first_row + 1,
            "repeat": repeats + 1,
            "fold": folds + 1,
            "label": labels[trial.labels[rows]],
        }
        for c in ran:
            given = [
                outcomes.measurements[t, s, c].predicted if (t, s, c) in outcomes.measurements else np.full(n, -1)
                for s, n in enumerate(np.bincount(splits))
            ]
            found[names[c]] = labels[np.concatenate(given)]
        for name, values in found.items():
            columns[name] += values[order].tolist()
    return columns
