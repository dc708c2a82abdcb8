"""Counting what a prediction takes: the machines that are evaluated, and the kernel values that they need."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines, Machines
from mcframe.runtime.arrays import Array


@dataclass(frozen=True)
class Cost:
    """What a prediction takes, counted while predicting and averaged over the rows."""

    machines_per_row: float
    #: The distinct support vectors of those machines.
    kernel_values_per_row: float


class CostCounter:
    """Records which machines are evaluated at which rows of one batch."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows = n_rows
        self._evaluated: dict[Machines, Array] = {}

    def charge(self, machines: Machines, rows: Array | slice, which: Array | slice) -> None:
        """Record that machine ``which[k]`` was evaluated at ``rows[k]``. A second evaluation is free."""
        if machines not in self._evaluated:
            self._evaluated[machines] = np.zeros((self._n_rows, len(machines)), bool)
        self._evaluated[machines][rows, which] = True

    def totals(self) -> tuple[int, int]:
        """Return the machines evaluated, and the distinct kernel values that they need, summed over the rows."""
        evaluations = kernel_values = 0
        for machines, evaluated in self._evaluated.items():
            evaluations += int(evaluated.sum())
            if isinstance(machines, KernelMachines) and evaluated.all():
                kernel_values += self._n_rows * machines.vectors.shape[0]
            elif isinstance(machines, KernelMachines):
                kernel_values += (sparse.csr_array(evaluated) @ (machines.coefficients != 0)).nnz
        return evaluations, kernel_values
