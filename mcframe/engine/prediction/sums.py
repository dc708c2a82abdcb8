"""Summing chosen machines at chosen rows, from a block that holds each row's kernel values against every vector."""

from typing import NamedTuple

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.jit import compiled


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
