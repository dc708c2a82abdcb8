"""The cells of a column, whatever form they came in, as numbers or as codes of their texts."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcframe.reading.arrow import arrow_of, coded_texts, is_arrow, parsed_numbers, untyped
from mcframe.reading.cells import (
    MISSING,
    Notation,
    amount,
    clean,
    decimal_mark,
    decimal_mark_of_amounts,
    is_number,
    normalised,
    number,
    text_of,
)
from mcframe.reading.dates import FIRST_YEAR
from mcframe.reading.notes import either_reading_option, reading_option
from mcframe.reading.source import SAMPLE_ROWS
from mcframe.reading.table import Cells
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, counted, first_few, quoted, shortened


@dataclass(frozen=True, eq=False)
class Column:
    """All the cells of a column."""

    name: str
    #: Each row's number; or, if there are `texts`, the position of the row's text among them.
    cells: Array
    #: The different texts, or None for a column that was read as floats.
    texts: Sequence[str] | None
    notation: Notation
    #: True or False where the format or the user says whether it holds categories.
    categorical: bool | None = None
    #: The `Feature.kind` that it is to have.
    kind: str = ""
    #: For a column that was read as floats, the cells as they came, which keep their spelling and all their digits.
    written: Cells = None
    #: For a column of dates, `Feature.date_order` and `Feature.first_year`.
    dates: tuple[str, int] = ("", FIRST_YEAR)

    @classmethod
    def of(cls, name: str, cells: Cells, notation: Notation, categorical: bool | None = None) -> "Column":
        """Build a column from the cells of a table."""
        if isinstance(cells, Column):
            return cells
        cells = _plain(cells, notation.decimal)
        values: Array | None
        if isinstance(cells, np.ndarray):
            values = cells.astype(np.float32 if cells.dtype in ("f4", "f2") else float, copy=False)
        elif categorical or isinstance(cells, list) or (values := parsed_numbers(cells, notation)) is None:
            return cls(name, *_coded(cells), notation, categorical)
        return cls(name, notation.without_missing(values), None, notation, categorical, written=cells)

    def take(self, rows: Array) -> "Column":
        """Return these rows only."""
        if self.texts is None:
            return replace(self, cells=self.cells[rows], written=None if self.written is None else self._taken(rows))
        present, cells = np.unique(self.cells[rows], return_inverse=True)
        return replace(self, cells=cells, texts=[self.texts[code] for code in present])

    def _taken(self, rows: Array) -> Cells:
        positions = np.arange(self.cells.size)[rows]
        return (
            self.written[positions] if isinstance(self.written, np.ndarray) else self.written.take(arrow_of(positions))
        )

    def as_text(self) -> "Column":
        """Return the column with its numbers written as text."""
        if self.texts is not None:
            return self
        cells, texts = _coded(self.cells if self.written is None else self.written)
        return replace(self, cells=cells, texts=texts, written=None)

    @cached_property
    def _parsed(self) -> tuple[Array, Array]:
        """The number of each different text, and whether that text is a word."""
        values = [self.notation.number(text) for text in self.texts or ()]
        return np.array(values, dtype=float), np.array([value is None for value in values], dtype=bool)

    @cached_property
    def numbers(self) -> Array:
        """Each row's number; NaN for a missing cell or a word."""
        return self.cells if self.texts is None else self._parsed[0][self.cells]

    @cached_property
    def words(self) -> Array:
        """The rows that hold neither a number nor a sign for "missing"."""
        return np.empty(0, int) if self.texts is None else np.flatnonzero(self._parsed[1][self.cells])

    @property
    def non_numbers(self) -> Array:
        """The rows that a column of numbers cannot hold: those with a word or an infinity."""
        return np.union1d(self.words, np.flatnonzero(np.isinf(self.numbers)))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column holds numbers, perhaps with a few stray words, rather than categories or text."""
        if self.kind == "text":
            return False
        if self.categorical is not None:
            return not self.categorical
        if self.texts is None or not self.words.size:
            return True
        numeric = ~np.isnan(self._parsed[0])
        for code in np.flatnonzero(self._parsed[1])[:2000]:  # With the other decimal mark, it is a number still.
            numeric[code] = is_number(self.texts[code])
        counts, wordy = np.bincount(self.cells, minlength=numeric.size), self._parsed[1] & ~numeric
        number_rows, word_rows = counts[numeric].sum(), counts[wordy].sum()
        if numeric.sum() > 10:
            return bool(10 * word_rows <= number_rows or wordy.sum() <= max(3, numeric.sum() / 10))
        # Among few different numbers, a word that recurs is one more category, as in 2, 3, 4, "more".
        return bool(100 * word_rows <= number_rows or (counts[wordy].max() == 1 and 2 * word_rows < number_rows))

    @cached_property
    def is_whole(self) -> bool:
        """Whether the column holds whole numbers."""
        parts = (self.numbers[start : start + 2**14] for start in range(0, self.cells.size, 2**14))
        return self.is_numeric and not any((np.floor(part) < part).any() for part in parts)

    @cached_property
    def categories(self) -> tuple[tuple[str, ...], Array]:
        """The sorted categories, and each row's position among them, NaN if it is missing."""
        column = self.as_text()
        texts = column.texts or ()
        # Where categories are declared, one may well be called "NA" or "?".
        absent = {""} if self.categorical else MISSING
        present = sorted(text for text in texts if text.lower() not in absent and text not in self.notation.missing)
        code_of = {text: code for code, text in enumerate(present)}
        return tuple(present), np.array([code_of.get(text, np.nan) for text in texts], dtype=float)[column.cells]

    @property
    def values(self) -> Array:
        """Each row's number, or the code of its category: a column of `Dataset.X`."""
        return self.numbers if self.is_numeric else self.categories[1]

    @cached_property
    def distinct(self) -> int:
        """The number of different values."""
        return np.unique(self.numbers[~np.isnan(self.numbers)]).size if self.is_numeric else len(self.categories[0])

    @property
    def varies(self) -> bool:
        """Whether the rows differ in this column, if only in which of them are missing."""
        return not self.has_at_most(1) or 0 < int(np.isnan(self.values).sum()) < self.cells.size

    def has_at_most(self, count: int) -> bool:
        """Tell whether the column has so few different values. The first rows mostly settle that without a sort."""
        return np.unique(self.values[: 20 * count + 100]).size <= count + 1 and self.distinct <= count

    def strings(self) -> Array:
        """Return each row's text, in an array of objects. It is empty where the user's word for "missing" stands."""
        column = self.as_text()
        texts = ["" if text in self.notation.missing else text for text in column.texts or ()]
        return np.array(texts, dtype=object)[column.cells]

    def text_at(self, row: int) -> str:
        """Return one cell as text."""
        return text_of(self.cells[row]) if self.texts is None else self.texts[self.cells[row]]


