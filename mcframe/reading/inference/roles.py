"""Giving each column of a table its role: the label, the groups, a feature, or left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mcframe.reading.advice import Placeholder, read_argument, reading_option
from mcframe.reading.formats import libsvm
from mcframe.reading.inference.exclusions import BY_REQUEST, COPY, GROUPS, ONLY_COPIES, TIME, reason_to_leave_out
from mcframe.reading.inference.kinds import FEW_VALUES, with_amounts
from mcframe.reading.inference.one_hot import named_parts
from mcframe.reading.inference.target import infer_target
from mcframe.reading.notes import Notes
from mcframe.reading.table import name_hints, names
from mcframe.reading.table.columns import Column, are_copies
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.table import Table
from mcframe.runtime.errors import InputError, argument, quoted


@dataclass(frozen=True)
class ColumnOptions:
    """The arguments of `mcframe.read`. They give columns by name, or by position from 1."""

    target: str | None
    ignore: Sequence[str]
    use: Sequence[str]
    groups: str | None
    reading: ReadingOptions
    text: Sequence[str] = ()
    keep: Sequence[str] = ()
    time: str | None = None
    #: The columns of a bundled set that are customarily left out, with the reason.
    customary: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Roles:
    """The roles of a table's columns, by position from 0. Any column that is not named here is a feature."""

    #: None until `inferred_roles` has chosen the label.
    target: int | None
    groups: int | None = None
    #: The columns that the user leaves out.
    ignore: frozenset[int] = frozenset()
    #: The columns that the user keeps, whatever they look like.
    use: frozenset[int] = frozenset()
    #: The columns in which the user wants any word to count as a missing number.
    numeric: frozenset[int] = frozenset()
    #: The columns that the user makes text features. They are among `use`.
    text: frozenset[int] = frozenset()
    #: The columns whose cells the user wants as they are written, by the name that was given.
    keep: Mapping[str, int] = field(default_factory=dict)
    #: Whether a column holds categories, where the user or the format says.
    is_categorical: Mapping[int, bool] = field(default_factory=dict)
    #: The columns that are no features, with the reason. `inferred_roles` fills it.
    left_out: Mapping[int, str] = field(default_factory=dict)
    #: Why the label was chosen, if the user did not name it.
    why_target: str = ""
    #: The columns of a one-hot label. `target` is then a column after the table's last, as for labels kept apart.
    one_hot: tuple[int, ...] = ()
    #: The column that the user names as the time.
    time: int | None = None


def stated_roles(table: Table, options: ColumnOptions) -> Roles:
    """Return the roles that the user and the format state, which are known before any row is read."""
    if table.is_sparse:
        _refuse_named_columns(options)
        return Roles(target=0, keep=dict.fromkeys(options.keep, 0))

    def positions(given: Sequence[str]) -> frozenset[int]:
        return frozenset(index for name in given for index in names.find_all(name, table.names))

    one_hot = tuple(names.find(part, table.names) for part in named_parts(options.target or "", table.names))
    groups = names.find(options.groups, table.names) if options.groups else None
    time = names.find(options.time, table.names) if options.time else None
    target = len(table.names) if one_hot else names.find(options.target, table.names) if options.target else None
    ignore, use, text = positions(options.ignore), positions(options.use), positions(options.text)
    numeric, categorical = positions(options.reading.numeric), positions(options.reading.categorical)
    clashes: dict[str, frozenset[Any]] = {
        f"{argument('target')} and {argument('ignore')}": ignore & {target},
        f"{argument('target')} and {argument('use')}": use & {target},
        f"{argument('target')} and {argument('groups')}": frozenset({target} & {groups}),
        f"{argument('target')} and {argument('time')}": frozenset({target} & {time}),
        f"{argument('ignore')} and {argument('use')}": ignore & use,
        f"{argument('target')} and {argument('text')}": text & {target},
        f"{argument('ignore')} and {argument('text')}": text & ignore,
        f"{argument('text')} and numeric or categorical": text & (numeric | categorical),
        "numeric and categorical": numeric & categorical,
    }
    for both, columns in clashes.items():
        for index in columns - {None}:
            raise InputError(f"Column {table.names[index]!r} is given to both {both}: choose one.")
    why, use = "", use | text | (table.declared.features - ignore - {target, groups, time, *one_hot})
    if target is None and table.declared.target not in (*ignore, *use, groups, time):
        target, why = table.declared.target, "the format says so"
    kinds = dict.fromkeys(table.declared.numeric, False) | dict.fromkeys(table.declared.categorical, True)
    kinds |= dict.fromkeys(numeric, False) | dict.fromkeys(categorical, True)
    for index, cell in enumerate(table.sample[0] if table.sample else ()):
        if len(cell) > 15 and cell.isdecimal() and name_hints.says_id(table.names[index]):  # Floats would merge them.
            kinds.setdefault(index, True)
    keep = {name: names.find(name, table.names) for name in options.keep}
    return Roles(target, groups, ignore, use, numeric, text, keep, kinds, why_target=why, one_hot=one_hot, time=time)


