"""Aligning later rows with training: finding each feature's column, and giving each category its training code."""

import difflib
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from mcframe.reading.inference.features import not_a_number, side_by_side, with_texts
from mcframe.reading.inference.kinds import as_dates
from mcframe.reading.notes import Notes
from mcframe.reading.table import names
from mcframe.reading.table.cells import MISSING, Cells, Notation, normalised, text_of
from mcframe.reading.table.columns import Column, Feature
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, listing, quoted

#: So many unseen categories of one column get a note each.
_NOTED = 5
#: `pandas.read_csv` makes these missing, though they may be categories here.
_MISSING_TO_PANDAS = frozenset({"None", "NA", "N/A", "n/a", "null", "NULL", "NaN", "nan"})


class ColumnAligner:
    """Turns columns into rows of a `Dataset`. A category that training never saw gets the code after the last."""

    def __init__(
        self,
        features: Sequence[Feature],
        notation: Notation,
        notes: Notes,
        lenient: Collection[str] = (),
        *,
        in_file: bool,
    ) -> None:
        self.features, self.notation = features, notation
        #: The features in which a word is a missing number, and no error.
        self.lenient = set(lenient)
        #: Whether the rows come from a file, so that an error can offer reading options.
        self._in_file = in_file
        self._notes = notes
        self._reported_missing: set[int] = set()
        self._unseen: dict[str, set[str]] = {}

    def rows(self, columns: Sequence[Cells], place: Callable[[int], str]) -> Array:
        """Build rows from one column of cells for each feature. ``place`` tells where a row is, for messages."""
        coded, texts = {}, {}
        for index, (feature, cells) in enumerate(zip(self.features, columns, strict=True)):
            if feature.kind == "text":
                texts[index] = Column.of(feature.name, cells, self.notation).strings()
            elif feature.kind == "date" and not isinstance(cells, np.ndarray):
                column, order = Column.of(feature.name, cells, self.notation), self.notation.date_order
                coded[index] = as_dates(column, order or feature.date_order, place, self._in_file).cells
            elif feature.categories is None:
                coded[index] = self._numbers(feature, cells, place)
            else:
                coded[index] = self._codes(feature, cells)
        X = side_by_side(list(coded.values()), len(columns[0]))
        self._note_missing(X, [self.features[index].name for index in coded])
        return with_texts(X, texts)

    def _note_missing(self, X: Array, names: list[str]) -> None:
        missing = np.isnan(X).sum(axis=0)
        for what, found in ("Some", (missing > 0) & (missing < len(X))), ("All", (missing > 0) & (missing == len(X))):
            if new := [names[j] for j in np.flatnonzero(found).tolist() if j not in self._reported_missing]:
                what = what if len(X) > 1 else "Some"
                self._notes.add(f"{what} cells of {listing(new)} are missing, and imputed from the training rows.")
        self._reported_missing.update(np.flatnonzero(missing))

    def _numbers(self, feature: Feature, cells: Cells, place: Callable[[int], str]) -> Array:
        values = self.notation.numbers(cells)
        if values is None or np.isinf(values).any():
            # Where training counted every word as missing and met no amount, an amount is such a word.
            unit = feature.unit if feature.name in self.lenient else feature.unit or ""
            column = Column.of(feature.name, cells, replace(self.notation, unit=unit))
            values = np.where(np.isinf(column.numbers), np.nan, column.numbers)
            if (rows := column.non_numbers).size and feature.name not in self.lenient:
                raise not_a_number(place(rows[0]), feature.name, column.text_at(rows[0]), self._in_file)
        if feature.unit == "%" and any("%" not in text_of(cells[row]) for row in np.flatnonzero(abs(values) > 1)):
            self._notes.add(
                f"Column {quoted(feature.name)} held percentages in training, and has a number above 1 without the "
                "sign, which is read as over 100%: write 5% or 0.05, not 5."
            )
        return values

    def _codes(self, feature: Feature, cells: Cells) -> Array:
        column, categories = Column.of(feature.name, cells, self.notation).as_text(), feature.categories or ()
        code_of = {text: code for code, text in enumerate(categories)}
        texts = column.texts or ()
        unknown_texts = [text for text in texts if text not in code_of]
        by_value = _codes_by_value(categories) if unknown_texts else {}
        codes: dict[str, float] = dict(code_of)
        for text in unknown_texts:
            if text.lower() in MISSING or text in self.notation.missing:
                codes[text] = math.nan
                self._note_lost_category(feature)
            elif (value := normalised(text)) in by_value:
                codes[text] = by_value[value]
            else:
                codes[text] = len(categories)
                self._note_unseen(feature.name, text)
        return np.array([codes[text] for text in texts], dtype=float)[column.cells]

    def _note_lost_category(self, feature: Feature) -> None:
        if not self._in_file and (lost := sorted(_MISSING_TO_PANDAS.intersection(feature.categories or ()))):
            self._notes.add(
                f"Column {quoted(feature.name)} has missing cells, and in training the category {listing(lost)}, which "
                "pandas reads as missing: give the file's path, or read it with keep_default_na=False."
            )

    def _note_unseen(self, name: str, text: str) -> None:
        unseen = self._unseen.setdefault(name, set())
        if text not in unseen and len(unseen) <= _NOTED:
            unseen.add(text)
            what = f"the category {quoted(text)}" if len(unseen) <= _NOTED else "yet more categories"
            self._notes.add(
                f"Column {quoted(name)} has {what} that training never saw: it counts as none of the known ones."
            )


