"""Names for the kinds of array that pass between the components, and their plain form for JSON."""

import dataclasses
import math
from collections.abc import Mapping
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


def dense(X: Rows) -> Array:
    """Return rows as an array, which they may be already."""
    return X.toarray() if hasattr(X, "toarray") else X


def to_plain(value: Any) -> Any:
    """Return a value as JSON can hold it. What it cannot, such as infinity or an object, becomes its text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {
            field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value) if field.compare
        }
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_plain(item) for item in value]
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return getattr(value, "__name__", None) or repr(value)


def for_compiled(array: Array, dtype: type | None = None) -> Array:
    """Return the array, or a copy if it is read-only or out of order, for which code would be compiled again."""
    return np.require(array, dtype, ["C", "W"])
