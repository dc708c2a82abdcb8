"""Reading a data set from a file or by its bundled name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.advice import read_argument
from mcframe.reading.align import respelt
from mcframe.reading.assemble import assemble
from mcframe.reading.dataset import Dataset
from mcframe.reading.files.bundled_sets import BUNDLED
from mcframe.reading.files.source import Source
from mcframe.reading.formats.detect import is_bundled, locate, open_table
from mcframe.reading.inference import one_hot
from mcframe.reading.inference.clues import NONE, Clues
from mcframe.reading.inference.roles import ColumnOptions, Roles, inferred_roles, stated_roles, text_columns
from mcframe.reading.labels import Labels, archived_labels, read_labels, require_array
from mcframe.reading.notes import Notes
from mcframe.reading.stream import stream
from mcframe.reading.table import names
from mcframe.reading.table.cells import Notation
from mcframe.reading.table.columns import Column, TableCells, read_columns
from mcframe.reading.table.options import ReadingOptions, texts
from mcframe.reading.table.table import Table, TrainingSchema
from mcframe.runtime.errors import InputError, counted


def read(
    source: str | os.PathLike[str],
    *,
    target: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    groups: str | None = None,
    time: str | None = None,
    reading: Mapping[str, Any] | None = None,
    like: Dataset | None = None,
    text: Sequence[str] = (),
    labels: str | os.PathLike[str] | None = None,
    keep: Sequence[str] = (),
) -> Dataset:
    """Read labelled rows: delimited text, a workbook, ARFF, KEEL, Orange, LIBSVM, Parquet, JSON Lines or NumPy.

    A column is given by its name, or by its position from 1. The result's ``notes`` tell what was guessed.

    Args:
        source: A path, ``"-"`` for standard input, or iris, wine, digits, letter, vowel, glass or vehicle.
        target: The column of labels. By default the one that the format declares, or the one that stands out.
            Several with commas, as in ``"a,b,c"``, are a one-hot label.
        ignore: Columns to leave out.
        use: Columns to keep as features though they look like ids or a copy of the label, or hold dates.
        groups: A column whose equal values keep their rows on one side of every split. By default an identifier
            that repeats does that, and with "none" no column does.
        time: A column of dates or numbers, so that every split tests on later rows. By default one that orders the
            rows does that if they drift, and with "none" no column does.
        reading: Facts in place of guesses: ``header``, ``delimiter``, ``decimal``, ``dates``, ``encoding``,
            ``skip``, ``sheet``, ``array`` and ``index_base``; and the lists ``missing``, ``categorical``, ``numeric``.
        like: The training set, if this is its test file. The result then has that set's features and
            categories, so ``ignore``, ``use``, ``text`` and ``groups`` have no effect.
        text: Columns to use as text. Free text that is the only possible feature is used without this.
        labels: A file with one label for each row, where the labels are kept apart from the features.
        keep: Columns whose cells the result's ``kept`` is to hold as they are written, such as ids.

    Returns:
        A data set with the rows ``X``, the labels ``y`` as text, ``features``, ``target``, ``groups``,
        ``ignored`` and ``notes``. In ``X`` a category is its code, and a missing cell is NaN.

    Raises:
        InputError: If the file cannot be read, or only by a guess that could be silently wrong.

    >>> data = read("glass")
    >>> data.X.shape, data.target
    ((214, 9), 'Type')
    """
    target = ",".join(texts(target)) if isinstance(target, list | tuple) else target
    unguessed = groups, time
    target = None if target is None else str(target) or None
    groups, time = (None if name in (None, NONE) else str(name) or None for name in unguessed)
    if labels is not None and os.fspath(labels) == "-" == source:
        raise InputError("Standard input cannot hold both the features and the labels: give a path for one of them.")
    if like is not None:
        return _test_set(source, like, target or like.target, reading, labels, texts(keep or ()))
    ignore, use, text, keep = (texts(given or ()) for given in (ignore, use, text, keep))
    options = ColumnOptions(target, ignore, use, groups, ReadingOptions.of(reading), text, keep, time)
    bundled = BUNDLED[str(source)] if is_bundled(source) else None
    if bundled:
        options = replace(options, target=target or bundled.target, customary=dict(bundled.ignored))
    with locate(source).repeatable() as located:
        data = _training_set(located, options, labels).without_guesses(*unguessed)
    return replace(data, train_rows=bundled.train_rows) if bundled else data


def _training_set(source: Source, options: ColumnOptions, labels: str | os.PathLike[str] | None) -> Dataset:
    """Read a file whole, mostly in one pass.

    A column that starts with numbers is read as floats. Its spelling is needed if it later holds a word, or if it
    turns out to be the label, and each of those two cases takes one more pass.
    """
    as_text: set[int] = set()
    roles: Roles | None = None
    label_notes = Notes()
    apart = None if labels is None else read_labels(labels, options.target, label_notes)
    schema = TrainingSchema(texts=options.text, may_be_lines=apart is not None)
    while True:
        notes = Notes()
        notes.add(*label_notes)
        with open_table(source, options.reading, schema, notes, options.target) as table:
            is_apart = apart is not None or _has_no_label_column(table, options.target)
            stated = stated_roles(table, replace(options, target=None) if is_apart else options)
            stated = replace(stated, target=len(table.names), why_target="") if is_apart else stated
            as_text |= text_columns(table, stated) - {len(table.names)}
            cells = read_columns(table, as_text, stated.is_categorical)
        if cells.incomplete:
            as_text |= cells.incomplete
            continue
        if is_apart:
            found = apart or _archived(table, cells.lines.size, options.target, notes)
            cells = _with_labels(table, cells, found.for_columns(cells.columns, cells.lines.size, table.name, notes))
        elif stated.one_hot:
            parts = [cells.columns[index] for index in stated.one_hot]
            name, spelt = ",".join(part.name for part in parts), one_hot.labels_from(parts, table.places(cells.lines))
            cells = _with_labels(table, cells, Labels(table.name, name, spelt))
        roles = roles or inferred_roles(table, cells.columns, stated, options)
        assert roles.target is not None
        if cells.columns[roles.target].texts is not None:
            return assemble(table, cells, roles, options, notes)
        as_text.add(roles.target)


def _has_no_label_column(table: Table, target: str | None) -> bool:
    """Tell whether the table is a bare matrix, of which no column is named as the label."""
    return (
        table.arrays is not None
        and not table.reading.header
        and (table.is_sparse or not set((target or "").split(",")) <= set(table.names))
    )


def _archived(table: Table, rows: int, target: str | None, notes: Notes) -> Labels:
    """Return the labels that are stored beside a matrix, and refuse a matrix without any."""
    require_array(target, table.arrays or {})
    if found := archived_labels(table.arrays or {}, rows, target, table.name, notes):
        return found
    column = "" if table.is_sparse else f", or the position of their column with {read_argument('target')}"
    raise InputError(f"{table.name} holds no labels: name a file of them with {read_argument('labels')}{column}.")


def _with_labels(table: Table, cells: TableCells, labels: Labels) -> TableCells:
    """Add labels that were kept apart as a last column, which the table's own names do not list."""
    name = labels.name if table.is_sparse else names.unique_names([*table.names, labels.name])[-1]
    return replace(cells, columns=[*cells.columns, Column.of(name, labels.texts, table.notation)])


