"""Products of wide rows in single precision, from a right operand that is packed into panels once.

BLAS packs its operands in every call, which for a few left rows takes as long as the product, and it rounds a value
according to its place in the block. Here a value depends on its two rows alone.

Rows that lie on a grid, as pixels, counts and flags do, are multiplied as integers of 16 bits, at twice the pace. If no
row is further than ρ from the grid, a distance moves by at most 2ρ, and its square by 8ρR among rows of length R. The
grid serves only where that is within the error of single precision, so every other bound holds as it is.
"""

import platform
from typing import Any, NamedTuple

import numpy as np

from mcframe.engine.kernels.evaluator import product_error
from mcframe.engine.kernels.panels import NARROW
from mcframe.engine.kernels.profiles import ProfileEvaluator
from mcframe.engine.kernels.simd import GROUP, PANEL_BYTES, group_products
from mcframe.plugin.kernel import ProfileKernel
from mcframe.runtime.arrays import Array, Precision, Rows, for_compiled
from mcframe.runtime.jit import compiled
from mcframe.runtime.threads import parallel_map

_LANES = PANEL_BYTES // 4
#: So many left rows stay in the cache while the panels pass.
_BAND = 12 * GROUP
#: The largest number of 16 bits. A larger one is written as its quotient and remainder by this.
_BASE = 2**15 - 1
#: Twice the squared length of a row, in steps of the grid, is at most this. No sum of 32 bits then overflows.
_LONGEST = 2**29 - 2**16
#: The rows from which a grid's step is found, and those that one thread puts on it at a time.
_SAMPLE_ROWS, _CHUNK_ROWS = 64, 2048


def suits_panels(evaluator: Any, X: Rows) -> bool:
    """Say whether these rows' products are quicker here than by BLAS, which on other processors they may not be."""
    is_wide = isinstance(X, np.ndarray) and X.shape[1] > NARROW
    return is_wide and type(evaluator) is ProfileEvaluator and platform.machine() in ("x86_64", "AMD64")


class Grid(NamedTuple):
    """The points origin + step · (whole numbers), and how far a row may lie from one."""

    origin: Array
    step: float
    slack: float

    @classmethod
    def of(cls, X: Array, squared_norm: float) -> "Grid | None":
        """Return the grid on which a sample of centred rows lies, if there is one."""
        sample = X[:: 1 + len(X) // _SAMPLE_ROWS]
        gaps = np.diff(moves := np.sort(np.abs(sample - sample[0]), axis=None))
        if not (squared_norm < np.inf and (gaps := gaps[gaps > moves[-1] / _BASE]).size):
            return None
        levels = np.rint(moves / gaps[gaps < 1.5 * gaps.min()].mean())
        step = float(moves @ levels / (levels @ levels))
        slack = product_error(np.float32, X.shape[1]) * squared_norm**0.5 / 8
        grid = cls(sample[0] - np.rint(sample[0] / step) * step, step, slack)
        return None if grid.operand(sample) is None else grid

    def operand(self, X: Array) -> Array | None:
        """Return the rows as (2x, −2‖x‖², 1) in steps, two numbers to an integer; or None if any is off the grid."""
        out = np.zeros((len(X), X.shape[1] + X.shape[1] % 2 + 4), np.int16)
        parts = [slice(start, start + _CHUNK_ROWS) for start in range(0, len(X), _CHUNK_ROWS)]
        fits = parallel_map(lambda part: _round(for_compiled(X[part], float), self, out[part]), parts)
        return out.view(np.int32) if all(fits) else None


@compiled
def _round(X: Array, grid: Grid, out: Array) -> bool:
    inverse = 1 / grid.step
    for i in range(len(X)):
        row, target, length, rest = X[i], out[i], 0.0, 0.0
        for f in range(row.size):
            steps = (row[f] - grid.origin[f]) * inverse
            level = np.rint(steps)
            target[f], length, rest = np.int32(2 * level), length + 2 * level * level, rest + (steps - level) ** 2
        if not (length <= _LONGEST and rest**0.5 * grid.step <= grid.slack):
            return False
        target[-4], target[-3], target[-2], target[-1] = -(length // _BASE), -(length % _BASE), _BASE, 1
    return True


class PackedEvaluator(ProfileEvaluator):
    """Evaluates a profile kernel on wide dense rows. With a grid, which is for distances, they must all lie on it."""

    def __init__(self, kernel: ProfileKernel, grid: Grid | None = None) -> None:
        super().__init__(kernel)
        self.grid = grid

    def left(self, X: Rows, dtype: Precision) -> Any:
        return self.grid.operand(X) if self.grid and dtype is np.float32 else super().left(X, dtype)

    def right(self, X: Rows, dtype: Precision) -> Any:
        return self.as_right_operand(self.left(X, dtype))

    def as_right_operand(self, left: Array) -> Array:
        if left.itemsize == 8:
            return super().as_right_operand(left)
        factor = left.dtype.type(-2 if self.distance and not self.grid else 1)
        return _pack(for_compiled(left), factor, self.distance)

    def shared_block(self, left: Any, right: Any, out: Array) -> Array:
        if out.itemsize == 8:
            return super().shared_block(left, right, out)
        unit = self.grid.step**2 / 2 if self.grid else 1.0
        _multiply(for_compiled(left), right, self.distance, np.float32(unit), out)
        return out


@compiled
def _pack(left: Array, factor: Any, is_distance: bool) -> Array:
    """Lay rows out as panels of features × lanes, each on a cache line. Spare lanes repeat the last row."""
    (n, width), count = left.shape, -(-len(left) // _LANES)
    room = np.empty((count * width + 1) * _LANES, left.dtype)
    start = (64 - np.int64(room.ctypes.data) % 64) // 4
    panels = room[start : start + count * width * _LANES].reshape(count, width, _LANES)
    for p in range(count):
        for first in range(0, width, 64):  # In bands, so that the lines being written stay in the fastest cache.
            for lane in range(_LANES):
                row = np.uint64(min(p * _LANES + lane, n - 1))
                for f in range(np.uint64(first), np.uint64(min(first + 64, width))):
                    panels[p, f, lane] = factor * left[row, f]
        for lane in range(_LANES if is_distance else 0):
            row = np.uint64(min(p * _LANES + lane, n - 1))
            panels[p, width - 2, lane], panels[p, width - 1, lane] = left[row, width - 1], left[row, width - 2]
    return panels


@compiled
def _multiply(left: Array, panels: Array, unsigned: bool, unit: Any, out: Array) -> None:
    (n, width), tile = left.shape, np.empty((GROUP, _LANES), np.float32)
    every = np.arange(n)
    for band in range(0, n, _BAND):
        for p in range(len(panels)):
            panel, start = panels[p], np.uint64(p * _LANES)
            lanes = np.uint64(min(_LANES, out.shape[1] - p * _LANES))
            for first in range(band, min(band + _BAND, n), GROUP):
                group_products(_LANES, left, width, every, first, n - 1, panel, unsigned, tile, 0)
                for g in range(min(GROUP, n - first)):
                    for lane in range(lanes):
                        out[np.uint64(first + g), start + lane] = tile[g, lane] * unit
