"""Dividing many problems among calls of compiled code."""

import itertools

import numpy as np

#: The work of one call, in kernel values: a few milliseconds, which is how long Ctrl-C has to wait.
_CHUNK = 8_000_000
#: What setting a problem up costs, in the same unit.
_SETUP = 4000


def chunks(chosen: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """Cut the numbers of the chosen problems into chunks. With too few, one thread would wait for another."""
    (numbers,) = chosen.nonzero()
    work = (sizes[numbers] ** 2 + _SETUP).cumsum()
    chunk = min(_CHUNK, max(int(work[-1]) // 16, _CHUNK // 32))
    if work[-1] <= chunk:
        return [numbers]
    cuts = sorted({0, *work.searchsorted(np.arange(chunk, work[-1], chunk)).tolist(), numbers.size})
    return [numbers[first:end] for first, end in itertools.pairwise(cuts)]
