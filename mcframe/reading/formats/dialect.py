"""Finding how delimited text parts its cells, and cutting it into whole rows for a first look."""

import csv
import re
from collections.abc import Sequence

from mcframe.reading import limits
from mcframe.reading.cells import is_number
from mcframe.reading.formats.layout import COMMENT, usual_width
from mcframe.reading.notes import reading_option
from mcframe.reading.options import ALIGNED, BARE_TAB, SPACE
from mcframe.reading.source import SAMPLE_ROWS
from mcframe.reading.table import Expected, NumberedRow
from mcframe.runtime.errors import InputError

#: What the delimiters that are no single plain character become.
_SEPARATOR = "\x1f"
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_BLANKS = {SPACE: r"[ \t]+", ALIGNED: r"[ \t]{2,}|\t"}
#: In order of preference.
DELIMITERS = ("\t", ";", "|", ",", SPACE, ALIGNED)


class Dialect:
    """How a text parts its cells. `plain` writes it as pyarrow and the csv module both read it."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter, self.has_quotes = delimiter, delimiter != BARE_TAB
        is_plain = len(delimiter) == 1 and delimiter.isascii()
        self.separator = delimiter if is_plain else "\t" if delimiter == BARE_TAB else _SEPARATOR
        self._cut = cut = re.escape(self.separator)
        # Only the quotes of a cell on one line may be followed by more of that cell.
        cell = rf' *+(?:"[^"\n]*+(?:""[^"\n]*+)*+"[^{cut}\n]*+|{_QUOTED} *+|(?!")[^{cut}\n]*+)'
        self._row = re.compile(rf"{cell}(?:{cut}{cell})*+\n")

    def plain(self, text: str) -> str:
        """Return whole rows with one separator between their cells, and no blank before an opening quote."""
        if self.delimiter == SPACE and '"' not in text and text.isascii():
            return "\n".join([_SEPARATOR.join(line.split()) for line in text.split("\n")])
        if blanks := _BLANKS.get(self.delimiter):
            pattern = re.compile(rf'(?<![^ \t])("(?:[^"]|"")*+")(?![^ \t])|{blanks}')
            lines = (pattern.sub(lambda found: found[1] or _SEPARATOR, line.strip()) for line in text.split("\n"))
            return "\n".join(lines)
        if self.has_quotes and self.separator != self.delimiter:
            text = re.sub(rf"({_QUOTED})|{re.escape(self.delimiter)}", lambda found: found[1] or _SEPARATOR, text)
        if self.has_quotes and '"' in text and (f'{self.separator} "' in text or '  "' in text or '\n "' in text):
            return re.sub(rf"(?<![^{self._cut}\n]) *({_QUOTED})", r"\1", text)
        return text

    def rows(self, piece: str, first: int) -> tuple[list[tuple[int, str]], str]:
        """Cut whole lines into rows, after their numbers. Return too the rest, from a quote that is not closed."""
        rows, start = [], 0
        while end := piece.find("\n", start) + 1:
            if self.has_quotes and self.delimiter not in _BLANKS and piece.count('"', start, end) % 2:
                # A comment's lone quote would swallow the lines after it.
                if piece.startswith("# ", start):
                    piece = piece[:start] + piece[start:end].replace('"', "'") + piece[end:]
                elif whole := self._row.match(piece, start):
                    end = whole.end()
                else:
                    break
            rows.append((first, piece[start : end - 1]))
            first, start = first + piece.count("\n", start, end), end
        return rows, piece[start:]

    def cells(self, row: str) -> list[str]:
        """Cut a row that `plain` has written into its cells."""
        if not self.has_quotes or '"' not in row:
            return [cell.lstrip(" ") for cell in row.split(self.separator)] if row else []
        csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
        return next(csv.reader([row], delimiter=self.separator, skipinitialspace=True))

    def joined(self, cells: Sequence[str]) -> str:
        """Write cells as a row."""
        return self.separator.join('"' + cell.replace('"', '""') + '"' if self.has_quotes else cell for cell in cells)

    def sample(self, lines: Sequence[str], first: int = 1) -> list[NumberedRow]:
        """Cut the first rows of some lines into cells. A fault is left for the reading of the rows to report."""
        rows, rest = self.rows("".join(line + "\n" for line in lines), first)
        cut = [(line, self.cells(self.plain(row))) for line, row in rows[:SAMPLE_ROWS]]
        return cut or [(first, ["?"])] * bool(rest)


def never_closed(name: str, line: int, delimiter: str) -> InputError:
    """Build the error for a quote that would swallow the rows after it."""
    bare = f", or say {reading_option('delimiter', BARE_TAB)} if quotes are plain text" * (delimiter == "\t")
    return InputError(f"{name}, line {line} opens a quote that is never closed: mend that line{bare}.", "open-quote")


def require_possible_row(line: str, delimiters: Sequence[str], name: str) -> None:
    """Refuse a huge line that every delimiter cuts into too many cells or too long ones, without making the cells."""
    if len(line) <= 2 * limits.CELL_CHARACTERS:
        return
    parts = line.split('"', 4 * limits.COLUMNS)
    unquoted = "x".join(parts[::2])
    cuts = (None if delimiter in (SPACE, ALIGNED) else delimiter.replace(BARE_TAB, "\t") for delimiter in delimiters)
    widths = [len(unquoted.split(cut, limits.COLUMNS)) for cut in cuts]
    if any(len(line) / (2 * limits.CELL_CHARACTERS) <= width <= limits.COLUMNS for width in widths):
        return
    if max(widths) > limits.COLUMNS:
        raise InputError(
            f"{name} has a line of over {limits.COLUMNS:,} columns, which is the limit: check its line ends, or use "
            "the LIBSVM format.",
            "limit",
        )
    raise InputError(
        f"{name} has a cell of over {limits.CELL_CHARACTERS:,} characters, which is the limit: check that it is a "
        "table with one row per line.",
        "limit",
    )


def has_bare_tabs(lines: list[str]) -> bool:
    """Tell whether every line has as many tabs, while its quotes break CSV's rules, as in many files of texts."""
    tabs = {line.count("\t") for line in lines if line}
    return (
        len(tabs) == 1 and tabs != {0} and any('"' in line for line in lines) and has_stray_quotes(lines, max(tabs) + 1)
    )


