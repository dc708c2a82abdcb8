"""Reading the rows of a later file a chunk at a time, with the features of the training file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.advice import on_command_line, read_argument
from mcframe.reading.align import ColumnAligner, are_named, columns_by_name
from mcframe.reading.formats import libsvm
from mcframe.reading.formats.detect import locate, open_table
from mcframe.reading.inference import one_hot
from mcframe.reading.labels import archived_labels, read_labels
from mcframe.reading.notes import Notes
from mcframe.reading.table import names
from mcframe.reading.table.cells import clean, texts_of
from mcframe.reading.table.columns import Column, Feature
from mcframe.reading.table.numbered import categorical_columns, columns_of_kind, indices_of
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import Block, Table, TrainingSchema
from mcframe.runtime.arrays import Rows
from mcframe.runtime.errors import InputError, argument, counted, listing, printable


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some consecutive rows, perhaps none."""

    #: As in a `Dataset` with the training set's features.
    X: Rows
    #: As written, and empty for a row without one. None if the file has no labels.
    labels: list[str] | None
    #: The cells of the columns to keep, under the names by which they were asked for.
    kept: dict[str, list[str]]
    #: The notes that no earlier chunk had.
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Wanted:
    """What is to be read from the file, and how training read its own."""

    features: Sequence[Feature]
    target: str
    keep: Sequence[str]
    trained: Reading
    options: ReadingOptions


def stream(
    source: str | os.PathLike[str],
    *,
    features: Sequence[Feature],
    target: str,
    reading: Mapping[str, Any],
    keep: Sequence[str] = (),
    override: Mapping[str, Any] | None = None,
    labels: str | os.PathLike[str] | None = None,
    every_row: bool = False,
    if_present: Sequence[str] = (),
) -> Iterator[Chunk]:
    """Yield every row of a file in order, in at least one chunk.

    ``features`` and ``reading`` are the training set's. ``override`` holds the user's reading options for this file.
    ``labels`` is a file of labels, which take the place of any that the rows have. ``every_row`` says that
    a row as wide as the table is data, whatever it looks like. ``if_present`` are kept too, where the file has them.
    """
    if columns_of_kind(features, "object"):
        raise InputError("Training took objects, which a file does not hold: give a list of them, from Python.")
    trained, options, notes = Reading.from_dict(reading), ReadingOptions.of(override), Notes()
    trained = replace(trained, header=are_named(features)) if trained.header is None else trained
    options = replace(options, missing=(*trained.missing, *options.missing))
    texts = [features[index].name for index in columns_of_kind(features, "text")]
    header = [feature.name for feature in features] if trained.header else ()
    categories = {text for index in categorical_columns(features) for text in features[index].categories or ()}
    schema = TrainingSchema(header, trained, texts, len(texts) == len(features), categories, every_row)
    apart = None if labels is None else read_labels(labels, target, notes)

    def new_notes() -> tuple[str, ...]:
        return tuple(map(printable, notes.take_new()))  # A `Model` gives them as warnings, which nothing escapes.

    with open_table(locate(source), options, schema, notes, target) as table:
        is_alike = not table.is_sparse and (table.reading.header or len(table.names) == len(trained.columns))
        found = zip(if_present, names.match(if_present, table.names), strict=True)
        keep = [*keep, *(name for name, index in found if is_alike and index is not None)]
        key = (
            apart.key_among(table.names, lambda place: [row[place] for row in table.sample])
            if apart and not table.is_sparse
            else None
        )
        wanted = _Wanted(features, "" if apart or table.arrays else target, keep, trained, options)
        matcher = (_IndexMatcher if table.is_sparse else _ColumnMatcher)(table, wanted, notes)
        blocks: Iterable[Block] = table.blocks(matcher.as_text | ({key[1]} if key else set()))
        if (apart and apart.may_have_header) or table.arrays:  # The number of rows settles which labels are theirs.
            blocks = list(blocks)
            count = sum(block.lines.size for block in blocks)
            apart = apart or archived_labels(table.arrays or {}, count, target, table.name, notes)
            apart = apart and apart.for_rows(count, table.name, notes)
        done = 0
        for block in blocks:
            start, done = done, done + block.lines.size
            if apart and not key and done > len(apart.texts):
                continue  # The rest is only counted, for the error.
            X, own = matcher.rows(block)
            kept = {name: list(texts_of(block.columns[index])) for name, index in matcher.kept.items()}
            if apart:
                keys = texts_of(block.columns[key[1]]) if key else ()
                listed = apart.by_key(key[0], keys, table.name) if key else apart.texts[start:done]
                own = ["" if text in options.missing else text for text in listed]
            yield Chunk(X, own, kept, new_notes())
        if apart and not key:
            apart.for_rows(done, table.name, notes)
        if (last_notes := new_notes()) or not done:
            X, own = matcher.no_rows()
            yield Chunk(X, [] if apart else own, {name: [] for name in keep}, last_notes)


