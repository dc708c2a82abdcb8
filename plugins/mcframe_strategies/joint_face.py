"""Conjugate gradients on the free variables of the Crammer–Singer dual.

Steps at single rows crawl where the kernel matrix is nearly singular, as with a linear or a very wide
kernel and a large C. A step along all free variables at once does not.
"""

import numpy as np

import mcframe


def descend_face(
    gram: mcframe.Gram, bounds: np.ndarray, alpha: np.ndarray, gradient: np.ndarray, tol: float, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """A better α for the rows of ``gram``, and its gradient. A variable that is at its bound stays there."""
    alpha, gradient, rows = alpha.copy(), gradient.copy(), np.arange(len(gram))
    matrix = gram.block() if len(gram) <= 2 * gram.cache_rows else None
    direction, last_norm = np.zeros_like(alpha), np.inf
    for _ in range(iterations):
        free = alpha < bounds
        downhill = free * (gradient.mean(axis=1, where=free, keepdims=True) - gradient)
        if not np.abs(downhill).max() > tol / 4:
            break
        norm = np.vdot(downhill, downhill)
        direction = downhill + norm / last_norm * direction
        direction -= free * direction.mean(axis=1, where=free, keepdims=True)  # Rounding must not unbalance a row.
        slope = np.vdot(downhill, direction)
        if not slope > 0:
            break
        bent = gram.multiply(rows, direction) if matrix is None else matrix @ direction
        reach = np.divide(bounds - alpha, direction, out=np.full_like(alpha, np.inf), where=direction > 0)
        curvature, longest = np.vdot(direction, bent), reach.min()
        step = slope / curvature if curvature * longest > slope else longest
        alpha = np.where(reach <= step, bounds, np.minimum(alpha + step * direction, bounds))
        gradient += step * bent
        last_norm = np.inf if step == longest else norm
    return alpha, gradient
