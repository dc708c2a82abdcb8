"""Building a `Dataset` from a table, whatever it came from: its label, its features and the columns to leave out."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading import hints, limits, names
from mcframe.reading.arrow import is_arrow
from mcframe.reading.cells import Notation
from mcframe.reading.columns import (
    Column,
    are_copies,
    is_empty,
    lookalikes,
    not_a_number,
    shown_decimal,
    side_by_side,
    with_texts,
)
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, numbered_features
from mcframe.reading.formats import libsvm
from mcframe.reading.labels import Labels, archived_labels
from mcframe.reading.nested import flattened
from mcframe.reading.notes import Notes, Placeholder, read_argument, reading_option
from mcframe.reading.options import DataOptions, has_entries
from mcframe.reading.roles import one_hot
from mcframe.reading.roles.clues import Clues, stated_groups, stated_times
from mcframe.reading.roles.exclusions import (
    BY_REQUEST,
    CONSTANT,
    COPY,
    DATES,
    EMPTY,
    FREE_TEXT,
    by_place,
    by_reason,
    lone_texts,
    reason_to_leave_out,
    spare_columns,
    with_codes,
)
from mcframe.reading.roles.kinds import (
    FEW_VALUES,
    as_dates,
    holds_dates,
    is_mixed,
    mixed_units,
    note_mixed_units,
    with_amounts,
)
from mcframe.reading.roles.stated import Roles, refuse_named_columns, stated_roles
from mcframe.reading.roles.target import infer_target, labels_of
from mcframe.reading.table import INDEX, Block, Declared, Table
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, argument, first_few, quoted, share_of_rows, unknown

_LIBSVM_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
#: From so many rows on, columns are parsed on several threads.
_MANY_ROWS = 20_000
#: Beyond so many rows, a sample of them shows which column is the label.
_SAMPLED_ROWS = 100_000


def build(table: Table, options: DataOptions, labels: Labels | Array | None, notes: Notes) -> Dataset:
    """Build the data set from the rows that have a label. ``labels`` are kept apart: in a file, or in memory."""
    table = flattened(table.whole())
    block, names_columns = next(table.blocks), options.column_of("groups") or options.column_of("time")
    if not table.names:  # A matrix in memory, which is its own rows unless an option names one of its columns.
        X = block.entries
        if sparse.issparse(X):
            refuse_named_columns(replace(options, text=(*options.text, *options.ignore)))
        if not (names_columns or options.ignore or options.text):
            features = numbered_features(np.arange(X.shape[1]) + 1)
            return Dataset("data", X, np.asarray(labels), features, notes=tuple(notes))
        every = Declared(features=frozenset(range(X.shape[1])))
        table, block = replace(table, names=names.positions(X.shape[1]), declared=every), Block(block.lines, list(X.T))
    if labels is None and _is_bare_matrix(table, options.target):
        labels = _archived(table, block.lines.size, options.target, notes)
    if is_sparse := has_entries(table.reading):
        refuse_named_columns(replace(options, target=None) if labels is not None else options, libsvm.TARGET)
    roles = Roles(target=0) if is_sparse else stated_roles(table, options, has_label=labels is None)
    columns = _columns(table, block, roles, options, notes)
    if table.sample and table.reading["header"] and (repeats := _repeats_the_header(columns)).any():
        rows = np.flatnonzero(~repeats)
        block, columns = replace(block, lines=block.lines[rows]), [column.take(rows) for column in columns]
    label, roles = _label(table, block, columns, roles, options, labels, notes)
    y = labels if isinstance(labels, np.ndarray) else labels_of(label, table.name, notes)
    rows = np.flatnonzero(y != "") if table.in_file else block.lines
    if rows.size < y.size:
        first = table.places(block.lines)(int(np.argmax(y == "")))
        notes.add(f"Left out (no label): {share_of_rows(y.size - rows.size, y.size)}, from {first}.", "unlabelled")
        columns, label, y = [column.take(rows) for column in columns], label.take(rows), y[rows]
    kept = {name: columns[names.find(name, table.names)].strings() for name in options.keep}
    reading = {**table.reading, "target": label.name} if table.in_file else {}
    data = Dataset(table.name if table.in_file else "data", None, y, (), label.name, reading=reading, kept=kept)
    if is_sparse:
        data = _with_entries(data, table, block, rows, options, notes)
    else:
        data = _with_features(data, table, table.places(block.lines[rows]), columns, label, roles, options, notes)
    return replace(data, notes=tuple(notes))


def _columns(table: Table, block: Block, roles: Roles, options: DataOptions, notes: Notes) -> list[Column]:
    """Parse every column, and note what was guessed about the notation."""
    given, reading = options.reading, table.reading
    decimal = reading["decimal"] if "decimal" in reading else given.decimal or shown_decimal(block.columns)[0] or "."
    notation = Notation(decimal, (*given.missing, *table.missing))
    if not reading["header"] and given.header is None and reading.get("format") in ("text", "workbook"):
        option = reading_option("header", True)
        notes.add(f"{table.name} has no header, so columns are named by position ({option} if it has).", "no-header")

    def parsed(index: int) -> Column:
        column = Column.of(table.names[index], block.columns[index], notation, roles.is_categorical.get(index))
        if column.texts and table.in_file:
            what, advice = f"{table.name} has a cell of {{}} characters", f"shorten it, in {quoted(column.name)}"
            limits.require_within(max(map(len, column.texts)), limits.CELL_CHARACTERS, what, advice)
        return column

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        is_long = block.lines.size >= _MANY_ROWS and is_arrow(block.columns[0])
        return list((pool.map if is_long else map)(parsed, range(len(table.names))))


def _repeats_the_header(columns: list[Column]) -> Array:
    """Mark the rows that are the header again, as in files that were joined."""
    found = [one.cells == one.texts.index(one.name) for one in columns if one.texts and one.name in one.texts]
    return np.all(found, axis=0) if len(found) > max(1, len(columns) // 2) else np.zeros(0, bool)


def _is_bare_matrix(table: Table, target: str | None) -> bool:
    """Tell whether the table is a NumPy file's matrix, of which no column is named as the label."""
    is_named = not has_entries(table.reading) and set((target or "").split(",")) <= set(table.names)
    return table.arrays is not None and not table.reading["header"] and not is_named


