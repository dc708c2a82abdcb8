"""Users' text with its control characters spelt out: a terminal would obey them, and XML cannot hold them."""

import re

#: Beside the controls, there are the line separators, the marks that reorder the text after them, and the
#: surrogates that stand for the undecodable bytes of a file's name.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    r"""The text on one line, with an escape character as ``\x1b`` and a line break as ``\n``."""
    return UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], str(text))


def printable_lines(text: object) -> str:
    """As `printable`, for a text whose line breaks are meant."""
    return "\n".join(map(printable, str(text).split("\n")))
