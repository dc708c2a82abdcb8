"""Recognising and reading a label that is spread over several columns of 0 and 1, one for each class."""

from collections.abc import Callable, Sequence

import numpy as np

from mcframe.reading import names
from mcframe.reading.columns import Column
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, listing, quoted

_MARKS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def named_parts(target: str, present: Sequence[str]) -> list[str]:
    """Return the columns that a target such as ``a,b,c`` names, or none if it is the name of one column."""
    if "," not in target or names.match([target], present) != [None]:
        return []
    return [part.strip() for part in target.split(",")]


def _marks(column: Column) -> Array:
    """Return the column's numbers, with true and false as 1 and 0, and −1 for any other word."""
    if column.texts is None:
        return column.cells
    values = (_MARKS.get(text.lower(), column.notation.number(text)) for text in column.texts)
    return np.array([-1 if value is None else value for value in values])[column.cells]


def group_around(column: Column, columns: Sequence[Column]) -> list[Column]:
    """Return three or more adjacent columns, this among them, that have exactly one 1 in nine rows of ten."""
    start = end = columns.index(column)
    total = np.zeros(column.cells.size)

    def joins(index: int) -> bool:
        if not 0 <= index < len(columns) or not columns[index].has_at_most(2):
            return False
        marks = np.nan_to_num(_marks(columns[index]))
        if fits := bool(marks.any() and np.isin(marks, (0, 1)).all() and (total + marks).max() <= 1):
            total[:] += marks
        return fits

    if not joins(start):
        return []
    while joins(start - 1):
        start -= 1
    while joins(end + 1):
        end += 1
    return list(columns[start : end + 1]) if end - start >= 2 and total.mean() >= 0.9 else []


def labels_from(columns: Sequence[Column], place: Callable[[int], str]) -> list[str]:
    """Return for each row the name of the column that has its 1, or "" if none has."""
    marks = np.nan_to_num(np.column_stack([_marks(column) for column in columns]))
    for row, index in np.argwhere(~np.isin(marks, (0, 1)))[:1]:
        raise InputError(
            f"{place(row)}: {quoted(columns[index].text_at(row))} in column {quoted(columns[index].name)} is neither "
            "0 nor 1, as a one-hot label needs: mend it, or name a single column of labels.",
            "one-hot",
        )
    for row in np.flatnonzero(marks.sum(axis=1) > 1)[:1]:
        several = listing(column.name for column, mark in zip(columns, marks[row], strict=True) if mark)
        raise InputError(
            f"{place(row)} has a 1 in each of {several}: mcframe gives a row one class, so mark only one.",
            "several-labels",
        )
    classes = np.array([*(column.name for column in columns), ""], dtype=object)
    return list(classes[np.where(marks.any(axis=1), marks.argmax(axis=1), -1)])
