"""Reading labels that are kept apart from the features: in a file of their own, or in another array of an archive."""

import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mcframe.reading import hints, names
from mcframe.reading.cells import clean, is_number, is_word, key_texts, text_of
from mcframe.reading.columns import Column, texts_in
from mcframe.reading.formats import arrays, sheets, typed
from mcframe.reading.formats.detect import open_source, require_text
from mcframe.reading.formats.lines import has_columns, line_cells
from mcframe.reading.notes import Notes, read_argument
from mcframe.reading.options import DataOptions, ReadingOptions
from mcframe.reading.source import SAMPLE_ROWS, Text, opened
from mcframe.reading.table import Expected
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, counted, listing, quoted

_UNNAMED = "label"
#: How `numpy.savetxt` writes a whole number.
_SAVED_BY_NUMPY = re.compile(r"-?\d\.\d{18}e\+\d\d")


@dataclass(frozen=True)
class Labels:
    """One label for each row of features, in their order."""

    #: What messages call the file or the array.
    source: str
    name: str
    texts: Sequence[str]
    #: Whether the first text occurs only once, so that only the number of rows tells if it is a header.
    may_have_header: bool = False
    #: The other columns of the labels' file, any of which may be a key that the rows have too.
    others: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def key_among(self, columns: Sequence[str], cells_at: Callable[[int], list[str]]) -> tuple[str, int] | None:
        """Return the name of the labels' key and its position among the rows' columns, if both have one.

        ``cells_at`` gives cells of a column of the rows, by which keys under different names, or none, are known.
        """
        for name, position in zip(self.others, names.match(list(self.others), columns), strict=True):
            keys, is_named = self.others[name], hints.says_id(name) or hints.says_subject(name)
            if position is not None and not name.isdecimal() and (is_named or len(set(keys)) == len(keys)):
                return name, position
        likely = [place for place, own in enumerate(columns) if not place or hints.says_id(own)]
        for name, place in itertools.product(self.others, likely):
            both = ours, theirs = key_texts(self.others[name]), key_texts(cells_at(place))
            # Two files may each count their rows, from 0 and from 1.
            are_in_order = all(keys == sorted(keys, key=lambda key: (len(key), key)) for keys in both)
            if (
                all(len(set(keys)) == len(keys) for keys in both)
                and set() < set(theirs) <= set(ours)
                and not are_in_order
            ):
                return name, place
        return None

    def by_key(self, name: str, keys: Sequence[str], features: str) -> list[str]:
        """Return the label of each of these keys, and refuse one that has none or several."""
        if name not in self._label_of:
            self._label_of[name] = {}
            for key, label in zip(key_texts(self.others[name]), self.texts, strict=True):
                self._label_of[name].setdefault(key, set()).add(label)
        found = [self._label_of[name].get(key, set()) for key in key_texts(keys)]
        for key, labels in zip(keys, found, strict=True):
            if len(labels) != 1:
                raise InputError(
                    f"{features} has the key {quoted(key)}, for which column {quoted(name)} of {self.source} has "
                    f"{'several labels' if labels else 'no label'}: give each key one label, or delete that column "
                    "to pair rows and labels by their order.",
                    "key",
                )
        return [min(labels) for labels in found]

    @cached_property
    def _label_of(self) -> dict[str, dict[str, set[str]]]:
        return {}

    def for_columns(self, columns: Sequence[Column], count: int, features: str, notes: Notes) -> "Labels":
        """Return the labels of a table's rows: by a key that both have, or else by their order."""
        key = self.key_among([one.name for one in columns], lambda place: columns[place].strings().tolist())
        if key is None or key_texts(keys := columns[key[1]].strings().tolist()) == key_texts(self.others[key[0]]):
            return self.for_rows(count, features, notes)
        notes.add(f"The labels of {self.source} are joined to the rows by {quoted(key[0])}.", "key")
        return Labels(self.source, self.name, self.by_key(key[0], keys, features))

    def for_rows(self, count: int, features: str, notes: Notes) -> "Labels":
        """Return the labels of so many rows, and refuse any other number."""
        if self.may_have_header and len(self.texts) == count + 1:
            notes.add(
                f"The first line of {self.source}, {quoted(self.texts[0])}, is taken as its header.", "labels-header"
            )
            return Labels(self.source, self.texts[0], self.texts[1:])
        if len(self.texts) != count:
            header = f" If its first line is a header, write {_UNNAMED!r} there." * (len(self.texts) == count + 1)
            raise InputError(
                f"{self.source} has {counted(len(self.texts), 'label')}, and {features} has {counted(count, 'row')}: "
                f"give one label for each row, in the same order.{header}",
                "label-count",
            )
        return replace(self, may_have_header=False)


