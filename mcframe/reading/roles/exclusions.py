"""Recognising the columns that are no features, such as row numbers, identifiers, dates and free text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mcframe.reading import dates, hints
from mcframe.reading.columns import Column, is_empty, is_mostly_empty
from mcframe.reading.roles.kinds import FEW_VALUES, MOST_CODES, has_leading_zeros, holds_dates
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
BY_REQUEST = "by request"
REMARKS = "remarks beside the table"
CONSTANT = "the same in every row"
#: More different sentences than this are free text, however often they repeat.
_MANY_CATEGORIES = 1_000
#: So many subjects can fill the default folds.
FEWEST_SUBJECTS = 5


def reason_to_leave_out(column: Column, position: int = -1) -> str | None:
    """Return why the column at that position would only mislead a model, or None if it is a feature."""
    rows = column.cells.size
    if is_empty(column):
        return EMPTY
    if column.is_numeric:
        return _reason_for_numbers(column, not position and _is_unnamed(column.name, 0)) if column.is_whole else None
    categories, known = column.categories[0], int(np.count_nonzero(~np.isnan(column.values)))
    if len(categories) == 1 and known == rows:
        return CONSTANT
    if dates.are_dates_or_times(categories) if len(categories) > 12 else dates.are_surely_dates(categories):
        return DATES
    if is_named_identifier(column):
        return IDENTIFIERS
    share = 0.9 if column.categorical else 0.5  # Declared categories may be rare.
    if len(categories) > max(FEW_VALUES, share * known) or len(categories) == rows > 5:
        return FREE_TEXT if hints.are_phrases(categories) else IDENTIFIERS
    # Names of places and products have a few words, and sentences have more, however often each is repeated.
    is_varied = len(categories) > max(FEW_VALUES, min(_MANY_CATEGORIES, known / 20))
    return FREE_TEXT if is_varied and hints.are_phrases(categories, words=4) else None


def is_named_identifier(column: Column) -> bool:
    """Tell whether a column identifies rows or subjects, by its name. A few values, as of shops, are categories."""
    is_subject = hints.says_subject(column.name)
    if not (is_subject or hints.says_id(column.name)) or (column.is_numeric and not column.is_whole):
        return False
    texts = () if column.is_numeric else column.categories[0]
    if column.name.lower() == "subject" and hints.are_phrases(texts, words=3):  # That of a message.
        return False
    if column.distinct > min(FEW_VALUES, column.cells.size / 2):
        return True
    return is_subject and column.distinct >= FEWEST_SUBJECTS and all(re.search(r"\d", text) for text in texts)


def with_codes(column: Column) -> Column:
    """Return a column of numbers that only name things, as postcodes and a few store_ids do, as categories."""
    if column.categorical is not None or column.kind:
        return column
    is_code = hints.says_code(column.name) or has_leading_zeros(column)
    if not (is_code or hints.says_id(column.name)) or not column.is_whole:
        return column
    if np.nanmax(column.numbers, initial=0) >= 2**53:  # Floats would merge them.
        return replace(column.as_text(), categorical=True)
    # Where codes seldom repeat, their order is all that they can teach.
    most = min(_MANY_CATEGORIES, column.cells.size // 3) if is_code and not hints.says_id(column.name) else FEW_VALUES
    if not column.has_at_most(most):
        return column
    return replace(column.as_text(), categorical=True) if is_code else replace(column, categorical=True, written=None)


def by_place(columns: Sequence[Column]) -> dict[int, str]:
    """Find the columns without a name that are the rows' own names, and remarks that were typed beside the table."""
    reasons, is_beside = {}, False
    for index, column in enumerate(columns):
        is_unnamed = _is_unnamed(column.name, index)
        if (is_unnamed or is_beside) and index and not column.is_numeric and is_mostly_empty(column):
            reasons[index] = REMARKS
        elif is_unnamed and not index and not column.is_numeric and not column.has_at_most(FEW_VALUES):
            reasons[index] = IDENTIFIERS
        is_beside = is_beside or (is_unnamed and index > 0 and is_empty(column))
    return reasons


