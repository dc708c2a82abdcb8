"""A folder of output files, and names for them that are made from users' text."""

import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from mcframe.runtime.errors import InputError


def require_folder(folder: str | os.PathLike[str]) -> None:
    """Refuse a folder that can neither be written to nor created."""
    if not os.fspath(folder):
        raise InputError("The name of the folder is empty: give one, or '.' for the working folder.")
    nearest = next(path for path in (Path(folder), *Path(folder).parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{str(nearest)!r} is not a folder: give the name of a folder, which need not exist yet.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"The folder {str(nearest)!r} is not writable: choose another place.")


def file_stems(names: Iterable[str], most_bytes: int = 80) -> list[str]:
    """Turn names into letters, digits and hyphens, which a shell and LaTeX take as they are.

    Those that would be the same, also where a file system ignores case, are numbered. Two stems of the default length
    and a word between them stay within the 255 bytes that a file's name may have.
    """
    stems: dict[str, str] = {}
    for name in names:
        words = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", name)).strip("-")
        stem = unique = words.encode()[:most_bytes].decode(errors="ignore").rstrip("-") or "unnamed"
        number = 1
        while unique.casefold() in stems:
            unique = f"{stem}-{(number := number + 1)}"
        stems[unique.casefold()] = unique
    return list(stems.values())
