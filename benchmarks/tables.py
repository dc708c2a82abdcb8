"""Scalings beside boosting and a forest on the same folds: on plain tables, and with skew and columns of noise."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

import mcframe
from benchmarks import datasets
from benchmarks.measure import print_head, print_row, skipped_if_missing

BUNDLED = ("iris", "wine", "glass", "vowel", "vehicle", "digits", "letter")
SCALES, ROWS = ("standard", "auto"), 2000
TREES = {"boosting": HistGradientBoostingClassifier(random_state=0), "forest": RandomForestClassifier(random_state=0)}


def _tables() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in BUNDLED:
        data = mcframe.read(name)
        yield name, data.X, data.y
    for load in datasets.satimage, datasets.shuttle:
        with skipped_if_missing(load.__name__):
            yield load.__name__, *load()[:2]


def changed(X: np.ndarray, seed: int = 0) -> np.ndarray:
    """Make every other column log-normal, and add two shuffled copies of each column."""
    rng, X = np.random.default_rng(seed), X.astype(float)
    X[:, ::2] = np.exp(1.5 * ((X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-12))[:, ::2].clip(-6, 6))
    return np.hstack([X, rng.permuted(X, axis=0), rng.permuted(X, axis=0)])


def _scores(X: np.ndarray, y: np.ndarray) -> tuple[list[float], list[float]]:
    """Return the accuracy under each scaling and of each tree, and the seconds of each scaling's comparison."""
    scores, seconds = [], []
    for scale in SCALES:
        began = time.perf_counter()
        scores.append(mcframe.compare(X, y, strategies="max-wins", scale=scale).results[0].score)
        seconds.append(time.perf_counter() - began)
    # The seed fixes the folds, whatever the candidates are.
    scores += [row.score for row in mcframe.compare(X, y, strategies=[], against=TREES, scale="none").results]
    return [100 * (score or 0) for score in scores], seconds


def main() -> None:
    """Print the table, and what learned scaling does for letter."""
    names = [*SCALES, *TREES]
    print_head("data", *(f"plain: {names[0]}", *names[1:], f"changed: {names[0]}", *names[1:]))
    rows, seconds = [], np.zeros(2)
    with warnings.catch_warnings(action="ignore"):
        for name, X, y in _tables():
            chosen = np.random.default_rng(0).permutation(y.size)[:ROWS]
            chosen = chosen[np.isin(y[chosen], [c for c in np.unique(y) if (y[chosen] == c).sum() >= 5])]
            (plain, first), (other, second) = (_scores(own, y[chosen]) for own in (X[chosen], changed(X[chosen])))
            rows.append(plain + other)
            seconds += np.add(first, second)
            print_row(name, *(f"{score:.1f}" for score in rows[-1]))
    print_row("**mean**", *(f"**{score:.1f}**" for score in np.mean(rows, axis=0)))
    print(f"\nThe comparisons took {seconds[0]:.0f} s in all with `standard`, and {seconds[1]:.0f} s with `auto`.")
    letter = [mcframe.compare("letter", strategies="max-wins", scale=s).results[0] for s in ("standard", "learned")]
    standard, learned = (100 * (row.score or 0) for row in letter)
    print(f"On letter's customary split, `standard` scores {standard:.2f}% and `learned` {learned:.2f}%.")


if __name__ == "__main__":
    main()
