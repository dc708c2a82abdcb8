"""The two theorems of Kijsirikul's slides on the expected accuracy of a DAG.

Both assume that the true class loses each of its matches with probability p, that any other match
is a coin toss, and that the true class is equally likely to have any place in the class order.
"""

from typing import Any

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError


def ddag_accuracy(n_classes: Any, p: Any) -> Any:
    """Return the expected accuracy of DDAG among ``n_classes`` if the true class loses a match with chance ``p``.

    It is [(1 − p)/p + (1 − p)^(N − 1) − (1 − p)^N/p] / N, and 1 at p = 0. Numbers give a float, and
    arrays are broadcast.

    >>> round(ddag_accuracy(8, 0.1), 4)
    0.6467
    """
    n, p = _checked(n_classes, p)
    # The two fractions cancel for a small p. Together they are a geometric series, summed here without that loss.
    with np.errstate(divide="ignore", invalid="ignore"):
        series = np.where(p > 0, (1 - p) * -np.expm1((n - 1) * np.log1p(-p)) / p, n - 1)
    return _unwrapped((series + (1 - p) ** (n - 1)) / n)


def adag_accuracy(n_classes: Any, p: Any) -> Any:
    """Return the expected accuracy of ADAG among ``n_classes`` if the true class loses a match with chance ``p``.

    With r = ⌈log₂ N⌉ rounds, it is [(2N − 2^r)(1 − p)^r + (2^r − N)(1 − p)^(r − 1)] / N: the 2^r − N
    classes with a bye play one match fewer. Numbers give a float, and arrays are broadcast.

    >>> round(adag_accuracy(8, 0.1), 4)
    0.729
    """
    n, p = _checked(n_classes, p)
    rounds = np.ceil(np.log2(n))
    byes = 2**rounds - n
    return _unwrapped(((n - byes) * (1 - p) ** rounds + byes * (1 - p) ** (rounds - 1)) / n)


def _checked(n_classes: Any, p: Any) -> tuple[Array, Array]:
    n, chance = np.asarray(n_classes), np.asarray(p)
    if n.dtype.kind not in "iuf" or not (np.isfinite(n) & (n >= 2) & (n == np.floor(n))).all():
        raise InputError(f"n_classes must be a whole number, at least 2, not {n_classes!r}.")
    if chance.dtype.kind not in "iuf" or not ((chance >= 0) & (chance <= 1)).all():
        raise InputError(f"p must be a probability, from 0 to 1, not {p!r}.")
    return n.astype(float), chance.astype(float)


def _unwrapped(values: Array) -> Any:
    return values if values.ndim else float(values)