def _archived(table: Table, rows: int, target: str | None, notes: Notes) -> Labels:
    """Return the labels that are stored beside a matrix, and refuse a matrix without any."""
    if table.arrays and target and target not in table.arrays:
        raise unknown("array", target, table.arrays)
    if found := archived_labels(table.arrays or {}, rows, target, table.name, notes):
        return found
    column = "" if has_entries(table.reading) else f", or the position of their column with {read_argument('target')}"
    raise InputError(
        f"{table.name} holds no labels: name a file of them with {read_argument('labels')}{column}.", "no-label"
    )


def _label(
    table: Table,
    block: Block,
    columns: list[Column],
    roles: Roles,
    options: DataOptions,
    labels: Labels | Array | None,
    notes: Notes,
) -> tuple[Column, Roles]:
    """Return the label as a column, and the roles with its position if it is one of the table's."""
    notation, is_sparse = columns[0].notation, has_entries(table.reading)
    if isinstance(labels, np.ndarray):
        return Column.of("", np.unique(labels.astype(str), return_inverse=True)[1], notation), roles
    if roles.one_hot:
        parts = [columns[index] for index in roles.one_hot]
        spelt = one_hot.labels_from(parts, table.places(block.lines))
        return Column.of(",".join(part.name for part in parts), spelt, notation), roles
    if labels is not None:
        labels = labels.for_columns(columns, block.lines.size, table.name, notes)
        name = labels.name if is_sparse else names.unique_names([*table.names, labels.name])[-1]
        return Column.of(name, list(labels.texts), notation), roles
    if is_sparse:
        return Column.of(libsvm.TARGET, libsvm.canonical_labels(block.columns[0]), notation), roles
    target, why = _guessed_target(table, columns, roles) if roles.target is None else (roles.target, "")
    label = columns[target].as_text()
    if why:
        notes.add(
            f"The label is column {quoted(label.name)}: {why}. {read_argument('target')} chooses another.", "label"
        )
    is_header_guessed = table.sample and table.reading["header"] and options.reading.header is None
    if is_header_guessed and label.name in (label.texts or ()):
        way = f"if the first line is data, say {reading_option('header', False)}"
        notes.add(f"The label's name, {quoted(label.name)}, is also a label: {way}.", "repeated-header")
    return label, replace(roles, target=target)


