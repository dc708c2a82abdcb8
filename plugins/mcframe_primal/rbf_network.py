"""A radial basis function network: the form of an SVM with the Gaussian kernel, whose vectors are trained too."""

import copy
import math
from typing import Any

import numpy as np
import scipy

import mcframe
from mcframe_primal.centres import class_centres, dense, sample_rows, share_out
from mcframe_primal.network import Network, Training

#: This share of each class is held out, up to so many rows in all. With too few to judge by, none is.
_HELD_OUT_SHARE, _MOST_HELD_OUT, _FEWEST_HELD_OUT = 0.05, 10_000, 20
#: The most numbers in the vectors, which are dense whatever the rows are.
_MOST_CELLS = 2**25


class RBFNetwork(mcframe.MulticlassStrategy):
    """A chosen number of Gaussian units, moved by gradient descent in flat memory. It is for very many rows.

    It gives probabilities. It is no SVM, and reaches no optimum: it stops after so many ``epochs``, or by default
    after 3 to 30 by the number of rows, or sooner if held-out rows stop improving. It also learns gamma.
    """

    uses_classifier = uses_solver = False
    learns_kernel = True
    size_params = ("vectors",)

    def __init__(self, vectors: int = 500, epochs: int | None = None) -> None:
        self.vectors = vectors
        self.epochs = epochs

    def validate(self) -> None:
        self.require_number("vectors", above=1, whole=True)
        if self.epochs is not None:
            self.require_number("epochs", above=0, whole=True)

    def check_kernel(self, kernel: mcframe.Kernel) -> None:
        is_distance = isinstance(kernel, mcframe.DistanceKernel) and isinstance(kernel, mcframe.GammaKernel)
        if not (is_distance and (kernel.resolve(np.eye(2), np.ones(2)).formula() or ("",))[0] == "rbf"):
            raise mcframe.UnsupportedError(
                f"rbf-network follows the gradient of rbf, and cannot use {type(kernel).__name__.lower()}: "
                "use rbf, or the classifier reduced-svm."
            )

    def fit(self, workspace: mcframe.Workspace) -> None:
        X, n, rng = workspace.X, workspace.n_classes, np.random.default_rng(workspace.seed)
        class_starts, kernel = workspace.labels.searchsorted(np.arange(n + 1)), workspace.kernel
        counts = share_out(int(self.vectors), class_starts)
        if counts.sum() * X.shape[1] > _MOST_CELLS:
            raise mcframe.UnsupportedError(
                f"rbf-network holds its vectors dense, and {X.shape[1]:,} features are too many: use linear-svm."
            )
        vectors = class_centres(X, workspace.weights, counts, class_starts, rng)
        centre, unit = np.median(vectors, axis=0), math.sqrt((kernel.formula() or ("", {}))[1]["gamma"])

        def in_units(rows: np.ndarray) -> np.ndarray:
            return ((rows - centre) * unit).clip(-1e6, 1e6).astype(np.float32)  # A wild cell must not overflow.

        network = Network.zeros(*vectors.shape, n)
        network.vectors[:], network.weights[:] = in_units(vectors), np.eye(n).repeat(counts, axis=0) - 1 / n
        training = Training(network, lambda rows: in_units(dense(X[rows])), workspace.labels, workspace.weights, rng)
        steps = training.run(*_split(class_starts, rng), self.epochs and int(self.epochs))
        if not np.isfinite(network.flat).all():
            raise mcframe.InputError("The network's weights overflowed: scale the features, or change gamma.")
        workspace.report(mcframe.Solution(network.flat, np.empty(0), math.nan, steps, "stationary point"))
        learnt = copy.copy(kernel).set_params(gamma=unit**2 * math.exp(network.log_gamma[0]))
        moved = network.vectors.astype(float) / unit
        self.machines_ = mcframe.KernelMachines(learnt, moved, network.weights.T, network.biases.copy(), centre)

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return batch.decisions(self.machines_)

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        return scipy.special.softmax(self.scores(batch), axis=1)

    def sensitivity(self) -> float:
        return 1.0

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "highest", {"machines": self.machines_, "temperature": 1.0}


def _split(class_starts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to train on, and those to hold out."""
    counts = (np.diff(class_starts) * min(_HELD_OUT_SHARE, _MOST_HELD_OUT / class_starts[-1])).astype(int)
    held_out = np.concatenate(sample_rows(counts * (counts.sum() >= _FEWEST_HELD_OUT), class_starts, rng))
    return np.delete(np.arange(class_starts[-1]), held_out), held_out
