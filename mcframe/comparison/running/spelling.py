"""Spelling the arguments in a task's messages for whoever reads them: as in Python, or as flags.

A task may run on a Dask worker, or be resumed from a checkpoint by another kind of caller. So its notes and errors
hold a placeholder for each argument, which the process that reports them fills in.
"""

import ast
import re
from typing import Any

from mcframe.runtime.errors import argument

#: A name and perhaps a value, as Python literals, between two of the code points that Unicode keeps for internal use.
_PLACEHOLDER = re.compile("\ufdd0(.*?)\ufdd1")


def placeholder(name: str, *value: Any) -> str:
    """Stand in for `argument`, with a text that `fill_placeholders` turns into its answer."""
    return "\ufdd0" + "".join("...," if item is ... else f"{item!r}," for item in (name, *value)) + "\ufdd1"


def fill_placeholders(message: str) -> str:
    """Spell each argument in a message as this process's caller would write it."""
    return _PLACEHOLDER.sub(_spelt, message)


def _spelt(match: re.Match[str]) -> str:
    try:
        return argument(*ast.literal_eval(match[1]))
    except (SyntaxError, ValueError, TypeError, AttributeError):  # The user's own text held those code points.
        return match[0]
