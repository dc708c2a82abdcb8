"""The training rows as a kernel sees them, with the arrays that all kernels of one kind can share."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.evaluator import Evaluator
from mcframe.engine.kernels.profiles import ProfileEvaluator
from mcframe.engine.kernels.transform import RowTransform, squared_norms
from mcframe.runtime.arrays import Array, Precision, Rows


@dataclass(eq=False)
class KernelRows:
    """Transformed training rows. A search over a kernel's parameters reuses one of these for every setting."""

    transform: RowTransform
    #: The rows after the transform. For a precomputed kernel it is the square matrix of kernel values.
    X: Rows
    #: The whole matrix of products or kernel values, if one is stored, and a key that says which of those it holds.
    stored: tuple[object, Array] | None = None
    #: All the rows as a left operand, by whether it is for distances and by precision.
    _operands: dict[tuple[bool, Precision], Any] = field(default_factory=dict)

    @property
    def is_sparse(self) -> bool:
        """Whether `X` is a CSR matrix."""
        return bool(sparse.issparse(self.X))

    @cached_property
    def max_squared_norm(self) -> float:
        """The largest ‖x‖², on which the rounding errors depend."""
        with np.errstate(over="ignore"):
            return float(squared_norms(self.X).max())

    def left(self, evaluator: Evaluator, dtype: Precision) -> Any:
        """Return all the rows as a left operand of the evaluator."""
        if not isinstance(evaluator, ProfileEvaluator):
            return self.X
        if (key := (evaluator.distance, dtype)) not in self._operands:
            self._operands[key] = evaluator.left(self.X, dtype)
        return self._operands[key]

    def right(self, evaluator: Evaluator, rows: Array | slice, dtype: Precision) -> Any:
        """Return some of the rows as a right operand of the evaluator."""
        if isinstance(evaluator, ProfileEvaluator) and not self.is_sparse:
            return evaluator.as_right_operand(self.left(evaluator, dtype)[rows])
        return evaluator.right(self.X[rows], dtype)
