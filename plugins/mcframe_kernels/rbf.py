"""The kernels of the Euclidean distance, Gaussian and Laplace, and the Gaussian's exponential in single precision."""

import copy
import math
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from scipy import sparse

import mcframe
from mcframe import exp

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


@mcframe.compiled
def _gaussian(values: np.ndarray, parameters: np.ndarray) -> None:
    rate, halvings = parameters[0], np.float32(parameters[0] / math.log(2))
    for i in range(values.size):
        if values.itemsize == 4:
            values[i] = decay(np.float32(values[i]), halvings)
        else:
            values[i] = exp(max(-rate * values[i], -709.0))


def neighbour_gamma(X: Any) -> float:
    """Return 1 / the median squared distance from a row to its nearest different row, from a sample of rows."""
    rows = X if sparse.issparse(X) else X - X.mean(axis=0, dtype=float)
    norms = np.ravel(rows.multiply(rows).sum(axis=1) if sparse.issparse(X) else np.square(rows).sum(axis=1))
    sample, nearest = np.arange(0, X.shape[0], max(1, X.shape[0] // 200)), []
    for i in range(0, sample.size, 32):
        products = rows[sample[i : i + 32]] @ rows.T
        products = products.toarray() if sparse.issparse(products) else products
        distances = norms[sample[i : i + 32], None] + norms - 2 * products
        nearest.append(np.where(distances > 1e-10 * distances.max(), distances, np.inf).min(axis=1))
    typical = float(np.median(np.concatenate(nearest)))
    return 1 / typical if 1e-300 < typical < np.inf else mcframe.scale_gamma(X)


class RBF(mcframe.GammaKernel, mcframe.DistanceKernel):
    """exp(−gamma ‖x − y‖²), or exp(−‖x − y‖² / 2 sigma²)."""

    positive_definite = True
    density = True

    def __init__(self, gamma: float | str = "scale", sigma: float | None = None) -> None:
        self.gamma = gamma
        self.sigma = sigma

    def validate(self) -> None:
        super().validate()
        if self.sigma is not None:
            self.require_number("sigma", above=0)
            if self.gamma != "scale":
                raise mcframe.InputError("gamma and sigma both set the width of rbf: give only one of them.")

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        return super().resolve(X, weights) if self.sigma is None else type(self)(gamma=self.rate)

    @property
    def rate(self) -> float:
        return super().rate if self.sigma is None else 0.5 / self.sigma**2

    def profile(self, values: np.ndarray) -> np.ndarray:
        return np.exp(self.log_profile(values))

    def log_profile(self, values: np.ndarray) -> np.ndarray:
        return -self.rate * values

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _gaussian, [self.rate]

    def formula(self) -> tuple[str, dict[str, float]] | None:
        # A subclass may compute anything.
        return ("rbf", {"gamma": self.rate}) if type(self) is RBF else None

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        if self.sigma is not None:
            return {}
        if context.narrow:
            return {"gamma": mcframe.Ladder.around(neighbour_gamma(context.X), [1, 2, 4], reach=4)}
        return {"gamma": mcframe.Ladder.around(mcframe.scale_gamma(context.X), [1 / 16, 1 / 4, 1, 4])}


@mcframe.compiled
def _laplace(values: np.ndarray, parameters: np.ndarray) -> None:
    rate = values.dtype.type(parameters[0])
    for i in range(values.size):
        values[i] = exp(-rate * math.sqrt(abs(values[i])))


class Laplace(mcframe.GammaKernel, mcframe.DistanceKernel):
    """exp(−gamma ‖x − y‖). The gamma of "scale" is the square root of rbf's."""

    positive_definite = density = True

    def __init__(self, gamma: float | str = "scale") -> None:
        self.gamma = gamma

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        if isinstance(self.gamma, str) and self.gamma == "scale":
            return copy.copy(self).set_params(gamma=math.sqrt(mcframe.scale_gamma(X, weights)))
        return super().resolve(X, weights)

    def profile(self, values: np.ndarray) -> np.ndarray:
        return np.exp(self.log_profile(values))

    def log_profile(self, values: np.ndarray) -> np.ndarray:
        return -self.rate * np.sqrt(values)

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _laplace, [self.rate]

    def formula(self) -> tuple[str, dict[str, float]] | None:
        # A subclass may compute anything.
        return ("laplace", {"gamma": self.rate}) if type(self) is Laplace else None

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        if context.narrow:
            return {"gamma": mcframe.Ladder.around(math.sqrt(neighbour_gamma(context.X)), [2, 4, 8], reach=4)}
        return {"gamma": mcframe.Ladder.around(math.sqrt(mcframe.scale_gamma(context.X)), [1 / 8, 1 / 2, 2])}
