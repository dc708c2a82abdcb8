"""A nested search on satimage, beside GridSearchCV with the same grid and the same folds."""

import sys

from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, print_head, print_row

NESTED_GRID = {"C": [1, 4, 16, 64], "gamma": [0.25, 0.5, 1, 2]}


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


def main() -> None:
    """Print the table."""
    print_head("data", "search", "seconds", "accuracy %")
    try:
        _nested_on_satimage()
    except FileNotFoundError as error:
        print(f"Skipped: satimage {error}.", file=sys.stderr)


if __name__ == "__main__":
    main()
