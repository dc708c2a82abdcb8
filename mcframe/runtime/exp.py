"""An exponential that compiled loops can vectorise."""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def exp(_context: Any, x: Any) -> Any:
    """Compute e to the power x, for `compiled` loops; exact to about one unit in the last place.

    numba's own exp is a library call, which keeps a loop scalar and five times slower. This one
    is 2ⁿ times a Taylor polynomial of the remainder. Results too small to be normal become 0.
    """
    if not isinstance(x, types.Float):
        return None
    single = x.bitwidth == 32
    mantissa, bias, terms, limit = (23, 127, 7, 87.0) if single else (52, 1023, 13, 708.0)
    # ln 2 in two parts, the first so short that its product with n is exact.
    ln2_high, ln2_low = (0.693359375, -2.12194440e-4) if single else (0.693145751953125, 1.42860682030941723e-6)

    def build(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        real, whole = value.type, ir.IntType(x.bitwidth)

        def fused(a: Any, b: Any, c: Any) -> Any:
            # numba lets LLVM reassociate any operation that has no flag of its own. On a processor without FMA,
            # that would cancel the rounding constant and join the two parts of ln 2.
            return builder.fadd(builder.fmul(a, b, flags=("contract",)), c, flags=("contract",))

        # Adding 1.5 · 2^mantissa rounds x / ln 2 to a whole n and leaves it in the lowest bits.
        magic = 1.5 * 2.0**mantissa + bias
        shifted = fused(value, real(1 / math.log(2)), real(magic))
        n = builder.fsub(shifted, real(magic), flags=("nsz",))
        rest = fused(n, real(-ln2_low), fused(n, real(-ln2_high), value))
        series = real(1 / math.factorial(terms))
        for power in reversed(range(terms)):
            series = fused(series, rest, real(1 / math.factorial(power)))
        two_to_n = builder.bitcast(builder.shl(builder.bitcast(shifted, whole), whole(mantissa)), real)
        result = builder.fmul(series, two_to_n)
        result = builder.select(builder.fcmp_ordered("<", value, real(-limit)), real(0.0), result)
        return builder.select(builder.fcmp_ordered(">", value, real(limit + 1)), real(math.inf), result)

    return x(x), build
