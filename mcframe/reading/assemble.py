"""Building a `Dataset` from a file whose cells are all read and whose columns have their roles."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from mcframe.reading.advice import on_command_line, read_argument, reading_option
from mcframe.reading.dataset import Dataset
from mcframe.reading.formats import libsvm
from mcframe.reading.inference.classes import labels_of
from mcframe.reading.inference.clues import Clues, stated_groups, stated_times
from mcframe.reading.inference.exclusions import BY_REQUEST, EMPTY, left_out_notes, lone_texts, with_codes
from mcframe.reading.inference.features import feature_matrix, missing_notes
from mcframe.reading.inference.kinds import (
    as_dates,
    holds_dates,
    looks_like_codes,
    note_amounts,
    with_amounts,
    with_percentages,
)
from mcframe.reading.inference.roles import ColumnOptions, Roles, copies_of_label, note_target
from mcframe.reading.notes import Notes
from mcframe.reading.table import names
from mcframe.reading.table.columns import Column, Feature, TableCells
from mcframe.reading.table.numbered import numbered_features
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import Table
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, counted, listing, quoted

_LIBSVM_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")


@dataclass(frozen=True, eq=False)
class _FeatureSet:
    """The features of the labelled rows, and what a later file needs to get the same features."""

    X: Rows
    features: tuple[Feature, ...]
    #: The columns that are left out, with the reason.
    ignored: Mapping[str, str]
    reading: Reading
    groups: Array | None = None
    times: Array | None = None
    clues: Clues = field(default_factory=Clues)


def assemble(table: Table, cells: TableCells, roles: Roles, options: ColumnOptions, notes: Notes) -> Dataset:
    """Build the data set from the rows that have a label."""
    assert roles.target is not None
    label = cells.columns[roles.target]
    if table.is_sparse:
        spelt = libsvm.canonical_labels(label.texts or ())
        label = Column.of(label.name, [spelt[code] for code in label.cells.tolist()], label.notation)
    else:
        _note_reading(table, options.reading, notes)
    note_target(label, roles, notes)
    y = labels_of(label, table.name, notes)
    if table.sample and table.reading.header and label.name in (label.texts or ()) and options.reading.header is None:
        notes.add(
            f"The label's name, {quoted(label.name)}, is also a label: delete any header that is repeated, or say "
            f"{reading_option('header', False)} if the first line is data."
        )
    labelled = y != ""
    if (unlabelled := np.flatnonzero(~labelled)).size:
        first = table.places(cells.lines)(unlabelled[0])
        notes.add(f"Left out (no label): {counted(unlabelled.size, 'row')}, from {first}.")
        y = y[labelled]
    kept = {name: cells.columns[index].strings()[labelled] for name, index in roles.keep.items()}
    if table.is_sparse:
        found = _sparse_features(table, cells, labelled, options, notes)
    else:
        found = _named_features(table, cells.take(labelled) if unlabelled.size else cells, y, roles, options, notes)
    encoding = table.text.encoding if table.text else None
    reading = replace(found.reading, encoding=encoding, target=label.name)
    reading = replace(reading, labels=np.unique(y).tolist()) if table.is_sparse else reading
    return Dataset(
        table.name,
        found.X,
        y,
        found.features,
        label.name,
        found.groups,
        notes=tuple(notes),
        reading=reading.to_dict(),
        ignored=found.ignored,
        kept=kept,
        times=found.times,
        clues=found.clues,
    )


def _note_reading(table: Table, options: ReadingOptions, notes: Notes) -> None:
    if not table.reading.header and options.header is None and table.reading.format in ("text", "workbook"):
        option = reading_option("header", True)
        notes.add(f"{table.name} has no header, so columns are named by position ({option} if it has).")
    if table.notation.decimal == "," and options.decimal is None:
        notes.add("Numbers are read with a decimal comma.")


def _named_features(
    table: Table, cells: TableCells, y: Array, roles: Roles, options: ColumnOptions, notes: Notes
) -> _FeatureSet:
    """Make a dense matrix of the columns that are features."""
    assert roles.target is not None
    place = table.places(cells.lines)
    columns = [_with_kind(column, index, roles, options, place) for index, column in enumerate(cells.columns)]
    samples = dict(zip(table.names, zip(*table.sample, strict=False), strict=False))
    left_out = {**roles.left_out, **copies_of_label(columns, roles.target, roles, notes)}
    if len(left_out.keys() - {roles.target}) == len(columns) - 1:
        columns = lone_texts(columns, {columns[index].name: why for index, why in left_out.items()}, notes)
        left_out = {index: why for index, why in left_out.items() if not columns[index].kind}
    positions = [index for index in range(len(columns)) if index != roles.target and index not in left_out]
    for index in positions:
        columns[index] = with_percentages(columns[index], samples.get(columns[index].name, ()))
        columns[index] = columns[index] if index in roles.use else with_codes(columns[index])
    used = [columns[index] for index in positions]
    present = list(table.names)
    while left_out.get(len(present) - 1) == EMPTY and present[-1] == str(len(present)):
        present.pop()  # A delimiter at the end of each line makes no column.
    ignored = {name: left_out[index] for index, name in enumerate(present) if index in left_out}
    use, text = read_argument("use"), read_argument("text")
    if not used:
        why = "".join(f" {note}" for note in left_out_notes(ignored, ""))
        keep_one = f"{use} a column" if on_command_line() else f"keep a column with {use}"
        raise InputError(
            f"{table.name} has no feature beside its label.{why} Check the delimiter, or {keep_one}. "
            f"{text} makes one a text feature."
        )
    stated = (*roles.ignore, *roles.one_hot, roles.groups, roles.time)
    asked = {table.names[index] for index in stated if index is not None}
    guessed = {name: why for name, why in ignored.items() if name not in asked}
    notes.add(*left_out_notes(guessed, f" {use} keeps a column.", f" {text} makes a column a text feature."))
    X, features = feature_matrix(used, place, notes, [columns[index] for index in roles.numeric], in_file=True)
    for index, column in enumerate(columns):
        if index not in (roles.target, roles.groups, *roles.ignore):
            note_amounts(column, notes, in_file=True)
    if codes := [column.name for column in used if looks_like_codes(column, samples.get(column.name, ()))]:
        option = reading_option("categorical", codes)
        notes.add(f"Read as numbers, though they look like codes: {listing(codes)}. If they are, say {option}.")
    numeric = [table.names[index] for index in sorted(roles.numeric)]
    reading = replace(table.reading, columns=present, missing=options.reading.missing, numeric=numeric)
    others = (column for j, column in enumerate(columns) if j != roles.target and j not in table.declared.features)
    clues, groups = Clues.among(others, ignored, [table.names[index] for index in roles.use]), None
    if roles.groups is not None:
        column = columns[roles.groups]
        clues, groups = replace(clues, identifiers={column.name: column}), stated_groups(column, place)
    times = None if roles.time is None else stated_times(columns[roles.time])
    return _FeatureSet(X, features, ignored, reading, groups, times, clues)


def _with_kind(column: Column, index: int, roles: Roles, options: ColumnOptions, place: Callable[[int], str]) -> Column:
    """Return a column as the text, dates or amounts that it holds, or else as it is."""
    if index in roles.text:
        return replace(column, kind="text")
    if index in (roles.target, roles.groups):
        return column
    is_categorical = (
        names.match([column.name], options.reading.categorical) != [None]
        or str(index + 1) in options.reading.categorical
    )
    if (
        (index in roles.use or (index == roles.time and options.reading.dates))
        and not is_categorical
        and holds_dates(column)
    ):
        return as_dates(column, options.reading.dates, place, in_file=True)
    return with_amounts(column)


def _sparse_features(
    table: Table, cells: TableCells, labelled: Array, options: ColumnOptions, notes: Notes
) -> _FeatureSet:
    """Make a sparse matrix of LIBSVM's entries. Its features are named by their indices."""
    end = max(part.shape[1] for part in cells.entries)
    X = sparse.vstack([libsvm.widened(part, end) for part in cells.entries], "csr")
    stated = 1 if table.reading.format == "sparse" else options.reading.index_base
    base = int(X.indices.all()) if stated is None else stated
    libsvm.require_base(X, base, table.places(cells.lines))
    reading = replace(table.reading, index_base=base, width=end - base)
    if not base and not options.ignore and (serials := libsvm.kernel_serials(X)) is not None:
        notes.add(f"{table.name} is a precomputed kernel in LIBSVM's format: use it with the kernel 'precomputed'.")
        used, ignored = serials[labelled], {"0": "the serial numbers of a precomputed kernel"}
        return _FeatureSet(X[labelled][:, used].toarray(), numbered_features(used), ignored, reading)
    for name in options.ignore:
        if not (_LIBSVM_INDEX.fullmatch(name) and base <= int(name) < end):
            raise InputError(f"{table.name} has no feature {name!r}: its indices run from {base} to {end - 1}.")
    used = np.delete(np.arange(base, end), np.array(options.ignore, dtype=int) - base)
    if not used.size:
        raise InputError(f"{table.name} has no feature left beside its label: ignore fewer.")
    X = X[labelled][:, used]
    notes.add(*missing_notes(X.data))
    return _FeatureSet(X, numbered_features(used), dict.fromkeys(options.ignore, BY_REQUEST), reading)