def _plain(cells: Cells, decimal: str | None) -> Cells:
    """Return cells as NumPy's numbers, Arrow's texts or a list of texts. A duration is its seconds."""
    cells = untyped(cells) if is_arrow(cells) else cells if isinstance(cells, list) else np.asarray(cells)
    if is_arrow(cells) or (kind := "O" if isinstance(cells, list) else cells.dtype.kind) in "fiu":
        return cells
    if kind == "m":
        return cells / np.timedelta64(1, "s")
    if kind == "M":
        is_whole = cells.dtype != "M8[D]" and ((cells.astype("M8[s]") == cells) | np.isnat(cells)).all()
        texts = np.datetime_as_string(cells, "s" if is_whole else None).tolist()
        return ["" if text == "NaT" else text.replace("T", " ") for text in texts]
    if all(cell is None or isinstance(cell, float) or (type(cell) is int and abs(cell) < 2**53) for cell in cells):
        return np.array(cells, float)
    return [text_of(cell, decimal) for cell in cells]


def texts_in(cells: Cells, most: int | None = None) -> list[str]:
    """Return the first cells, or all, as they are written."""
    cells = _plain(cells if most is None else cells[:most], ".")
    return list(map(text_of, cells.to_pylist() if is_arrow(cells) else cells))


def _coded(cells: Cells) -> tuple[Array, list[str]]:
    """Return the position of each row's text among the different texts, and those."""
    if isinstance(cells, list):
        codes: dict[str, int] = {}
        return np.array([codes.setdefault(text, len(codes)) for text in map(clean, cells)], np.intp), list(codes)
    if isinstance(cells, np.ndarray):
        values, positions = np.unique(cells, return_inverse=True)
        return positions, list(map(text_of, values))
    texts, positions = coded_texts(cells)
    merged, texts = _coded(texts)
    return merged[positions], texts


