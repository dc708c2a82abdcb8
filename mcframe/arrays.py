"""Names for the kinds of array that pass between the components."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
#: One row an example: a dense array, or a SciPy matrix in CSR form.
Rows: TypeAlias = Any
#: ``np.float32`` or ``np.float64``.
Precision: TypeAlias = Any
