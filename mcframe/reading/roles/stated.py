"""The roles that the user and the format give to a table's columns, before any cell is looked at."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from mcframe.reading import names
from mcframe.reading.options import DataOptions
from mcframe.reading.roles.exclusions import BY_REQUEST, GROUPS, TIME
from mcframe.reading.roles.one_hot import named_parts
from mcframe.reading.table import Table
from mcframe.runtime.errors import InputError, argument, quoted

#: The options that may not name the same column.
_CLASHES = {
    "target": ("ignore", "use", "groups", "time", "text"),
    "ignore": ("use", "text"),
    "text": ("numeric", "categorical"),
    "numeric": ("categorical",),
}


@dataclass(frozen=True)
class Roles:
    """Columns by their position from 0."""

    #: None if the label has to be guessed, or is no one column of the table.
    target: int | None = None
    #: The columns of a one-hot label.
    one_hot: tuple[int, ...] = ()
    groups: int | None = None
    time: int | None = None
    #: The columns that are no features, with the reason.
    left_out: Mapping[int, str] = field(default_factory=dict)
    #: The columns that are features whatever they look like, and those of them that are text.
    use: frozenset[int] = frozenset()
    text: frozenset[int] = frozenset()
    #: The columns in which the user wants any word to count as a missing number, and those that are to be categories.
    numeric: frozenset[int] = frozenset()
    categorical: frozenset[int] = frozenset()
    #: Whether a column holds categories, where the user or the format says.
    is_categorical: Mapping[int, bool] = field(default_factory=dict)


def stated_roles(table: Table, options: DataOptions, has_label: bool) -> Roles:
    """Find the columns that the options name. ``has_label`` says that the labels are among the table's columns."""
    declared, wanted = table.declared, options.target if has_label else None

    def positions(given: Sequence[str]) -> frozenset[int]:
        return frozenset(index for name in given for index in names.find_all(name, table.names))

    one_hot = tuple(names.find(part, table.names) for part in named_parts(wanted or "", table.names))
    named = (None if one_hot else wanted, options.column_of("groups"), options.column_of("time"))
    target, groups, time = (names.find(name, table.names) if name else None for name in named)
    ignore, use, text = positions(options.ignore), positions(options.use), positions(options.text)
    numeric, categorical = positions(options.reading.numeric), positions(options.reading.categorical)
    given: dict[str, Collection[int | None]] = {
        "target": {target},
        "groups": {groups},
        "time": {time},
        "ignore": ignore,
    }
    given |= {"use": use, "text": text, "numeric": numeric, "categorical": categorical}
    for first, others in _CLASHES.items():
        for second, index in ((other, j) for other in others for j in given[first] if j in given[other]):
            if index is not None:
                both = " and ".join(
                    one if one in ("numeric", "categorical") else argument(one) for one in (first, second)
                )
                raise InputError(f"Column {table.names[index]!r} is given to both {both}: choose one.", "two-roles")
    use |= text | (declared.features - ignore - {target, groups, time, *one_hot})
    if has_label and not wanted and declared.target not in (*ignore, *use, groups, time):
        target = declared.target
    asked = (
        dict.fromkeys(ignore, BY_REQUEST) | {time: TIME, groups: GROUPS} | dict.fromkeys(one_hot, "part of the label")
    )
    left_out = {j: why for j, why in asked.items() if j is not None and j not in use}
    kinds = dict.fromkeys(declared.numeric, False) | dict.fromkeys(declared.categorical, True)
    kinds |= dict.fromkeys(numeric, False) | dict.fromkeys(categorical, True)
    return Roles(target, one_hot, groups, time, left_out, use, text, numeric, categorical, kinds)


def refuse_named_columns(options: DataOptions, label: str = "") -> None:
    """Refuse an option that names a column of a sparse matrix, other than that of its ``label``."""
    given = {name: ",".join(getattr(options, name)) for name in ("text", "keep")} | {"target": options.target or ""}
    given |= {link: options.column_of(link) or "" for link in ("groups", "time")}
    spelt = {argument(name): value for name, value in given.items()} | {
        "categorical": ",".join(options.reading.categorical)
    }
    for option, value in spelt.items():
        if value and value != label:
            raise InputError(
                f"Sparse rows have only a label and numbered features, so {option} {quoted(value)} does not apply: "
                "leave it out.",
                "option",
            )
