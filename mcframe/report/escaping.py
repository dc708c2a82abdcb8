"""Users' text, made to stay text in each format."""

import re

from mcframe.runtime.errors import printable


def for_markdown(text: str) -> str:
    """Return text that Markdown shows as written, in a table too."""
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", printable(text))
