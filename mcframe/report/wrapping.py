"""Breaking a long name over several lines, at the places where a reader expects it."""

import re

from rich.cells import cell_len, chop_cells

#: From the best places to break to the worst: after a blank or a bracket, after a sign, and inside CamelCase.
_BREAKS = (r"(?<=[ (])", r"(?<=[-/,=_])", r"(?<=[a-z])(?=[A-Z])")


def wrapped(name: str, width: int) -> list[str]:
    """Break a name into lines of at most so many terminal cells. Only the blanks at the ends of lines are lost."""
    if cell_len(name) <= width:
        return [name]
    lines = [""]
    for piece in _pieces(name, width, 0):
        if lines[-1] and cell_len((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _pieces(text: str, width: int, level: int) -> list[str]:
    if cell_len(text.rstrip()) <= width:
        return [text]
    if level == len(_BREAKS):
        return chop_cells(text, width)
    return [piece for part in re.split(_BREAKS[level], text) for piece in _pieces(part, width, level + 1)]