def _guessed_target(table: Table, columns: list[Column], roles: Roles) -> tuple[int, str]:
    """Choose the label among the columns that could be features, and say why."""
    if len(columns) < 2:
        option = reading_option("delimiter", Placeholder("X"))
        apart = f"or name a file of labels with {read_argument('labels')}"
        raise InputError(f"{table.name} has only one column: check its delimiter ({option}), {apart}.", "one-column")
    # A few amounts, such as 1 star to 5 stars, may be the classes, and count as words until the label is chosen.
    columns = [with_amounts(column) if len(column.texts or ()) > FEW_VALUES else column for column in columns]
    taken = {*roles.left_out, *roles.use, *table.declared.ignored}
    free = [(index, column) for index, column in enumerate(columns) if index not in taken]
    # A column of classes may go by "class_id"; and one of a single class is still the label.
    left = [c for j, c in free if hints.says_label(c.name) or not reason_to_leave_out(c, j)]
    left = [column for column in left if hints.says_label(column.name) or not hints.says_id(column.name)] or left
    if (rows := columns[0].cells.size) > _SAMPLED_ROWS:
        sample = np.random.default_rng(0).integers(rows, size=_MANY_ROWS)
        left = [replace(column, written=None).take(sample) for column in left]
    chosen, why = infer_target(left, table.name)
    return table.names.index(chosen.name), why


def _with_features(
    data: Dataset,
    table: Table,
    place: Callable[[int], str],
    columns: list[Column],
    label: Column,
    roles: Roles,
    options: DataOptions,
    notes: Notes,
) -> Dataset:
    """Return the data set with the matrix of the columns that are features, and with the clues among all columns."""
    columns = [_with_kind(column, index, roles, options, place, table.in_file) for index, column in enumerate(columns)]
    left_out = _left_out(table, columns, label, roles, notes)
    if len(left_out.keys() | {roles.target} - {None}) == len(columns):
        columns = lone_texts(columns, {columns[index].name: why for index, why in left_out.items()})
        left_out = {index: why for index, why in left_out.items() if not columns[index].kind}
    present = list(table.names)
    while present and left_out.get(len(present) - 1) == EMPTY and present[-1] == str(len(present)) and table.sample:
        present.pop()  # A delimiter at the end of each line makes no column.
    ignored = {name: left_out[index] for index, name in enumerate(present) if index in left_out}
    used = [column for index, column in enumerate(columns) if index != roles.target and index not in left_out]
    use, text = (read_argument(name) if table.in_file else argument(name, ...) for name in ("use", "text"))
    if not used:
        why = f" Left out: {by_reason(ignored)}." * bool(ignored)
        raise InputError(
            f"{table.name} has no feature beside its label.{why} {'Check the delimiter. ' * table.in_file}"
            f"{use} keeps a column, and {text} makes one a text feature.",
            "no-feature",
        )
    obvious = (*roles.left_out.values(), EMPTY, CONSTANT, *[INDEX] * (not table.in_file))
    if guessed := {name: why for name, why in ignored.items() if why not in obvious}:
        unless = {name: f"{why}, unless found to help" for name, why in guessed.items() if why in (DATES, FREE_TEXT)}
        way = f"{text} makes a column a text feature" if {*guessed.values()} == {FREE_TEXT} else f"{use} keeps a column"
        notes.add(f"Left out: {by_reason(guessed | unless)}. {way}.", "left-out")
    X, features = _matrix(used, place, [columns[index] for index in roles.numeric], table.in_file, notes)
    for index, column in enumerate(columns):
        if index != roles.target and index not in roles.left_out:
            note_mixed_units(column, notes, table.in_file)
    # A column without a value has no effect, whatever later rows hold in it.
    numeric = [table.names[index] for index in sorted(roles.numeric)] + [one.name for one in used if is_empty(one)]
    reading = {**data.reading, "numeric": numeric} if numeric or table.in_file else {}
    reading |= {"columns": present, "missing": list(options.reading.missing)} if table.in_file else {}
    reading |= {"decimal": ","} if label.notation.decimal == "," else {}
    others = (column for j, column in enumerate(columns) if j != roles.target and j not in table.declared.features)
    clues, groups = Clues.among(others, ignored, [table.names[index] for index in roles.use]), None
    if roles.groups is not None:
        column = columns[roles.groups].as_text()
        clues, groups = replace(clues, identifiers={column.name: column}), stated_groups(column, place)
    times = None if roles.time is None else stated_times(columns[roles.time])
    spare = spare_columns(columns, ignored, options.reading.dates)
    links: dict[str, Any] = {"groups": groups, "times": times, "clues": clues}
    return replace(data, X=X, features=features, reading=reading, ignored=ignored, spare=spare, **links)


def _with_kind(
    column: Column, index: int, roles: Roles, options: DataOptions, place: Callable[[int], str], in_file: bool
) -> Column:
    """Return a column as the text, dates, amounts or codes that it holds, or else as it is."""
    if index in roles.text:
        return replace(column.as_text(), kind="text")
    if index in (roles.target, roles.groups):
        return column
    may_be_dates = index in roles.use or (index == roles.time and options.reading.dates)
    if may_be_dates and index not in roles.categorical and holds_dates(column):
        return as_dates(column, options.reading.dates, place, in_file)
    return with_amounts(column) if index in roles.use else with_codes(with_amounts(column))


