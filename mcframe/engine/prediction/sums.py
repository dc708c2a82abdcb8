"""The compiled sums from kernel values to decision values: all machines by strips, or chosen ones at chosen rows.

A strip is a run of one class's vectors. Only some machines use that class (N − 1 of the N(N − 1)/2
pairs), so a strip's coefficients are a small dense matrix, and each kernel value is computed once.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from mcframe.engine.kernels.loops import CompiledKernel, kernel_tile
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.jit import compiled


class Strips(NamedTuple):
    """The strips of a set of machines, flattened for compiled code."""

    #: Strip s has the vectors from ``edges[s]`` up to ``edges[s + 1]``.
    edges: Array
    widest: int
    #: The machines that use each strip, one strip after another, and where each strip's begin.
    machines: Array
    machine_starts: Array
    #: Each strip's machines × vectors matrix, likewise.
    coefficients: Array
    coefficient_starts: Array


def cut_strips(coefficients: Any, class_starts: Array, sparse_rows: bool, dtype: Precision) -> Strips:
    """Cut the strips of a sparse machines × vectors matrix."""
    by_vector, width = coefficients.tocsc(), 4096 if sparse_rows else 384
    cuts = [np.linspace(a, b, -(-(b - a) // width) + 1) for a, b in itertools.pairwise(class_starts)]
    edges = np.unique(np.concatenate(cuts).round().astype(np.int64))
    users, blocks = [np.empty(0, np.int64)], [np.empty(0, dtype)]
    for left, right in itertools.pairwise(edges):
        entries = slice(by_vector.indptr[left], by_vector.indptr[right])
        machines, rows = np.unique(by_vector.indices[entries], return_inverse=True)
        block = np.zeros((machines.size, right - left), dtype)
        columns = np.repeat(np.arange(right - left), np.diff(by_vector.indptr[left : right + 1]))
        block[rows, columns] = by_vector.data[entries]
        users.append(machines)
        blocks.append(block.ravel())
    return Strips(
        edges,
        int(np.diff(edges).max(initial=0)),
        np.concatenate(users),
        np.cumsum([part.size for part in users]),
        np.concatenate(blocks),
        np.cumsum([part.size for part in blocks]),
    )


@compiled
def add_strip(tile: Array, strips: Strips, s: int, buffer: Array, out: Array) -> None:
    """Add strip s to ``out``, machines × rows, from its kernel values ``tile``, rows × vectors."""
    machines = strips.machines[strips.machine_starts[s] : strips.machine_starts[s + 1]]
    block = strips.coefficients[strips.coefficient_starts[s] : strips.coefficient_starts[s + 1]]
    sums = buffer[: machines.size * len(tile)].reshape(machines.size, len(tile))
    if machines.size == 1:  # A matrix product would first copy the whole tile.
        np.dot(tile, block, sums[0])
    else:
        np.dot(block.reshape(machines.size, tile.shape[1]), tile.T, sums)
    for k in range(machines.size):
        source, target = sums[k], out[machines[k]]
        for t in range(target.size):
            target[t] += source[t]


@compiled
def add_all_strips(
    left: Array, right: Array, strips: Strips, kernel: CompiledKernel, buffer: Array, out: Array
) -> None:
    """Call `add_strip` for every strip, without returning to Python in between."""
    for s in range(strips.edges.size - 1):
        tile = kernel_tile(left, right[strips.edges[s] : strips.edges[s + 1]], kernel, buffer)
        add_strip(tile, strips, s, buffer[tile.size :], out)


class PairTable(NamedTuple):
    """The coefficients of pair machines, laid out so that a machine's sum is two dense dot products."""

    #: The coefficient of each vector (a column) in the machine of its own class against each other class (a row).
    by_opponent: Array
    #: Class c has the vectors from ``class_starts[c]`` up to ``class_starts[c + 1]``.
    class_starts: Array
    #: The two classes of each machine.
    first: Array
    second: Array


def pair_table(coefficients: tuple[Array, Array, Array], class_starts: Array) -> PairTable | None:
    """Lay out CSR coefficients, or return None unless each machine is a pair of only its own classes' vectors."""
    (starts, vectors, weights), n_classes = coefficients, class_starts.size - 1
    if starts.size - 1 != n_classes * (n_classes - 1) // 2:
        return None
    first, second = map(np.ascontiguousarray, np.triu_indices(n_classes, 1))
    machines = np.repeat(np.arange(first.size), np.diff(starts))
    own = np.searchsorted(class_starts, vectors, side="right") - 1
    if not ((own == first[machines]) | (own == second[machines])).all():
        return None
    by_opponent = np.zeros((n_classes, class_starts[-1]), weights.dtype)
    by_opponent[(first + second)[machines] - own, vectors] = weights
    return PairTable(by_opponent, class_starts, first, second)


@compiled
def pair_sums(values: Array, table: PairTable, machines: Array, rows: Array) -> Array:
    """Sum pair machine ``machines[k]`` at row ``rows[k]`` of the kernel values, without its bias."""
    out, starts = np.zeros(rows.size), table.class_starts
    for k in range(rows.size):
        low, high = table.first[machines[k]], table.second[machines[k]]
        for own, other in ((low, high), (high, low)):
            kernel = values[rows[k], starts[own] : starts[own + 1]]
            weights = table.by_opponent[other, starts[own] : starts[own + 1]]
            total = values.dtype.type(0)
            for t in range(kernel.size):
                total += kernel[t] * weights[t]
            out[k] += total
    return out


@compiled
def machine_sums(values: Array, coefficients: tuple[Array, Array, Array], machines: Array, rows: Array) -> Array:
    """As `pair_sums`, for any machines, whose coefficients are in CSR form."""
    (starts, vectors, weights), out = coefficients, np.zeros(rows.size)
    for k in range(rows.size):
        for entry in range(starts[machines[k]], starts[machines[k] + 1]):
            out[k] += values[rows[k], vectors[entry]] * weights[entry]
    return out


@compiled
def dense_sums(values: Array, coefficients: Array, machines: Array, rows: Array) -> Array:
    """As `pair_sums`, for machines that have a coefficient for every vector."""
    out = np.empty(rows.size)
    for k in range(rows.size):
        row, machine, total = np.uint64(rows[k]), np.uint64(machines[k]), values.dtype.type(0)
        for t in range(values.shape[1]):
            total += values[row, t] * coefficients[machine, t]
        out[k] = total
    return out
