"""Passing arrays between compiled functions without counting references to them.

numba counts a reference to each array of every call, with an atomic instruction. On a problem of ten rows, that is a
quarter of the solve.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def borrowed(_context: Any, given: Any) -> Any:
    """Return an array, or nested tuples of them, as views whose references are not counted.

    The views do not keep their memory alive. So borrow only a function's own arguments, which its caller holds, and
    never return them.
    """

    def build(target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def without_owner(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                owner = target.data_model_manager[kind].get_field_position("meminfo")
                return builder.insert_value(value, value.type.elements[owner](None), owner)
            for position, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                inner = without_owner(member, builder.extract_value(value, position))
                value = builder.insert_value(value, inner, position)
            return value

        return without_owner(given, arguments[0])

    return given(given), build
