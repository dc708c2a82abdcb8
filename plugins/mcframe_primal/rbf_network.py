"""A radial basis function network: the form of an SVM with the Gaussian kernel, whose vectors are trained too."""

import copy
import math
import warnings
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import HeldOut, TemperatureScaled
from mcframe_primal.centres import class_centres, dense, share_out
from mcframe_primal.network import Network, Training

#: This share of the rows is held out, up to so many. With too few rows or groups to judge by, none is.
_HELD_OUT_SHARE, _MOST_HELD_OUT, _FEWEST_HELD_OUT = 0.05, 10_000, 100
#: The most numbers in the vectors, which are dense whatever the rows are.
_MOST_CELLS = 2**25
#: Beyond this many kernel widths from the centre, single precision loses the distances between rows.
_FARTHEST = 2000


class RBFNetwork(TemperatureScaled):
    """A chosen number of Gaussian units, moved by gradient descent in flat memory. It is for very many rows.

    It gives probabilities. It is no SVM, and reaches no optimum: it stops after so many ``epochs``, or by default
    after 3 to 30 by the number of rows, or sooner if held-out rows stop improving. It also learns gamma.
    By default it has 500 ``vectors``, or two for each class if that is more.
    """

    uses_classifier = uses_solver = False
    learns_kernel = True
    size_params = ("vectors",)
    probability = True
    final_params = ()
    temperature_ = 1.0

    def __init__(self, vectors: int | None = None, epochs: int | None = None) -> None:
        self.vectors = vectors
        self.epochs = epochs

    def validate(self) -> None:
        if self.vectors is not None:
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
        """Calibrate on the rows that stop the training early, or where there are none on folds."""
        share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / workspace.labels.size)
        rows, held_out = workspace.validation_split(share, _FEWEST_HELD_OUT)
        if held_out.size:
            scores = self._descend(workspace, rows, held_out).scores(held_out)
            labels, weights = workspace.labels[held_out], workspace.weights[held_out]
            self.calibrate(HeldOut(scores[:, :, None], labels, weights, workspace.cases(held_out)))
        else:
            super().fit(workspace)

    def train(self, workspace: mcframe.Workspace) -> None:
        self._descend(workspace, np.arange(workspace.labels.size), np.empty(0, np.intp))

    def _descend(self, workspace: mcframe.Workspace, rows: np.ndarray, held_out: np.ndarray) -> Training:
        X, n, rng = workspace.X, workspace.n_classes, np.random.default_rng(workspace.seed)
        class_starts, kernel = workspace.labels[rows].searchsorted(np.arange(n + 1)), workspace.kernel
        counts = share_out(int(self.vectors or max(500, 2 * n)), class_starts)
        if counts.sum() * X.shape[1] > _MOST_CELLS:
            raise mcframe.UnsupportedError(
                f"rbf-network holds its vectors dense, and {X.shape[1]:,} features are too many: use linear-svm."
            )
        vectors = class_centres(X, workspace.weights, counts, class_starts, rng, rows)
        centre, unit = np.median(vectors, axis=0), math.sqrt((kernel.formula() or ("", {}))[1]["gamma"])

        if np.quantile(np.linalg.norm((vectors - centre).clip(-1e100, 1e100), axis=1), 0.95) * unit > _FARTHEST:
            warnings.warn(
                "Some rows lie so far from the others that rbf-network, which trains in single precision, may not "
                "learn them: use robust scaling, or the classifier reduced-svm.",
                stacklevel=1,
            )

        def in_units(rows: np.ndarray) -> np.ndarray:
            return ((rows - centre) * unit).clip(-1e6, 1e6).astype(np.float32)  # An outlier must not overflow.

        network = Network.zeros(vectors.shape, n)
        network.vectors[:], network.weights[:] = in_units(vectors), np.eye(n).repeat(counts, axis=0) - 1 / n
        training = Training(network, lambda rows: in_units(dense(X[rows])), workspace.labels, workspace.weights, rng)
        steps = training.run(rows, held_out, self.epochs and int(self.epochs))
        if not np.isfinite(network.flat).all():
            raise mcframe.InputError("The network's weights overflowed: scale the features, or change gamma.")
        workspace.report(mcframe.Solution(network.flat, np.empty(0), math.nan, steps, "stationary point"))
        learnt = copy.copy(kernel).set_params(gamma=unit**2 * math.exp(network.log_gamma[0]))
        moved = network.vectors.astype(float) / unit
        self.machines_ = mcframe.KernelMachines(learnt, moved, network.weights.T, network.biases.copy(), centre)
        return training

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        return batch.decisions(self.machines_)

    def sensitivity(self) -> float:
        return 1.0

    def formula(self) -> tuple[str, dict[str, Any]]:
        return "highest", {"machines": self.machines_, "temperature": self.temperature_}
