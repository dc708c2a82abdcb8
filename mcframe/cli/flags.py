"""Spelling the library's Python arguments as the flags that set them, for its messages."""

from collections.abc import Mapping
from typing import Any

#: The flags that are not just the argument's name with hyphens.
_FLAGS = {"n_jobs": "--jobs", "params": "-p"}


def as_flag(name: str, *value: Any) -> str:
    """Write an argument as a flag, with its value if one is given: ``--sample``, or ``--reading header=no``."""
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if not value or value[0] is ...:
        return flag
    if isinstance(value[0], Mapping):
        return " ".join(f"{flag} {key}={_as_text(item, name)}" for key, item in value[0].items())
    return f"{flag} {_as_text(value[0], name)}"


def _as_text(value: Any, name: str) -> str:
    if isinstance(value, bool):
        return ("yes" if value else "no") if name == "reading" else str(value).lower()
    if name == "reading" and isinstance(value, list):  # Cells and names, which a shell might split or expand.
        return ",".join(repr(item) if "'" in item else f"'{item}'" for item in map(str, value))
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def unless_given(context: Any, name: str, value: Any, default: Any) -> Any:
    """Return an option's value if the user typed it, and else the library's own default, which data may override."""
    return default if context.get_parameter_source(name).name == "DEFAULT" else value