def find_delimiter(lines: list[str], expected: Expected) -> str:
    """Choose the delimiter that cuts the lines into rows of one length, and into the cleanest cells."""
    lines = [line for line in lines if line.strip()]
    is_named = lines and lines[0].strip().strip('"') in expected.names
    is_named = is_named and len({name.partition("[")[0] for name in expected.names}) <= 2  # A vector is one column.
    if is_named or 3 * sum(line.strip() in expected.categories for line in lines) > len(lines):
        return "\t"  # One column: its commas are decimal ones, and its blanks belong to its words.
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    lines = lines[: max(5, 200_000 // max(map(len, lines), default=1))]

    def score(delimiter: str) -> float:
        """Reward rows of the usual width and cells that are numbers, and punish cells that hold other delimiters."""
        rows = [cells for _, cells in Dialect(delimiter).sample(lines)]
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


def has_stray_quotes(lines: list[str], width: int) -> bool:
    """Tell whether quotes in lines of ``width`` cells between tabs break CSV's rules, or would join cells or rows."""
    lines = [line for line in lines if line]
    reader, done = csv.reader((line + "\n" for line in lines), delimiter="\t", strict=True), 0
    try:
        for cells in reader:
            spanned, done = lines[done : reader.line_num], reader.line_num
            if len(cells) != width or (len(spanned) > 1 and are_joined_rows(spanned, lines)):
                return True
    except csv.Error:
        return True
    return False


def are_joined_rows(spanned: list[str], lines: list[str]) -> bool:
    """Tell rows that a stray quote has joined from the lines of one text that holds tabs.

    Each row has as many tabs, and a cell that other lines have in that column too, but for its digits.
    """
    if len({line.count("\t") for line in spanned}) > 1 or "\t" not in spanned[0]:
        return False

    def cells(line: str) -> set[tuple[int, str]]:
        return {(column, cell) for column, cell in enumerate(re.sub(r"\d+", "0", line).split("\t")) if cell}

    own = set(spanned)
    usual = set[tuple[int, str]]().union(*(cells(line) for line in lines[:SAMPLE_ROWS] if line not in own))
    return 2 * sum(not usual.isdisjoint(cells(line)) for line in spanned) > len(spanned)
