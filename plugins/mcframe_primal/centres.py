"""Choosing a given number of vectors: k-means centres of each class, in proportion to its rows."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe

#: A few rounds on a sample are enough, since the machines are trained on whatever centres they get.
_ROUNDS, _ROWS_PER_CENTRE = 5, 50


def dense(rows: Any) -> np.ndarray:
    """Return some rows as a dense array."""
    return rows.toarray() if sparse.issparse(rows) else rows


def share_out(vectors: int, class_starts: np.ndarray) -> np.ndarray:
    """Return the number of vectors of each class: at least one, and at most one for each of its rows."""
    sizes = np.diff(class_starts)
    if vectors < sizes.size:
        raise mcframe.InputError(f"Each class needs a vector, so vectors must be at least {sizes.size}, not {vectors}.")
    due = (min(vectors, sizes.sum()) - sizes.size) * (sizes - 1) / max(1, (sizes - 1).sum())
    return 1 + np.diff(np.floor(due.cumsum() + 0.5), prepend=0).astype(int)


def sample_rows(counts: np.ndarray, class_starts: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw so many rows of each class, or all that it has."""
    spans = zip(class_starts[:-1], np.diff(class_starts), counts, strict=True)
    return [start + rng.choice(size, min(size, count), replace=False) for start, size, count in spans]


def class_centres(
    X: Any,
    weights: np.ndarray,
    counts: np.ndarray,
    class_starts: np.ndarray,
    rng: np.random.Generator,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """Return so many centres of each class, as dense rows. ``class_starts`` count in ``among``, if that is given."""
    drawn = sample_rows(_ROWS_PER_CENTRE * counts, class_starts, rng)
    samples = zip(drawn if among is None else [among[own] for own in drawn], counts, strict=True)
    return np.vstack([_k_means(dense(X[rows]).astype(float), weights[rows], count) for rows, count in samples])


def _k_means(X: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Run Lloyd's algorithm from the first of some shuffled rows."""
    origin = X[0].copy()
    X = X - origin
    centres, step = X[:count].copy(), max(1, 2**20 // count)
    for _ in range(_ROUNDS if len(X) > count else 0):
        mcframe.raise_if_cancelled()
        halves = np.square(centres).sum(axis=1) / 2
        nearest = np.concatenate(
            [(halves - X[i : i + step] @ centres.T).argmin(axis=1) for i in range(0, len(X), step)]
        )
        members = sparse.csr_array((weights, (nearest, np.arange(len(X)))), shape=(count, len(X)))
        masses = members.sum(axis=1)
        centres[masses > 0] = (members @ X)[masses > 0] / masses[masses > 0, None]
    return centres + origin
