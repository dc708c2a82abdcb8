"""Recognising Orange's headers: three rows of names, types and roles, or one row of names such as ``cD#iris``."""

import re
from collections.abc import Collection, Sequence

from mcframe.reading.table import Declared, NumberedRow

MISSING = ("?", "~", ".", "NA", "nan")
_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
_ROLES = {"c", "class", "m", "meta", "i", "ignore", "w", "weight"}
#: Flags are parted by blanks that no backslash escapes.
_BLANKS = re.compile(r"(?<!\\) +")
_PREFIX = re.compile(r"(?=.{1,2}#)([cmiw]?)([CDST]?)([cmiw]?)#(.+)")


def header(rows: Sequence[NumberedRow], known: Collection[str]) -> tuple[list[str], Declared, int] | None:
    """Return the names, their declared roles and the first line of data, or None if this is no Orange header.

    A prefix is part of a name that is ``known`` from training.
    """
    if not rows:
        return None
    names = [cell.strip() for cell in rows[0][1]]
    if len(rows) > 2 and len(names) > 1:
        types, roles = ([cell.strip() for cell in cells] + [""] * (len(names) - len(cells)) for _, cells in rows[1:3])
        if _are_types_and_roles(types, roles) and len(types) == len(roles) == len(names):
            return names, _declared(types, roles), rows[2][0] + 1
    marks = [_PREFIX.fullmatch(name) for name in names]
    if not any(marks) or any(mark[0] in known for mark in marks if mark):
        return None
    types = [mark[2].lower() if mark else "" for mark in marks]
    roles = [f"{mark[1]} {mark[3]}" if mark else "" for mark in marks]
    names = [mark[4] if mark else name for mark, name in zip(marks, names, strict=True)]
    return names, _declared(types, roles), rows[0][0] + 1


def _are_types_and_roles(types: list[str], roles: list[str]) -> bool:
    # A type may also be a list of the values, and a role may come with attributes such as unit=cm.
    if not any(types) or not all(not kind or kind in _TYPES or " " in kind for kind in types):
        return False
    flags = [flag for role in roles for flag in _BLANKS.split(role) if flag and "=" not in flag]
    return (
        set(flags) <= _ROLES
        and (bool(_TYPES.intersection(types)) or "class" in flags)
        and not all(role and "=" not in role for role in roles)
    )


def _declared(types: list[str], roles: list[str]) -> Declared:
    targets, ignored = [], {}
    for column, (kind, role) in enumerate(zip(types, roles, strict=True)):
        flags = _ROLES.intersection(_BLANKS.split(role))
        if flags & {"c", "class"}:
            targets.append(column)
        elif flags or kind in ("s", "string", "text", "t", "time"):
            ignored[column] = "the file marks it as no feature"
    ignored |= dict.fromkeys(targets, "the file marks it as a label")
    return Declared(
        targets[0] if len(targets) == 1 else None,
        frozenset(column for column, kind in enumerate(types) if kind in ("d", "discrete") or " " in kind),
        frozenset(column for column, kind in enumerate(types) if kind in ("c", "continuous")),
        ignored,
    )
