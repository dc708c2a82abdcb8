"""Sums of kernel values, Σ weight · k(row, vector), for few features and a compiled profile.

Rows are taken a panel at a time: as many as fill 128 bytes, one in each SIMD lane. Vectors are taken a block at a time.
A block's products, their profile and their weighted sums then all happen in the fastest cache, and a weight of 0
costs nothing. Rows and vectors both come as left operands: x for a dot kernel, and (x, ‖x‖², 1) for a distance.
"""

from typing import NamedTuple

import numpy as np

from mcframe.engine.kernels.loops import DISTANCE, CompiledKernel
from mcframe.engine.kernels.simd import GROUP, NARROW_PANEL_BYTES, PANEL_BYTES, add_terms, group_products
from mcframe.runtime.arrays import Array
from mcframe.runtime.jit import call_profile, compiled

#: Up to this many features, a kernel value is computed faster than it is fetched from memory.
NARROW = 64
#: The vectors of a block, whose values take 18 kB. A multiple of `GROUP`, and a position in it fits a byte.
_BLOCK = 144
#: The positions of terms that use every vector of a block.
_IN_ORDER = np.arange(_BLOCK, dtype=np.uint8)


class Terms(NamedTuple):
    """The weights of several sums, arranged by block. A run is one sum's terms within one block."""

    #: Block b has the runs from ``runs[b]`` up to ``runs[b + 1]``.
    runs: Array
    #: Run r belongs to sum ``owners[r]``, and has the terms from ``starts[r]`` up to ``starts[r + 1]``.
    owners: Array
    starts: Array
    #: Each term's vector, by its position in the block, and its weight.
    positions: Array
    weights: Array


