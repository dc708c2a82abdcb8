"""A binary tree of groups of classes, which are split by the distances between their means in the kernel's space."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe
from mcframe.calibration import TemperatureScaled

#: The means are taken from about this many rows at most.
_MOST_ROWS = 20_000


class Tree(TemperatureScaled):
    """N − 1 machines that each halve a group of classes. A row follows one path, of about log₂ N machines.

    Once fitted, ``sides_`` has a row for each machine, parents first, with +1 or −1 for the classes of its two groups.
    """

    def __init__(self, probability: bool = False) -> None:
        self.probability = probability

    def train(self, workspace: mcframe.Workspace) -> None:
        products, groups, sides = _products_of_means(workspace), [np.arange(workspace.n_classes)], []
        for group in groups:  # The list grows as groups are split.
            is_first = _halves(products[np.ix_(group, group)])
            sides.append(np.zeros(workspace.n_classes, np.int8))
            sides[-1][group] = np.where(is_first, 1, -1)
            groups += [half for half in (group[is_first], group[~is_first]) if half.size > 1]
        self.sides_ = np.array(sides)
        self.machines_ = workspace.train(
            [(np.flatnonzero(row > 0).tolist(), np.flatnonzero(row < 0).tolist()) for row in self.sides_]
        )

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        """A class loses a point or two at the machine that leaves its group behind, and one at each later machine."""
        if len(self.sides_) == 1:
            return batch.decisions(self.machines_) * self.sides_ / 2
        scores = np.zeros((batch.n_rows, self.sides_.shape[1]))
        for number, sides in enumerate(self.sides_):
            # A row is at this machine if none above it has left the machine's classes behind.
            (rows,) = np.nonzero(scores[:, (sides != 0).argmax()] == 0)
            if rows.size:
                values = batch.decisions(self.machines_, rows, np.array([number]))
                is_left = sides == np.where(values >= 0, -1, 1)
                scores[rows] -= (scores[rows] < 0) + is_left * (1 + np.tanh(np.abs(values)))
        return scores

    def sensitivity(self) -> float:
        return 1.0

    def formula(self) -> tuple[str, dict[str, Any]]:
        temperature = self.temperature_ if self.probability else None
        return "tree", {"machines": self.machines_, "sides": self.sides_, "temperature": temperature}


def _products_of_means(workspace: mcframe.Workspace) -> np.ndarray:
    """Return the dot products of the classes' means: in the kernel's space, or without a kernel in that of the rows."""
    labels = workspace.labels
    rows = np.flatnonzero((np.arange(labels.size) - labels.searchsorted(labels)) % (1 + labels.size // _MOST_ROWS) == 0)
    try:
        gram = workspace.gram
    except mcframe.UnsupportedError:
        X = sparse.csr_array(X) if sparse.issparse(X := workspace.X[rows]) else X
        means = _averaging(labels[rows], workspace.weights[rows], (X * X).sum(axis=1)) @ X
        return (means @ means.T).toarray() if sparse.issparse(means) else means @ means.T
    averaging = _averaging(labels[rows], workspace.weights[rows], gram.diagonal()[rows])
    return averaging @ gram.multiply(rows, averaging.T.toarray(), rows)


def _averaging(labels: np.ndarray, weights: np.ndarray, squared_norms: np.ndarray) -> sparse.csr_array:
    """Return the matrix that takes each class's weighted mean. An extreme outlier is weighted down."""
    usual = 100 * np.median(np.abs(squared_norms)) or 1.0
    weights = weights * usual / np.maximum(squared_norms, usual)
    return sparse.csr_array((weights / np.bincount(labels, weights)[labels], (labels, np.arange(labels.size))))


def _halves(products: np.ndarray) -> np.ndarray:
    """Return a mask of the first class's half. The cut is across the main axis, where the halves are furthest apart."""
    n = len(products)
    centred = products - products.mean(axis=0) - products.mean(axis=1)[:, None] + products.mean()
    axis = np.linalg.eigh(centred)[1][:, -1].round(9)
    order = np.argsort(axis * np.sign(axis[np.abs(axis).argmax()]), kind="stable")
    # Each half keeps at least a quarter of the classes, which bounds the length of a path.
    sizes = np.arange(max(1, n // 4), n - max(1, n // 4) + 1)
    scatter = centred[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1)[sizes - 1, sizes - 1] / (sizes * (n - sizes))
    is_early = np.isin(np.arange(n), order[: sizes[(scatter / (np.abs(scatter).max() or 1)).round(9).argmax()]])
    return is_early == is_early[0]