def _test_set(
    source: str | os.PathLike[str],
    like: Dataset,
    target: str,
    reading: Mapping[str, Any] | None,
    labels: str | os.PathLike[str] | None,
    keep: Sequence[str],
) -> Dataset:
    """Read the labelled rows of a file with the features of the training set ``like``."""
    name = locate(source).name
    chunks = list(
        stream(
            source,
            features=like.features,
            target=target,
            reading=like.reading,
            keep=keep,
            override=reading,
            labels=labels,
            if_present=list(like.clues.identifiers),
        )
    )
    y = np.array([label for chunk in chunks for label in chunk.labels or [""] * chunk.X.shape[0]], dtype=str)
    labelled = y != ""
    if not labelled.any():
        where = f" in a column {target!r}" if target else ""
        raise InputError(f"{name} has no labels{where}, and a test set needs them; `mcframe predict` does not.")
    parts = [chunk.X for chunk in chunks]
    X = sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)
    notes = [note for chunk in chunks for note in chunk.notes]
    if not labelled.all():
        notes.append(f"Left out of {name} (no label): {counted(int(np.sum(~labelled)), 'row')}.")
    y = _of_type(respelt(y[labelled], like.y), like.y.dtype)
    cells = {
        key: np.array([c for chunk in chunks for c in chunk.kept.get(key, ())], object)[labelled]
        for key in chunks[0].kept
    }
    identifiers = {key: Column.of(key, list(cells[key]), Notation()) for key in like.clues.identifiers if key in cells}
    return Dataset(
        name,
        X[labelled],
        y,
        like.features,
        like.target,
        notes=tuple(notes),
        reading=like.reading,
        kept={key: cells[key] for key in keep},
        clues=Clues(identifiers),
    )


def _of_type(labels: Any, kind: np.dtype) -> Any:
    """Convert labels to numbers, if those of a training set from Python are numbers."""
    try:
        return labels.astype(kind) if kind.kind in "iuf" else labels
    except (ValueError, OverflowError):
        return labels
