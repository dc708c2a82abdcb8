"""Trained machines, as read-only data, and the joining of several fits' machines to share their kernel values."""

import copy
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from mcframe.plugin.classifier import Machine
from mcframe.plugin.kernel import Kernel
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class KernelMachines:
    """Machines f(x) = Σⱼ coefficients[m, j] · kernel(x − centre, vectors[j]) + biases[m], which share their vectors.

    The vectors may be any rows. Only machines that were expanded from training rows have `support` and `class_starts`.
    """

    #: A kernel whose data-dependent defaults are fixed.
    kernel: Kernel
    #: One row per vector, dense or CSR, measured from the centre. For a precomputed kernel each holds a column number,
    #: and for a kernel on objects each holds one object.
    vectors: Rows
    #: A CSR matrix of machines × vectors, and one number for each machine.
    coefficients: Any
    biases: Array
    #: What is subtracted from each row first; None for nothing.
    centre: Array | None = None
    #: Where each vector is among the rows that the user trained on.
    support: Array | None = None
    #: The vectors are sorted by class, and class c has those from ``class_starts[c]`` up to ``class_starts[c + 1]``.
    class_starts: Array | None = None

    def __post_init__(self) -> None:
        coefficients = self.coefficients
        _freeze(self, "coefficients", coefficients if sparse.issparse(coefficients) else sparse.csr_array(coefficients))
        for name, dtype in (
            ("vectors", object if self.kernel.takes_objects else float),
            ("biases", float),
            ("centre", float),
            ("support", int),
            ("class_starts", int),
        ):
            _freeze(self, name, getattr(self, name), dtype)
        # Compiled code indexes by these shapes without checking them.
        n_vectors, starts = self.vectors.shape[0], self.class_starts
        centred = self.centre is None or self.kernel.precomputed or self.centre.shape == self.vectors.shape[1:]
        if not (self.vectors.ndim == 2 and self.coefficients.shape == (*self.biases.shape, n_vectors) and centred):
            raise InputError(
                "KernelMachines need a matrix of vectors, a row of coefficients for each bias, a column for each "
                "vector, and a centre as wide as the vectors."
            )
        if starts is not None and not (
            starts[0] == 0 and starts[-1] == n_vectors and (starts[1:] >= starts[:-1]).all()
        ):
            raise InputError("class_starts must rise from 0 to the number of vectors.")

    def __len__(self) -> int:
        return self.biases.size

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt(self)

    def uncentred_vectors(self) -> Rows:
        """Return the vectors with the centre added back: the training rows, but for rounding."""
        if self.centre is None or self.kernel.precomputed or not self.centre.any():
            return self.vectors
        if not sparse.issparse(self.vectors):
            return self.vectors + self.centre
        ones = sparse.csr_array(np.ones((self.vectors.shape[0], 1)))
        return self.vectors + ones @ sparse.csr_array(self.centre[None])

    def as_linear(self) -> "LinearMachines | None":
        """Return the same machines as weights on the features, or None unless the kernel is the linear one."""
        if (self.kernel.formula() or ("",))[0] != "linear":
            return None
        weights = self.coefficients @ self.vectors
        return LinearMachines(weights, self.biases if self.centre is None else self.biases - weights @ self.centre)

    def pair_coefficients(self) -> Array | None:
        """Return the coefficients of pair machines in LIBSVM's layout, or None if the machines are not such.

        There is one column per vector. Its rows are for the machines against each other class, in order.
        """
        if (rows := pair_rows(self)) is None:
            return None
        table = np.zeros((len(np.asarray(self.class_starts)) - 2, self.vectors.shape[0]))
        table[rows, self.coefficients.indices] = self.coefficients.data
        return table


@dataclass(frozen=True, eq=False)
class LinearMachines:
    """Machines f(x) = weights[m] · x + biases[m]."""

    #: One row per machine and one column per feature. Sparse weights are held as CSC, since a sparse row reads all
    #: the weights of a few features.
    weights: Rows
    biases: Array

    def __post_init__(self) -> None:
        _freeze(self, "weights", self.weights, layout=sparse.csc_array)
        _freeze(self, "biases", self.biases)
        if self.weights.ndim != 2 or self.weights.shape[:1] != self.biases.shape:
            raise InputError("LinearMachines need one row of weights for each bias.")

    def __len__(self) -> int:
        return self.biases.size

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt(self)


