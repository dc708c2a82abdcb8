"""Reading a file of one text per line, which a label may lead. Commas and blanks belong to the texts."""

import csv
import re
from collections.abc import Collection, Iterator

from mcframe.reading.advice import reading_option
from mcframe.reading.files.text import Text
from mcframe.reading.formats.delimited.rows import parse_rows, sample_rows
from mcframe.reading.formats.layout import SAMPLE_ROWS, usual_width
from mcframe.reading.notes import Notes
from mcframe.reading.table import name_hints, names
from mcframe.reading.table.cells import Notation, is_number
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import Block, FormatSchema, NumberedRow, Table, in_blocks
from mcframe.runtime.errors import InputError

#: `Text` removes every NUL, so this delimiter never cuts a line.
_NO_DELIMITER = "\0"
#: A label as fastText or TREC writes it, and then the text. A plain first word could as well belong to the text.
_LABELLED = re.compile(r"(?:__label__|(?=[^\W\d]\w*:[^\W\d]))(\S+)(?:\s+(.*))?")


def has_columns(lines: list[str], known: Collection[str] = ()) -> bool:
    """Tell whether a delimiter cuts a header with one of the ``known`` names, or nine rows in ten alike.

    A comma or semicolon that always has a blank after it is punctuation.
    """
    lines = [line for line in lines if line.strip()]
    loose = set(map(names.loose, known))
    for delimiter in "\t,;|":
        rows = [cells for _, cells in sample_rows(lines, 1, delimiter)]
        if not rows or loose.intersection(map(names.loose, rows[0])) == {names.loose(lines[0].strip('"'))}:
            return False
        if (width := usual_width(rows)) < 2:
            continue
        if any(len(row) == width and loose.intersection(map(names.loose, row)) for row in rows[:10]):
            return True
        cuts = delimiter in "\t|" or any(re.search(f"{delimiter}(?! )", line) for line in lines)
        if cuts and sum(len(row) == width for row in rows) >= 0.9 * len(rows):
            return True
    return False


def are_texts(lines: list[str]) -> bool:
    """Tell lines of text from a table that blanks cut, which has numbers or else as many words on every line."""
    words = [line.split()[:100] for line in lines[:50] if line.strip()]
    numbers = sum(is_number(word) or ":" in word for line in words for word in re.split("[ ,;]+", " ".join(line)))
    lengths = set(map(len, words))
    return 3 * numbers < sum(map(len, words)) and (len(lengths) > 1 or lengths == {1})


def line_cells(text: Text) -> Iterator[NumberedRow]:
    """Yield each text, and an empty one for a blank line that is not at the end.

    Quotes are CSV's if the first lines keep to its rules, and else they are part of the texts.
    """
    head = text.peek(SAMPLE_ROWS)
    try:
        list(csv.reader(head.splitlines(keepends=True), delimiter=_NO_DELIMITER, strict=True))
        is_csv = True
    except csv.Error as error:
        is_csv = "end of data" in str(error) and len(head) > 2**19  # The first lines may end inside a text.
    blank: list[NumberedRow] = []
    while True:
        first, piece = text.line, text.take()
        if not piece:
            return
        plain = [(number, [line] if line else []) for number, line in enumerate(piece.split("\n")[:-1], first)]
        for number, cells in parse_rows(piece, first, _NO_DELIMITER, text) if is_csv else plain:
            blank.append((number, cells or [""]))
            if cells:
                yield from blank
                blank = []


def open_text_lines(text: Text, options: ReadingOptions, known: Collection[str], notes: Notes) -> Table:
    """Return a table of one column. Its first line is a header if it is a ``known`` or usual name of such a column."""
    first = text.peek().partition("\n")[0].strip().strip('"')
    is_name = name_hints.says_text(first) or (not first.isdecimal() and names.match([first], list(known)) != [None])
    header = is_name if options.header is None else options.header
    if header:
        text.take(0)
    elif options.header is None:
        option = reading_option("header", True)
        notes.add(f"Each line of {text.name} is read as one text, the first too ({option} if that is a header).")

    def blocks(as_text: Collection[int]) -> Iterator[Block]:
        return in_blocks(line_cells(text))

    columns = names.unique_names([first if header else next(iter(known), "")])
    return Table(text.name, columns, blocks, Reading("lines", header), Notation(".", options.missing), text=text)


def are_labelled(lines: list[str], is_expected: bool) -> bool:
    """Tell whether nine lines in ten are a label and a text. Unless that is expected, the rest must look like texts."""
    lines = [line for line in lines if line.strip()]
    texts = [match[2] for line in lines if (match := _LABELLED.fullmatch(line)) and match[2]]
    return len(texts) > 0.9 * len(lines) and (is_expected or (are_texts(texts) and not has_columns(lines)))


def open_labelled_lines(text: Text, options: ReadingOptions) -> Table:
    """Return a table of the columns "label" and "text"."""

    def rows() -> Iterator[NumberedRow]:
        first = text.line
        lines = (line for piece in iter(text.take, "") for line in piece.split("\n")[:-1])
        for number, line in enumerate(lines, first):
            match = _LABELLED.fullmatch(line)
            if match and not (match[2] or "").startswith("__label__"):
                yield number, [match[1], match[2] or ""]
            elif line.strip():
                fault = "has several labels" if match else "does not start with a label"
                raise InputError(f"{text.name}, line {number} {fault}: each line needs one label, a blank and a text.")

    reading, notation = Reading("labelled lines", header=True), Notation(".", options.missing)
    declared = FormatSchema(target=0)
    return Table(
        text.name, ("label", "text"), lambda as_text: in_blocks(rows()), reading, notation, declared, text=text
    )
