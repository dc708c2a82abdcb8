"""Reading a data frame, or an array that holds text, for training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcframe.arrays import Array
from mcframe.data.frame_columns import FrameColumns, cells_of, place
from mcframe.data.inference.exclusions import (
    COPY,
    DATES,
    FREE_TEXT,
    IDENTIFIERS,
    ONLY_COPIES,
    ROW_NUMBERS,
    left_out_notes,
    lone_texts,
    reason_to_leave_out,
)
from mcframe.data.inference.features import feature_matrix
from mcframe.data.inference.kinds import as_dates, holds_dates, note_amounts, with_amounts, with_percentages
from mcframe.data.inference.leaks import leak_notes
from mcframe.data.notes import Notes
from mcframe.data.table import names, vectors
from mcframe.data.table.cells import Notation
from mcframe.data.table.columns import Column, Feature, are_copies
from mcframe.errors import InputError, argument
from mcframe.messages import quoted


def read_frame(
    X: Any, y: Array, text: Sequence[str], use: Sequence[str], notes: Notes
) -> tuple[Array, tuple[Feature, ...], dict[str, str]]:
    """Return the rows as numbers, the features and the columns left out.

    Every column of numbers is used, but for a copy of the label.
    """
    frame = FrameColumns(X)
    as_text, used = ({names.find(name, frame.names) for name in given} for given in (text, use))
    columns, ignored = [], {}
    for index, (name, series) in enumerate(zip(frame.names, frame.series(), strict=True)):
        declared = str(getattr(series, "dtype", "")).lower().startswith(("categor", "enum")) or None
        column = Column.of(name, cells_of(series), Notation(), declared)
        if index in as_text:
            column = replace(column, kind="text")
        elif index in used and holds_dates(column):
            column = as_dates(column, None, place, in_file=False)
        columns.append(column := with_percentages(with_amounts(column)))
        note_amounts(column, notes, in_file=False)
        if index not in as_text | used | frame.spread and (reason := _reason(column, np.asarray(series))):
            ignored[name] = reason
    own = [column for index, column in enumerate(columns) if index not in frame.spread]
    if frame.are_named:
        copies = copies_among([c for j, c in enumerate(columns) if j not in as_text | used | frame.spread], y)
        others = (column for column in columns if column.name not in ignored and column.name not in copies)
        if copies and (FREE_TEXT in ignored.values() or any(column.varies for column in others)):
            ignored |= dict.fromkeys(copies, COPY)
        elif copies:
            notes.add(ONLY_COPIES)
    if len(ignored) == len(columns):
        columns = lone_texts(columns, ignored, notes)
        ignored = {column.name: ignored[column.name] for column in columns if not column.kind}
    if not (kept := [column for column in columns if column.name not in ignored]):
        raise InputError(f"X has no column that could be a feature. {' '.join(left_out_notes(ignored, ''))}".strip())
    as_words = f" {argument('text', ...)} makes a column a text feature."
    notes.add(*left_out_notes(ignored, f" {argument('use', ...)} keeps a column.", as_words))
    note_leaks([column for column in own if column in kept], y, notes)
    return *feature_matrix(kept, place, notes, in_file=False), ignored


def copies_among(columns: Sequence[Column], y: Array) -> list[str]:
    """Return the names of the columns that only respell the label."""
    label = Column.of("", np.unique(y.astype(str), return_inverse=True)[1].astype(float), Notation())
    return [column.name for column in columns if column.cells.size == y.size and are_copies(label, column)]


def has_copy_of(X: Any, y: Array) -> bool:
    """Tell whether a frame of numbers has a column that only respells the label."""
    frame = FrameColumns(X)
    return bool(copies_among([Column.of("", cells_of(series), Notation()) for series in frame.series()], y))


def note_leaks(columns: Sequence[Column], y: Array, notes: Notes) -> None:
    """Note the columns that the caller chose as features, but that look like identifiers or give the label away."""
    others = []
    for column in columns:
        reason = reason_to_leave_out(column) if column.is_numeric and not column.kind else None
        if reason in (ROW_NUMBERS, IDENTIFIERS):
            name = quoted(column.name)
            notes.add(f"Column {name} looks like {reason}, which can leak the label: if so, drop it from X.")
        elif column.cells.size == y.size:
            others.append(column)
    notes.add(*leak_notes(others, y, "drop it from X"))


def _reason(column: Column, values: Array) -> str | None:
    """Return why a column is no feature. Numbers and declared categories are the caller's choice, and stay."""
    if values.dtype.kind == "O" and any(vectors.is_list(cell) or isinstance(cell, dict) for cell in values[:1000]):
        return vectors.NESTED
    reason = DATES if values.dtype.kind == "M" else reason_to_leave_out(column)
    given_as_text = (
        column.texts is not None and column.notation.unit is None and all(isinstance(cell, str) for cell in values[:20])
    )
    is_chosen = (column.is_numeric and not given_as_text) or (column.categorical and reason != DATES)
    return None if is_chosen else reason
