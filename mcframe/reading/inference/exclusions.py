"""Recognising the columns that are no features, such as row numbers, identifiers, dates and free text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mcframe.reading.advice import read_argument
from mcframe.reading.inference.kinds import FEW_VALUES
from mcframe.reading.notes import Notes
from mcframe.reading.table import dates, name_hints, prose
from mcframe.reading.table.columns import Column
from mcframe.reading.table.vectors import NESTED
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import listing

# Reasons to leave a column out, as `Dataset.ignored` gives them.
ROW_NUMBERS = "row numbers"
IDENTIFIERS = "identifiers"
DATES = "dates"
COPY = "a copy of the label"
FREE_TEXT = "free text"
EMPTY = "no values"
GROUPS = "the groups"
TIME = "the time"
BY_REQUEST = "by --ignore"
#: The note for copies of the label that stay, since nothing else could be learnt from.
ONLY_COPIES = "Every feature is a copy of the label or a constant, so any model will look perfect."
#: More different sentences than this are free text, however often they repeat.
_MANY_CATEGORIES = 1_000
#: So many subjects can fill the default folds.
FEWEST_SUBJECTS = 5


def reason_to_leave_out(column: Column, unnamed_first: bool = False) -> str | None:
    """Return why a column would only mislead a model, or None if it is a feature."""
    rows = column.cells.size
    if np.isnan(column.values[0]) and np.isnan(column.values).all() and not column.words.size:
        return EMPTY
    if column.is_numeric:
        return _reason_for_numbers(column, unnamed_first) if column.is_whole else None
    categories, known = column.categories[0], int(np.count_nonzero(~np.isnan(column.values)))
    if len(categories) == 1 and known == rows:
        return "the same in every row"
    if len(categories) > 12 and dates.are_dates_or_times(categories):
        return DATES
    if is_named_identifier(column):
        return IDENTIFIERS
    if len(categories) > max(10, known / 2) or len(categories) == rows > 5:
        return FREE_TEXT if prose.are_phrases(categories) else IDENTIFIERS
    # Names of places and products have a few words, and sentences have more.
    return FREE_TEXT if len(categories) > _MANY_CATEGORIES and prose.are_phrases(categories, words=5) else None


def is_named_identifier(column: Column) -> bool:
    """Tell whether a column identifies rows or subjects, by its name. A few values, as of shops, are categories."""
    is_subject = name_hints.says_subject(column.name)
    if not (is_subject or name_hints.says_id(column.name)) or (column.is_numeric and not column.is_whole):
        return False
    texts = () if column.is_numeric else column.categories[0]
    if column.name.lower() == "subject" and prose.are_phrases(texts, words=3):  # That of a message.
        return False
    if column.distinct > min(FEW_VALUES, column.cells.size / 2):
        return True
    return is_subject and column.distinct >= FEWEST_SUBJECTS and all(re.search(r"\d", text) for text in texts)


def with_codes(column: Column) -> Column:
    """Return a column of a few numbers that only name things, such as a store_id, as categories; any other as it is."""
    is_code = column.categorical is None and not column.kind and name_hints.says_id(column.name)
    return (
        replace(column, categorical=True) if is_code and column.is_whole and column.has_at_most(FEW_VALUES) else column
    )


def lone_texts(columns: Sequence[Column], reasons: Mapping[str, str], notes: Notes) -> list[Column]:
    """Return the columns of a table that has no feature, with those of free text, or else of words, made text."""
    chosen = [column for column in columns if reasons.get(column.name) == FREE_TEXT]
    unnamed = [c for c in columns if reasons.get(c.name) == IDENTIFIERS and not name_hints.says_id(c.name)]
    chosen = chosen or [c for c in unnamed if not c.is_numeric and prose.are_words(c.categories[0])]
    if chosen:
        notes.add(f"Used as text, since there is no other feature: {listing(column.name for column in chosen)}.")
    return [replace(column, kind="text") if column in chosen else column for column in columns]


def _reason_for_numbers(column: Column, unnamed_first: bool) -> str | None:
    """Recognise row numbers and identifiers in a column of whole numbers."""
    values, rows = column.numbers, column.cells.size
    if is_named_identifier(column):
        return IDENTIFIERS
    head = values[:2000]  # It mostly settles the matter, without sorting a long column.
    if 2 * np.unique(head).size < head.size and np.mean(np.diff(head) == 1) < 0.5:
        return None
    if column.has_at_most(min(rows // 2, 20)):
        return None
    if name_hints.says_row_number(column.name) and column.distinct > 0.9 * rows:
        return ROW_NUMBERS
    if rows < 10 or np.isnan(values).any():
        return None
    steps = np.diff(values)
    counts_on = np.mean(steps == 1) > 0.9 and 20 * column.distinct > rows  # It may start again, as in joined files.
    if (
        counts_on
        or _are_filtered_row_numbers(column.name, steps)
        or (np.ptp(values) == rows - 1 and column.distinct == rows)
    ):
        return ROW_NUMBERS
    if name_hints.hints_id(column.name) and column.distinct == rows:
        return IDENTIFIERS
    if unnamed_first and rows >= 20 and column.distinct > (0.9 * rows if values.min() >= 1000 else rows - 1):
        return IDENTIFIERS
    return None


def _are_filtered_row_numbers(name: str, steps: Array) -> bool:
    """Tell whether numbers rise or fall throughout, in even steps or skipping few. A sorted measurement skips many."""
    if steps.size < 19 or not ((steps > 0).all() or (steps < 0).all()) or name_hints.says_measurement(name):
        return False
    return bool(np.ptp(steps) == 0 or abs(steps.mean()) < 2)


def left_out_notes(reasons: Mapping[str, str], way_out: str, for_text: str = "") -> list[str]:
    """Return one note for each reason, with the columns that it applies to and the way to keep them."""
    ways = {EMPTY: "", NESTED: "", FREE_TEXT: for_text}
    grouped: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        grouped.setdefault(reason, []).append(name)
    return [
        f"Left out ({_for_message(reason)}): {listing(columns)}.{ways.get(reason, way_out)}"
        for reason, columns in grouped.items()
    ]


def _for_message(reason: str) -> str:
    """Spell a flag in a reason as the caller would. `Dataset.ignored` keeps one wording for every caller."""
    return re.sub(r"--(\w+)(?: (\w+))?$", lambda flag: read_argument(flag[1], flag[2] or ...), reason)
