"""Rows to predict, a chunk at a time, read as the training file was."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Rows
from mcframe.data import dataframes
from mcframe.data.align import ColumnAligner, are_named, columns_by_name
from mcframe.data.dataset import Dataset, Feature
from mcframe.data.formats import libsvm
from mcframe.data.formats.detect import locate, open_table
from mcframe.data.formats.libsvm import SparseTable
from mcframe.data.table import names
from mcframe.data.table.cells import clean, texts_of
from mcframe.data.table.numbered import categorical_columns, indices_of
from mcframe.data.table.options import Settings
from mcframe.data.table.table import Expected, Table
from mcframe.errors import InputError
from mcframe.printable import printable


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


def stream(
    source: str | os.PathLike[str],
    *,
    features: Sequence[Feature],
    target: str,
    reading: Mapping[str, Any],
    keep: Sequence[str] = (),
    override: Mapping[str, Any] | None = None,
) -> Iterator[Chunk]:
    """Every row of a file in order, in at least one chunk.

    ``features`` and ``reading`` are the training set's. ``override`` is the user's word on this file.
    """
    settings = Settings.of(override)
    settings = replace(settings, missing=(*reading.get("missing", ()), *settings.missing))
    named = reading["header"] if "header" in reading else are_named(features)
    expected = Expected([feature.name for feature in features] if named else (), {**reading, "header": named})
    with open_table(locate(source), settings, expected) as table:
        if isinstance(table, SparseTable):
            chunks = _sparse_chunks(table, features, reading, keep, settings)
        else:
            chunks = _chunks(table, features, target, expected.reading, keep, settings)
        for chunk in chunks:  # A `Model` gives these notes as warnings.
            yield replace(chunk, notes=tuple(map(printable, chunk.notes)))


def rows_of(X: Any, features: Sequence[Feature]) -> tuple[Rows, tuple[str, ...]]:
    """A data frame, array or `Dataset` as rows with the training set's features, and the notes on that."""
    return X.rows_for(features) if isinstance(X, Dataset) else dataframes.coded_rows(X, features)


def _chunks(
    table: Table,
    features: Sequence[Feature],
    target: str,
    reading: Mapping[str, Any],
    keep: Sequence[str],
    settings: Settings,
) -> Iterator[Chunk]:
    kept = {name: names.find(name, table.names) for name in keep}
    if reading["header"] and table.reading["header"]:
        order = columns_by_name(features, table.names, table.name)
        label = names.match([target], table.names)[0] if target else None
        label = None if label in order else label
    else:
        order, label = _by_position(table, features, target, reading, list(kept.values()))
    coder = ColumnAligner(features, table.notation, (*reading.get("numeric", ()), *settings.numeric))
    as_text = {index for index, feature in zip(order, features, strict=True) if feature.categories is not None}
    told: set[str] = set()

    def news() -> tuple[str, ...]:
        notes = tuple(note for note in (*table.notes, *coder.notes) if note not in told)
        told.update(notes)
        return notes

    empty = True
    for block in table.blocks({*as_text, *kept.values(), *([] if label is None else [label])}):
        X = coder.rows([block.columns[index] for index in order], table.places(block.lines))
        labels = None if label is None else _labels(texts_of(block.columns[label]), table.notation.missing)
        yield Chunk(X, labels, {name: list(texts_of(block.columns[index])) for name, index in kept.items()}, news())
        empty = False
    if (notes := news()) or empty:
        yield Chunk(np.empty((0, len(features))), None if label is None else [], {name: [] for name in kept}, notes)


def _labels(cells: Sequence[str], missing: Sequence[str]) -> list[str]:
    cleaned = {text: "" if clean(text) in missing else clean(text) for text in set(cells)}
    return list(map(cleaned.__getitem__, cells))


def _by_position(
    table: Table, features: Sequence[Feature], target: str, reading: Mapping[str, Any], kept: list[int]
) -> tuple[list[int], int | None]:
    """Where one file has no names, the width tells whether this one has all the columns, or lacks some."""
    wanted, trained = [feature.name for feature in features], reading.get("target", "")
    every, free, label = list(reading.get("columns", ())), list(range(len(table.names))), None
    if len(table.sample) >= 5 and table.names[-1].isdecimal() and not any(row[-1].strip() for row in table.sample):
        free.pop()  # A delimiter at the end of each line, or room for a label.
    layouts = {
        "those of the training file": every,
        "those of the training file without its label": [name for name in every if name != trained],
        "the features, in order": wanted,
    }
    if target and target != trained and (trained or target.isdecimal() or target in table.names):
        label = names.find(target, table.names)
        free = [index for index in free if index != label]
        del layouts["those of the training file"]
    for columns in (free, [index for index in free if index not in kept]):
        for what, layout in layouts.items():
            place = dict(zip(layout, columns, strict=False))
            if len(layout) == len(columns) and all(name in place for name in wanted):
                if layout is not every or reading["header"] or table.reading["header"]:
                    who = "Training had no column names" if table.reading["header"] else f"{table.name} has no header"
                    table.notes.append(f"{who}, so the columns are taken by position, as {what}.")
                return [place[name] for name in wanted], place.get(trained) if label is None else label
    widths = " or ".join(map(str, dict.fromkeys(len(layout) for layout in layouts.values() if layout)))
    raise InputError(
        f"{table.name} has {names.counted(len(table.names), 'column')}, which must be matched by position, and "
        f"training needs {widths}: give the columns of the training file, or only {names.listing(wanted)}. "
        "Name any other with --target or --keep."
    )


def _sparse_chunks(
    table: SparseTable, features: Sequence[Feature], reading: Mapping[str, Any], keep: Sequence[str], settings: Settings
) -> Iterator[Chunk]:
    name, native = table.text.name, reading.get("format") == "libsvm"
    if not_label := [column for column in keep if column != libsvm.TARGET]:
        raise libsvm.no_such_option("--keep", not_label[0])
    if categorical_columns(features):
        raise InputError(f"{name} is in LIBSVM's format, which has no categories as training had: give a table.")
    trained_base = reading.get("index_base", 1)
    base = trained_base if settings.index_base is None else settings.index_base
    order = indices_of(features) - trained_base if native else np.arange(len(features))
    width = base + int(reading.get("width", len(features)))
    notes = (
        [] if native else [f"{name} is in LIBSVM's format: index {base} is taken as {features[0].name!r}, and so on."]
    )
    told, empty = 0, True
    beyond = f"{name} has indices above {width - 1:,}, which training never saw"
    for block in table.blocks():
        libsvm.require_base(block, base, name)
        if block.X.shape[1] > width and block.X.nnz and not native:
            raise InputError(f"{beyond}: check that it has the features of the training file.")
        if block.X.shape[1] > width and block.X.nnz and (note := f"{beyond}: they are left out.") not in notes:
            notes.append(note)
        X = libsvm.widened(block.X, width)[:, order + base]
        labels = libsvm.respelt(block.labels, reading.get("labels", ()))
        yield Chunk(X, labels if any(labels) else None, dict.fromkeys(keep, block.labels), tuple(notes[told:]))
        told, empty = len(notes), False
    if empty:
        yield Chunk(sparse.csr_array((0, len(features))), None, {column: [] for column in keep}, ())