def _is_unnamed(name: str, index: int) -> bool:
    """Tell whether the column at this position has no name of its own, in a file or in what pandas made of one."""
    return name in (str(index + 1), f"{index + 1}.1", f"Unnamed: {index}")


def lone_texts(columns: Sequence[Column], reasons: Mapping[str, str]) -> list[Column]:
    """Return the columns of a table that has no feature, with those of free text, or else of words, made text."""
    chosen = [column for column in columns if reasons.get(column.name) == FREE_TEXT]
    unnamed = [c for c in columns if reasons.get(c.name) == IDENTIFIERS and not hints.says_id(c.name)]
    chosen = chosen or [c for c in unnamed if not c.is_numeric and hints.are_words(c.categories[0])]
    return [replace(column, kind="text") if column in chosen else column for column in columns]


def spare_columns(columns: Sequence[Column], reasons: Mapping[str, str], date_order: str | None) -> dict[str, Column]:
    """Pick out the free text and the dates that are left out. Dates may order the splits, or count up as rows do."""
    spare = {}
    for column in columns:
        why = reasons.get(column.name)
        may_be_dates = why in (ROW_NUMBERS, TIME) and (hints.hints_time(column.name) or holds_dates(column))
        if why in (DATES, FREE_TEXT) or (may_be_dates and not column.kind):
            kind = "text" if why == FREE_TEXT else ""
            spare[column.name] = replace(column.as_text(), kind=kind, dates=(date_order or "", 0))
    return spare


def _reason_for_numbers(column: Column, unnamed_first: bool) -> str | None:
    """Recognise row numbers and identifiers in a column of whole numbers."""
    values, rows = column.numbers, column.cells.size
    if is_named_identifier(column):
        return IDENTIFIERS
    if hints.says_replicate(column.name) and np.nanmin(values) in (0, 1):
        return ROW_NUMBERS
    head = values[:2000]  # It mostly settles the matter, without sorting a long column.
    if _are_sample_numbers(column.name, head):
        return IDENTIFIERS
    if 2 * np.unique(head).size < head.size and np.mean(np.diff(head) == 1) < 0.5:
        return None
    if column.has_at_most(min(rows // 2, 20)):
        return None
    if hints.says_row_number(column.name) and column.distinct > 0.9 * rows:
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
    if hints.hints_id(column.name) and column.distinct == rows:
        return IDENTIFIERS
    if unnamed_first and rows >= 20 and column.distinct > (0.9 * rows if values.min() >= 1000 else rows - 1):
        return IDENTIFIERS
    return None


def _are_sample_numbers(name: str, values: Array) -> bool:
    """Tell whether numbers count up in short and equal runs, as 1, 1, 1, 2, 2, 2, … do. A grid's are longer."""
    steps = np.diff(values)
    runs = np.diff(np.flatnonzero(steps))
    # Fewer runs may be the classes of a sorted file.
    if (
        runs.size < MOST_CODES
        or not np.isin(steps, (0, 1)).all()
        or hints.says_measurement(name)
        or hints.hints_time(name)
    ):
        return False
    return bool(1 < np.median(runs) <= 10 and np.mean(runs == np.median(runs)) >= 0.8)


def _are_filtered_row_numbers(name: str, steps: Array) -> bool:
    """Tell whether numbers rise or fall throughout, in even steps or skipping few. A sorted measurement skips many."""
    if steps.size < 19 or not ((steps > 0).all() or (steps < 0).all()) or hints.says_measurement(name):
        return False
    return bool(np.ptp(steps) == 0 or abs(steps.mean()) < 2)


def by_reason(reasons: Mapping[str, str]) -> str:
    """List columns, each group with its reason: ``'id', 'key' (identifiers); 'day' (dates)``."""
    groups = {why: [name for name, own in reasons.items() if own == why] for why in dict.fromkeys(reasons.values())}
    return "; ".join(f"{listing(columns)} ({why})" for why, columns in groups.items())
