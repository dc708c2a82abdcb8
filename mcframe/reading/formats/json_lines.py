"""Reading JSON objects, one per line or in one array. Their keys name the columns."""

import itertools
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from mcframe.reading.files import limits
from mcframe.reading.files.text import Text
from mcframe.reading.notes import Notes
from mcframe.reading.table import names, vectors
from mcframe.reading.table.cells import Cells, Notation, text_of
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import Block, FormatSchema, Table
from mcframe.runtime.errors import InputError, quoted

#: The keys of at least so many lines are the columns.
_SAMPLE_LINES = 1_000

_ARRAY = re.compile(r'\s*\[\s*\{\s*"')

_Records = dict[int, dict[str, Any]]


def is_json_lines(head: str) -> bool:
    """Tell whether the text starts with JSON objects. A comment or a code fence before them is refused by its line."""
    return bool(_ARRAY.match(head) or re.match(r'(?:\s*(?:#|//|```).*\n){0,20}\s*\{\s*"', head))


def open_json_lines(text: Text, options: ReadingOptions, notes: Notes) -> Table:
    """Find the columns from the first lines, and return the table."""
    is_array = bool(_ARRAY.match(text.peek()))
    pieces, sample = _array(text) if is_array else _pieces(text), _Records()
    while len(sample) < _SAMPLE_LINES and (piece := next(pieces, None)) is not None:
        sample |= piece
    keys = {key: None for record in sample.values() for key in record}
    limits.require_columns(len(keys), text.name)
    widths: dict[str, int] = {}
    header: list[str] = []
    spread: set[int] = set()
    ignored = {}
    for key in keys:
        cells = [record.get(key) for record in sample.values()]
        if width := vectors.vector_width(cells):
            widths[key] = width
            spread.update(range(len(header), len(header) + width))
        elif any(isinstance(cell, list | dict) for cell in cells):
            ignored[len(header)] = vectors.NESTED
        header += vectors.vector_names(key, width) if width else [key]
        limits.require_columns(len(header), text.name)

    def block(records: _Records, as_text: Collection[int]) -> Block:
        lines = np.array(list(records))
        for key in sorted(set().union(*records.values()) - keys.keys()):
            notes.add(f"The key {quoted(key)} is left out, since none of the first {len(sample):,} rows has it.")
        columns: list[Cells] = []
        for key in keys:
            cells = [record.get(key) for record in records.values()]
            if key in widths:
                columns += list(vectors.stacked(cells, key, widths[key], table.places(lines)).T)
            else:
                columns.append(_cells(cells, len(columns) in as_text))
        return Block(lines, columns)

    table = Table(
        text.name,
        names.unique_names(header),
        lambda as_text: (block(records, as_text) for records in itertools.chain([sample], pieces) if records),
        Reading("jsonl", header=True),
        Notation(options.decimal or ".", options.missing),
        FormatSchema(ignored=ignored, features=frozenset(spread)),
        text=text,
        unit="object" if is_array else "line",
    )
    return table


def _array(text: Text) -> Iterator[_Records]:
    """Yield all the objects of an array at once, by their places in it."""
    skipped = text.line - 1
    try:
        records = dict(enumerate(json.loads("".join(iter(text.take, ""))), 1))
    except (ValueError, RecursionError) as error:
        place = f"{text.name}, line {skipped + error.lineno}" if isinstance(error, json.JSONDecodeError) else text.name
        cause = getattr(error, "msg", "too long or too deep")
        raise InputError(f"{place} is not valid JSON ({cause}): give one whole array of objects.") from None
    if stray := next((number for number, record in records.items() if not isinstance(record, dict)), None):
        raise InputError(f"Item {stray:,} of {text.name} is not a JSON object: the array needs one for each row.")
    yield records


def _pieces(text: Text) -> Iterator[_Records]:
    """Yield the objects of each piece of the text, by their lines."""
    while True:
        first, piece = text.line, text.take()
        if not piece:
            return
        lines = enumerate(piece.split("\n"), first)
        yield {number: _record(line, f"{text.name}, line {number}") for number, line in lines if line.strip()}


def _record(line: str, place: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too long or too deep")
        raise InputError(f"{place} is not a whole JSON object ({cause}): JSON Lines has one on each line.") from None
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a JSON object: JSON Lines has one on each line.")
    return record


def _cells(cells: list[Any], as_text: bool) -> Cells:
    if not as_text and all(c is None or type(c) is float or (type(c) is int and abs(c) < 2**53) for c in cells):
        return np.array(cells, dtype=float)
    return [json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else text_of(cell) for cell in cells]
