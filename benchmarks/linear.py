"""One-vs-rest linear-svm beside LinearSVC, which solves the same problems."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

import mcframe
from benchmarks import banking, datasets
from benchmarks.measure import (
    best_time,
    best_times,
    in_new_process,
    joined,
    peak_megabytes,
    print_head,
    print_row,
    skipped_if_missing,
)

CASES: dict[str, Callable[[], datasets.Data]] = {
    "Banking77, TF-IDF": banking.tf_idf,
    "shuttle": datasets.shuttle,
    "noisy, 100,000 rows": lambda: datasets.noisy(100_000),
    "digits": datasets.digits,
    "150 rows of 3 classes": lambda: datasets.gaussians(150, 8, 3),
}


def _objective(model: Any, data: datasets.Data) -> float:
    """The sum of the machines' primal objectives at C = 1, with the bias penalised as LIBLINEAR does."""
    signs = np.where(data.y[:, None] == model.classes_, 1, -1)
    slacks = np.maximum(0, 1 - signs * (data.X @ model.coef_.T + model.intercept_))
    return float(((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2 + (slacks**2).sum())


def _print_case(name: str, data: datasets.Data) -> None:
    models = mcframe.make("one-vs-rest", classifier="linear-svm", C=1), LinearSVC(C=1)
    fits = [best_time(partial(model.fit, data.X, data.y), least=2) for model in models]
    ratios = [fits[1] / fits[0]]
    for rows in data.X_test, data.X_test[:1]:
        ours, theirs = best_times([partial(model.predict, rows) for model in models], 1)
        ratios.append(theirs / ours)
    scores = joined((100 * model.score(data.X_test, data.y_test) for model in models), ".2f")
    objective = _objective(models[0], data) / _objective(models[1], data)
    print_row(name, joined(fits, ".3g"), *(f"{ratio:.1f}×" for ratio in ratios), scores, f"{objective:.5f}")


def _million() -> tuple[float, float]:
    data, model = datasets.noisy(1_000_000), mcframe.make("one-vs-rest", classifier="linear-svm")
    return best_time(lambda: model.fit(data.X, data.y), 0, 1), peak_megabytes()


def main() -> None:
    """Print the table."""
    headings = "fit s: ours / `LinearSVC`", "fit", "predict", "predict one row", "accuracy %", "objective ratio"
    print_head("data", *headings)
    for name, load in CASES.items():
        with skipped_if_missing(name), warnings.catch_warnings(action="ignore"):
            _print_case(name, load())
    seconds, peak = in_new_process(_million)
    print(f"\nA million noisy rows of 32 features fit in {seconds:.1f} s, with a peak of {peak:,.0f} MB.")


if __name__ == "__main__":
    main()
