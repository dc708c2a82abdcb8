"""Reading a file of one text per line, which a label may lead. Commas and blanks belong to the texts."""

import csv
import re
from collections.abc import Collection, Iterator

from mcframe.reading import hints, names
from mcframe.reading.cells import is_number
from mcframe.reading.formats.dialect import Dialect, never_closed
from mcframe.reading.formats.layout import usual_width
from mcframe.reading.notes import Notes, reading_option
from mcframe.reading.options import ReadingOptions
from mcframe.reading.source import HEAD_BYTES, Text
from mcframe.reading.table import Declared, NumberedRow, Table, in_blocks_of_text
from mcframe.runtime.errors import InputError

#: No text holds this delimiter, so it never cuts a line.
_WHOLE_LINES = Dialect("\x1e")
#: A label as fastText or TREC writes it, and then the text. A plain first word could as well belong to the text.
_LABELLED = re.compile(r"(?:__label__|(?=[^\W\d]\w*:[^\W\d]))(\S+)(?:\s+(.*))?")


def has_columns(lines: list[str], known: Collection[str] = (), classes: Collection[str] = ()) -> bool:
    """Tell whether a delimiter cuts a header with one of the ``known`` names, or nine rows in ten alike.

    A comma or semicolon that always has a blank after it is punctuation, unless it cuts off one of the ``classes``.
    """
    lines = [line for line in lines if line.strip()]
    loose = set(map(names.loose, known))
    for delimiter in "\t,;|":
        rows = [cells for _, cells in Dialect(delimiter).sample(lines)]
        if not rows or loose.intersection(map(names.loose, rows[0])) == {names.loose(lines[0].strip('"'))}:
            return False
        if (width := usual_width(rows)) < 2:
            continue
        if any(len(row) == width and loose.intersection(map(names.loose, row)) for row in rows[:10]):
            return True
        cuts = delimiter in "\t|" or any(re.search(f"{delimiter}(?! )", line) for line in lines)
        cuts = cuts or 2 * sum(len(row) > 1 and (row[0] in classes or row[-1] in classes) for row in rows) > len(rows)
        if cuts and sum(len(row) == width for row in rows) >= 0.9 * len(rows):
            return True
    return False


def are_texts(lines: list[str]) -> bool:
    """Tell lines of text from a table that blanks cut, which has numbers or else as many words on every line."""
    words = [line.split()[:100] for line in lines[:50] if line.strip()]
    numbers = sum(is_number(word) or ":" in word for line in words for word in re.split("[ ,;]+", " ".join(line)))
    lengths = set(map(len, words))
    return 3 * numbers < sum(map(len, words)) and (len(lengths) > 1 or lengths == {1})


def line_cells(text: Text, start: int = 0) -> Iterator[NumberedRow]:
    """Yield each text from that line on, and an empty one for a blank line that is not at the end.

    Quotes are CSV's if the first lines keep to its rules, and else they are part of the texts.
    """
    try:
        list(csv.reader(text.head.splitlines(keepends=True), delimiter=_WHOLE_LINES.separator, strict=True))
        is_csv = True
    except csv.Error as error:
        is_csv = "end of data" in str(error) and len(text.head) >= HEAD_BYTES  # The first lines may end inside a text.
    blank: list[NumberedRow] = []
    first, piece, rest = 0, "", ""
    for first, piece in text.pieces(start):
        lines = list(enumerate(piece.split("\n")[:-1], first)), ""
        rows, rest = _WHOLE_LINES.rows(rest + piece, first - rest.count("\n")) if is_csv else lines
        for number, row in rows:
            blank.append((number, _WHOLE_LINES.cells(row) if is_csv and row else [row]))
            if row:
                yield from blank
                blank = []
    if rest:
        raise never_closed(text.name, first + piece.count("\n") - rest.count("\n"), "")


def open_text_lines(text: Text, options: ReadingOptions, known: Collection[str], notes: Notes) -> Table:
    """Return a table of one column. Its first line is a header if it is a ``known`` or usual name of such a column."""
    first = text.head.partition("\n")[0].strip().strip('"')
    is_name = hints.says_text(first) or (not first.isdecimal() and names.match([first], list(known)) != [None])
    header = is_name if options.header is None else options.header
    if not header and options.header is None and not hints.are_phrases([first], words=3):
        option = reading_option("header", True)
        notes.add(
            f"Each line of {text.name} is read as one text, the first too ({option} if that is a header).", "lines"
        )
    blocks = in_blocks_of_text(line_cells(text, text.first_line + header))
    columns = names.unique_names([first if header else next(iter(known), "")])
    return Table(text.name, columns, blocks, {"format": "lines", "encoding": text.encoding, "header": header})


def are_labelled(lines: list[str], is_expected: bool) -> bool:
    """Tell whether nine lines in ten are a label and a text. Unless that is expected, the rest must look like texts."""
    lines = [line for line in lines if line.strip()]
    texts = [match[2] for line in lines if (match := _LABELLED.fullmatch(line)) and match[2]]
    is_expected = is_expected or "".join(lines[:1]).startswith("__label__")
    return len(texts) > 0.9 * len(lines) and (is_expected or (are_texts(texts) and not has_columns(lines)))


def open_labelled_lines(text: Text) -> Table:
    """Return a table of the columns "label" and "text"."""

    def rows() -> Iterator[NumberedRow]:
        for number, line in text.lines():
            match = _LABELLED.fullmatch(line)
            if match and not (match[2] or "").startswith("__label__"):
                yield number, [match[1], match[2] or ""]
            else:
                fault = "has several labels" if match else "does not start with a label"
                raise InputError(
                    f"{text.name}, line {number} {fault}: each line needs one label, a blank and a text.",
                    "labelled-line",
                )

    reading = {"format": "labelled lines", "encoding": text.encoding, "header": True}
    return Table(text.name, ("label", "text"), in_blocks_of_text(rows()), reading, Declared(target=0))
