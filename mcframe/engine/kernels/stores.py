"""Stores for a kernel matrix that is too large or too costly to hold whole: by columns, or without its tiny values.

Neither changes a result by what it happens to hold, so a fit is the same on any number of threads.
"""

import threading
from functools import cached_property
from typing import Any

import numpy as np

from mcframe.engine.kernels import loops
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.kernels.values import Coupling, TiledValues
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.jit import compiled
from mcframe.runtime.memory import scratch
from mcframe.runtime.threads import parallel_map, raise_if_cancelled

#: The side of the tiles in which a store is filled. A position in one takes the 10 low bits of a sparse entry.
_SIDE = 1024
#: A sparse store drops the values under 2⁻²⁵. Its entries have 5 bits of exponent from there, and 17 of mantissa.
_LEAST = 2.0**-25
_LEAST_BITS = np.float32(_LEAST).view(np.uint32)
#: The rows of a sample that shows how sparse the matrix is.
_SAMPLE_ROWS = 128


class ColumnValues(TiledValues):
    """Keeps whole columns among some rows, one to a line of ``lines``. When they are full, the longest unused go.

    Checking every row's KKT condition takes the columns of the support vectors, so a solver that asks for few others
    computes little more than it must. ``sharers`` is the number of threads that may use it at once.
    """

    def __init__(self, matrix: KernelMatrix, members: Array, lines: Array, sharers: int = 1) -> None:
        super().__init__(matrix)
        self._members, self._lines, self._sharers, self._lock = members, lines, sharers, threading.Lock()
        self._places = np.zeros(matrix.diagonal.size, np.int64)
        self._places[members] = np.arange(members.size)
        #: The line of each column and the column of each line, or −1.
        self._slots, self._owners = np.full(members.size, -1), np.full(len(lines), -1)
        #: When each line was last used, and those that each thread is reading.
        self._used, self._pinned = np.zeros(len(lines), np.int64), dict[int, Array]()

    def give_up(self) -> None:
        """Compute every value from now on, since the lines go to another use."""
        self._lines = np.empty((0, 0), bool)
        vars(self).pop("_strips", None)

    def keeps_columns(self, dtype: Precision) -> bool:
        return bool(self._lines.dtype == dtype)

    def multiply_coupled(self, rows: Array, columns: Array, weights: Array, by: Coupling, dtype: Precision) -> Array:
        if not self.keeps_columns(dtype):
            return super().multiply_coupled(rows, columns, weights, by, dtype)
        out, places, (row_groups, column_groups, coupling) = np.zeros(rows.size), self._places[rows], by
        # Two groups whose coupling is −1 need one sum, with signs.
        is_binary = coupling == -1 and max(row_groups.max(), column_groups.max()) == 1
        for group in [0] if is_binary else np.unique(column_groups).tolist():
            own, sums = is_binary | (column_groups == group), np.zeros(self._members.size)
            factors = np.where(column_groups == group, weights, -weights)[own].astype(dtype)
            for part in self._parts(factors.size):
                _add_lines(*self._fetch(columns[own][part]), factors[part], sums)
            out += np.where(row_groups == group, 1, coupling) * sums[places]
        self._pinned.pop(threading.get_ident(), None)
        return out

    def row_source(self, members: Array, dtype: Precision) -> loops.RowSource:
        if not self.keeps_columns(dtype) or members.size == self._members.size:
            return super().row_source(members, dtype)
        if len(parts := self._parts(members.size)) == 1:
            lines, slots = self._fetch(members)
            return loops.RowSource(loops.STORED, lines, slots, self._places[members], 0, np.empty(0))
        block = scratch("row source", (members.size, members.size), dtype)
        for part in parts:
            loops.gather(*self._fetch(members[part]), self._places[members], block[part])
        return loops.stored_rows(block)

    def _parts(self, count: int) -> list[slice]:
        """Cut so many columns into parts that fit one thread's share of the lines."""
        share = max(4, len(self._lines) // self._sharers // 4 * 4)
        return [slice(start, start + share) for start in range(0, count, share)]

    def _fetch(self, columns: Array) -> tuple[Array, Array]:
        """Return some lines, and which of them has each column. They stay as they are until this thread asks again."""
        places, thread = self._places[columns], threading.get_ident()
        with self._lock:
            slots, is_free = self._slots[places], np.ones(len(self._lines), bool)
            is_new, self._pinned[thread] = slots < 0, slots[slots >= 0]
            is_free[np.concatenate(list(self._pinned.values()))] = False
            taken = np.flatnonzero(is_free)[self._used[is_free].argsort(kind="stable")[: np.count_nonzero(is_new)]]
            if has_room := taken.size == np.count_nonzero(is_new):
                self._slots[self._owners[taken][self._owners[taken] >= 0]] = -1
                slots[is_new], self._owners[taken], self._pinned[thread] = taken, -1, slots
                self._used[slots] = self._used.max() + 1
        if not has_room:  # Threads that have finished may still hold lines.
            every = np.arange(columns.size)
            return self._compute(columns, np.empty((every.size, self._members.size), self._lines.dtype), every), every
        self._compute(columns[is_new], self._lines, taken)
        with self._lock:  # Another thread may have computed the same columns meanwhile.
            is_new &= self._slots[places] < 0
            self._slots[places[is_new]], self._owners[slots[is_new]] = slots[is_new], places[is_new]
        return self._lines, slots

    @cached_property
    def _strips(self) -> list[Any]:
        starts, dtype = range(0, self._members.size, _SIDE), self._lines.dtype.type
        return [self.columns(self._members[start : start + _SIDE], dtype) for start in starts]

    def _compute(self, columns: Array, lines: Array, slots: Array) -> Array:
        def fill(strips: range) -> None:
            for i in range(0, columns.size, _SIDE // 2):
                raise_if_cancelled()
                left = self.rows.take(self.evaluator, columns[i : i + _SIDE // 2], lines.dtype.type)
                for start in strips:
                    shape = left.shape[0], min(_SIDE, self._members.size - start)
                    tile = scratch("store tile", shape, lines.dtype.type)
                    self.evaluator.block(left, self._strips[start // _SIDE], tile)
                    _put(tile, slots[i:], start, lines)

        starts = range(0, self._members.size if columns.size and self._strips else 0, _SIDE)
        parallel_map(fill, [starts[k : k + 8] for k in range(0, len(starts), 8)])
        return lines


@compiled
def _put(tile: Array, slots: Array, start: int, lines: Array) -> None:
    for i in range(len(tile)):
        row, target = tile[i], lines[slots[i], start:]
        for t in range(row.size):
            target[t] = row[t]


@compiled
def _add_lines(lines: Array, slots: Array, weights: Array, out: Array) -> None:
    """Add ``weights @ lines[slots]``, four lines to a pass."""
    last, zero = slots.size - 1, weights.dtype.type(0)
    for k in range(0, slots.size, 4):
        j, m, n = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = lines[slots[k]], lines[slots[j]], lines[slots[m]], lines[slots[n]]
        q, r, s = weights[j] if j > k else zero, weights[m] if m > j else zero, weights[n] if n > m else zero
        p = weights[k]
        for t in range(out.size):
            out[t] += p * a[t] + q * b[t] + r * c[t] + s * d[t]


def share_kept(matrix: KernelMatrix) -> float:
    """Return the share of the values that a sparse store would keep, as a sample shows; or 1 if it cannot hold them."""
    if not (matrix.evaluator.kernel.density and matrix.store_type is np.float32 and 0.5 <= matrix.largest <= 64):
        return 1.0
    values, rows = TiledValues(matrix), np.random.default_rng(0).permutation(matrix.diagonal.size)
    left, right = rows[:_SAMPLE_ROWS], rows[-16 * _SAMPLE_ROWS :]
    tile = values.tile(left, values.columns(right, np.float32), np.empty((left.size, right.size), np.float32))
    return float(np.mean(tile >= _LEAST))


class SparseValues(TiledValues):
    """Holds the values of a narrow density kernel without those that are all but 0, for sums in single precision.

    It raises `MemoryError` if they take more than ``room`` bytes. A solver's small blocks are quicker computed anew.
    """

    def __init__(self, matrix: KernelMatrix, room: int) -> None:
        super().__init__(matrix)
        n, lock, self._size = matrix.diagonal.size, threading.Lock(), 0
        bands = np.split(np.arange(n), range(_SIDE, n, _SIDE))
        #: For each band of columns and each row, where its entries begin and end.
        self._spans, self._entries = np.zeros((len(bands), n, 2), np.int64), np.empty(room // 4, np.uint32)
        dropped = np.zeros((len(bands), n), np.float32)

        def keep(tile: Array, a: int, b: int) -> None:
            own, rows = scratch("sparse entries", (_SIDE**2 + 1,), np.uint32), slice(a * _SIDE, (a + 1) * _SIDE)
            size = _keep(tile, own, self._spans[b, rows], dropped[b, rows])
            with lock:
                start, self._size = self._size, self._size + size
            if start + size > self._entries.size:
                raise MemoryError
            self._entries[start : start + size] = own[:size]
            self._spans[b, rows] += start

        def fill(b: int) -> None:
            right = self.columns(bands[b], np.float32)
            for a in range(b, len(bands)):
                raise_if_cancelled()
                tile = self.tile(bands[a], right, scratch("store tile", (bands[a].size, bands[b].size), np.float32))
                keep(tile, a, b)
                if a > b:
                    keep(_transposed(tile, scratch("product tile", tile.shape[::-1], np.float32)), b, a)

        parallel_map(fill, range(len(bands)))
        # What a row has lost counts as the error of one value, which a solver weighs by the largest α.
        self.rounding += 2.0**-18 * matrix.largest + float(dropped.sum(axis=0).max())

    def multiply_coupled(self, rows: Array, columns: Array, weights: Array, by: Coupling, dtype: Precision) -> Array:
        if dtype is np.float64:
            return super().multiply_coupled(rows, columns, weights, by, dtype)
        out, of_row = np.zeros(self.matrix.diagonal.size), np.zeros(self.matrix.diagonal.size, np.int64)
        row_groups, column_groups, coupling = by
        of_row[rows], n_groups = row_groups, int(max(row_groups.max(), column_groups.max())) + 1
        terms = columns, np.array(weights, float), column_groups, n_groups, coupling

        def add(start: int) -> None:
            band = slice(start, start + _SIDE)
            _coupled_sums(self._entries, self._spans[start // _SIDE], *terms, of_row[band], out[band])

        parallel_map(add, range(0, out.size, _SIDE))
        return out[rows]


@compiled
def _transposed(tile: Array, out: Array) -> Array:
    for first in range(0, len(tile), 8):
        for t in range(tile.shape[1]):
            for i in range(np.uint64(first), np.uint64(min(first + 8, len(tile)))):
                out[t, i] = tile[i, t]
    return out


@compiled
def _keep(tile: Array, entries: Array, spans: Array, dropped: Array) -> int:
    """Write the entries of a tile, row after row, and return their number."""
    bits, at, least = tile.view(np.uint32), np.uint64(0), np.float32(_LEAST)
    for i in range(len(tile)):
        row, own, before, lost = tile[i], bits[i], at, np.float32(0)
        for t in range(row.size):
            lost += row[t] * np.float32(row[t] < least)
        for t in range(row.size):  # Writing every one spares a branch that could not be predicted.
            entries[at] = (own[t] - _LEAST_BITS + 32 >> 6 << 10) + t
            at += np.uint64(row[t] >= least)
        spans[i, 0], spans[i, 1], dropped[i] = before, at, lost
    return int(at)


@compiled
def _value(entry: Any) -> Any:
    return np.uint32((entry >> 10 << 6) + _LEAST_BITS).view(np.float32)


@compiled
def _coupled_sums(
    entries: Array,
    spans: Array,
    columns: Array,
    weights: Array,
    groups: Array,
    n_groups: int,
    coupling: float,
    own: Array,
    out: Array,
) -> None:
    sums = np.zeros((n_groups, _SIDE))
    for k in range(columns.size):
        target, weight = sums[groups[k]], weights[k]
        for e in range(np.uint64(spans[columns[k], 0]), np.uint64(spans[columns[k], 1])):
            target[entries[e] & np.uint32(_SIDE - 1)] += weight * _value(entries[e])
    for g in range(n_groups):
        for t in range(out.size):
            out[t] += sums[g, t] * (1.0 if own[t] == g else coupling)
