"""What lets the solver's loops use SIMD instructions: an arg-max without a branch, and a row cache."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

import mcframe
from mcframe import fill_row

#: A key holds an index in its low bits, so a working set has at most this many rows.
MOST_ROWS = 4096
#: The last rows of a cache, in which a solver keeps its own arrays.
SPARE_ROWS = 4


@intrinsic
def key(_context: Any, value: Any, index: Any) -> Any:
    """Read a float as an integer of the same width, with its lowest 12 bits replaced by an index.

    ``if v > best: best, where = v, i`` stays scalar. Positive floats order as their bit patterns do,
    so the largest key, which does vectorise, gives the index of a value within 0.05% of the largest.
    """

    def build(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(value.bitwidth)
        high = builder.and_(builder.bitcast(arguments[0], word), word(-MOST_ROWS))
        return builder.or_(high, builder.trunc(arguments[1], word))

    return types.Integer.from_bitwidth(value.bitwidth)(value, types.int64), build


@intrinsic
def value_of(_context: Any, packed: Any) -> Any:
    """Return the value in a `key`, to within 0.05%."""
    real = types.float32 if packed.bitwidth == 32 else types.float64

    def build(target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], target.get_value_type(real))

    return real(packed), build


@mcframe.compiled
def fetch_row(source: Any, i: int, cache: np.ndarray, slots: np.ndarray) -> None:
    """Compute row i, which is then ``cache[slots[i] - 1]``. ``slots`` starts as zeros; its last element counts rows.

    Callers test ``slots[i]`` themselves: a call counts a reference to each array, which costs a tenth of a step.
    """
    row = cache[slots[-1]]
    fill_row(source, i, row[: slots.size - 1])
    for t in range(slots.size - 1, row.size):
        row[t] = 0
    slots[-1] += 1
    slots[i] = slots[-1]


def cache_buffer(n: int, dtype: type) -> np.ndarray:
    """Return this thread's flat buffer, with room for the `row_cache` of any working set of up to n rows."""
    return mcframe.scratch("smo row cache", ((n + SPARE_ROWS) * (n + 63),), dtype)


@mcframe.compiled
def row_cache(buffer: np.ndarray, n: int) -> np.ndarray:
    """Lay out a cache of n rows, and `SPARE_ROWS` more, in a buffer.

    Each row starts on a cache line and is padded to whole SIMD registers, so that no loop has a slow start or end.
    """
    padded = (n + 63) // 64 * 64
    return buffer[: (n + SPARE_ROWS) * padded].reshape(n + SPARE_ROWS, padded)
