"""Recognising the columns whose texts stand for numbers: amounts with a unit, and dates."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mcframe.reading.advice import either_reading_option, reading_option
from mcframe.reading.notes import Notes
from mcframe.reading.table import dates, name_hints
from mcframe.reading.table.amounts import amount, unit_key
from mcframe.reading.table.cells import is_number
from mcframe.reading.table.columns import Column
from mcframe.runtime.errors import InputError, listing, quoted

#: So few different values make good categories, whatever they spell.
FEW_VALUES = 10


def _units(column: Column) -> tuple[Counter[str], list[str], int]:
    """Count the different texts by their unit. Return also the texts that are no amounts, and the plain numbers."""
    units, words, plain = Counter[str](), [], 0
    spelling: dict[str, str] = {}
    for text in column.texts or ():
        if (value := column.notation.number(text)) is not None:
            plain += not np.isnan(value)
        elif (parts := amount(text)) and is_number(parts.digits):
            units[spelling.setdefault(unit_key(parts.unit), parts.unit)] += 1
        else:
            words.append(text)
            if len(words) > 200 + plain + units.total():  # The rest of a long column of words is not worth parsing.
                break
    return units, words, plain


def with_amounts(column: Column) -> Column:
    """Return a column as numbers if it holds amounts, in an accounting format or with one unit; else as it is.

    Most of its different values must have the unit, so that 1, 2, 3+ stay categories. A column that the user
    declares numeric takes its commonest unit.
    """
    if column.kind or column.categorical or not column.words.size:
        return column
    units, words, plain = _units(column)
    if not units:
        return column
    unit = next((unit for unit, _ in units.most_common() if unit), "")
    parsed = replace(column, notation=replace(column.notation, unit=unit if units[unit] > plain else ""))
    if column.categorical is False or not parsed.notation.unit:
        return parsed if parsed.is_numeric else column
    has_one_unit = units.keys() <= {unit, ""} and all(parsed.notation.number(word) is not None for word in words)
    return replace(parsed, categorical=False) if has_one_unit else column


def with_percentages(column: Column, sample: Sequence[str] = ()) -> Column:
    """Give a column of numbers the unit % if most have that sign. One that kept no texts is judged by a ``sample``."""
    if column.kind or column.notation.unit or not column.is_numeric:
        return column
    texts = [text for text in (column.texts or sample)[:200] if is_number(text)]
    if 2 * sum("%" in text for text in texts) <= len(texts):
        return column
    return replace(column, notation=replace(column.notation, unit="%"))


def note_amounts(column: Column, notes: Notes, in_file: bool) -> None:
    """Note a column that is read without its unit, or that has many amounts and yet cannot be read as numbers."""
    name = quoted(column.name)
    if column.notation.unit == "%":
        notes.add(f"Column {name} holds percentages, which are read as fractions: 5% is 0.05.")
    elif column.notation.unit:
        notes.add(f"Column {name} is read as numbers, without the {quoted(column.notation.unit)} in its cells.")
    elif not column.kind and not column.categorical and not column.is_numeric:
        units, words, _ = _units(column)
        if units.total() > max(FEW_VALUES, 4 * len(words)) and len(units) <= FEW_VALUES:
            mixed = listing([*(unit for unit, _ in units.most_common() if unit), *words], 4)
            way = f", or keep the commonest and lose the rest with {reading_option('numeric', [column.name])}"
            notes.add(
                f"Column {name} is not read as numbers, since it mixes units or words ({mixed}): write all in one "
                f"unit{way if in_file else ''}."
            )


def looks_like_codes(column: Column, sample: Sequence[str]) -> bool:
    """Tell whether whole numbers only name things, as postcodes do: by the column's name, or by leading zeros."""
    has_zeros = any(re.fullmatch(r"0\d{3,}", text.strip()) for text in sample)
    is_guessed = column.categorical is None and not column.kind
    return is_guessed and (has_zeros or name_hints.hints_id(column.name)) and column.is_whole and column.distinct > 2


def holds_dates(column: Column) -> bool:
    """Tell whether a column is written as dates."""
    return not column.kind and not column.is_numeric and dates.are_dates(column.categories[0])


def as_dates(column: Column, order: str | None, place: Callable[[int], str], in_file: bool) -> Column:
    """Return a column of dates as days since 1970. Without an ``order``, the dates themselves must show theirs."""
    column = column.as_text()
    texts = column.texts or ()
    if not order:
        order, *rivals = dates.possible_orders(texts)
        for text in texts if rivals else ():
            if dates.needs_order(text) and any(dates.days(text, order) != dates.days(text, o) for o in rivals):
                way = f"say {either_reading_option(('dates', order), ('dates', rivals[0]))}"
                raise InputError(
                    f"The dates in {quoted(column.name)}, such as {quoted(text)}, do not show which number is the day "
                    f"and which the month: {way if in_file else 'convert them, as with pandas.to_datetime'}."
                )
    values = np.array([dates.days(text, order) for text in texts])
    is_missing = np.array([(value := column.notation.number(text)) is not None and np.isnan(value) for text in texts])
    if (wrong := (np.isnan(values) & ~is_missing)[column.cells]).any():
        text = column.text_at(row := int(wrong.argmax()))
        how = f" in the order {order}" if dates.needs_order(text) else ""
        option = reading_option(*(("dates", "mdy" if order == "dmy" else "dmy") if how else ("missing", [text[:60]])))
        raise InputError(
            f"{place(row)}: {quoted(text)} in column {quoted(column.name)} is not a date{how}: "
            f"write it as in 2024-01-31{f', or say {option}' if in_file else ''}."
        )
    days = np.where(is_missing, np.nan, values)[column.cells]
    return Column(column.name, days, None, replace(column.notation, date_order=order), kind="date")
