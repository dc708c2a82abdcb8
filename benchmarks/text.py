"""Banking77 from its files with no options, as text and as embeddings, beside scikit-learn's usual searches."""

import json
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import mcframe
from benchmarks import banking
from benchmarks.datasets import Data
from benchmarks.measure import print_head, print_row, run_command, skipped_if_missing


def _print_search(name: str, estimator: Any, values: list[float], data: Data) -> None:
    search, began = GridSearchCV(estimator, {"C": values}, cv=3, n_jobs=-1), time.perf_counter()
    seconds = search.fit(data.X, data.y) and time.perf_counter() - began
    print_row(name, f"{100 * search.score(data.X_test, data.y_test):.2f}", f"{seconds:.1f}", "")


def _print_text_rows(folder: Path) -> None:
    data, train = banking.texts(), banking.path_of("train")
    _, seconds, peak = run_command("fit", train, "-o", folder / "model")
    score = np.mean(mcframe.load(folder / "model").predict(banking.path_of("test")) == data.y_test)
    print_row("text: `mcframe fit`", f"{100 * score:.2f}", f"{seconds:.1f}", f"{peak:,.0f}")
    _print_search("text: `LinearSVC`, 3 values of C by 3 folds", LinearSVC(), [0.1, 1, 10], banking.tf_idf())
    _, seconds, peak = run_command("compare", train)
    print_row("text: `mcframe compare`, 5 folds", "", f"{seconds:.1f}", f"{peak:,.0f}")


def _print_embedding_rows(folder: Path) -> None:
    data = banking.embeddings()
    for part, X, y in ("train", data.X, data.y), ("test", data.X_test, data.y_test):
        np.save(folder / f"{part}.npy", X)
        (folder / f"{part}.txt").write_text("".join(f"{label}\n" for label in y))
    files = "--labels", folder / "train.txt", "--test", folder / "test.npy", "--labels", folder / "test.txt"
    printed, seconds, peak = run_command("compare", folder / "train.npy", *files, "--format", "json")
    result = json.JSONDecoder().raw_decode(printed, printed.index("{\n"))[0]
    best = max(result["results"], key=lambda row: row["score"] or 0)
    figures = f"{100 * best['score']:.2f}", f"{seconds:.1f}", f"{peak:,.0f}"
    print_row(f"embeddings: `mcframe compare`, the best ({best['name']})", *figures)
    name, estimator = "embeddings: `LogisticRegression`, 4 values of C by 3 folds", LogisticRegression(max_iter=1000)
    _print_search(name, estimator, [1, 10, 100, 1000], data)
    standardise = StandardScaler().fit(data.X).transform
    for how, change in ("as they are", np.asarray), ("standardised", standardise):
        began, model = time.perf_counter(), mcframe.fit(change(data.X), data.y, scale="none")
        seconds, score = time.perf_counter() - began, model.score(change(data.X_test), data.y_test)
        print_row(f"embeddings {how}: `mcframe.fit`", f"{100 * score:.2f}", f"{seconds:.1f}", "")


def main() -> None:
    """Print the table."""
    with skipped_if_missing("text"), tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        banking.path_of("train")
        print_head("Banking77", "test accuracy %", "seconds", "peak MB")
        _print_text_rows(Path(folder))
        _print_embedding_rows(Path(folder))


if __name__ == "__main__":
    main()
