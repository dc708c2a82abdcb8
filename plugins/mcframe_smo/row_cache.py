"""The cache of one working set's kernel rows. It has room for all of them, and computes each on first use."""

from typing import Any, NamedTuple

import numpy as np

import mcframe
from mcframe import fill_row

#: The last rows of a cache, in which a solver keeps its own arrays.
SPARE_ROWS = 4


class RowCache(NamedTuple):
    """Row i is ``values[slots[i] - 1]``, unless its slot is 0. The last element of `slots` counts the rows."""

    values: np.ndarray
    slots: np.ndarray


def cache_buffer(n: int, dtype: type) -> np.ndarray:
    """Return this thread's flat buffer, with room for a cache of n rows, and after it for one of half as many."""
    return mcframe.scratch("smo row cache", (_cells(n) + _cells(n // 2),), dtype)


def _cells(n: int) -> int:
    return (n + SPARE_ROWS) * (n + 63)


@mcframe.compiled
def empty_slots(n: int) -> np.ndarray:
    """Return the slots of an empty cache of n rows."""
    slots = np.empty(n + 1, np.int64)
    for t in range(n + 1):
        slots[t] = 0
    return slots


@mcframe.compiled
def lay_out(buffer: np.ndarray, start: int, slots: np.ndarray) -> RowCache:
    """Lay out the cache that has these slots, and `SPARE_ROWS` more, from ``buffer[start]`` on.

    Each row starts on a cache line and is padded to whole SIMD registers, so that no loop has a slow start or end.
    """
    n = slots.size - 1
    padded = (n + 63) // 64 * 64
    return RowCache(buffer[start : start + (n + SPARE_ROWS) * padded].reshape(n + SPARE_ROWS, padded), slots)


@mcframe.compiled
def new_row(cache: RowCache, i: int) -> np.ndarray:
    """Give row i a slot, and return its values for the caller to fill. Their padding is zeroed."""
    n = cache.slots.size - 1
    row = cache.values[cache.slots[n]]
    for t in range(n, row.size):
        row[t] = 0
    cache.slots[n] += 1
    cache.slots[i] = cache.slots[n]
    return row[:n]


@mcframe.compiled
def fetch_row(source: Any, i: int, cache: RowCache) -> None:
    """Compute row i. Callers test its slot themselves, which is quicker than a call."""
    fill_row(source, i, new_row(cache, i))
