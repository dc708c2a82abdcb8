"""A table of what each mistake costs: true classes in its rows and predicted ones in its columns, by name."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from mcframe.reading.cells import Notation, text_of
from mcframe.reading.coding import ClassFinder, class_numbers
from mcframe.reading.columns import Column, texts_in
from mcframe.reading.formats.detect import open_table
from mcframe.reading.notes import Notes
from mcframe.reading.options import DataOptions
from mcframe.reading.table import Expected
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, listing, quoted

_LAYOUT = "Its header names the predicted classes after one first cell, and each line begins with a true class"


class Costs(NamedTuple):
    """The cost of each prediction for each true class."""

    source: str
    true: tuple[str, ...]
    predicted: tuple[str, ...]
    values: Array

    @classmethod
    def of(cls, given: Any) -> "Costs":
        """Take a path, a data frame whose index holds the true classes, or a dict of dicts by the true class."""
        if isinstance(given, Costs):
            return given
        if isinstance(given, str | os.PathLike):
            return _read(given)
        if hasattr(given, "to_dict") and hasattr(given, "index"):
            given = {true: dict(zip(given.columns, row, strict=True)) for true, *row in given.itertuples()}
        if not (isinstance(given, Mapping) and given and all(isinstance(row, Mapping) for row in given.values())):
            raise InputError("costs must be a file, a data frame or a dict such as {true: {predicted: cost}}.", "costs")
        predicted = list(dict.fromkeys(name for row in given.values() for name in row))
        cells = [[text_of(row.get(name, "")) for row in given.values()] for name in predicted]
        return _checked("costs", list(map(text_of, given)), list(map(text_of, predicted)), cells, ".")

    def among(self, classes: Array) -> Array:
        """Return the costs of these classes, where the table may have others too."""
        true, predicted = (class_numbers(classes, np.array(names)) for names in (self.true, self.predicted))
        return self.matrix(classes) if min(*true, *predicted) < 0 else self.values[np.ix_(true, predicted)]

    def matrix(self, classes: Array) -> Array:
        """Return the costs in the order of these classes, which must be the very ones of the table."""
        finder, order = ClassFinder(classes), []
        for side, names in ("row", self.true), ("column", self.predicted):
            numbers = np.array([finder.number(name) for name in names], int)
            counts = np.bincount(numbers[numbers >= 0], minlength=classes.size)
            for wrong, what in (
                (np.array(names)[numbers < 0], f"a {side} for {{}}, which is none of {listing(classes.tolist(), 12)}"),
                (classes[counts == 0], f"no {side} for {{}}"),
                (classes[counts > 1], f"several {side}s for {{}}"),
            ):
                if wrong.size:
                    cause = what.replace("{}", listing(wrong.tolist()), 1)
                    raise InputError(f"{self.source} has {cause}: give each class one row and one column.", "costs")
            order.append(numbers.argsort())
        return self.values[np.ix_(*order)]


def _read(path: str | os.PathLike[str]) -> Costs:
    try:
        with open_table(path, DataOptions.of(reading={"header": False}), Expected(every_row=True), Notes()) as opened:
            table = opened.whole()
            columns = [[text.strip() for text in texts_in(cells)] for cells in next(table.blocks).columns]
    except InputError as error:
        if error.code != "decimal":
            raise
        raise InputError(f"Write the costs in {os.fspath(path)!r} without thousands separators.", "costs") from None
    if len(columns) < 3:
        raise InputError(f"{table.name} is no table of costs. {_LAYOUT}.", "costs")
    if table.reading.get("header"):  # Its names are apart.
        columns = [[name, *own] for name, own in zip(table.names, columns, strict=True)]
    predicted, cells = [own[0] for own in columns[1:]], [own[1:] for own in columns[1:]]
    return _checked(table.name, columns[0][1:], predicted, cells, table.reading.get("decimal"))


def _checked(source: str, true: list[str], predicted: list[str], cells: list[list[str]], decimal: str | None) -> Costs:
    """Turn columns of text into numbers. The cost of a right answer may be left empty, for 0."""
    values = np.column_stack([Column.of("", np.array(own, object), Notation(decimal or ".")).numbers for own in cells])
    for row, column in np.argwhere(~np.isfinite(values)).tolist():
        if true[row] != predicted[column] or cells[column][row].strip() not in ("", "-", "nan"):
            raise InputError(
                f"In {source} the cost of predicting {quoted(predicted[column])} for {quoted(true[row])} is "
                f"{quoted(cells[column][row])}: give a number. {_LAYOUT}.",
                "costs",
            )
    return Costs(source, tuple(true), tuple(predicted), np.nan_to_num(values))


def least_costly(probabilities: Array, costs: Array) -> Array:
    """Return the number of the class of least expected cost. A tie goes to the likelier class."""
    expected = probabilities @ costs
    is_least = expected <= expected.min(axis=1, keepdims=True) + 1e-12 * np.abs(costs).max()
    return np.where(is_least, probabilities, -1).argmax(axis=1)
