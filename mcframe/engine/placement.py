"""Choosing the frame and the evaluator for a kernel on some training rows."""

from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.engine.evaluator import ProfileEvaluator, evaluator_for
from mcframe.engine.frame import Frame, squared_norms
from mcframe.engine.rounding import terms_of
from mcframe.engine.values import KernelValues
from mcframe.interfaces.kernel import DistanceKernel, Kernel


class Placements:
    """Training rows in the frame that the last kernel needed, with what other kernels on them can reuse."""

    def __init__(self, X: Rows, weights: Array, origin: Array, budget: int) -> None:
        self._X, self._weights, self._origin, self._budget = X, weights, origin, budget
        self._key: Any = None
        #: The largest squared distance of a row from the mean.
        self._centred_reach: float | None = None

    def values_for(self, kernel: Kernel) -> tuple[Frame, KernelValues]:
        """The frame and the values of a kernel whose defaults are fixed."""
        evaluator, centred = evaluator_for(kernel), kernel.centre_rows
        if isinstance(evaluator, ProfileEvaluator) and evaluator.distance:
            reach = self._centred_reach if centred else None
            reach = self._place(kernel, centred)[2]["reach"] if reach is None else reach
            self._centred_reach = reach if centred else self._centred_reach
            if evaluator.cancels(terms_of(self._X), reach, reach):
                # Subtracting the centre rounds too, and direct differences have no need of it.
                evaluator, centred = evaluator.exact(), False
        frame, placed, shared = self._place(kernel, centred)
        return frame, KernelValues(evaluator, placed, self._budget, shared)

    def _place(self, kernel: Kernel, centred: bool) -> tuple[Frame, Rows, dict[Any, Any]]:
        key = (kernel.precomputed, centred, isinstance(kernel, DistanceKernel))
        if key != self._key:
            self._key = None
            if kernel.precomputed:
                matrix = self._X[:, self._origin]
                frame = Frame(np.zeros(self._X.shape[1]), sparse=False)
                placed = np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=float)
            else:
                frame = Frame.of(self._X, self._weights, centred, robust=not isinstance(kernel, DistanceKernel))
                placed = frame.place(self._X)
            with np.errstate(over="ignore"):
                reach = 0.0 if kernel.precomputed else float(squared_norms(placed).max())
            self._key, self._placed = key, (frame, placed, {"reach": reach})
        return self._placed
