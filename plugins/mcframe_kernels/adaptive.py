"""The kernel for tables, which learns from the labels how much each column matters.

    k(x, y) = share · exp(−Σ w min(|x − y|, cap)) + (1 − share) · exp(−‖W (x − y)‖²)

The first term weighs each column by itself, as trees do, so noise fades and a step in one column stays sharp. The
second is a Gaussian kernel on whitened rows, for classes that differ in a combination of columns.
"""

import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

import mcframe
from mcframe_kernels.distances import STEP, blend, both_distances
from mcframe_kernels.evidence import learn_weights, samples
from mcframe_kernels.whitened import dense, whitening

#: The most directions that the Gaussian term keeps.
_RANK = 64
#: The distance between two categories and between two codes, at first, where a column of numbers has a spread of 1.
_CATEGORY, _CODE = 2.0, 0.5
_NO_CAP = 1e15
#: A column may hold codes if it has over so many values, each in so many rows on average. Single precision must tell
#: them apart, so their range is at most so many times their least gap.
_FEWEST_CODES, _ROWS_A_CODE, _WIDEST_CODES = 8, 3, 1e6
#: A column's bounds lie this share of its range beyond its training values.
_SLACK = 0.1
#: So many rows look for their nearest neighbour, among about so many.
_SEEKERS, _NEIGHBOURS = 100, 5000
#: The columns are described from at most so many cells.
_MOST_CELLS = 2**23


