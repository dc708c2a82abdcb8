"""The compiled loops of the adaptive kernel.

A mapped row has one coordinate for each cap, which the city-block distance Σ min(|x − y|, cap) takes, and then those
that the squared distance takes. Both counts are multiples of `STEP`.
"""

import numpy as np

import mcframe
from mcframe import exp

#: The coordinates of one pass. With fewer, loading and storing the sums takes longer than the arithmetic.
STEP = 4
#: So many columns of the right rows stay in the cache while the left rows pass.
_BAND = 256
#: A smaller exponent could give a subnormal product, which is a hundred times slower.
_LEAST_EXPONENT = -60


@mcframe.compiled
def _distances(
    x: np.ndarray, right: np.ndarray, start: int, caps: np.ndarray, near: np.ndarray, far: np.ndarray
) -> None:
    """Write the two distances from a row to the columns of ``right`` from ``start`` on."""
    for t in range(near.size):
        near[t] = far[t] = 0
    for f in range(0, x.size, STEP):
        a, b, c, d = right[f, start:], right[f + 1, start:], right[f + 2, start:], right[f + 3, start:]
        ax, bx, cx, dx = x[f], x[f + 1], x[f + 2], x[f + 3]
        if f < caps.size:
            ac, bc, cc, dc = caps[f], caps[f + 1], caps[f + 2], caps[f + 3]
            for t in range(near.size):
                p, q, r, s = abs(a[t] - ax), abs(b[t] - bx), abs(c[t] - cx), abs(d[t] - dx)
                near[t] += min(p, ac) + min(q, bc) + min(r, cc) + min(s, dc)
        else:
            for t in range(far.size):
                p, q, r, s = a[t] - ax, b[t] - bx, c[t] - cx, d[t] - dx
                far[t] += p * p + q * q + r * r + s * s


@mcframe.compiled
def both_distances(left: np.ndarray, right: np.ndarray, caps: np.ndarray, near: np.ndarray, far: np.ndarray) -> None:
    """Fill two matrices with the city-block and the squared distances."""
    for start in range(0, right.shape[1], _BAND):
        for i in range(len(left)):
            _distances(left[i], right, start, caps, near[i, start : start + _BAND], far[i, start : start + _BAND])


@mcframe.compiled
def blend(left: np.ndarray, right: np.ndarray, caps: np.ndarray, share: float, out: np.ndarray) -> None:
    """Fill ``out`` with share · exp(−city-block distance) + (1 − share) · exp(−squared distance)."""
    real, far = out.dtype.type, np.empty(_BAND, out.dtype)
    first, second, least = real(share), real(1 - share), real(_LEAST_EXPONENT)
    for start in range(0, right.shape[1], _BAND):
        for i in range(len(left)):
            near = out[i, start : start + _BAND]
            _distances(left[i], right, start, caps, near, far[: near.size])
            for t in range(near.size):
                near[t] = first * exp(max(-near[t], least)) + second * exp(max(-far[t], least))


@mcframe.compiled
def weighted_distances(weights: np.ndarray, columns: np.ndarray, caps: np.ndarray) -> np.ndarray:
    """Sum min(|x − y|, cap) over the pairs of rows: for each coordinate, under each of two symmetric weightings."""
    out = np.zeros((2, caps.size))
    for i in range(columns.shape[1]):
        g, h = weights[0, i], weights[1, i]
        for f in range(caps.size):
            column, cap, a, b = columns[f], caps[f], np.float32(0), np.float32(0)
            x = column[i]
            for j in range(i):
                distance = min(abs(column[j] - x), cap)
                a, b = a + g[j] * distance, b + h[j] * distance
            out[0, f], out[1, f] = out[0, f] + 2 * a, out[1, f] + 2 * b
    return out