def _codes_by_value(categories: Sequence[str]) -> dict[str | float, int]:
    """Map the categories that are numbers or truth values to their codes, since tools respell 2 as 2.0."""
    keys = [normalised(text) for text in categories]
    unique = {key for key in keys if isinstance(key, float) or key in ("true", "false")}
    if len(set(keys)) < len(keys):
        unique = {key for key in unique if keys.count(key) == 1}
    return {key: code for code, key in enumerate(keys) if key in unique}


def spellings_of(feature: Feature, missing: Sequence[str]) -> dict[str, int]:
    """List the usual texts of each category's code, and of −1 for a missing cell, for a program that only looks up."""
    categories = feature.categories or ()
    codes = {case(text): -1 for text in MISSING for case in (str.lower, str.upper, str.title)}
    codes = dict(sorted(codes.items())) | dict.fromkeys(("NaN", "<NA>", "NaT", *missing), -1)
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


def decoded(feature: Feature, values: Array) -> Cells:
    """Turn a column of `Dataset.X` back into cells."""
    if feature.kind == "text":
        return list(values)
    if feature.categories is None:
        return values.astype(float)
    texts = (*feature.categories, "(unseen)")
    return [text_of(code) if math.isnan(code) else texts[int(code)] for code in values.tolist()]


def columns_by_name(features: Sequence[Feature], present: Sequence[str], source: str) -> list[int]:
    """Return the position of each feature among the ``present`` columns, and refuse a missing one."""
    found = names.match([feature.name for feature in features], present)
    if absent := [feature.name for feature, index in zip(features, found, strict=True) if index is None]:
        if f"{absent[0]}[0]" in present:
            raise InputError(
                f"{source} has several values under {quoted(absent[0])}, where training had one: give each cell one."
            )
        spare = sorted(set(present) - {present[index] for index in found if index is not None})
        near = difflib.get_close_matches(absent[0], spare[:10_000], n=1)
        advice = f"rename {quoted(near[0])} if that is the same" if near else "add or rename what is missing"
        raise InputError(
            f"{source} lacks the column{'s' * (len(absent) > 1)} {listing(absent)}, which training used. "
            f"It has {listing(present, 12)}: {advice}."
        )
    return [index for index in found if index is not None]


def are_named(features: Sequence[Feature]) -> bool:
    """Tell whether features have names of their own, rather than positions."""
    return any(feature.name != str(position) for position, feature in enumerate(features, 1))
