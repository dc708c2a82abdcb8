"""What lets the solver's loops run on vector lanes: an arg-max without a branch, and a row cache."""

import threading
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

import mcframe
from mcframe import fill_row

#: A key holds an index in its low bits, so a working set has at most this many rows.
MOST_ROWS = 4096


@intrinsic
def key(_context: Any, value: Any, index: Any) -> Any:
    """A single-precision value as an integer, with its lowest 12 bits replaced by an index.

    ``if v > best: best, where = v, i`` stays scalar. Positive floats order as their bit patterns do,
    so the largest key, which does vectorise, gives the index of a value within 0.05% of the largest.
    """

    def build(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        high = builder.and_(builder.bitcast(arguments[0], word), word(-MOST_ROWS))
        return builder.or_(high, builder.trunc(arguments[1], word))

    return types.int32(types.float32, types.int64), build


@intrinsic
def value_of(_context: Any, packed: Any) -> Any:
    """The value in a `key`, to within 0.05%."""

    def build(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.FloatType())

    return types.float32(types.int32), build


@mcframe.compiled
def cached_row(source: Any, i: int, cache: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Row i, computed on first use. ``slots`` starts as zeros; its last element counts the rows held."""
    if slots[i] == 0:
        fill_row(source, i, cache[slots[-1]])
        slots[-1] += 1
        slots[i] = slots[-1]
    return cache[slots[i] - 1]


_buffers = threading.local()


def row_cache(n: int, dtype: type) -> np.ndarray:
    """This thread's n × n buffer. It is reused, since first-touch page faults cost more than the rows."""
    size = n * n * np.dtype(dtype).itemsize
    if len(getattr(_buffers, "cache", ())) < size:
        _buffers.cache = np.empty(size, np.uint8)
    return _buffers.cache[:size].view(dtype).reshape(n, n)