def shown_decimal(columns: Iterable[Cells]) -> tuple[str | None, list[str]]:
    """Return the decimal mark that the first texts among typed cells show, if any, and those texts."""
    heads = [cells[:SAMPLE_ROWS].to_pylist() if is_arrow(cells) else cells for cells in columns if _may_be_text(cells)]
    texts = [cell for head in heads for cell in itertools.islice(head, SAMPLE_ROWS) if isinstance(cell, str)]
    return decimal_mark(texts) or decimal_mark_of_amounts(texts), texts


def _may_be_text(cells: Cells) -> bool:
    if is_arrow(cells):
        return "string" in str(cells.type)
    return not isinstance(cells, Column) and getattr(getattr(cells, "dtype", 0), "kind", "O") in "OU"


def are_copies(first: Column, second: Column) -> bool:
    """Tell whether two columns sort the rows into the same groups, under whatever names."""
    if not second.has_at_most(first.distinct) or first.distinct != second.distinct:
        return False
    known = np.isfinite(first.values) & np.isfinite(second.values)
    pairs = first.values[known] + 1j * second.values[known]
    if 2 * pairs.size < first.cells.size or pairs.size < 2 * first.distinct:
        return False
    pairs = np.unique(pairs)
    return bool(pairs.size == np.unique(pairs.real).size == np.unique(pairs.imag).size)


def lookalikes(texts: Sequence[str], where: str = "") -> str:
    """List, for a note, the texts that differ only as by a typing slip. Return "" if there are none."""
    alike: dict[str | float, list[str]] = {}
    for text in texts:
        alike.setdefault(normalised(text), []).append(text)
    groups = [" and ".join(map(quoted, group[:4])) for group in alike.values() if len(group) > 1]
    return first_few(groups, 3) + where if groups else ""


def not_a_number(place: str, name: str, text: str, in_file: bool, others: int | None = None) -> InputError:
    """Build the error for a cell that a column of numbers cannot hold.

    ``others`` counts the further such cells of a training column, whose kind the user may still change.
    Reading options are offered only ``in_file``, since they do not apply to rows in memory.
    """
    cell = f"{place}: {quoted(text)} in column {quoted(name)}"
    more = f" (nor {'is' if others == 1 else 'are'} {counted(others, 'more cell')} there)" if others else ""
    digits = parts.digits if (parts := amount(text)) and others is not None else text
    has_mark = ("," in text or "." in text) and "inf" not in text.lower()
    if has_mark and is_number(digits) and (digits is text or number(digits, None) is None):
        marks = either_reading_option(("decimal", "point"), ("decimal", "comma"))
        way = f"write all numbers one way, or say {marks}" if in_file else "give numbers, or the path of the file"
        return InputError(f"{cell} leaves it unclear whether the decimal mark is a point or a comma: {way}.", "decimal")
    missing = reading_option("missing", [shortened(text)]) if in_file else "NaN"
    kind = ""
    if others is not None:
        column = [shortened(name)]
        kinds = either_reading_option(("numeric", column), ("categorical", column)) if in_file else "dtype category"
        kind = f"; or say what the column is, with {kinds}"
    return InputError(
        f"{cell} is not a finite number{more}: mend it, or treat it as missing with {missing}{kind}.", "not-a-number"
    )


def side_by_side(columns: Sequence[Array], rows: int) -> Array:
    """Return columns of numbers as a matrix, in single precision if they all are."""
    is_single = columns and all(column.dtype == np.float32 for column in columns)
    X = np.empty((rows, len(columns)), np.float32 if is_single else float)
    # Writing a column at a time would sweep the whole matrix through the cache once for each.
    step = max(256, 2**16 // max(1, len(columns)))
    for start in range(0, rows if columns else 0, step):
        X[start : start + step] = np.array([column[start : start + step] for column in columns]).T
    return X


def with_texts(numbers: Array, texts: Mapping[int, Array]) -> Array:
    """Put columns of text among columns of numbers, at these positions of the result."""
    if not texts:
        return numbers
    X = np.empty((len(numbers), numbers.shape[1] + len(texts)), dtype=object)
    X[:, np.delete(np.arange(X.shape[1]), list(texts))] = numbers
    for index, cells in texts.items():
        X[:, index] = cells
    return X


def is_mostly_empty(column: Column) -> bool:
    """Tell whether most rows have no value here, as in a column of remarks."""
    return bool(2 * np.count_nonzero(np.isnan(column.values)) > column.cells.size)


def is_empty(column: Column) -> bool:
    """Tell whether no row has a value here."""
    return bool(np.isnan(column.values[0]) and np.isnan(column.values).all() and not column.words.size)
