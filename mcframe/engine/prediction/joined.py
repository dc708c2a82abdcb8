"""Joining the machines of several fits into one set, so that each kernel value is computed once for all of them."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines, Machines
from mcframe.runtime.arrays import Rows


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
