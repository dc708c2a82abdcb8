"""Building the matrix of the columns that are features, and refusing a cell that cannot go into it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mcframe.reading.advice import either_reading_option, reading_option
from mcframe.reading.notes import Notes
from mcframe.reading.table.amounts import amount
from mcframe.reading.table.cells import is_number, number
from mcframe.reading.table.columns import Column, Feature, lookalikes
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, counted, quoted, shortened


def not_a_number(place: str, name: str, text: str, in_file: bool, others: int | None = None) -> InputError:
    """Build the error for a cell that a column of numbers cannot hold.

    ``others`` counts the further such cells of a training column, whose kind the user may still change.
    Reading options are offered only ``in_file``, since they do not apply to rows in memory.
    """
    cell = f"{place}: {quoted(text)} in column {quoted(name)}"
    more = f" (nor {'is' if others == 1 else 'are'} {counted(others, 'more cell')} there)" if others else ""
    digits = parts.digits if (parts := amount(text)) and others is not None else text
    if (
        is_number(digits)
        and (digits is text or number(digits, None) is None)
        and "," in text + ("," if "." in text else "")
        and "inf" not in text.lower()
    ):
        marks = either_reading_option(("decimal", "point"), ("decimal", "comma"))
        way = f"write all numbers one way, or say {marks}" if in_file else "give numbers, or the path of the file"
        return InputError(f"{cell} leaves it unclear whether the decimal mark is a point or a comma: {way}.")
    missing = reading_option("missing", [shortened(text)]) if in_file else "NaN"
    kind = ""
    if others is not None:
        column = [shortened(name)]
        kinds = either_reading_option(("numeric", column), ("categorical", column)) if in_file else "dtype category"
        kind = f"; or say what the column is, with {kinds}"
    return InputError(f"{cell} is not a finite number{more}: mend it, or treat it as missing with {missing}{kind}.")


def feature_matrix(
    columns: Sequence[Column],
    place: Callable[[int], str],
    notes: Notes,
    lenient: Sequence[Column] = (),
    *,
    in_file: bool,
) -> tuple[Array, tuple[Feature, ...]]:
    """Return the rows and their features. In a ``lenient`` column a word is a missing number, and no error.

    ``place`` tells where a row is, and ``in_file`` whether the rows came from a file; both serve the messages.
    """
    features = []
    for column in columns:
        name = quoted(column.name)
        if column.kind:
            features.append(Feature(column.name, kind=column.kind, date_order=column.notation.date_order))
            continue
        if not column.is_numeric:
            categories = column.categories[0]
            if alike := lookalikes(categories):
                notes.add(
                    f"Categories of {name} that look alike are kept apart: {alike}. If they are one, write them alike."
                )
            features.append(Feature(column.name, categories))
            continue
        if (rows := column.non_numbers).size:
            if column not in lenient:
                raise not_a_number(place(rows[0]), column.name, column.text_at(rows[0]), in_file, rows.size - 1)
            notes.add(f"In {name}, what is not a number counts as missing: {counted(rows.size, 'cell')}.")
        features.append(Feature(column.name, unit=column.notation.unit))
    X = side_by_side([column.values for column in columns if column.kind != "text"], columns[0].cells.size)
    if lenient:
        X[np.isinf(X)] = np.nan
    notes.add(*missing_notes(X))
    texts = {index: column.strings() for index, column in enumerate(columns) if column.kind == "text"}
    for index, cells in texts.items():
        if empty := int(np.count_nonzero(cells == "")):
            notes.add(f"The text in {quoted(columns[index].name)} is empty in {counted(empty, 'row')}.")
    return with_texts(X, texts), tuple(features)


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


def missing_notes(values: Array) -> list[str]:
    """Return the note on missing cells, if there are any."""
    count = int(np.count_nonzero(np.isnan(values)))
    return [f"Missing, and imputed from the training rows: {counted(count, 'cell')}."] if count else []
