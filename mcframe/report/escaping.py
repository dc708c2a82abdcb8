"""Users' text, made to stay text in each format."""

import re

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as arguments of the \\ before them.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
}


def printable(text: object) -> str:
    """The text with control characters spelt out: XML cannot hold them, and a terminal would obey them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], str(text))


def for_spreadsheet(cell: object) -> object:
    """A CSV cell that no spreadsheet runs as a formula: such text gets a leading apostrophe."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell


def for_markdown(text: str) -> str:
    """Text that Markdown shows as written, in a table too."""
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", printable(text))


def for_latex(text: str) -> str:
    """Text that LaTeX sets as written."""
    return "".join(_LATEX.get(character, character) for character in printable(text))
