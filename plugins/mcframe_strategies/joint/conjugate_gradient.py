"""Conjugate gradients on the free variables of the joint dual problem.

Steps at single rows stall where the kernel matrix is nearly singular, as with a linear or a very wide
kernel and a large C. A step along all free variables at once does not.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import mcframe
from mcframe_strategies.joint.working_set import Variables

_ITERATIONS = 300


def descend_free_variables(gram: mcframe.Gram, variables: Variables, tol: float) -> None:
    """Improve the variables in place. One that is at its bound stays there."""
    _, classes, floors, bounds, alpha, gradient = variables
    rows, product = np.unique(variables.rows, return_inverse=True)[1], _product(gram, variables.rows, classes)

    def balanced(values: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return the nearest move of the free variables that leaves each row's sum alone."""
        means = np.bincount(rows, free * values) / np.maximum(np.bincount(rows, free), 1)
        return free * (values - means[rows])

    # Rows far longer than the rest, as a wild cell makes them, are scaled down: a diagonal preconditioner.
    diagonal = np.abs(gram.diagonal()[variables.rows])
    typical = 100 * np.median(diagonal) + 1e-300
    scale = typical / np.maximum(diagonal, typical)
    direction, last_norm = np.zeros_like(alpha), np.inf
    for _ in range(_ITERATIONS):
        free = (alpha < bounds) & (alpha > floors)
        downhill = balanced(-gradient, free)
        if not np.abs(downhill).max() > tol / 4:
            break
        norm = downhill @ (scale * downhill)
        direction = balanced(
            scale * downhill + norm / last_norm * direction, free
        )  # Rounding must not unbalance a row.
        slope = downhill @ direction
        if not slope > 0:
            break
        response = product(direction)
        ends = np.where(direction > 0, bounds, floors)
        reach = np.divide(ends - alpha, direction, out=np.full_like(alpha, np.inf), where=direction != 0)
        curvature, longest = direction @ response, reach.min()
        step = slope / curvature if curvature * longest > slope else longest
        alpha[:] = np.where(reach <= step, ends, (alpha + step * direction).clip(floors, bounds))
        gradient += step * response
        last_norm = np.inf if step == longest else norm


def _product(gram: mcframe.Gram, rows: np.ndarray, classes: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from a move of the variables to that of the gradient. It keeps the blocks if they fit."""
    cuts = np.flatnonzero(np.diff(classes)) + 1
    grams = [gram.subset(own) for own in np.split(rows, cuts)]
    fit = sum(len(own) ** 2 for own in grams) <= 4 * gram.cache_rows**2
    products = [own.block().dot if fit else partial(own.multiply, np.arange(len(own))) for own in grams]
    return lambda move: np.concatenate([by(part) for by, part in zip(products, np.split(move, cuts), strict=True)])
