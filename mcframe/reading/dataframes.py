"""Reading a data frame, or an array that holds text, for training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcframe.reading.frame_columns import FrameColumns, cells_of, place
from mcframe.reading.inference.clues import Clues
from mcframe.reading.inference.exclusions import (
    BY_REQUEST,
    COPY,
    DATES,
    FREE_TEXT,
    GROUPS,
    ONLY_COPIES,
    TIME,
    is_named_identifier,
    left_out_notes,
    lone_texts,
    reason_to_leave_out,
    with_codes,
)
from mcframe.reading.inference.features import feature_matrix
from mcframe.reading.inference.kinds import as_dates, holds_dates, note_amounts, with_amounts, with_percentages
from mcframe.reading.notes import Notes
from mcframe.reading.table import name_hints, names, vectors
from mcframe.reading.table.cells import Notation
from mcframe.reading.table.columns import Column, Feature, are_copies
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, argument


class FrameOptions(NamedTuple):
    """The columns that the caller names, as in `mcframe.read`."""

    text: Sequence[str]
    use: Sequence[str]
    ignore: Sequence[str]
    groups: str | None
    time: str | None


class FrameContent(NamedTuple):
    """A frame's rows as numbers, and what became of its columns."""

    X: Array
    features: tuple[Feature, ...]
    ignored: dict[str, str]
    clues: Clues
    #: The columns that the caller names as the groups and as the time, under those reasons for leaving them out.
    stated: dict[str, Column]


def read_frame(X: Any, y: Array, options: FrameOptions, notes: Notes) -> FrameContent:
    """Give the columns their roles, by the rules for a file. The numbers of an array are all features."""
    frame, index_columns = FrameColumns(X), _index_columns(X)
    as_text, used, unwanted = (
        {j for name in given for j in names.find_all(name, frame.names)}
        for given in (options.text, options.use, options.ignore)
    )
    every = (*frame.names, *(column.name for column in index_columns))
    roles = {why: names.find(name, every) for why, name in ((GROUPS, options.groups), (TIME, options.time)) if name}
    asked = dict.fromkeys(unwanted, BY_REQUEST) | {index: why for why, index in roles.items() if index not in used}
    columns, ignored = [], {}
    for index, (name, series) in enumerate(zip(frame.names, frame.series(), strict=True)):
        declared = str(getattr(series, "dtype", "")).lower().startswith(("categor", "enum")) or None
        column = _column(name, series, declared)
        if index in as_text:
            column = replace(column, kind="text")
        elif index in used and holds_dates(column):
            column = as_dates(column, None, place, in_file=False)
        column = with_percentages(with_amounts(column))
        note_amounts(column, notes, in_file=False)
        is_open = not (index in as_text or index in used or index in frame.spread)
        if reason := asked.get(index) or (is_open and _reason(column, np.asarray(series), frame.are_named)):
            ignored[name] = reason
        columns.append(with_codes(column) if is_open and not reason else column)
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
    guessed = {name: why for name, why in ignored.items() if why not in asked.values()}
    notes.add(*left_out_notes(guessed, f" {argument('use', ...)} keeps a column.", as_words))
    own = [column for index, column in enumerate(columns) if index not in frame.spread]
    reasons = ignored | {column.name: BY_REQUEST for column in index_columns}
    clues = Clues.among([*own, *index_columns], reasons, [frame.names[index] for index in used | as_text])
    stated = {why: [*columns, *index_columns][index] for why, index in roles.items()}
    return FrameContent(*feature_matrix(kept, place, notes, in_file=False), ignored, clues, stated)


def _column(name: str, series: Any, declared: bool | None = None) -> Column:
    values = np.asarray(series)
    if values.dtype.kind in "iu" and values.max(initial=0) > 2**53 and name_hints.says_id(name):
        return Column.of(name, values.astype(str).tolist(), Notation(), True)  # Floats would merge such identifiers.
    return Column.of(name, cells_of(series), Notation(), declared)


def columns_named(X: Any, wanted: Sequence[str]) -> dict[str, Column]:
    """Return those of some columns that a frame has, or has in its index."""
    if not (wanted and hasattr(X, "columns")):
        return {}
    frame, found = FrameColumns(X), {column.name: column for column in _index_columns(X) if column.name in wanted}
    for name, index in zip(wanted, names.match(wanted, frame.names), strict=True):
        if index is not None:
            found[name] = _column(name, frame.series([index])[0])
    return found


def clues_beside(X: Any, features: Sequence[Feature]) -> Clues:
    """Return the clues among the columns of a frame that are not these features, and in its index."""
    known, every = {one.name for one in features}, (*FrameColumns(X).names, *(one.name for one in _index_columns(X)))
    others = columns_named(X, [name for name in every if name not in known])
    return Clues.among(others.values(), dict.fromkeys(others, BY_REQUEST), ())


def _index_columns(X: Any) -> list[Column]:
    """Return the levels of a pandas index that have a name or hold dates. They are no features, but may link rows."""
    levels = map(X.index.get_level_values, range(X.index.nlevels)) if hasattr(X, "iloc") else ()
    return [
        _column(str(level.name or "index"), level)
        for level in levels
        if level.name is not None or level.dtype.kind == "M"
    ]


def copies_among(columns: Sequence[Column], y: Array) -> list[str]:
    """Return the names of the columns that only respell the label."""
    label = Column.of("", np.unique(y.astype(str), return_inverse=True)[1].astype(float), Notation())
    return [column.name for column in columns if column.cells.size == y.size and are_copies(label, column)]


def _reason(column: Column, values: Array, is_named: bool) -> str | None:
    """Return why a column is no feature. Declared categories stay, unless they are dates or named as identifiers."""
    if values.dtype.kind == "O" and any(vectors.is_list(cell) or isinstance(cell, dict) for cell in values[:1000]):
        return vectors.NESTED
    reason = DATES if values.dtype.kind == "M" else reason_to_leave_out(column)
    if column.categorical:
        return reason if reason == DATES or is_named_identifier(column) else None
    is_text = column.texts is not None and not column.notation.unit and all(isinstance(c, str) for c in values[:20])
    return reason if is_named or is_text or not column.is_numeric else None
