"""Which columns are no features, and the matrix of those that are."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mcframe.arrays import Array
from mcframe.data.files import limits
from mcframe.data.table import names
from mcframe.data.table.cells import is_number
from mcframe.data.table.columns import Column, Feature, lookalikes
from mcframe.errors import InputError

ROW_NUMBERS, IDENTIFIERS, EMPTY = "row numbers", "identifiers", "no values"
#: With more categories than this, a column is used only when the user says so.
_MANY_CATEGORIES = 1_000
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4}))([T ]\d.*)?|\d\d?:\d\d:\d\d(\.\d+)?")


def reason_to_leave(column: Column, unnamed_first: bool = False) -> str | None:
    """Why a column would only mislead a model, if it would."""
    rows = column.cells.size
    if np.isnan(column.values[0]) and np.isnan(column.values).all() and not column.words.size:
        return EMPTY
    if column.is_numeric:
        return _reason_for_numbers(column, unnamed_first) if column.is_whole else None
    categories, known = column.categories[0], int(np.count_nonzero(~np.isnan(column.values)))
    if len(categories) == 1 and known == rows:
        return "the same in every row"
    if len(categories) > 12 and all(map(_DATE.fullmatch, categories[:200])):
        return "dates"
    if names.says_id(column.name):
        return IDENTIFIERS
    if len(categories) > max(10, known / 2) or len(categories) == rows > 5:
        return "free text" if 2 * sum(" " in text for text in categories[:200]) > len(categories[:200]) else IDENTIFIERS
    return f"over {_MANY_CATEGORIES:,} categories" if len(categories) > _MANY_CATEGORIES else None


def _reason_for_numbers(column: Column, unnamed_first: bool) -> str | None:
    values, rows = column.numbers, column.cells.size
    if names.says_id(column.name):
        return IDENTIFIERS
    head = values[:2000]  # It mostly settles the matter, without sorting a long column.
    if 2 * np.unique(head).size < head.size and np.mean(np.diff(head) == 1) < 0.5:
        return None
    if column.has_at_most(min(rows // 2, 20)):
        return None
    if names.says_row_number(column.name) and column.distinct > 0.9 * rows:
        return ROW_NUMBERS
    if rows < 10 or np.isnan(values).any():
        return None
    steps = np.diff(values)
    counts_on = np.mean(steps == 1) > 0.9 and 20 * column.distinct > rows  # It may start again, as in joined files.
    ordered = rows >= 20 and ((steps > 0).all() or (steps < 0).all())
    if counts_on or ordered or (np.ptp(values) == rows - 1 and column.distinct == rows):
        return ROW_NUMBERS
    if unnamed_first and rows >= 20 and column.distinct > (0.9 * rows if values.min() >= 1000 else rows - 1):
        return IDENTIFIERS
    return None


def left_out_notes(reasons: Mapping[str, str], way_out: str) -> list[str]:
    """One note for each reason."""
    grouped: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        grouped.setdefault(reason, []).append(name)
    return [
        f"Left out ({reason}): {names.listing(columns)}.{'' if reason == EMPTY else way_out}"
        for reason, columns in grouped.items()
    ]


def not_a_number(place: str, name: str, text: str, others: int = 0, way_out: str = "") -> InputError:
    """The error for a cell that cannot be used in a column of numbers."""
    cell = f"{place}: {names.quoted(text)} in column {names.quoted(name)}"
    more = f" (nor {'is' if others == 1 else 'are'} {names.counted(others, 'more cell')} there)" if others else ""
    if is_number(text) and "," in text + ("," if "." in text else "") and "inf" not in text.lower():
        return InputError(
            f"{cell} leaves it unclear whether the decimal mark is a point or a comma: write all numbers one way, "
            "or say --reading decimal=point or decimal=comma."
        )
    return InputError(
        f"{cell} is not a finite number{more}: mend it, or treat it as missing with "
        f"--reading missing={names.quoted(text)}{way_out}."
    )


def feature_matrix(
    columns: Sequence[Column], place: Callable[[int], str], forced: Sequence[Column] = ()
) -> tuple[Array, tuple[Feature, ...], list[str]]:
    """The rows, the features and the notes. In the ``forced`` columns a word is a missing number, and no error."""
    X, features, notes = np.empty((columns[0].cells.size, len(columns))), [], []
    lenient = set(forced)
    for column in columns:
        name = names.quoted(column.name)
        if not column.is_numeric:
            categories = column.categories[0]
            what, advice = f"Column {name} has {{}} categories", "merge some, or leave it out"
            limits.require_within(len(categories), limits.CATEGORIES, what, advice)
            if alike := lookalikes(categories):
                notes.append(f"Categories of {name} that look alike are kept apart, as written: {alike}.")
            features.append(Feature(column.name, categories))
            continue
        strays = np.union1d(column.words, np.flatnonzero(np.isinf(column.numbers)))
        if strays.size and column not in lenient:
            way_out = f"; or say what the column is, with --reading numeric={name} or categorical={name}"
            raise not_a_number(place(strays[0]), column.name, column.text_at(strays[0]), strays.size - 1, way_out)
        if strays.size:
            notes.append(f"In {name}, what is not a number counts as missing: {names.counted(strays.size, 'cell')}.")
        features.append(Feature(column.name))
    # Writing a column at a time would sweep the whole matrix through the cache once for each.
    step = max(64, 2**16 // len(columns))
    for start in range(0, len(X), step):
        X[start : start + step] = np.array([column.values[start : start + step] for column in columns]).T
    if lenient:
        X[np.isinf(X)] = np.nan
    return X, tuple(features), notes + missing_notes(X)


def missing_notes(values: Array) -> list[str]:
    """The note on missing cells, if there are any."""
    count = int(np.count_nonzero(np.isnan(values)))
    return [f"Missing, and imputed from the training rows: {names.counted(count, 'cell')}."] if count else []
