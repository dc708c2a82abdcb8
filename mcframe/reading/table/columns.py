"""Reading a table's blocks into whole columns, and telling whether a column holds numbers or categories."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mcframe.reading.files import limits
from mcframe.reading.table.cells import MISSING, Cells, Notation, clean, is_number, normalised, text_of, texts_of
from mcframe.reading.table.table import Table
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, quoted


@dataclass(frozen=True)
class Feature:
    """A source column that is used as a feature."""

    name: str
    #: For a column of categories, the text that each code 0, 1, … stands for.
    categories: tuple[str, ...] | None = None
    #: Empty for numbers and categories. In `Dataset.X`, a cell of "text" is a string and one of "object" is anything,
    #: so X then has the dtype object. A cell of "date" is the days since 1970.
    kind: str = field(default="", repr=False)
    #: What its numbers are written with, such as "kg". It is "" for an accounting format, and None for plain numbers.
    unit: str | None = field(default=None, repr=False)
    #: How dates such as 01/02/2024 were written: "dmy", "mdy" or "ymd". Empty if training had none of that form.
    date_order: str = field(default="", repr=False)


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

    @classmethod
    def of(cls, name: str, cells: Cells, notation: Notation, categorical: bool | None = None) -> "Column":
        """Build a column from floats or text."""
        if isinstance(cells, np.ndarray):
            return cls(name, notation.without_missing(cells), None, notation, categorical)
        codes = _TextCodes()
        return codes.column(name, codes.add(cells), notation, categorical)

    def take(self, rows: Array) -> "Column":
        """Return these rows only."""
        if self.texts is None:
            return replace(self, cells=self.cells[rows])
        present, cells = np.unique(self.cells[rows], return_inverse=True)
        return replace(self, cells=cells, texts=[self.texts[code] for code in present])

    def as_text(self) -> "Column":
        """Return the column with its numbers written as text."""
        if self.texts is not None:
            return self
        values, cells = np.unique(self.cells, return_inverse=True)
        return replace(self, cells=cells, texts=list(map(text_of, values)))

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


class _TextCodes(dict[str, int]):
    """Gives each different text a code, in the order in which the texts are met."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]

    def add(self, cells: Sequence[str]) -> Array:
        return np.fromiter(map(self.__getitem__, cells), np.int32, len(cells))

    def column(self, name: str, cells: Array, notation: Notation, categorical: bool | None) -> Column:
        cleaned = _TextCodes()
        merged = cleaned.add(list(map(clean, self)))
        return Column(name, merged[cells], list(cleaned), notation, categorical)


@dataclass(frozen=True, eq=False)
class TableCells:
    """All the cells of a table."""

    columns: Sequence[Column]
    #: Each row's line in the file.
    lines: Array
    #: The sparse matrix of each block of a LIBSVM file.
    entries: Sequence[Rows] = ()
    #: The positions of the columns that are missing from `columns`, and need another pass as text.
    incomplete: frozenset[int] = frozenset()

    def take(self, rows: Array) -> "TableCells":
        """Return these rows of the named columns."""
        return TableCells([column.take(rows) for column in self.columns], self.lines[rows])


def read_columns(table: Table, as_text: Collection[int], is_categorical: Mapping[int, bool]) -> TableCells:
    """Read all the blocks of a table, and join them into whole columns.

    Numbers are not kept as text, which would take ten times the memory, unless their column is in ``as_text``.
    So a column whose first word comes after a block of numbers cannot be completed in this pass.
    """
    codes = {index: _TextCodes() for index in as_text}
    parts: dict[int, list[Array]] = {index: [] for index in range(len(table.names))}
    lines: list[Array] = []
    entries = []
    count = 0
    for block in table.blocks(as_text):
        count += block.lines.size * len(table.names)
        limits.require_within(count, limits.CELLS, f"{table.name} has over {{}} cells", "train on a sample of it")
        for index in list(parts):
            cells = block.columns[index]
            if index not in codes and (numbers := table.notation.numbers(cells)) is not None:
                parts[index].append(numbers)
            elif index in codes or not lines:
                parts[index].append(codes.setdefault(index, _TextCodes()).add(texts_of(cells)))
            else:
                del parts[index]
        lines.append(block.lines)
        if table.is_sparse:
            entries.append(block.entries)
    if not lines:
        raise InputError(f"{table.name} has a header but no rows of data: save or export it again.")
    columns, incomplete = [], frozenset(range(len(table.names))).difference(parts)
    for index in list(parts):
        name, own, categorical = table.names[index], parts.pop(index), is_categorical.get(index)
        cells = own[0] if len(own) == 1 else np.concatenate(own)
        if index in codes:
            longest, what = max(map(len, codes[index])), f"{table.name} has a cell of {{}} characters"
            limits.require_within(longest, limits.CELL_CHARACTERS, what, f"shorten it, in {quoted(name)}")
            columns.append(codes[index].column(name, cells, table.notation, categorical))
        else:
            columns.append(Column(name, cells, None, table.notation, categorical))
    return TableCells(columns, np.concatenate(lines), entries, incomplete)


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


def lookalikes(texts: Sequence[str]) -> str:
    """List, for a note, the texts that differ only as by a typing slip. Return "" if there are none."""
    alike: dict[str | float, list[str]] = {}
    for text in texts:
        alike.setdefault(normalised(text), []).append(text)
    groups = [" and ".join(map(quoted, group[:4])) for group in alike.values() if len(group) > 1]
    return "; ".join(groups[:5]) + (f"; and {len(groups) - 5} more" if len(groups) > 5 else "")
