"""The linear kernel on rows that are whitened within their classes.

The classes of spectra differ along directions of tiny variance, which no distance between the rows themselves shows.
Dividing each direction by the spread that it has within a class brings those out, as linear discriminant analysis does.
"""

import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

import mcframe

#: The directions are found from at most so many rows, and are at most so many.
_MOST_ROWS, _RANK = 2000, 256


def dense(X: Any) -> np.ndarray:
    """Return rows as an array of doubles."""
    return np.asarray(X.toarray() if sparse.issparse(X) else X, float)


def whitening(X: Any, labels: np.ndarray, rank: int, shrinkage: float, seed: int) -> np.ndarray:
    """Return the matrix of at most ``rank`` columns that whitens rows, and gives them a mean squared distance of 1.

    ``shrinkage`` times the mean variance is added to that of each direction. Wide rows keep their leading directions.
    """
    random = np.random.default_rng(seed)
    rows = random.permutation(labels.size)[:_MOST_ROWS]
    X, labels, basis = dense(X[rows]), np.unique(labels[rows], return_inverse=True)[1], None
    X = X - X.mean(axis=0)
    if X.shape[1] > (rank := min(rank, len(X))):
        basis = np.linalg.qr(X.T @ (X @ np.linalg.qr(X.T @ random.normal(size=(len(X), rank)))[0]))[0]
        X = X @ basis
    members = sparse.csr_array((1 / np.bincount(labels)[labels], (labels, np.arange(labels.size))))
    residuals = X - (members @ X)[labels]
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    # The second term decides only where the rows of each class are all alike.
    floor = shrinkage * variances.mean() + 1e-12 * np.vdot(X, X) + 1e-300
    matrix = directions * np.sqrt(floor / (variances.clip(0) + floor))
    matrix *= np.sqrt(len(X) / 2) / (np.linalg.norm(X @ matrix) or np.inf)
    return matrix if basis is None else basis @ matrix


class Whitened(mcframe.MappedKernel):
    """The dot product of rows that are whitened within their classes, for spectra.

    ``shrinkage`` is the share of the mean variance that is added to that of each direction.
    """

    positive_definite = True
    matrix_: np.ndarray

    def __init__(self, shrinkage: float = 1e-4) -> None:
        self.shrinkage = shrinkage

    def validate(self) -> None:
        self.require_number("shrinkage", above=0)

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"shrinkage": mcframe.Ladder([1, 1e-2, 1e-4], reach=1)}

    def learn(self, examples: mcframe.Examples) -> Self:
        learnt = copy.copy(self)
        learnt.matrix_ = whitening(examples.X, examples.labels, _RANK, self.shrinkage, examples.seed)
        return learnt

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        return self if hasattr(self, "matrix_") else self.learn(mcframe.Examples.unlabelled(X))

    def mapped(self, X: Any) -> np.ndarray:
        return X @ self.matrix_

    def compare(self, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
        np.matmul(left, right, out=out)

    def formula(self) -> tuple[str, dict[str, Any]] | None:
        return ("whitened", {"matrix": self.matrix_}) if type(self) is Whitened else None
