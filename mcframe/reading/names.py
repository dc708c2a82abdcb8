"""Making column names unique, and finding a column by name."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from mcframe.reading.cells import clean
from mcframe.runtime.errors import InputError, listing, unknown


def unique_names(header: Sequence[str]) -> tuple[str, ...]:
    """Name each column: one without a name gets its position from 1, and a repeated name gets .1, .2, …"""
    given = [" ".join(clean(cell).split()) for cell in header]
    taken, seen, names = set(given), set(), []
    for position, name in enumerate(given, 1):
        if not name or name in seen:
            stem, repeat = name or str(position), 0
            name = stem
            while name in taken:
                repeat += 1
                name = f"{stem}.{repeat}"
        seen.add(name)
        taken.add(name)
        names.append(name)
    return tuple(names)


def positions(count: int) -> tuple[str, ...]:
    """Return the names of columns without a header: 1, 2, …"""
    return tuple(map(str, range(1, count + 1)))


def loose(name: str) -> str:
    """Remove from a name its case, blanks, dots and underscores, which tools change freely."""
    return re.sub(r"[\s_]+|(?<!\d)\.|\.(?!\d)", "", unicodedata.normalize("NFKC", name).casefold())


def match(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Return the position of each wanted name: as written, or else loosely if just one unclaimed column fits."""
    exact, claimed = {name: index for index, name in enumerate(names)}, set(wanted)
    near: dict[str, list[int]] = {}
    if not claimed <= exact.keys():
        for index, name in enumerate(names):
            if name not in claimed:
                near.setdefault(loose(name), []).append(index)
    found: list[int | None] = []
    for name in wanted:
        fitting = [exact[name]] if name in exact else near.pop(loose(name), [])
        found.append(fitting[0] if len(fitting) == 1 else None)
    return found


def find_all(name: str, names: Sequence[str]) -> list[int]:
    """Return what `find` does, or for the name of a vector the positions of ``name[0]``, ``name[1]``, …"""
    parts = [index for index, other in enumerate(names) if re.fullmatch(rf"{re.escape(name)}\[\d+\]", other)]
    return parts if parts and name not in names else [find(name, names)]


def find(name: str, names: Sequence[str]) -> int:
    """Return the position of the column that a user gives by name, or by position from 1."""
    (index,) = match([name], names)
    if index is not None:
        return index
    if name.isdecimal() and 1 <= int(name) <= len(names):
        return int(name) - 1
    if len(names) <= 40:
        raise unknown("column", name, names)
    nearest = difflib.get_close_matches(name, names[:10_000], n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    raise InputError(f"Unknown column {name!r}{hint}: choose from {listing(names)}.")