def read_labels(path: str | os.PathLike[str], target: str | None, notes: Notes) -> Labels:
    """Read a file of labels. Where it has several columns or arrays, ``target`` may name one."""
    with opened(path) as source:
        if arrays.is_arrays(source):
            loaded = arrays.load(source)
            if not isinstance(loaded, dict):
                return Labels(source.name, _UNNAMED, _texts(loaded, source.name))
            name = _choose(list(loaded), target, source.name, "array")
            return Labels(source.name, name, _texts(loaded[name], f"The array {name!r} of {source.name}"))
        if not source.head.startswith(sheets.MAGIC) and not typed.is_columnar(source.head):
            require_text(source)
            text = Text(source, ReadingOptions(), notes)
            if not typed.is_json(text.head) and not has_columns(text.head.split("\n")[:SAMPLE_ROWS]):
                return _listed(source.name, [clean(cells[0]) for _, cells in line_cells(text)], target)
            source.file.seek(0)
        table = open_source(source, DataOptions(), Expected(), notes).whole()
    name, columns = _choose(table.names, target, source.name, "column"), next(table.blocks).columns
    cells = {own: list(map(clean, texts_in(column))) for own, column in zip(table.names, columns, strict=True)}
    if len(table.names) > 1:
        notes.add(f"The labels are column {quoted(name)} of {source.name}.", "label")
    return Labels(source.name, name if table.reading["header"] else _UNNAMED, cells.pop(name), others=cells)


def _listed(source: str, texts: list[str], target: str | None) -> Labels:
    """Return labels that come one per line. A header occurs once, and is a label's name or a word above numbers."""
    if texts and all(map(_SAVED_BY_NUMPY.fullmatch, set(texts))):
        texts = [text_of(float(text)) for text in texts]
    if not texts or not texts[0] or texts[0] in (rest := set(texts[1:])):
        return Labels(source, _UNNAMED, texts)
    above_numbers = is_word(texts[0]) and rest and all(map(is_number, rest - {""}))
    if above_numbers or texts[0] == target or (hints.says_label(texts[0]) and texts[0].lower() != "y"):
        return Labels(source, texts[0], texts[1:])
    return Labels(source, _UNNAMED, texts, may_have_header=is_word(texts[0]) or any(map(is_word, rest)))


def _choose(present: Sequence[str], target: str | None, source: str, noun: str) -> str:
    """Return the name that the user gives, or else the only one that is a label's, or the only one that is no id."""
    if target and ((found := names.match([target], present)[0]) is not None):
        return present[found]
    if target and target.isdecimal() and 1 <= int(target) <= len(present):
        return present[int(target) - 1]
    possible = [name for name in present if not (hints.says_id(name) or hints.says_row_number(name))]
    possible = [name for name in possible if name != "1" and not name.startswith("__index_level_")] or list(present)
    named = [name for name in present if hints.says_label_array(name)] or possible
    if len(named) != 1:
        option = read_argument("target")
        raise InputError(
            f"Which {noun} of {source} holds the labels? Choose with {option}. It has {listing(present)}.",
            "which-label",
        )
    return named[0]


def archived_labels(
    beside: Mapping[str, Array | None], rows: int, target: str | None, source: str, notes: Notes
) -> Labels | None:
    """Return the labels among the arrays that are stored beside a matrix, or None if there are none."""
    if target not in beside:
        fitting = [name for name, array in beside.items() if array is None or array.shape[:1] == (rows,)]
        named = [name for name in fitting or beside if hints.says_label_array(name)]
        if not (fitting := named or [name for name in fitting if not hints.says_id(name)]):
            return None
        target = _choose(fitting, None, source, "array")
        notes.add(
            f"The labels are the array {target!r} of {source}. {read_argument('target')} chooses another.", "label"
        )
    assert target is not None
    what = f"The array {target!r} of {source}"
    return Labels(what, target, _texts(beside[target], what)).for_rows(rows, "its matrix", notes)


def _texts(array: Array | None, what: str) -> list[str]:
    """Write an array of labels as text. It may be a column, or one-hot rows, whose label is the position of the 1."""
    if array is None:
        raise arrays.needs_pickle(what)
    if isinstance(array, np.ndarray) and array.ndim == 2:
        if 1 in array.shape:
            array = array.ravel()
        elif array.dtype.kind in "fiub" and np.isin(array, (0, 1)).all() and (array.sum(axis=1) == 1).all():
            array = array.argmax(axis=1)
    if array.ndim != 1:
        raise InputError(
            f"{what} has the shape {array.shape}, so it is no list of labels: give one label per row.", "shape"
        )
    values, codes = np.unique(array, return_inverse=True)
    return list(np.array([clean(text_of(value)) for value in values], dtype=object)[codes])
