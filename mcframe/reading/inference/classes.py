"""Checking that the values of the label's column are classes."""

import numpy as np

from mcframe.reading.advice import read_argument, reading_option
from mcframe.reading.files import limits
from mcframe.reading.notes import Notes
from mcframe.reading.table.cells import MISSING
from mcframe.reading.table.columns import Column, lookalikes
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, listing, quoted

#: More different whole numbers than this are more often counts than codes of classes.
MOST_CODES = 30
#: More different fractions than this are a measurement, and more values than this must each recur to be classes.
_MOST_GRADES = 20
#: So few different fractions may be grades even in a table too short for them to recur.
_FEW_GRADES = 5


def labels_of(column: Column, source: str, notes: Notes) -> Array:
    """Return each row's label as it is written, or "" where the row has none."""
    column = column.as_text()
    texts = ["" if text in column.notation.missing else text for text in column.texts or ()]
    classes = sorted(set(texts) - {""})
    _require_classes(column, classes, source)
    longest, what = max(map(len, classes)), f"A label in {quoted(column.name)} has {{}} characters"
    limits.require_within(
        longest, limits.LABEL_CHARACTERS, what, f"choose a column of classes with {read_argument('target')}"
    )
    if alike := lookalikes(classes):
        notes.add(f"Labels that look alike are kept apart, as written: {alike}.")
    if doubtful := [label for label in classes if label.lower() in MISSING]:
        notes.add(
            f"Labels are kept as written, so {listing(doubtful)} counts as a class; "
            f"{reading_option('missing', doubtful[:1])} leaves those rows out."
        )
    if column.is_numeric and len(classes) > MOST_CODES:
        notes.add(f"The labels are {len(classes):,} different numbers: if they measure something, this is regression.")
    return np.array(texts)[column.cells]


def _require_classes(column: Column, classes: list[str], source: str) -> None:
    """Refuse a column that is empty, continuous, or has values that seldom repeat."""
    name, count, rows = f"Column {quoted(column.name)} of {source}", len(classes), column.cells.size
    option = read_argument("target")
    if not classes:
        raise InputError(f"{name} is empty, so no row has a label: choose another with {option}.")
    scattered = count > max(_MOST_GRADES, rows / 2)
    if column.is_numeric and not column.is_whole and (count > _MOST_GRADES or count > max(_FEW_GRADES, rows / 2)):
        raise InputError(
            f"{name} is continuous, with {count:,} different numbers: predicting it is regression, which mcframe "
            f"does not do. Choose a column of classes with {option}, or cut this one into bands."
        )
    if scattered and not column.categorical:
        what = "identifiers, or measurements for regression" if column.is_numeric else "identifiers or free text"
        raise InputError(
            f"{name} has {count:,} different values in {rows:,} rows, so it holds {what}, and not classes: "
            f"choose another with {option}."
        )
    limits.require_within(count, limits.CLASSES, f"{name} has {{}} classes", f"merge some, or check {option}")
