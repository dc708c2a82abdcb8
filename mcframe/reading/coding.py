"""Coding later cells as training did: numbers in its units, categories by its codes, and labels as its classes."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from mcframe.reading.cells import MISSING, normalised, text_of
from mcframe.reading.columns import Column, not_a_number, side_by_side, with_texts
from mcframe.reading.features import Feature
from mcframe.reading.notes import Notes
from mcframe.reading.roles.kinds import as_dates
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import listing, quoted, share_of_rows

#: `pandas.read_csv` makes these missing, though they may be categories here.
_MISSING_TO_PANDAS = frozenset({"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan"})


class Coder:
    """Turns columns into rows of a `Dataset`. A category that training never saw gets the code after the last."""

    def __init__(
        self, features: Sequence[Feature], lenient: Collection[str], order: str | None, in_file: bool, notes: Notes
    ) -> None:
        """In a ``lenient`` feature a word is a missing number, and no error. ``order`` is the user's, for dates."""
        self._features, self._lenient, self._order = features, lenient, order
        self._in_file, self._notes = in_file, notes
        self._rows = 0
        #: The rows with a missing number or an unseen category, and the first few of those columns and categories.
        self._affected, self._examples = Counter[str](), defaultdict[str, dict[str, None]](dict)

    def rows(self, columns: Sequence[Column], place: Callable[[int], str]) -> Array:
        """Build rows from one column for each feature. ``place`` tells where a row is, for messages."""
        coded, texts = {}, {}
        for index, (feature, column) in enumerate(zip(self._features, columns, strict=True)):
            if feature.kind == "text":
                texts[index] = column.strings()
            elif feature.kind == "date" and not column.kind:
                how = self._order or feature.date_order, place, self._in_file, feature.first_year, feature.is_optional
                coded[index] = as_dates(column, *how).cells
            elif feature.categories is None:
                coded[index] = self._numbers(feature, column, place)
            else:
                coded[index] = self._codes(feature, column)
        X, own = side_by_side(list(coded.values()), columns[0].cells.size), [self._features[j] for j in coded]
        unseen = [np.nan if one.categories is None else len(one.categories) for one in own]
        self._rows += len(X)
        self._affected["unseen"] += int(np.equal(X, unseen).any(axis=1).sum())
        if (missing := np.isnan(X)).any():
            self._affected["missing"] += int(missing.any(axis=1).sum())
            self._examples["missing"] |= {quoted(own[j].name): None for j in np.flatnonzero(missing.any(axis=0))}
        return with_texts(X, texts)

    def add_summary(self) -> None:
        """Note how many of all the rows had missing cells, and how many had categories that training never saw."""
        for kind, code, what in (
            ("missing", "missing", "a missing cell"),
            ("unseen", "unseen-category", "a category that training never saw, which counts as none of the known"),
        ):
            if count := self._affected[kind]:
                where = ", ".join(list(self._examples[kind])[:5]) + " and more" * (len(self._examples[kind]) > 5)
                self._notes.add(f"There is {what}, in {share_of_rows(count, self._rows)}: {where}.", code)

    def _numbers(self, feature: Feature, column: Column, place: Callable[[int], str]) -> Array:
        values, is_lenient = column.cells, feature.name in self._lenient
        if column.texts is not None or np.isinf(values).any():
            # Where training counted every word as missing and met no amount, an amount is such a word.
            column = replace(
                column, notation=replace(column.notation, unit=feature.unit if is_lenient else feature.unit or "")
            )
            values = np.where(np.isinf(column.numbers), np.nan, column.numbers)
            if (rows := column.non_numbers).size and not is_lenient:
                raise not_a_number(place(rows[0]), feature.name, column.text_at(rows[0]), self._in_file)
        if feature.unit == "%" and any(
            "%" not in column.text_at(row) for row in np.flatnonzero(abs(values) > 1).tolist()
        ):
            self._notes.add(
                f"Column {quoted(feature.name)} held percentages in training, and has a number above 1 without the "
                "sign, which is read as over 100%: write 5% or 0.05, not 5.",
                "percentages",
            )
        return values

    def _codes(self, feature: Feature, column: Column) -> Array:
        column, categories = column.as_text(), feature.categories or ()
        code_of = {text: code for code, text in enumerate(categories)}
        texts = column.texts or ()
        unknown_texts = [text for text in texts if text not in code_of]
        by_value, by_case = (_codes_by_value(categories), _codes_by_case(categories)) if unknown_texts else ({}, {})
        codes: dict[str, float] = dict(code_of)
        for text in unknown_texts:
            if text.lower() in MISSING or text in column.notation.missing:
                codes[text] = math.nan
                self._note_lost_category(feature)
            elif (value := normalised(text)) in by_value:
                codes[text] = by_value[value]
            else:
                codes[text] = by_case.get(text, len(categories))
                if text not in by_case and len(self._examples["unseen"]) < 6:
                    self._examples["unseen"][f"{quoted(text)} in {quoted(feature.name)}"] = None
        return np.array([codes[text] for text in texts], dtype=float)[column.cells]

    def _note_lost_category(self, feature: Feature) -> None:
        if not self._in_file and (lost := sorted(_MISSING_TO_PANDAS.intersection(feature.categories or ()))):
            self._notes.add(
                f"Column {quoted(feature.name)} has missing cells, and in training the category {listing(lost)}, which "
                "pandas reads as missing: give the file's path, or read it with keep_default_na=False.",
                "lost-category",
            )


