"""Evaluating all machines at once, a strip of support vectors at a time.

A strip is a run of one class's vectors. Only some machines use that class (N − 1 of the N(N − 1)/2
pairs), so a strip's coefficients are a small dense matrix, and each kernel value is computed once.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from mcframe.engine.kernels.compiled.loops import CompiledKernel, kernel_tile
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
        block[rows, np.repeat(np.arange(right - left), np.diff(by_vector.indptr[left : right + 1]))] = by_vector.data[
            entries
        ]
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