@compiled
def arrange_terms(owners: Array, vectors: Array, weights: Array, n_vectors: int) -> Terms:
    """Arrange the `Terms` of a list of (sum, vector, weight), which is best sorted by sum."""
    ends = np.zeros(-(-n_vectors // _BLOCK) + 1, np.int64)
    for vector in vectors:
        ends[vector // _BLOCK + 1] += 1
    for b in range(1, ends.size):
        ends[b] += ends[b - 1]
    by_block, positions, arranged = np.empty_like(owners), np.empty(owners.size, np.uint8), np.empty_like(weights)
    for term in range(owners.size):
        b, position = divmod(vectors[term], _BLOCK)
        by_block[ends[b]], positions[ends[b]], arranged[ends[b]] = owners[term], position, weights[term]
        ends[b] += 1
    runs, starts, count = np.zeros_like(ends), np.empty(owners.size + 1, np.int64), 0
    for b in range(ends.size - 1):
        first = ends[b - 1] if b else 0
        for term in range(first, ends[b]):
            if term == first or by_block[term] != by_block[count - 1]:
                by_block[count], starts[count] = by_block[term], term
                count += 1
        runs[b + 1] = count
    starts[count] = owners.size
    return Terms(runs, by_block[:count].copy(), starts[: count + 1].copy(), positions, arranged)


@compiled
def _buffers(operand: Array) -> tuple[Array, Array]:
    """Allocate room for a panel and for a block's values, each starting on a cache line."""
    lanes, width = PANEL_BYTES // operand.itemsize, operand.shape[1]
    room = np.empty((width + _BLOCK + 1) * lanes, operand.dtype)
    start = (64 - np.int64(room.ctypes.data) % 64) // operand.itemsize
    return room[start : start + width * lanes].reshape(width, lanes), room[start + width * lanes :]


@compiled
def _pack(operand: Array, rows: Array, kernel: CompiledKernel, panel: Array) -> None:
    """Make a right operand of some rows, one per lane. Spare lanes repeat the last row."""
    width, lanes = panel.shape
    factor = operand.dtype.type(-2 if kernel.kind == DISTANCE else 1)
    for lane in range(lanes):
        row = np.uint64(rows[min(lane, rows.size - 1)])
        for f in range(width):
            panel[f, lane] = factor * operand[row, f]
        if kernel.kind == DISTANCE:
            panel[width - 2, lane], panel[width - 1, lane] = 1, operand[row, width - 2]


@compiled
def _fill_block(
    vectors: Array, chosen: Array, start: int, stop: int, panel: Array, kernel: CompiledKernel, tile: Array
) -> None:
    """Compute the kernel values of a panel against ``vectors[chosen[start:stop]]``, one vector per row of the tile."""
    (width, lanes), is_distance = panel.shape, kernel.kind == DISTANCE
    for first in range(start, stop, GROUP):
        group_products(lanes, vectors, width, chosen, first, stop - 1, panel, is_distance, tile, first - start)
    call_profile(kernel.profile, tile[: (stop - start) * lanes], kernel.parameters)


@compiled
def _add_sums(
    vectors: Array, chosen: Array, terms: Terms, panel: Array, kernel: CompiledKernel, tile: Array, sums: Array
) -> None:
    for b in range(terms.runs.size - 1):
        _fill_block(vectors, chosen, b * _BLOCK, min((b + 1) * _BLOCK, chosen.size), panel, kernel, tile)
        for r in range(terms.runs[b], terms.runs[b + 1]):
            start, stop = terms.starts[r], terms.starts[r + 1]
            add_terms(panel.shape[1], tile, terms.positions, terms.weights, start, stop, sums, terms.owners[r])


@compiled
def all_sums(
    operand: Array,
    rows: Array,
    vectors: Array,
    chosen: Array,
    terms: Terms,
    biases: Array,
    kernel: CompiledKernel,
    out: Array,
) -> None:
    """Compute every sum (a row of ``out``) at each of ``operand[rows]``. The terms index ``vectors[chosen]``."""
    panel, tile = _buffers(operand)
    lanes = panel.shape[1]
    sums = np.empty((len(out), lanes), out.dtype)
    for i in range(0, rows.size, lanes):
        _pack(operand, rows[i : i + lanes], kernel, panel)
        sums[:] = 0
        _add_sums(vectors, chosen, terms, panel, kernel, tile, sums)
        for s in range(len(out)):
            for lane in range(min(lanes, rows.size - i)):
                out[s, np.uint64(i + lane)] = sums[s, lane] + biases[s]


@compiled
def coupled_sums(
    operand: Array,
    rows: Array,
    groups: Array,
    chosen: Array,
    terms: Terms,
    n_sums: int,
    coupling: float,
    kernel: CompiledKernel,
    out: Array,
) -> None:
    """With one sum for each group, give each row its own group's sum plus ``coupling`` times the others."""
    panel, tile = _buffers(operand)
    lanes = panel.shape[1]
    sums, total = np.empty((n_sums, lanes)), np.empty(lanes)
    for i in range(0, rows.size, lanes):
        _pack(operand, rows[i : i + lanes], kernel, panel)
        sums[:], total[:] = 0, 0
        _add_sums(operand, chosen, terms, panel, kernel, tile, sums)
        for g in range(n_sums):
            for lane in range(lanes):
                total[lane] += sums[g, lane]
        for lane in range(min(lanes, rows.size - i)):
            g = groups[i + lane]
            out[i + lane] = coupling * total[lane] + ((1 - coupling) * sums[g, lane] if g < n_sums else 0.0)


@compiled
def chosen_sums(
    operand: Array,
    rows: Array,
    asked: Array,
    vectors: Array,
    matrix: tuple[Array, Array, Array],
    kernel: CompiledKernel,
) -> Array:
    """Compute sum ``asked[k]`` at ``operand[rows[k]]``, from its own vectors alone. ``matrix`` has the CSR weights.

    Rows that ask for the same sum share panels, which are narrow where they would leave half of a wide one empty.
    """
    starts, chosen, weights = matrix
    ends = np.zeros(starts.size, np.int64)
    for s in asked:
        ends[s + 1] += 1
    for s in range(1, ends.size):
        ends[s] += ends[s - 1]
    order, sorted_rows = np.empty(rows.size, np.int64), np.empty(rows.size, np.int64)
    for k, s in enumerate(asked):
        order[ends[s]], sorted_rows[ends[s]] = k, rows[k]
        ends[s] += 1
    wide, tile = _buffers(operand)
    lanes = NARROW_PANEL_BYTES // wide.itemsize
    narrow = wide.reshape(-1)[: len(wide) * lanes].reshape(len(wide), lanes)
    sums, out, i = np.empty(wide.shape[1]), np.empty(rows.size), 0
    while i < rows.size:
        s = asked[order[i]]
        panel = wide if ends[s] - i > 2 * lanes else narrow
        count = min(panel.shape[1], ends[s] - i)
        _pack(operand, sorted_rows[i : i + count], kernel, panel)
        sums[:] = 0
        for start in range(starts[s], starts[s + 1], _BLOCK):
            stop = min(start + _BLOCK, starts[s + 1])
            _fill_block(vectors, chosen, start, stop, panel, kernel, tile)
            add_terms(panel.shape[1], tile, _IN_ORDER, weights[start:stop], 0, stop - start, sums, 0)
        for lane in range(count):
            out[order[i + lane]] = sums[lane]
        i += count
    return out
