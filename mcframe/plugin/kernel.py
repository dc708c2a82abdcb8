"""The kernel: a function of two sets of rows, and the base classes that make one fast or give it a gamma."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from mcframe.plugin.component import Component
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError


class Examples(NamedTuple):
    """The labelled rows that a kernel may learn from. None of them is ever a test row."""

    X: Rows
    #: The class of each row, from 0.
    labels: Array
    #: The same number for rows that are not independent, such as those of one subject; or None if all are.
    groups: Array | None
    #: The seed for any random choice.
    seed: int
    #: What a kernel leaves here is there again for every other setting on these rows. Use a key of your own.
    memo: dict[Any, Any]

    @classmethod
    def unlabelled(cls, X: Rows) -> "Examples":
        """Return rows that are all of one class."""
        return cls(X, np.zeros(X.shape[0], np.intp), None, 0, {})


class Kernel(Component, ABC):
    """A symmetric function k(x, y). Only ``__call__`` is required."""

    #: Every Gram matrix is positive semi-definite, so a solver may call its answer an optimum.
    positive_definite: bool = False
    #: Non-negative and falling with distance, as the density strategies require.
    density: bool = False
    #: ``__call__`` accepts CSR matrices. Otherwise sparse rows reach it in small dense blocks.
    takes_sparse: bool = False
    #: Subtract the training mean from all rows first. It keeps a large offset from drowning the values.
    centre_rows: bool = False
    #: The rows are kernel values already, one column for each training row.
    precomputed: bool = False
    #: A row is one object, such as a string or a graph, and every method gets flat arrays of them.
    takes_objects: bool = False

    @abstractmethod
    def __call__(self, X: Rows, Y: Rows) -> Array:
        """Return the block of values k(x, y), with one row for each row of X and one column for each of Y."""

    def diagonal(self, X: Rows) -> Array:
        """Return k(x, x) for each row."""
        blocks = (X[start : start + 64] for start in range(0, X.shape[0], 64))
        return np.concatenate([np.diagonal(self(block, block)) for block in blocks])

    def log(self, X: Rows, Y: Rows) -> Array:
        """Return log k(x, y). A density kernel overrides this to stay exact where k underflows."""
        with np.errstate(divide="ignore"):
            return np.log(self(X, Y))

    def learn(self, examples: Examples) -> "Kernel":
        """Return the kernel that suits these labelled rows, and leave ``self`` as it is. `resolve` is called on it.

        Every fold calls it anew, also on a kernel that has learnt before, so that no held-out label is seen.
        """
        return self

    def resolve(self, X: Rows, weights: Array) -> Self:
        """Return a kernel whose data-dependent defaults are fixed from these training rows.

        It is called once for each training set, and calibration calls it again on the result for each of its folds.
        Return a copy rather than changing ``self``.
        """
        return self

    def examples(self) -> Sequence[Any] | None:
        """For a kernel on objects that are not strings: some different ones, on which the conformance kit tries it."""
        return None

    def formula(self) -> tuple[str, dict[str, Any]] | None:
        """Return the name and the numbers of a standard formula that gives this kernel, or None if there is none.

        It is for code that cannot call Python, such as a solver on another device. The names are "linear", "rbf"
        (gamma), "poly" (gamma, coef0, degree) and "tanh" (gamma, coef0), with LIBSVM's meanings, and "laplace" (gamma).
        "whitened" is the dot product after both rows are multiplied by ``matrix``. "adaptive" clips them to the two
        rows of ``bounds``, and is then share · exp(−Σ min(abs(Δ coordinates), caps)) + (1 − share) · exp(−‖Δ matrix‖²).
        """
        return None


class ProfileKernel(Kernel):
    """A kernel that is a function, its profile, of one number that the engine computes and shares."""

    @abstractmethod
    def profile(self, values: Array) -> Array:
        """Return the kernel value for each element of ``values``."""

    def compiled_profile(self) -> tuple[Callable[[Array, Array], None], Sequence[float]] | None:
        """Return the profile as a `mcframe.compiled` function, and the numbers to pass to it.

        ``function(values, parameters)`` overwrites a flat array of single or double precision.
        The solver then computes rows without leaving compiled code.
        """
        return None


class DistanceKernel(ProfileKernel):
    """A kernel of the squared distance ‖x − y‖². Only `profile` is required."""

    centre_rows = True

    def log_profile(self, values: Array) -> Array:
        """Return the logarithm of `profile`. A density kernel overrides this to stay exact far from all rows."""
        with np.errstate(divide="ignore"):
            return np.log(self.profile(values))

    def __call__(self, X: Rows, Y: Rows) -> Array:
        return self.profile(_squared_distances(X, Y))

    def log(self, X: Rows, Y: Rows) -> Array:
        return self.log_profile(_squared_distances(X, Y))


class DotKernel(ProfileKernel):
    """A kernel of the dot product x·y. Only `profile` is required."""

    def __call__(self, X: Rows, Y: Rows) -> Array:
        return self.profile(np.asarray(X, dtype=float) @ np.asarray(Y, dtype=float).T)


class MappedKernel(Kernel):
    """A kernel that maps each row once, and then compares mapped rows in compiled code."""

    centre_rows = takes_sparse = True

    @abstractmethod
    def mapped(self, X: Rows) -> Array:
        """Return a dense row of doubles for each row."""

    @abstractmethod
    def compare(self, left: Array, right: Array, out: Array) -> None:
        """Fill ``out`` with the values between the rows of ``left`` and the columns of ``right``.

        All three are C-contiguous, and in the same precision.
        """

    def single_rounding(self, mapped: Array) -> float:
        """Return the largest error of a value among these rows in single precision, or infinity to forbid that."""
        return np.inf

    def __call__(self, X: Rows, Y: Rows) -> Array:
        self.compare(self.mapped(X), self.mapped(Y).T.copy(), out := np.empty((X.shape[0], Y.shape[0])))
        return out


def _squared_distances(X: Rows, Y: Rows) -> Array:
    from scipy.spatial.distance import cdist

    return cdist(X, Y, "sqeuclidean")


def scale_gamma(X: Any, weights: np.ndarray | None = None) -> float:
    """Return scikit-learn's "scale", 1 / (features × variance of all cells), counting each row by its weight."""
    fractions = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(fractions @ np.ravel(X.sum(axis=1, dtype=float))) / X.shape[1]
        if sparse.issparse(X):
            counts = np.diff(X.indptr)
            total = (
                np.repeat(fractions, counts) @ (X.data - np.float64(mean)) ** 2
                + fractions @ (X.shape[1] - counts) * mean**2
            )
        else:
            blocks = ((X[i : i + 1024] - np.float64(mean), fractions[i : i + 1024]) for i in range(0, X.shape[0], 1024))
            total = sum(part @ np.einsum("ij,ij->i", block, block) for block, part in blocks)
    return 1 / float(total) if 1e-300 < total < np.inf else 1.0


class GammaKernel(Kernel):
    """A kernel whose ``__init__`` takes ``gamma``: a number, "scale" or "auto" (1 / features). Read it as `rate`."""

    gamma: Any

    def validate(self) -> None:
        """Refuse a gamma that is neither a positive number nor one of the two words."""
        if not isinstance(self.gamma, str):
            self.require_number("gamma", above=0)
        elif self.gamma not in ("scale", "auto"):
            raise InputError(f"gamma must be a number above 0, 'scale' or 'auto', not {self.gamma!r}.")

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        """Return a copy whose gamma is a number."""
        if not isinstance(self.gamma, str):
            return self
        return copy.copy(self).set_params(gamma=scale_gamma(X, weights) if self.gamma == "scale" else 1 / X.shape[1])

    @property
    def rate(self) -> float:
        """gamma as a number."""
        if isinstance(self.gamma, str):
            raise InputError(f"gamma={self.gamma!r} depends on training rows: give a number, or use a fitted kernel_.")
        return float(self.gamma)