def _coordinates(X: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
    """Return the matrix that gives the city-block coordinates, their caps, and the unit of each column.

    A number is one coordinate. So is a run of 0/1 columns of which no row has two, since its values are at least a
    cap apart. A number that may be a code, such as a postcode, gets a second one that only tells equal from unequal.
    """
    gaps = np.diff(ordered := np.sort(X, axis=0), axis=0)
    counts, is_flag = 1 + np.count_nonzero(gaps, axis=0), ((X == 0) | (X == 1)).all(axis=0)
    spreads = X.std(axis=0)
    units = np.divide(1, spreads, out=np.zeros(counts.size), where=(counts > 1) & (spreads > 0))
    least = gaps.min(axis=0, initial=np.inf, where=gaps > 0)
    may_be_codes = (counts > _FEWEST_CODES) & (_ROWS_A_CODE * counts <= len(X))
    numbers = np.flatnonzero(~is_flag & (units > 0))
    codes = np.flatnonzero(may_be_codes & (ordered[-1] - ordered[0] < _WIDEST_CODES * least))
    flags, firsts, is_taken = np.flatnonzero(is_flag), list[int](), np.ones(len(X), bool)
    for column, marks in zip(flags.tolist(), X[:, flags].T > 0, strict=True):
        is_next = column > 0 and is_flag[column - 1] and not (is_taken & marks).any()
        firsts.append(firsts[-1] if is_next else column)
        is_taken = is_taken | marks if is_next else marks
    runs, run_of = np.unique(np.array(firsts, np.intp), return_inverse=True)
    steps = np.concatenate([units[numbers], 2 * _CODE / least[codes], 2 * _CATEGORY * (1 + flags - runs[run_of])])
    caps = np.repeat([_NO_CAP, _CODE, _CATEGORY], [numbers.size, codes.size, runs.size])
    places = np.concatenate([np.arange(numbers.size + codes.size), numbers.size + codes.size + run_of])
    caps = np.pad(caps, (0, -caps.size % STEP))
    matrix = sparse.csr_array((steps, (places, np.concatenate([numbers, codes, flags]))), (caps.size, counts.size))
    return matrix, caps, np.where(is_flag, 1, units)


class Adaptive(mcframe.MappedKernel):
    """The kernel for tables: it learns each column's weight from the labels, and so needs no search of its width.

    A density needs a narrower one: with a ``gamma``, the distances to a typical row's nearest neighbour are about that.
    """

    positive_definite, density, centre_rows = True, True, False
    #: The least and the greatest value of each column. A later value beyond them counts as the nearest, as in a tree.
    bounds_: np.ndarray
    #: The matrices that give the city-block coordinates, from the left, and the whitened ones, from the right.
    coordinates_: Any
    whitening_: np.ndarray
    #: The mapped row of the training mean, from which all are measured.
    origin_: np.ndarray
    caps_: np.ndarray
    share_: float

    def __init__(self, gamma: float | None = None) -> None:
        self.gamma = gamma

    def validate(self) -> None:
        if self.gamma is not None:
            self.require_number("gamma", above=0)
        if hasattr(self, "caps_"):  # Compiled code trusts these sizes, which may have come from a file.
            (near, width), (height, far) = self.coordinates_.shape, self.whitening_.shape
            shapes = self.caps_.shape, self.origin_.shape, self.bounds_.shape
            if shapes != ((near,), (near + far,), (2, width)) or width != height or near % STEP or far % STEP:
                raise mcframe.InputError("The arrays of the adaptive kernel do not fit together.")

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"gamma": mcframe.Ladder([1, 2, 4], reach=4)} if context.narrow else {}

    def learn(self, examples: mcframe.Examples) -> Self:
        if Adaptive not in examples.memo:
            examples.memo[Adaptive] = _learnt(examples)
        learnt = copy.copy(self)
        vars(learnt).update(vars(examples.memo[Adaptive]), gamma=self.gamma)
        if self.gamma is not None:
            near, far = _to_neighbours(learnt, examples.X)
            _stretch(learnt, np.full(learnt.caps_.size, 2 * self.gamma / near), self.gamma / far)
        return learnt

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        return self if hasattr(self, "caps_") else self.learn(mcframe.Examples.unlabelled(X))

    def mapped(self, X: Any) -> np.ndarray:
        out = np.empty((X.shape[0], self.origin_.size))
        for start in range(0, X.shape[0], step := 1 + 2**18 // X.shape[1]):
            rows = dense(X[start : start + step]).clip(*self.bounds_)
            out[start : start + step] = np.hstack([(self.coordinates_ @ rows.T).T, rows @ self.whitening_])
        out -= self.origin_
        return out

    def compare(self, left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
        blend(left, right, self.caps_.astype(out.dtype), self.share_, out)

    def single_rounding(self, mapped: np.ndarray) -> float:
        # A capped difference is exactly 0 or beyond its cap. No other coordinate moves a value faster than itself.
        is_exact = np.pad(self.caps_ < _NO_CAP, (0, self.whitening_.shape[1]))
        return 2.0**-24 * (2 * float(abs(mapped[:, ~is_exact]).sum(axis=1).max()) + mapped.shape[1] ** 0.5 + 8)

    def diagonal(self, X: Any) -> np.ndarray:
        return np.ones(X.shape[0])

    def log(self, X: Any, Y: Any) -> np.ndarray:
        near, far = np.empty((2, X.shape[0], Y.shape[0]))
        both_distances(self.mapped(X), self.mapped(Y).T.copy(), self.caps_, near, far)
        return np.logaddexp(np.log(self.share_) - near, np.log1p(-self.share_) - far)

    def formula(self) -> tuple[str, dict[str, Any]] | None:
        numbers = {"bounds": self.bounds_, "coordinates": self.coordinates_.T, "caps": self.caps_}
        numbers |= {"matrix": self.whitening_, "share": self.share_}
        return ("adaptive", numbers) if type(self) is Adaptive else None


def _learnt(examples: mcframe.Examples) -> Adaptive:
    (n_rows, width), kernel = examples.X.shape, Adaptive()
    rows = np.random.default_rng(examples.seed).permutation(n_rows)[: max(1000, _MOST_CELLS // width)]
    X = dense(examples.X[rows])
    low, high = (dense(end).ravel() for end in (examples.X.min(axis=0), examples.X.max(axis=0)))
    kernel.bounds_ = np.array([low - _SLACK * (high - low), high + _SLACK * (high - low)])
    kernel.coordinates_, kernel.caps_, units = _coordinates(X)
    # The fewer the rows for each column, the less their covariance can be trusted.
    matrix = units[:, None] * whitening(X * units, examples.labels[rows], _RANK, 0.01 + width / len(X), examples.seed)
    kernel.whitening_ = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % STEP)))
    kernel.origin_ = np.concatenate([kernel.coordinates_ @ X.mean(axis=0), X.mean(axis=0) @ kernel.whitening_])
    steps = [(kernel.mapped(examples.X[own]), examples.labels[own]) for own in samples(examples)]
    near, far, kernel.share_ = learn_weights(steps, kernel.caps_)
    _stretch(kernel, near, far)
    return kernel


def _stretch(kernel: Adaptive, near: np.ndarray, far: float) -> None:
    """Multiply each term of the city-block distance, and the squared distance."""
    own = kernel.coordinates_
    kernel.coordinates_ = sparse.csr_array(
        (own.data * near.repeat(np.diff(own.indptr)), own.indices, own.indptr), own.shape
    )
    kernel.caps_ = np.where(kernel.caps_ < _NO_CAP, kernel.caps_ * near, _NO_CAP)
    kernel.whitening_ = kernel.whitening_ * far**0.5
    kernel.origin_ = kernel.origin_ * np.pad(near, (0, kernel.whitening_.shape[1]), constant_values=far**0.5)


def _to_neighbours(kernel: Adaptive, X: Any) -> np.ndarray:
    """Return the median of each of the two distances from a row to its nearest different one."""
    mapped = kernel.mapped(X[:: 1 + X.shape[0] // _NEIGHBOURS])
    rows = mapped[:: 1 + len(mapped) // _SEEKERS].copy()
    both_distances(rows, mapped.T.copy(), kernel.caps_, *(distances := np.empty((2, len(rows), len(mapped)))))
    nearest = np.median(distances.min(axis=2, initial=np.inf, where=distances > 1e-12), axis=1)
    return np.where(np.isfinite(nearest), nearest, 1)