def _codes_by_value(categories: Sequence[str]) -> dict[str | float, int]:
    """Map the categories that are numbers or truth values to their codes, since tools respell 2 as 2.0."""
    keys = [normalised(text) for text in categories]
    unique = {key for key in keys if isinstance(key, float) or key in ("true", "false")}
    if len(set(keys)) < len(keys):
        unique = {key for key in unique if keys.count(key) == 1}
    return {key: code for code, key in enumerate(keys) if key in unique}


@functools.lru_cache(64)
def _codes_by_case(categories: tuple[str, ...]) -> dict[str, int]:
    """Map NORTH and north to the code of North, unless the column shows that case matters, or it is a short code."""
    if len({text.casefold() for text in categories}) < len(categories):
        return {}
    cases = str.lower, str.upper, str.title, str.capitalize
    return {case(text): code for code, text in enumerate(categories) if len(text) > 2 for case in cases}


def spellings_of(feature: Feature, missing: Sequence[str]) -> dict[str, int]:
    """List the usual texts of each category's code, and of −1 for a missing cell, for a program that only looks up."""
    categories = feature.categories or ()
    codes = {case(text): -1 for text in MISSING for case in (str.lower, str.upper, str.title)}
    codes = (
        _codes_by_case(categories) | dict(sorted(codes.items())) | dict.fromkeys(("NaN", "<NA>", "NaT", *missing), -1)
    )
    for value, code in _codes_by_value(categories).items():
        texts = (value, value.title(), value.upper()) if isinstance(value, str) else (str(value), text_of(value))
        codes |= dict.fromkeys(texts, code)
    return codes | {text: code for code, text in enumerate(categories)}


class ClassFinder:
    """Finds a label's class: as it is written, or else by its value, where only one class has that value."""

    def __init__(self, classes: Array) -> None:
        texts = list(map(text_of, classes.tolist()))
        self._exact, self._by_value = {text: number for number, text in enumerate(texts)}, _codes_by_value(texts)

    def number(self, label: str) -> int:
        """Return the label's position among the classes, or −1."""
        return self._exact[label] if label in self._exact else self._by_value.get(normalised(label), -1)


def class_numbers(labels: Array, classes: Array) -> Array:
    """Return each label's position among the classes, or −1. A number matches the text that spells it."""
    finder, given = ClassFinder(classes), list(map(text_of, labels.tolist()))
    numbers = {text: finder.number(text) for text in set(given)}
    return np.array([numbers[text] for text in given], dtype=int)


def respelt(labels: Array, training: Array) -> Array:
    """Write labels as text, and as training did if it had their class: 1.0 for 1."""
    classes = np.unique(training)
    spellings, numbers = list(map(text_of, classes.tolist())), class_numbers(labels, classes).tolist()
    return np.array([text_of(own) if n < 0 else spellings[n] for own, n in zip(labels.tolist(), numbers, strict=True)])


def relearnt(feature: Feature, column: Column) -> Feature:
    """Return a feature with the categories that a column has. One that it had keeps its spelling, even NA."""
    if feature.categories is None:
        return feature
    column, known = column.as_text(), spellings_of(feature, ())
    kept = {feature.categories[known[text]] for text in column.texts or () if known.get(text, -1) >= 0}
    return Feature(feature.name, tuple(sorted(kept | set(column.categories[0]) - known.keys())))
