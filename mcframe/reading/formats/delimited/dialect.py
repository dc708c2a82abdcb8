"""Guessing the delimiter of a text from its first lines."""

import re

from mcframe.reading.formats.delimited.rows import has_stray_quotes, sample_rows
from mcframe.reading.formats.layout import COMMENT, usual_width
from mcframe.reading.table.cells import is_number
from mcframe.reading.table.options import ALIGNED, SPACE
from mcframe.reading.table.table import TrainingSchema

#: In order of preference.
DELIMITERS = ("\t", ";", "|", ",", SPACE, ALIGNED)


def has_bare_tabs(lines: list[str]) -> bool:
    """Tell whether every line has as many tabs, while its quotes break CSV's rules, as in many files of texts."""
    tabs = {line.count("\t") for line in lines if line}
    return (
        len(tabs) == 1 and tabs != {0} and any('"' in line for line in lines) and has_stray_quotes(lines, max(tabs) + 1)
    )


def find_delimiter(lines: list[str], training: TrainingSchema) -> str:
    """Choose the delimiter that cuts the lines into rows of one length, and into the cleanest cells."""
    lines = [line for line in lines if line.strip()]
    is_named = lines and lines[0].strip().strip('"') in training.names and len(training.names) <= 2
    if is_named or 3 * sum(line.strip() in training.categories for line in lines) > len(lines):
        return "\t"  # One column: its commas are decimal ones, and its blanks belong to its words.
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    lines = lines[: max(5, 200_000 // max(map(len, lines), default=1))]

    def score(delimiter: str) -> float:
        """Reward rows of the usual width and cells that are numbers, and punish cells that hold other delimiters."""
        rows = [cells for _, cells in sample_rows(lines, 1, delimiter)]
        if not rows or (width := usual_width(rows)) < 2:
            return 0
        fitting = [cells for cells in rows if len(cells) == width]
        cells = [cell for row in fitting[-20:] for cell in row[:50] if cell.strip()] or [""]
        purity = sum(1 if is_number(cell) else -bool(re.search("[\t;|,]", cell)) for cell in cells) / len(cells)
        # Blanks are in all kinds of text, so they must do clearly better than a real delimiter.
        return 2 * len(fitting) / len(rows) + purity / 2 - (0.4 if delimiter in (SPACE, ALIGNED) else 0)

    scores = {delimiter: score(delimiter) for delimiter in DELIMITERS}
    if scores["\t"] > 1.5:  # Cutting at blanks too would close up its empty cells.
        del scores[SPACE], scores[ALIGNED]
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0 else ","
