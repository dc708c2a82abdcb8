"""Names for the kinds of array that pass between the components."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
#: One row an example: a dense array, or a SciPy matrix in CSR form.
Rows: TypeAlias = Any
#: ``np.float32`` or ``np.float64``.
Precision: TypeAlias = Any


def holds_objects(X: Rows) -> bool:
    """Say whether the cells are Python objects. The engine holds a row that is one object as a row of one such cell."""
    return bool(X.dtype == object)


def as_given(X: Rows) -> Rows:
    """Return the engine's rows as a component takes them: objects come in a flat array."""
    return X[:, 0] if holds_objects(X) else X
