"""The Gaussian's exponential in single precision. With few features it is half of all the arithmetic of a fit."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

#: (2ˣ − 1) / x by rising powers, interpolated at Chebyshev's points of [−½, ½]. It gives 2ˣ to 5e-9.
_SERIES = (6.93147188e-1, 2.40226508e-1, 5.55035711e-2, 9.61808256e-3, 1.33908634e-3, 1.54531629e-4)
#: Adding this rounds a number to a whole one, which is left in the lowest bits.
_ROUNDER = 1.5 * 2**23
#: A value under 2⁻⁸⁶ becomes 0: times a weight it could be subnormal, which is a hundred times slower.
_MOST_HALVINGS = 86


@intrinsic
def decay(_context: Any, distance: Any, halvings: Any) -> Any:
    """Return 2 to the power −distance · halvings, for numbers that are not negative.

    `mcframe.exp` takes any argument, and for that needs half as many instructions again.
    """

    def build(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        real, word = ir.FloatType(), ir.IntType(32)
        fused = builder.module.declare_intrinsic("llvm.fmuladd", [real], ir.FunctionType(real, [real] * 3))
        factors = arguments[0], builder.fneg(arguments[1])
        shifted = builder.call(fused, [*factors, real(_ROUNDER)])
        # numba lets LLVM reassociate any operation that has no flag of its own. On a processor without FMA,
        # that would cancel the rounding constant.
        minus_whole = builder.fsub(real(_ROUNDER), shifted, flags=("nsz",))
        rest = builder.call(fused, [*factors, minus_whole])
        series = real(_SERIES[-1])
        for coefficient in (*_SERIES[-2::-1], 1.0):
            series = builder.call(fused, [series, rest, real(coefficient)])
        bits = builder.add(builder.bitcast(series, word), builder.shl(builder.bitcast(shifted, word), word(23)))
        vanishes = builder.fcmp_ordered("<", shifted, real(_ROUNDER - _MOST_HALVINGS))
        return builder.select(vanishes, real(0.0), builder.bitcast(bits, real))

    return types.float32(types.float32, types.float32), build
