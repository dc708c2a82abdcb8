"""From an open table to a data set: giving each column its role."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array
from mcframe.data.dataset import Dataset
from mcframe.data.formats import libsvm
from mcframe.data.formats.libsvm import SparseTable
from mcframe.data.inference.exclusions import EMPTY, feature_matrix, left_out_notes, missing_notes, reason_to_leave
from mcframe.data.inference.target import infer_target, labels_of
from mcframe.data.table import names
from mcframe.data.table.cells import Notation
from mcframe.data.table.columns import Column, are_copies, gather
from mcframe.data.table.numbered import numbered_features
from mcframe.data.table.options import Settings
from mcframe.data.table.table import Table
from mcframe.errors import InputError

_IGNORED = "by --ignore"
_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")


@dataclass(frozen=True)
class Request:
    """What the user says of the columns, by name or position."""

    target: str | None
    ignore: Sequence[str]
    use: Sequence[str]
    groups: str | None
    settings: Settings
    #: Columns that custom leaves out, with the reason.
    customary: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Roles:
    """A request, by position in one table."""

    target: int | None
    groups: int | None
    ignore: set[int]
    use: set[int]
    numeric: set[int]
    #: Whether a column holds categories, where the user or the format says.
    kinds: dict[int, bool]

    @classmethod
    def of(cls, request: Request, table: Table) -> "_Roles":
        def found(given: Sequence[str]) -> set[int]:
            return {names.find(name, table.names) for name in given}

        target, groups = (names.find(name, table.names) if name else None for name in (request.target, request.groups))
        ignore, use = found(request.ignore), found(request.use)
        numeric, categorical = found(request.settings.numeric), found(request.settings.categorical)
        clashes: dict[str, set[Any]] = {
            "--target and --ignore": ignore & {target},
            "--target and --use": use & {target},
            "--target and --groups": {target} & {groups},
            "--ignore and --use": ignore & use,
            "numeric and categorical": numeric & categorical,
        }
        for options, both in clashes.items():
            for index in both:
                if index is not None:
                    raise InputError(f"Column {table.names[index]!r} is given to both {options}: choose one.")
        if target is None and table.declared.target not in (*ignore, *use, groups):
            target = table.declared.target
        kinds = dict.fromkeys(table.declared.numeric, False) | dict.fromkeys(table.declared.categorical, True)
        kinds |= dict.fromkeys(numeric, False) | dict.fromkeys(categorical, True)
        return cls(target, groups, ignore, use, numeric, kinds)


def dataset_of(table: Table, request: Request, reopen: Callable[[], AbstractContextManager[Any]]) -> Dataset:
    """Read a table whole. It is opened again if a column that was taken as numbers turns out to be needed as text."""
    roles = _Roles.of(request, table)
    as_text = {index for index, categorical in roles.kinds.items() if categorical}
    as_text |= _likely_targets(table) if roles.target is None else {roles.target}
    as_text |= set() if roles.groups is None else {roles.groups}

    def gathered_again(more: set[int]) -> list[Column | None]:
        as_text.update(more)
        with reopen() as again:
            return gather(again, as_text, roles.kinds)[0]

    found, lines = gather(table, as_text, roles.kinds)
    if late := {index for index, column in enumerate(found) if column is None}:
        found = gathered_again(late)
    columns = list(filter(None, found))
    reasons, notes = _reasons(columns, table, roles, request), _reading_notes(table, request.settings)
    target, why = (
        (roles.target, "the format says so")
        if roles.target is not None
        else _inferred(columns, table, {*reasons, *roles.use})
    )
    if request.target is None:
        notes.append(f"The label is column {names.quoted(table.names[target])}: {why}. --target chooses another.")
    if columns[target].texts is None:
        columns = list(filter(None, gathered_again({target})))
    y, label_notes = labels_of(columns[target], table.name)
    notes += label_notes + unlabelled_notes(y, table.places(lines))
    if not (labelled := y != "").all():
        columns, lines, y = [column.take(labelled) for column in columns], lines[labelled], y[labelled]
    label = replace(columns[target], categorical=True)
    notes += _leave_out_copies(label, columns, target, reasons, roles.use)
    used = [column for index, column in enumerate(columns) if index != target and index not in reasons]
    present = list(table.names)
    while reasons.get(len(present) - 1) == EMPTY and present[-1] == str(len(present)):
        present.pop()  # A delimiter at the end of each line makes no column.
    ignored = {name: reasons[index] for index, name in enumerate(present) if index in reasons}
    if not used:
        why = "".join(f" {note}" for note in left_out_notes(ignored, ""))
        raise InputError(f"{table.name} has no feature beside its label.{why} Check the delimiter, or --use a column.")
    asked = {table.names[index] for index in (*roles.ignore, roles.groups) if index is not None}
    notes += left_out_notes({name: why for name, why in ignored.items() if name not in asked}, " --use keeps a column.")
    X, features, feature_notes = feature_matrix(used, table.places(lines), [columns[j] for j in roles.numeric])
    reading = {
        **table.reading,
        "columns": present,
        "target": label.name,
        "missing": list(request.settings.missing),
        "numeric": [table.names[index] for index in sorted(roles.numeric)],
    }
    groups = None if roles.groups is None else _groups(columns[roles.groups], table.places(lines))
    return Dataset(table.name, X, y, features, label.name, groups, None, (*notes, *feature_notes), reading, ignored)


def _reading_notes(table: Table, settings: Settings) -> list[str]:
    notes = list(table.notes)
    if not table.reading["header"] and settings.header is None:
        notes.append(f"{table.name} has no header, so columns are named by position (--reading header=yes if it has).")
    if table.notation.decimal == "," and settings.decimal is None:
        notes.append("Numbers are read with a decimal comma.")
    return notes


def _inferred(columns: list[Column], table: Table, taken: set[int]) -> tuple[int, str]:
    if len(columns) < 2:
        raise InputError(f"{table.name} has only one column: check its delimiter (--reading delimiter=X).")
    chosen, why = infer_target([column for index, column in enumerate(columns) if index not in taken], table.name)
    return columns.index(chosen), why


def _likely_targets(table: Table) -> set[int]:
    """Taking these as text from the start mostly spares a second reading."""
    named = {index for index, name in enumerate(table.names) if names.says_label(name)}
    ends = (len(table.names) - 1, 0) if table.sample else ()
    return named or set([index for index in ends if len({row[index] for row in table.sample}) <= 30][:1])


def _reasons(columns: list[Column], table: Table, roles: _Roles, request: Request) -> dict[int, str]:
    """The columns that are no features, whichever the label is."""
    reasons: dict[int, str] = {}
    for index, column in enumerate(columns):
        if index in roles.use or index == roles.target:
            continue
        if index in roles.ignore or index == roles.groups:
            reason: str | None = "the groups" if index == roles.groups else _IGNORED
        else:
            reason = table.declared.ignored.get(index) or request.customary.get(column.name)
            reason = reason or reason_to_leave(column, index == 0 and column.name in ("1", "1.1"))
            # A column of classes may go by "class_id"; and one of a single class is still the label.
            if roles.target is None and names.says_label(column.name) and index not in table.declared.ignored:
                reason = None
        if reason:
            reasons[index] = reason
    return reasons


def _leave_out_copies(
    label: Column, columns: list[Column], target: int, reasons: dict[int, str], use: set[int]
) -> list[str]:
    """Add to the reasons the columns that only respell the label; unless nothing else is left, as in a toy table."""
    others = [index for index in range(len(columns)) if index != target and index not in reasons]
    copies = [index for index in others if index not in use and are_copies(label, columns[index])]
    if copies and copies == others:
        return ["Every feature is a copy of the label under other names, so any model will look perfect."]
    reasons |= dict.fromkeys(copies, "a copy of the label")
    return []


def _groups(column: Column, place: Callable[[int], str]) -> Array:
    groups = np.array(column.texts)[column.cells]
    if (empty := groups == "").any():
        raise InputError(f"{place(int(empty.argmax()))} has no group in {column.name!r}: give every row one.")
    return groups


def unlabelled_notes(y: Array, place: Callable[[int], str]) -> list[str]:
    """The note on rows that are left out for having no label, if there are any."""
    rows = np.flatnonzero(y == "")
    return [f"Left out (no label): {names.counted(rows.size, 'row')}, from {place(rows[0])}."] if rows.size else []


def sparse_dataset_of(table: SparseTable, request: Request) -> Dataset:
    """Read a LIBSVM file whole. Its features are named by their indices."""
    name, settings = table.text.name, request.settings
    options = {"--target": request.target, "--groups": request.groups, "categorical": ",".join(settings.categorical)}
    for option, value in options.items():
        if value and (option, value) != ("--target", libsvm.TARGET):
            raise libsvm.no_such_option(option, value)
    blocks = list(table.blocks())
    base = settings.index_base
    base = int(not any((block.X.indices == 0).any() for block in blocks)) if base is None else base
    for block in blocks:
        libsvm.require_base(block, base, name)
    end, lines = max(block.X.shape[1] for block in blocks), np.concatenate([block.lines for block in blocks])
    X = sparse.vstack([libsvm.widened(block.X, end) for block in blocks], "csr")
    labels = libsvm.respelt([label for block in blocks for label in block.labels], ())
    y, notes = labels_of(Column.of(libsvm.TARGET, labels, Notation(".", settings.missing)), name)
    notes += unlabelled_notes(y, lambda row: f"{name}, line {lines[row]}")
    if strangers := [
        column for column in request.ignore if not (_INDEX.fullmatch(column) and base <= int(column) < end)
    ]:
        raise InputError(f"{name} has no feature {strangers[0]!r}: its indices run from {base} to {end - 1}.")
    used = np.delete(np.arange(base, end), np.array(request.ignore, dtype=int) - base)
    if not used.size:
        raise InputError(f"{name} has no feature left beside its label: ignore fewer.")
    X, y = X[y != ""][:, used], y[y != ""]
    reading = {
        "format": "libsvm",
        "encoding": table.text.encoding,
        "header": False,
        "index_base": base,
        "width": end - base,
        "labels": np.unique(y).tolist(),
    }
    features = numbered_features(used)
    ignored = dict.fromkeys(request.ignore, _IGNORED)
    return Dataset(name, X, y, features, libsvm.TARGET, None, None, (*notes, *missing_notes(X.data)), reading, ignored)
