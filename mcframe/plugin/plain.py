"""Between records and the plain values that JSON holds."""

import dataclasses
import math
import types
import typing
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcframe.runtime.errors import InputError

#: No parameter has lists within lists to this depth.
_DEEPEST = 50
#: No figure of a comparison is as large as this.
_LARGEST = 1e300


def invalid_result(cause: str) -> InputError:
    """Return the error for JSON that no comparison wrote."""
    return InputError(f"This is not a valid result of mcframe compare: {cause}. Give the JSON as it was written.")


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


def from_plain(kind: Any, value: Any, where: str) -> Any:
    """Build a value of that annotated type. Keys that the type lacks are dropped, as later versions may add some."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        if _is_deeper(value, _DEEPEST):
            raise invalid_result(f"{where} is nested too deeply")
        return value
    if origin is types.UnionType:
        return None if value is None else from_plain(arguments[0], value, where)
    record = dataclasses.is_dataclass(kind)
    expected: Any = dict if record else (int, float) if kind is float else origin or kind
    if not isinstance(value, expected):
        raise invalid_result(f"{where} is missing or of the wrong type")
    if kind in (int, float) and not abs(value) < _LARGEST:
        raise invalid_result(f"{where} is not a number that a comparison gives")
    if record:
        return _record(kind, value, where)
    if origin is list:
        return [from_plain(arguments[0], item, f"{where}[{number}]") for number, item in enumerate(value)]
    if origin is dict:
        return {key: from_plain(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    return value


def _is_deeper(value: Any, levels: int) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return levels < 0 or any(_is_deeper(item, levels - 1) for item in items)


def _record(kind: Any, value: dict[str, Any], where: str) -> Any:
    def optional(field: dataclasses.Field[Any]) -> bool:
        return field.default is not dataclasses.MISSING or field.default_factory is not dataclasses.MISSING

    fields = [field for field in dataclasses.fields(kind) if field.compare]
    wanted = [field for field in fields if field.name in value or not optional(field)]
    return kind(**{f.name: from_plain(f.type, value.get(f.name), f"{where}.{f.name}") for f in wanted})