def _refuse_named_columns(options: ColumnOptions) -> None:
    given = {
        argument("target"): None if options.target == libsvm.TARGET else options.target,
        argument("groups"): options.groups,
        argument("time"): options.time,
        argument("text"): ",".join(options.text),
        argument("keep"): ",".join(name for name in options.keep if name != libsvm.TARGET),
        "categorical": ",".join(options.reading.categorical),
    }
    for option, value in given.items():
        if value:
            raise libsvm.no_such_option(option, value)


def text_columns(table: Table, roles: Roles) -> set[int]:
    """Return the columns whose spelling must be kept even if they hold numbers: categories, groups and the label."""
    columns = {index for index, categorical in roles.is_categorical.items() if categorical}
    columns |= {*roles.text, *roles.keep.values()}
    columns |= _likely_targets(table) if roles.target is None else {roles.target}
    return columns if roles.groups is None else columns | {roles.groups}


def _likely_targets(table: Table) -> set[int]:
    """Guess the label from the names and the first rows. A right guess spares a second pass over the file."""
    named = {index for index, name in enumerate(table.names) if name_hints.says_label(name)}
    ends = (len(table.names) - 1, 0) if table.sample else ()
    return named or set([index for index in ends if len({row[index] for row in table.sample}) <= 30][:1])


def inferred_roles(table: Table, columns: Sequence[Column], stated: Roles, options: ColumnOptions) -> Roles:
    """Complete the stated roles from the cells: find the columns that are no features, and then the label."""
    # A few amounts, such as 1 star to 5 stars, may be the classes, and count as words until the label is chosen.
    columns = [with_amounts(column) if len(column.texts or ()) > FEW_VALUES else column for column in columns]
    left_out = _left_out(table, columns, stated, options.customary)
    if stated.target is not None:
        return replace(stated, left_out=left_out)
    if len(columns) < 2:
        option = reading_option("delimiter", Placeholder("X"))
        apart = f"or name a file of labels with {read_argument('labels')}"
        raise InputError(f"{table.name} has only one column: check its delimiter ({option}), {apart}.")
    free = [column for index, column in enumerate(columns) if index not in left_out and index not in stated.use]
    free = [one for one in free if name_hints.says_label(one.name) or not name_hints.says_id(one.name)] or free
    chosen, why = infer_target(free, table.name)
    return replace(stated, target=columns.index(chosen), left_out=left_out, why_target=why)


def _left_out(table: Table, columns: Sequence[Column], roles: Roles, customary: Mapping[str, str]) -> dict[int, str]:
    """Find the columns that are no features, whichever the label is."""
    reasons: dict[int, str] = {}
    for index, column in enumerate(columns):
        if index in roles.use or index == roles.target:
            continue
        if index in roles.one_hot:
            reason: str | None = "part of the label"
        elif index in roles.ignore or index in (roles.groups, roles.time):
            reason = GROUPS if index == roles.groups else TIME if index == roles.time else BY_REQUEST
        else:
            reason = table.declared.ignored.get(index) or customary.get(column.name)
            reason = reason or reason_to_leave_out(column, index == 0 and column.name in ("1", "1.1"))
            # A column of classes may go by "class_id"; and one of a single class is still the label.
            if roles.target is None and name_hints.says_label(column.name) and index not in table.declared.ignored:
                reason = None
        if reason:
            reasons[index] = reason
    return reasons


def note_target(label: Column, roles: Roles, notes: Notes) -> None:
    """Note which column is the label, unless the user named it."""
    if roles.why_target:
        other = f"{read_argument('target')} chooses another."
        notes.add(f"The label is column {quoted(label.name)}: {roles.why_target}. {other}")


def copies_of_label(columns: Sequence[Column], target: int, roles: Roles, notes: Notes) -> dict[int, str]:
    """Find the features that only respell the label. They stay if no other feature varies, as in a toy table."""
    label = replace(columns[target], categorical=True)
    others = [index for index in range(len(columns)) if index != target and index not in roles.left_out]
    copies = [index for index in others if index not in roles.use and are_copies(label, columns[index])]
    if copies and not any(columns[index].varies for index in others if index not in copies):
        notes.add(ONLY_COPIES)
        return {}
    return dict.fromkeys(copies, COPY)
