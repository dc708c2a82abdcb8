"""The SVM restricted to the span of a few vectors Z, which is Nyström's approximation of its kernel.

With k(Z, Z) = L Lᵀ, the features φ(x) = L⁻¹ k(Z, x) have the kernel's geometry within that span. Linear machines are
trained on them, and their weights w become coefficients L⁻ᵀ w on the vectors.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy
from scipy import sparse

import mcframe
from mcframe_primal.centres import class_centres, dense, sample_rows, share_out
from mcframe_primal.linear_svm import PrimalClassifier
from mcframe_primal.solving import WarmStart

#: This fraction of the mean k(z, z) is added to the diagonal, so that vectors may be nearly or wholly alike.
_RIDGE = 1e-6
#: Sparse rows with more features are not averaged, which would fill them.
_WIDEST_DENSE = 2048


@dataclass
class _Basis:
    """The vectors, and the features of the training rows. A search over C makes them once."""

    vectors: Any
    centre: np.ndarray | None
    #: L⁻¹.
    whitening: np.ndarray
    features: np.ndarray
    start: WarmStart = field(default_factory=WarmStart)


class ReducedSVM(PrimalClassifier):
    """An SVM of a chosen size: all its machines share so many vectors, which are k-means centres of the classes.

    Where rows cannot be averaged, as objects and wide sparse rows cannot, the vectors are training rows.
    """

    size_params = ("vectors",)

    def __init__(
        self,
        C: float = 1.0,
        vectors: int = 500,
        loss: str = "squared-hinge",
        tol: float = 1e-3,
        max_iter: int | None = None,
    ) -> None:
        self.C = C
        self.vectors = vectors
        self.loss = loss
        self.tol = tol
        self.max_iter = max_iter

    def validate(self) -> None:
        super().validate()
        self.require_number("vectors", above=1, whole=True)

    def check_kernel(self, kernel: mcframe.Kernel) -> None:
        if kernel.precomputed or not kernel.positive_definite:
            raise mcframe.UnsupportedError(
                "reduced-svm needs a kernel that it can compute and that is positive definite, and "
                f"{type(kernel).__name__.lower()} is not known to be one: use rbf, or the classifier svm."
            )

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"C": mcframe.Ladder([0.5, 4, 32])}

    def fit_all(self, tasks: mcframe.TaskSet) -> mcframe.KernelMachines:
        basis = tasks.warm_state.get(ReducedSVM)
        counts = share_out(int(self.vectors), tasks.class_starts)
        if basis is None or len(basis.whitening) != counts.sum():
            basis = tasks.warm_state[ReducedSVM] = _basis_of(tasks, counts)
        weights, biases = self.train(basis.features, tasks, basis.start)
        return mcframe.KernelMachines(tasks.kernel, basis.vectors, weights @ basis.whitening, biases, basis.centre)


def _basis_of(tasks: mcframe.TaskSet, counts: np.ndarray) -> _Basis:
    X, kernel, rng, centre = tasks.X, tasks.kernel, np.random.default_rng(tasks.seed), None
    stays_as_it_is = kernel.takes_objects or (sparse.issparse(X) and X.shape[1] > _WIDEST_DENSE)
    if stays_as_it_is:
        vectors = X[np.concatenate(sample_rows(counts, tasks.class_starts, rng))]
    else:
        vectors = class_centres(X, tasks.row_weights, counts, tasks.class_starts, rng)
        centre = np.median(vectors, axis=0) if kernel.centre_rows else np.zeros(X.shape[1])
        vectors -= centre

    def against_vectors(rows: Any) -> np.ndarray:
        return mcframe.Gram.between(kernel, *(own[:, 0] if kernel.takes_objects else own for own in (rows, vectors)))

    whitening = _inverse_factor(against_vectors(vectors), kernel)
    features, step = np.empty((X.shape[0], len(whitening)), np.float32), max(64, 2**19 // len(whitening))

    def fill(start: int) -> None:
        rows = X[start : start + step]
        features[start : start + step] = against_vectors(rows if stays_as_it_is else dense(rows) - centre) @ whitening.T

    mcframe.parallel_map(fill, range(0, X.shape[0], step))
    return _Basis(vectors, centre, whitening, features)


def _inverse_factor(K: np.ndarray, kernel: mcframe.Kernel) -> np.ndarray:
    try:
        factor = scipy.linalg.cholesky(K + _RIDGE * (K.diagonal().mean() or 1) * np.eye(len(K)), lower=True)
    except (ValueError, np.linalg.LinAlgError):
        raise mcframe.InputError(
            f"The values of the kernel {kernel!r} overflow on these rows, or are not positive definite: "
            "scale the features, or use rbf."
        ) from None
    return scipy.linalg.solve_triangular(factor, np.eye(len(K)), lower=True)
