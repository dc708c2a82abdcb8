"""How well the probabilities of a default fit are calibrated, and what they add to its time.

Set TABLES to a folder of CSV files whose label is the column ``class``, and BANKING77 as for `benchmarks.banking`.
"""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

import mcframe
from benchmarks import banking
from benchmarks.measure import best_times, print_head, print_row


def measured(X: Any, y: Any, new: Any, truth: np.ndarray, strategy: str) -> list[float]:
    """Return the accuracy, log loss and calibration error, and the seconds with probabilities and without."""
    fit = partial(mcframe.fit, X, y, strategy=strategy)
    model = fit()
    probabilities, is_true = model.predict_proba(new), model.classes_ == truth[:, None]
    sure, right = probabilities.max(axis=1), is_true[np.arange(truth.size), probabilities.argmax(axis=1)]
    error = np.abs(np.bincount((10 * sure).astype(int), sure - right)).sum() / truth.size
    loss = -np.log((probabilities * is_true).sum(axis=1).clip(1e-6)).mean()
    return [right.mean(), loss, error, *best_times([fit, partial(fit, params={"probability": False})], 1)]


def _on_tables(paths: list[Path], strategy: str) -> Iterator[list[float]]:
    for data in (mcframe.read(path, target="class") for path in paths):
        for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(data.y, data.y):
            yield measured(data.take(train), None, data.take(test), data.y[test], strategy)


def main() -> None:
    """Print the table."""
    paths = sorted(Path(os.environ["TABLES"]).glob("*.csv*")) if "TABLES" in os.environ else []
    intents = {"text": banking.texts, "embeddings": banking.embeddings} if "BANKING77" in os.environ else {}
    if paths or intents:
        print_head("data", "strategy", "accuracy %", "log loss", "calibration error", "time, against none")
    for strategy in "max-wins", "one-vs-rest":
        with warnings.catch_warnings(action="ignore"):
            rows = {f"{len(paths)} tables, 3 folds each": list(_on_tables(paths, strategy))} if paths else {}
            rows |= {f"Banking77, {form}": [measured(*load(), strategy)] for form, load in intents.items()}
        for name, figures in rows.items():
            accuracy, loss, error, seconds, without = np.mean(figures, axis=0)
            print_row(
                name, strategy, f"{100 * accuracy:.1f}", f"{loss:.3f}", f"{error:.3f}", f"{seconds / without:.2f}"
            )


if __name__ == "__main__":
    main()
