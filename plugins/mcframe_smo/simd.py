"""Maxima and minima without a branch, which let the solver's loops use SIMD instructions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

#: A key holds an index in its low bits, so a working set has at most this many rows.
MOST_ROWS = 4096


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


@intrinsic
def rank_of(_context: Any, value: Any) -> Any:
    """Return an integer that orders as the float does, exactly. A minimum of floats stays scalar, for fear of NaN."""

    def build(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _mirror_negatives(builder, builder.bitcast(arguments[0], ir.IntType(value.bitwidth)))

    return types.Integer.from_bitwidth(value.bitwidth)(value), build


@intrinsic
def ranked_value(_context: Any, rank: Any) -> Any:
    """Return the float of a `rank_of`."""
    real = types.float32 if rank.bitwidth == 32 else types.float64

    def build(target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(_mirror_negatives(builder, arguments[0]), target.get_value_type(real))

    return real(rank), build


def _mirror_negatives(builder: Any, bits: Any) -> Any:
    """Flip all but the sign of a negative number's bits, since a float's bits grow with its magnitude."""
    word = bits.type
    return builder.xor(bits, builder.lshr(builder.ashr(bits, word(word.width - 1)), word(1)))