class _ColumnMatcher:
    """Finds the features and the label among a table's columns: by name if both files have names, else by position."""

    def __init__(self, table: Table, wanted: _Wanted, notes: Notes) -> None:
        #: The position of each column to keep.
        self.kept = {name: names.find(name, table.names) for name in wanted.keep}
        #: The classes of a one-hot label, which are the names of its columns.
        self._classes = one_hot.named_parts(wanted.target, (*table.names, *wanted.trained.columns))
        label: list[int]
        if table.reading.format == "lines":
            order, label = [0], []
        elif wanted.trained.header and table.reading.header:
            order = columns_by_name(wanted.features, table.names, table.name)
            found = names.match(self._classes or [wanted.target], table.names) if wanted.target else []
            label = [index for index in found if index is not None and index not in order]
        else:
            order, label = _by_position(table, wanted, self._classes, list(self.kept.values()), notes)
        label = label if len(label) >= len(self._classes) else []
        worded = (*categorical_columns(wanted.features), *columns_of_kind(wanted.features, "text", "date"))
        #: The columns whose spelling matters.
        self.as_text = {*(order[position] for position in worded), *self.kept.values(), *label}
        self._table, self._order, self._label = table, order, label
        lenient = (*wanted.trained.numeric, *wanted.options.numeric)
        notation = replace(table.notation, date_order=wanted.options.dates or "")
        self._aligner = ColumnAligner(wanted.features, notation, notes, lenient, in_file=True)

    def rows(self, block: Block) -> tuple[Rows, list[str] | None]:
        """Return the features and labels of a block."""
        X = self._aligner.rows([block.columns[index] for index in self._order], self._table.places(block.lines))
        if not self._label:
            return X, None
        if self._classes:
            pairs = zip(self._classes, self._label, strict=True)
            parts = [Column.of(name, block.columns[index], self._table.notation) for name, index in pairs]
            return X, one_hot.labels_from(parts, self._table.places(block.lines))
        cells, missing = texts_of(block.columns[self._label[0]]), self._table.notation.missing
        cleaned = {text: "" if clean(text) in missing else clean(text) for text in set(cells)}
        return X, list(map(cleaned.__getitem__, cells))

    def no_rows(self) -> tuple[Rows, list[str] | None]:
        """Return what `rows` would for an empty block."""
        kind = object if columns_of_kind(self._aligner.features, "text") else float
        return np.empty((0, len(self._order)), kind), [] if self._label else None


