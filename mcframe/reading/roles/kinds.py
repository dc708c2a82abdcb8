"""Recognising the columns whose texts stand for numbers: amounts with a unit, and dates."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mcframe.reading import dates
from mcframe.reading.arrow import is_arrow
from mcframe.reading.cells import amount, is_number, is_sign, number, unit_key
from mcframe.reading.columns import Column, texts_in
from mcframe.reading.notes import Notes, either_reading_option, reading_option
from mcframe.runtime.errors import InputError, listing, quoted

#: So few different values make good categories, whatever they spell.
FEW_VALUES = 10
#: More different whole numbers than this are more often counts than codes of classes.
MOST_CODES = 30


def _units(column: Column) -> tuple[Counter[str], list[str], list[str]]:
    """Count the different texts by their unit. Return also the words, and the plain numbers but 0."""
    units, words, plain = Counter[str](), [], []
    spelling: dict[str, str] = {}
    for text in column.texts or ():
        if (value := column.notation.number(text)) is not None:
            plain += [text] if abs(value) > 0 else []
        elif (parts := amount(text)) and is_number(parts.digits):
            units[spelling.setdefault(unit_key(parts.unit), parts.unit)] += 1
        else:
            words.append(text)
            if len(words) > 200 + len(plain) + units.total():
                break  # The rest of a long column of words is not worth parsing.
    return units, words, plain


def with_amounts(column: Column) -> Column:
    """Return a column as numbers if all its cells have one unit, or an accounting format; else as it is.

    Only 0 may lack the unit, since 850 beside 36.5k is on another scale; but a ledger may show its currency just once.
    A column that the user declares numeric takes its commonest unit, and loses the other cells.
    """
    if column.kind or column.categorical or column.notation.unit is not None or not column.words.size:
        return column
    units, words, plain = _units(column)
    if not units:
        return column
    unit = next((unit for unit, _ in units.most_common() if unit), "")
    bare = plain if unit == "%" or not is_sign(unit) else []
    if units[unit] <= len(bare):  # As in 1, 2, 3+, whose kind is then settled as if the 3+ were a word.
        return column
    parsed = replace(column, notation=replace(column.notation, unit=unit))
    if column.categorical is False:
        return replace(parsed, notation=replace(parsed.notation, missing=(*parsed.notation.missing, *bare)))
    if bare or not units.keys() <= {unit, ""}:
        return column
    if is_sign(unit):  # A stray word among these is then refused, as one among plain numbers is.
        return parsed if parsed.is_numeric else column
    return replace(parsed, categorical=False) if None not in map(parsed.notation.number, words) else column


def note_mixed_units(column: Column, notes: Notes, in_file: bool) -> None:
    """Note a column that has many amounts, and yet cannot be read as numbers."""
    if not column.kind and not column.categorical and not column.is_numeric:
        units, words, _ = _units(column)
        if units.total() > max(FEW_VALUES, 4 * len(words)) and len(units) <= FEW_VALUES:
            cause = mixed_units(column, in_file)
            notes.add(f"Column {quoted(column.name)} is not read as numbers, since {cause}", "mixed-units")


def mixed_units(column: Column, in_file: bool) -> str:
    """Say what a column of amounts mixes, and the way out."""
    units, words, plain = _units(column)
    mixed = listing([*(unit for unit, _ in units.most_common() if unit), *words, *plain], 4)
    way = f", or keep the commonest and lose the rest with {reading_option('numeric', [column.name])}"
    return f"it mixes units or words ({mixed}): write all in one unit{way if in_file else ''}."


def has_leading_zeros(column: Column) -> bool:
    """Tell whether some of the first cells are written as codes are, such as 01234."""
    sample = texts_in(column.written, 100) if is_arrow(column.written) else (column.texts or ())[:100]
    return any(re.fullmatch(r"0\d{3,}", text.strip()) for text in sample)


def holds_dates(column: Column) -> bool:
    """Tell whether a column is written as dates."""
    return not column.kind and not column.is_numeric and dates.are_dates(column.categories[0])


def as_dates(
    column: Column,
    order: str | None,
    place: Callable[[int], str],
    in_file: bool,
    first_year: int | None = None,
    is_lenient: bool = False,
) -> Column:
    """Return a column of dates as days since 1970. Without an ``order``, the dates themselves must show theirs.

    Where it ``is_lenient``, a cell that is no date is missing.
    """
    column = column.as_text()
    texts = column.texts or ()
    if not order:
        order, *rivals = dates.possible_orders(texts)
        for text in texts if rivals else ():
            if dates.needs_order(text) and any(dates.days(text, order) != dates.days(text, o) for o in rivals):
                way = f"say {either_reading_option(('dates', order), ('dates', rivals[0]))}"
                raise InputError(
                    f"The dates in {quoted(column.name)}, such as {quoted(text)}, do not show which number is the day "
                    f"and which the month: {way if in_file else 'convert them, as with pandas.to_datetime'}.",
                    "date-order",
                )
    first_year = first_year or dates.first_year(texts, order)
    values = np.array([dates.days(text, order, first_year) for text in texts])
    is_missing = np.array([(value := column.notation.number(text)) is not None and np.isnan(value) for text in texts])
    if (wrong := (np.isnan(values) & ~is_missing)[column.cells]).any() and not is_lenient:
        text = column.text_at(row := int(wrong.argmax()))
        how = f" in the order {order}" if dates.needs_order(text) else ""
        option = reading_option(*(("dates", "mdy" if order == "dmy" else "dmy") if how else ("missing", [text[:60]])))
        raise InputError(
            f"{place(row)}: {quoted(text)} in column {quoted(column.name)} is not a date{how}: "
            f"write it as in 2024-01-31{f', or say {option}' if in_file else ''}.",
            "not-a-date",
        )
    days = np.where(is_missing, np.nan, values)[column.cells]
    return Column(column.name, days, None, column.notation, kind="date", dates=(order, first_year))


def is_mixed(column: Column, row: int) -> bool:
    """Tell whether a cell that its column of numbers cannot hold is an amount in another unit than the rest."""
    parts = amount(column.text_at(row))
    return bool(parts and parts.unit and number(parts.digits, column.notation.decimal) is not None)