def _left_out(table: Table, columns: list[Column], label: Column, roles: Roles, notes: Notes) -> dict[int, str]:
    """Find the columns that are no features. Copies of the label stay if no other feature varies, as in a toy table."""
    free = [j for j in range(len(columns)) if j != roles.target and j not in roles.use and j not in roles.left_out]
    placed = by_place(columns) if table.reading["header"] else {}
    reasons = dict(roles.left_out)
    for j in free:
        why = table.declared.ignored.get(j) or reason_to_leave_out(columns[j], j)
        if why := (placed.get(j) or why) if j else (why or placed.get(j)):  # A first column may be the only text.
            reasons[j] = why
    label = replace(label, categorical=True)
    copies = [j for j in free if j not in reasons and are_copies(label, columns[j])]
    others = (column for j, column in enumerate(columns) if j != roles.target and j not in reasons and j not in copies)
    if copies and FREE_TEXT not in reasons.values() and not any(column.varies for column in others):
        notes.add("Every feature is a copy of the label or a constant, so any model will look perfect.", "only-copies")
        return reasons
    return reasons | dict.fromkeys(copies, COPY)


def _matrix(
    columns: Sequence[Column], place: Callable[[int], str], lenient: Sequence[Column], in_file: bool, notes: Notes
) -> tuple[Array, tuple[Feature, ...]]:
    """Return the rows and their features. In a ``lenient`` column a word is a missing number, and no error."""
    features, texts, alike = [], {}, list[str]()
    for index, column in enumerate(columns):
        name, categories = quoted(column.name), None
        if column.kind == "text":
            texts[index] = column.strings()
        elif not column.is_numeric:
            alike += filter(None, [lookalikes(categories := column.categories[0], f" in {name}")])
        elif (rows := column.non_numbers).size and column not in lenient:
            if any(is_mixed(column, row) for row in column.words[:100].tolist()):
                cause = f"cannot be read as numbers, since {mixed_units(column, in_file)}"
                raise InputError(f"{place(rows[0])}: column {name} {cause}", "mixed-units")
            raise not_a_number(place(rows[0]), column.name, column.text_at(rows[0]), in_file, rows.size - 1)
        features.append(Feature(column.name, categories, column.kind, column.notation.unit, *column.dates))
    X = side_by_side([column.values for column in columns if column.kind != "text"], columns[0].cells.size)
    if lenient:
        X[np.isinf(X)] = np.nan
    if alike:
        found = first_few(alike, 3)
        notes.add(
            f"Categories that look alike are kept apart: {found}. If they are one, write them alike.", "lookalikes"
        )
    return with_texts(X, texts), tuple(features)


def _with_entries(
    data: Dataset, table: Table, block: Block, rows: Array, options: DataOptions, notes: Notes
) -> Dataset:
    """Return the data set with these rows of LIBSVM's entries. Its features are named by their indices."""
    X, end = block.entries, block.entries.shape[1]
    stated = 1 if table.reading["format"] == "sparse" else options.reading.index_base
    base = int(X.indices.all()) if stated is None else stated
    libsvm.require_base(X, base, table.places(block.lines))
    reading = {**data.reading, "index_base": base, "width": end - base, "labels": np.unique(data.y).tolist()}
    if not base and not options.ignore and (serials := libsvm.kernel_serials(X)) is not None:
        notes.add(
            f"{table.name} is a precomputed kernel in LIBSVM's format: use it with the kernel 'precomputed'.",
            "precomputed",
        )
        used, ignored = serials[rows], {"0": "the serial numbers of a precomputed kernel"}
        X = X[rows][:, used].toarray()
    else:
        for name in options.ignore:
            if not (_LIBSVM_INDEX.fullmatch(name) and base <= int(name) < end):
                raise InputError(
                    f"{table.name} has no feature {name!r}: its indices run from {base} to {end - 1}.", "unknown-column"
                )
        used = np.delete(np.arange(base, end), np.array(options.ignore, dtype=int) - base)
        if not used.size:
            raise InputError(f"{table.name} has no feature left beside its label: ignore fewer.", "no-feature")
        X, ignored = X[rows][:, used], dict.fromkeys(options.ignore, BY_REQUEST)
    return replace(data, X=X, features=numbered_features(used), reading=reading, ignored=ignored)
