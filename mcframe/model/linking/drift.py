"""Telling whether rows drift: whether a row is more like those just before it than like the rest of its class.

Each row, less its class's mean, is multiplied by the mean of the w before it. Without drift those products have mean 0
and are uncorrelated, so their sum over the root of their squares is a standard normal, whatever the columns are like.
"""

import numpy as np

from mcframe.runtime.arrays import Array

#: So many standard errors show drift in all columns together, and in a single one. Chance gives either very seldom.
_OVERALL, _IN_ONE_COLUMN = 3.8, 5.0


def drifts(points: Array, labels: Array) -> bool:
    """Tell whether these points, which are in the order of time, drift within their classes."""
    by_class, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    starts = (counts.cumsum() - counts).repeat(counts)
    residuals, positions = points[by_class].astype(float), np.arange(labels.size)
    sums = np.vstack([np.zeros(points.shape[1]), residuals.cumsum(axis=0)])
    residuals -= (sums[starts + counts.repeat(counts)] - sums[starts]) / counts.repeat(counts)[:, None]
    sums[1:] = residuals.round(9).cumsum(axis=0)
    for window in 1, 8, 64, 512:
        first = np.maximum(positions - window, starts)
        products = residuals * (sums[positions] - sums[first]) / np.sqrt(np.maximum(positions - first, 1))[:, None]
        if _z(products.sum(axis=1)) > _OVERALL or _z(products).max(initial=0) > _IN_ONE_COLUMN:
            return True
    return False


def _z(products: Array) -> Array:
    return products.sum(axis=0) / np.sqrt(np.square(products).sum(axis=0) + 1e-12)
