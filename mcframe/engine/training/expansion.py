"""From coefficients on the training rows to kernel machines, which keep only the support vectors."""

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.evaluator import overflow_error
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.training.training_set import TrainingSet
from mcframe.runtime.arrays import Array


def expand(
    training: TrainingSet, matrix: KernelMatrix, entries: tuple[Array, Array, Array], biases: Array | None
) -> KernelMachines:
    """Build machines from the parts of a machines × rows matrix in CSR form: coefficients, rows and starts."""
    (coefficients, rows, starts), kernel = entries, matrix.evaluator.kernel
    (kept,) = (coefficients != 0).nonzero()  # Several times as fast as on the numbers themselves.
    coefficients, rows, starts = coefficients[kept], rows[kept], kept.searchsorted(starts)
    biases = np.zeros(starts.size - 1) if biases is None else np.asarray(biases, dtype=float)
    if not (np.isfinite(coefficients).all() and np.isfinite(biases).all()):
        raise overflow_error(kernel)
    is_used = np.zeros(training.labels.size, bool)
    is_used[rows] = True
    (used,) = is_used.nonzero()
    support = training.input_rows[used]
    return KernelMachines(
        kernel,
        support[:, None].astype(float) if kernel.precomputed else matrix.rows.X[used],
        sparse.csr_array((coefficients, (is_used.cumsum() - 1)[rows], starts), shape=(starts.size - 1, used.size)),
        biases,
        matrix.rows.transform.centre,
        support,
        used.searchsorted(training.class_starts),
    )