def _by_position(
    table: Table, wanted: _Wanted, classes: list[str], kept: list[int], notes: Notes
) -> tuple[list[int], list[int]]:
    """Return the positions of the features and of the label. The table's width tells which columns it has."""
    features, target, trained = [feature.name for feature in wanted.features], wanted.target, wanted.trained
    every, free, label = list(trained.columns), list(range(len(table.names))), list[int]()
    label_names = one_hot.named_parts(trained.target, every) or [trained.target]
    if len(table.sample) >= 5 and table.names[-1].isdecimal() and not any(row[-1].strip() for row in table.sample):
        free.pop()  # A delimiter at the end of each line, or room for a label.
    layouts = {
        "those of the training file": every,
        "those of the training file without its label": [name for name in every if name not in label_names],
        "the features, in order": features,
    }
    if target and target != trained.target and (trained.target or target.isdecimal() or target in table.names):
        label = [names.find(name, table.names) for name in classes or [target]]
        free = [index for index in free if index not in label]
        del layouts["those of the training file"]
    elif table.arrays:  # Its labels are another array.
        del layouts["those of the training file"]
    for columns in (free, [index for index in free if index not in kept]):
        for what, layout in layouts.items():
            place = dict(zip(layout, columns, strict=False))
            if len(layout) == len(columns) and all(name in place for name in features):
                if layout != every or trained.header or table.reading.header:
                    who = "Training had no column names" if table.reading.header else f"{table.name} has no header"
                    notes.add(f"{who}, so the columns are taken by position, as {what}.")
                label = label or [place[name] for name in label_names if name in place]
                return [place[name] for name in features], label
    widths = " or ".join(map(str, dict.fromkeys(len(layout) for layout in layouts.values() if layout)))
    naming = read_argument("target") + (f" or {argument('keep')}" if on_command_line() else ", or remove it")
    raise InputError(
        f"{table.name} has {counted(len(table.names), 'column')}, which must be matched by position, and "
        f"training needs {widths}: give the columns of the training file, or only its features ({listing(features)}). "
        f"Name any extra column with {naming}."
    )


class _IndexMatcher:
    """Finds the features among the indices of a LIBSVM file. It has the members of `_ColumnMatcher`."""

    def __init__(self, table: Table, wanted: _Wanted, notes: Notes) -> None:
        features, trained = wanted.features, wanted.trained
        if not_label := [name for name in wanted.keep if name != libsvm.TARGET]:
            raise libsvm.no_such_option(argument("keep"), not_label[0])
        if categorical_columns(features) or columns_of_kind(features, "text", "date"):
            raise InputError(
                f"{table.name} is in LIBSVM's format or a sparse matrix, which has no categories, text or dates as "
                "training had: give a table."
            )
        self.kept, self.as_text = dict.fromkeys(wanted.keep, 0), {0}
        self._table, self._trained, self._notes = table, trained, notes
        self._base = trained.index_base if wanted.options.index_base is None else wanted.options.index_base
        width = int(len(features) if trained.width is None else trained.width)
        if table.reading.format == "sparse":
            self._base = 1
            if table.reading.width != width and trained.format != "libsvm":
                raise InputError(
                    f"{table.name} has {table.reading.width:,} columns, and training had {width:,}: they must match."
                )
        self._end = self._base + width
        if trained.is_sparse:
            self._indices = indices_of(features) - trained.index_base + self._base
        else:
            self._indices = np.arange(len(features)) + self._base
            first = features[0].name
            if table.reading.format == "libsvm":
                notes.add(f"{table.name} is in LIBSVM's format: index {self._base} is taken as {first!r}, and so on.")

    def rows(self, block: Block) -> tuple[Rows, list[str] | None]:
        """Return the features and labels of a block."""
        labels = libsvm.canonical_labels(block.columns[0], self._trained.labels)
        return self._features(block), labels if any(labels) else None

    def _features(self, block: Block) -> Rows:
        if self._trained.is_open_ended:
            return libsvm.with_norm_of_the_rest(block.entries, self._base, self._end)
        libsvm.require_base(block.entries, self._base, self._table.places(block.lines))
        if block.entries.shape[1] > self._end and block.entries.nnz:
            beyond = f"{self._table.name} has indices above {self._end - 1:,}, which training never saw"
            if self._trained.format != "libsvm":
                raise InputError(f"{beyond}: check that it has the features of the training file.")
            self._notes.add(f"{beyond}: they are left out.")
        return libsvm.widened(block.entries, self._end)[:, self._indices]

    def no_rows(self) -> tuple[Rows, list[str] | None]:
        """Return what `rows` would for an empty block."""
        return sparse.csr_array((0, self._indices.size)), None
