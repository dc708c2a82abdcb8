"""A whole comparison on letter, beside GridSearchCV with the same grid and the same inner folds."""

import time

from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, print_head, print_row

GRID = {"C": [1, 4, 16, 64], "gamma": [0.5, 1, 2, 4]}
STRATEGIES = ["max-wins", "ddag", "adag", "one-vs-rest"]


def main() -> None:
    """Print the table."""
    data, results = datasets.letter(), []
    ours = best_time(
        lambda: results.append(mcframe.compare("letter", strategies=STRATEGIES, params=GRID, scale="minmax")), 0, 2
    )
    folds, began = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0), time.perf_counter()
    searches = {
        "SVC": (SVC(cache_size=2000), GRID),
        "one-vs-rest SVC": (OneVsRestClassifier(SVC(cache_size=2000)), {f"estimator__{p}": GRID[p] for p in GRID}),
    }
    scores = {
        name: GridSearchCV(*search, cv=folds, n_jobs=2).fit(data.X, data.y).score(data.X_test, data.y_test)
        for name, search in searches.items()
    }
    theirs = time.perf_counter() - began
    own_scores = {row["strategy"]: row["score"] for row in results[-1].to_dict()["results"]}
    print_head("search", "seconds", "accuracy %")
    for name, seconds, found in (
        ("`mcframe.compare`", f"{ours:.1f} ({theirs / ours:.0f}× faster)", {s: own_scores[s] for s in STRATEGIES}),
        ("`GridSearchCV(n_jobs=2)`", f"{theirs:.0f}", scores),
    ):
        print_row(name, seconds, ", ".join(f"{model} {100 * score:.2f}" for model, score in found.items()))


if __name__ == "__main__":
    main()
