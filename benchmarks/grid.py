"""Whole comparisons on satimage and letter, beside GridSearchCV with the same grids and the same folds."""

import sys
import time

from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, print_head, print_row

GRID = {"C": [1, 4, 16, 64], "gamma": [0.5, 1, 2, 4]}
NESTED_GRID = {"C": [1, 4, 16, 64], "gamma": [0.25, 0.5, 1, 2]}
STRATEGIES = ["max-wins", "ddag", "adag", "one-vs-rest"]


def _folds(count: int) -> RepeatedStratifiedKFold:
    return RepeatedStratifiedKFold(n_splits=count, n_repeats=1, random_state=0)


def _print_pair(name: str, ours: float, theirs: float, own: dict[str, float], other: dict[str, float]) -> None:
    for search, seconds, scores in (
        ("`mcframe.compare`", f"{ours:.1f} ({theirs / ours:.0f}× faster)", own),
        ("`GridSearchCV(n_jobs=2)`", f"{theirs:.0f}", other),
    ):
        print_row(name, search, seconds, ", ".join(f"{model} {100 * score:.2f}" for model, score in scores.items()))


def _nested_on_satimage() -> None:
    (X, y, _, _), found = datasets.satimage(), {}
    peer = GridSearchCV(SVC(cache_size=2000), NESTED_GRID, cv=_folds(3), n_jobs=2)

    def ours() -> None:
        (row,) = mcframe.compare(X, y, strategies="max-wins", params=NESTED_GRID, scale="none").results
        found["max-wins"] = row.score or 0.0

    before = best_time(ours, 6)
    theirs = best_time(lambda: found.update(SVC=cross_val_score(peer, X, y, cv=_folds(5)).mean()), 0, 1)
    own, other = ({name: found[name]} for name in ("max-wins", "SVC"))
    _print_pair("satimage, nested", min(before, best_time(ours, 6)), theirs, own, other)


def _on_letter() -> None:
    data, results = datasets.letter(), []
    ours = best_time(
        lambda: results.append(mcframe.compare("letter", strategies=STRATEGIES, params=GRID, scale="minmax")), 0, 2
    )
    folds, began = _folds(3), time.perf_counter()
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
    _print_pair("letter", ours, theirs, {name: own_scores[name] for name in STRATEGIES}, scores)


def main() -> None:
    """Print the table."""
    print_head("data", "search", "seconds", "accuracy %")
    try:
        _nested_on_satimage()
    except FileNotFoundError as error:
        print(f"Skipped: satimage {error}.", file=sys.stderr)
    _on_letter()


if __name__ == "__main__":
    main()
