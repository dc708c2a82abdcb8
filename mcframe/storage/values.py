"""Plain values, arrays and containers of them, as JSON that names its arrays.

None, booleans, whole numbers, finite floats, text and lists are themselves. Everything else is an object
with a ``type``. Types are matched exactly: a subclass would come back as its base, and might act otherwise.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.runtime.arrays import Array
from mcframe.storage.archive import PLAIN_KINDS

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SPARSE = {name: getattr(sparse, name) for name in ("csr_array", "csr_matrix", "csc_array", "csc_matrix")}


class UnstorableError(Exception):
    """A value has no stored form. The message says where it is and what it is."""


class MalformedError(Exception):
    """Stored content breaks a rule of the format. The message says which."""


def require(condition: object, rule: str) -> None:
    """Insist on a rule of the format."""
    if not condition:
        raise MalformedError(rule)


def field(record: Any, name: str, *types: type) -> Any:
    """Return a field of a JSON object, which must be of one of these types if any is given."""
    require(isinstance(record, dict) and name in record, f"the field {name!r} is missing")
    require(not types or type(record[name]) in types, f"the field {name!r} has the wrong type")
    return record[name]


class ValueWriter:
    """Turns values into JSON, and gathers their arrays. ``where`` is a value's place, for error messages."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._names: dict[int, str] = {}
        self._open: set[int] = set()

    def array(self, array: Array) -> str:
        """Return the name under which an array is stored, once however often it is held."""
        if id(array) not in self._names:
            self._names[id(array)] = f"array_{len(self.arrays)}"
            self.arrays[self._names[id(array)]] = array
        return self._names[id(array)]

    def value(self, value: Any, where: str) -> Any:
        """Return the JSON for any value."""
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if id(value) in self._open:
            raise UnstorableError(f"{where} refers back to what holds it")
        self._open.add(id(value))
        try:
            return self._compound(value, where)
        finally:
            self._open.remove(id(value))

    def _items(self, items: Any, where: str) -> list[Any]:
        return [self.value(item, f"{where}[{number}]") for number, item in enumerate(items)]

    def _compound(self, value: Any, where: str) -> Any:
        cls = type(value)
        if cls is list:
            return self._items(value, where)
        if cls in _COLLECTIONS.values():
            return {
                "type": cls.__name__,
                "items": self._items(value if cls is tuple else sorted(value, key=repr), where),
            }
        if cls is dict:
            values = [self.value(item, f"{where}[{key!r}]") for key, item in value.items()]
            return {"type": "dict", "keys": self._items(value, f"{where}.keys()"), "items": values}
        if cls is float:
            return {"type": "float", "text": repr(value)}
        if cls is bytes:
            return {"type": "bytes", "text": value.hex()}
        if cls in (range, slice):
            return {"type": cls.__name__, "items": self._items((value.start, value.stop, value.step), where)}
        if cls is np.ndarray and value.dtype == object:
            return {"type": "objects", "shape": list(value.shape), "items": self._items(value.flat, where)}
        if (cls is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in PLAIN_KINDS:
            return {"type": "array" if cls is np.ndarray else "scalar", "array": self.array(np.asarray(value))}
        if cls in _SPARSE.values() and value.ndim == 2:
            parts = {name: self.array(getattr(value, name)) for name in ("data", "indices", "indptr")}
            return {"type": cls.__name__, "shape": list(map(int, value.shape)), **parts}
        name = cls.__qualname__ if cls.__module__ == "builtins" else f"{cls.__module__}.{cls.__qualname__}"
        raise UnstorableError(f"{where} is of type {name}")


class ValueReader:
    """Builds the values that a `ValueWriter` described, and nothing else."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = arrays
        self._builders: dict[str, Callable[[dict[str, Any]], Any]] = {
            "dict": lambda record: dict(zip(self._items(record, "keys"), self._items(record), strict=True)),
            "float": lambda record: float(field(record, "text", str)),
            "bytes": lambda record: bytes.fromhex(field(record, "text", str)),
            "range": lambda record: range(*self._items(record)),
            "slice": lambda record: slice(*self._items(record)),
            "array": lambda record: self.array(record, "array"),
            "scalar": lambda record: self.array(record, "array", shape=())[()],
            "objects": self._objects,
            **dict.fromkeys(_COLLECTIONS, lambda record: _COLLECTIONS[record["type"]](self._items(record))),
            **dict.fromkeys(_SPARSE, self._sparse),
        }
        self._matrices: dict[str, Any] = {}

    def value(self, stored: Any) -> Any:
        """Return the value for any JSON."""
        if isinstance(stored, list):
            return [self.value(item) for item in stored]
        if not isinstance(stored, dict):
            return stored
        tag = field(stored, "type", str)
        require(tag in self._builders, f"there is no type {tag!r}")
        return self._builders[tag](stored)

    def array(self, record: Any, name: str, shape: tuple[int | None, ...] | None = None) -> Array:
        """Return the array that a field names. None in ``shape`` is any length."""
        key = field(record, name, str)
        require(key in self._arrays, f"the array for {name!r} is missing")
        array = self._arrays[key]
        if shape is not None:
            fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
            require(fits, f"{name!r} has shape {array.shape}, not {str(shape).replace('None', 'n')}")
        return array

    def numbers(self, record: Any, name: str, *shape: int | None) -> Array:
        """Return an array of finite numbers, in double precision."""
        return finite(self.array(record, name, shape), name)

    def positions(self, record: Any, name: str, size: int | None = None, below: float = math.inf) -> Array:
        """Return a list of whole numbers from 0 up to a limit."""
        array = self.array(record, name, (size,))
        require(array.dtype.kind == "i", f"{name!r} does not hold whole numbers")
        require(not array.size or (array.min() >= 0 and int(array.max()) < below), f"{name!r} is out of range")
        return array if array.itemsize >= 4 else array.astype(np.int32)

    def _items(self, record: dict[str, Any], name: str = "items") -> list[Any]:
        return self.value(field(record, name, list))

    def _objects(self, record: dict[str, Any]) -> Array:
        items = self._items(record)
        return np.fromiter(items, object, len(items)).reshape(field(record, "shape", list))

    def _sparse(self, record: dict[str, Any]) -> Any:
        # SciPy's compiled code trusts these arrays, and its constructor checks only their lengths.
        shape = field(record, "shape", list)
        require(len(shape) == 2 and all(type(n) is int and n >= 0 for n in shape), "a sparse matrix has no shape")
        lines, width = shape if record["type"].startswith("csr") else shape[::-1]
        data = self.array(record, "data", (None,))
        indices = self.positions(record, "indices", data.size, below=width)
        indptr = self.positions(record, "indptr", lines + 1, below=data.size + 1)
        require(indptr[0] == 0 and (np.diff(indptr) >= 0).all(), "'indptr' does not rise from 0")
        matrix = _SPARSE[record["type"]]((data, indices, indptr), shape=tuple(shape))
        return self._matrices.setdefault(repr(record), matrix)  # One that was shared stays shared.


def finite(values: Any, name: str) -> Any:
    """Return an array or a CSR matrix as the engine takes it, provided that it holds finite real numbers."""
    cells = values.data if sparse.issparse(values) else values
    require(cells.dtype in (np.float32, np.float64) and np.isfinite(cells).all(), f"{name!r} is not all finite numbers")
    return sparse.csr_array(values, dtype=float) if sparse.issparse(values) else np.ascontiguousarray(values, float)