@dataclass(frozen=True, eq=False)
class OpaqueMachines:
    """Machines that are known only through their ``decision_function``."""

    machines: list[Machine]

    def __len__(self) -> int:
        return len(self.machines)


Machines: TypeAlias = KernelMachines | LinearMachines | OpaqueMachines


def pair_rows(machines: KernelMachines) -> Array | None:
    """Return each stored coefficient's row in `pair_coefficients`; or None unless each pair uses only its own rows."""
    n = 0 if machines.class_starts is None else machines.class_starts.size - 1
    if machines.class_starts is None or 2 * len(machines) != n * (n - 1):
        return None
    first, second = (side.repeat(np.diff(machines.coefficients.indptr)) for side in np.triu_indices(n, 1))
    own = machines.class_starts.searchsorted(machines.coefficients.indices, side="right") - 1
    return np.where(own == first, second - 1, first) if ((own == first) | (own == second)).all() else None


def _freeze(machines: Any, name: str, value: Any, dtype: type = float, layout: type = sparse.csr_array) -> None:
    """Set a field to a read-only form of an array or a sparse matrix. The caller's own array stays writable."""
    if sparse.issparse(value):
        if type(value) is layout:
            value = copy.copy(value)  # SciPy's copy checks the format anew, which takes longer than a small fit.
            value.data, value.indices, value.indptr = value.data.copy(), value.indices.copy(), value.indptr.copy()
        else:
            value = layout(value, copy=True)
        value.data = value.data.astype(float, copy=False)
        value.sum_duplicates()  # Or SciPy would sort it in place later, while threads read it.
        for array in (value.data, value.indices, value.indptr):
            array.flags.writeable = False
    elif value is not None:
        value = np.asarray(value, dtype=dtype).view()
        value.flags.writeable = False
    object.__setattr__(machines, name, value)


def _rebuilt(machines: Any) -> tuple[Any, ...]:
    """Pickle through the constructor, so that the copy is read-only too."""
    return type(machines), tuple(getattr(machines, field.name) for field in fields(machines))


class Joined(NamedTuple):
    """One set of machines, and where each of the sets that it was made of lies in it."""

    machines: KernelMachines
    parts: Mapping[Machines, slice]


def join(sets: Sequence[Machines]) -> Joined | None:
    """Join sets that were expanded from the same training rows with the same kernel. Any others give None."""
    own = [one for one in sets if isinstance(one, KernelMachines)]
    supports = [one.support for one in own if one.support is not None]
    starts = [one.class_starts for one in own if one.class_starts is not None]
    if not 1 < len(sets) == len(supports) == len(starts):
        return None
    first, n_classes = own[0], len(starts[0]) - 1
    if first.kernel.takes_objects:  # They may have no test of equality.
        return None
    if any(one.kernel is not first.kernel or np.any(one.centre != first.centre) for one in own):
        return None
    support = np.concatenate(supports)
    classes = np.concatenate([np.arange(len(edges) - 1).repeat(edges[1:] - edges[:-1]) for edges in starts])
    _, kept, position = np.unique(classes * (support.max(initial=0) + 1) + support, True, True)
    stacked = (sparse.vstack if sparse.issparse(first.vectors) else np.vstack)([one.vectors for one in own])
    vectors = stacked[kept]
    if _differ(vectors[position], stacked):  # A plugin has moved some vectors.
        return None
    columns = np.split(position, np.cumsum([one.vectors.shape[0] for one in own[:-1]]))
    matrices = [one.coefficients for one in own]
    entries = (
        np.concatenate([matrix.data for matrix in matrices]),
        np.concatenate([new[matrix.indices] for new, matrix in zip(columns, matrices, strict=True)]),
        np.concatenate([[0], *(matrix.indptr[1:] - matrix.indptr[:-1] for matrix in matrices)]).cumsum(),
    )
    biases, class_starts = np.concatenate([one.biases for one in own]), classes[kept].searchsorted(range(n_classes + 1))
    coefficients = sparse.csr_array(entries, shape=(biases.size, kept.size))
    machines = KernelMachines(first.kernel, vectors, coefficients, biases, first.centre, support[kept], class_starts)
    spans = itertools.pairwise(itertools.accumulate(map(len, own), initial=0))
    return Joined(machines, {one: slice(*span) for one, span in zip(own, spans, strict=True)})


def _differ(a: Rows, b: Rows) -> bool:
    return bool((a != b).nnz if sparse.issparse(a) else (a != b).any())
