"""Cutting many rows into blocks, so that predicting them takes flat memory and every thread."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines, LinearMachines, Machines
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.threads import parallel_map

#: The most numbers that one block holds at a time.
_BLOCK_CELLS = 2**22
_MOST_ROWS = 2048


def block_rows(machines: Sequence[Machines], n_features: int) -> int:
    """Return how many rows to predict at a time with these machines."""
    vectors = [one.vectors for one in machines if isinstance(one, KernelMachines)]
    n_vectors, is_dense = sum(own.shape[0] for own in vectors), not any(map(sparse.issparse, vectors))
    n_machines = sum(map(len, machines))
    if machines and all(isinstance(one, LinearMachines) for one in machines):
        # Their work on a row is so slight that a block's fixed cost shows. Rows this wide are sparse.
        return max(32, 2**19 // (n_machines + min(n_features, 256)))
    cells = max(1, n_vectors, n_machines, n_features if is_dense else 1)
    return min(max(_BLOCK_CELLS // cells, 32), 512 if n_vectors > 1024 else _MOST_ROWS)


def lazy_block_rows(n_rows: int, n_classes: int) -> int:
    """Return the block size for a rule that plays few matches. It needs little memory, and gains from many rows."""
    return min(_MOST_ROWS, 2**26 // n_classes**2, -(-n_rows // 2))


def over_blocks(function: Callable[[Rows], Array], X: Rows, size: int) -> Array:
    """Apply a function to so many rows at a time, on the idle threads, and join the results."""
    if X.shape[0] <= size:
        return function(X)
    return np.concatenate(parallel_map(lambda i: function(X[i : i + size]), range(0, X.shape[0], size)))
