"""Writing a file whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcframe.runtime.errors import InputError


def require_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written. Call it before long work, so that the work is not lost."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{str(path)!r} is a folder: give the name of a file.")
    if not target.parent.is_dir():
        raise InputError(f"There is no folder {str(target.parent)!r} for {target.name!r}: create it first.")
    if not os.access(target if _is_stream(target) else target.parent, os.W_OK):
        raise InputError(f"The folder {str(target.parent)!r} is not writable: choose another place.")


def require_other_file(output: str, *inputs: str) -> None:
    """Refuse an output that would replace one of the inputs."""
    if os.path.isfile(output) and any(os.path.exists(one) and os.path.samefile(one, output) for one in inputs):
        raise InputError(f"Writing {output!r} would replace an input of this command: choose another name.")


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextlib.contextmanager
def write_whole(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that replaces ``path`` only once it is all on disk. On any error, ``path`` is untouched."""
    require_writable(path)
    if _is_stream(Path(path)):  # A pipe or a device cannot be replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, f"{error.strerror}, so {str(path)!r} was not written") from error
    finally:
        partial.unlink(missing_ok=True)


def require_folder(folder: str | os.PathLike[str]) -> None:
    """Refuse a folder that can neither be written to nor created."""
    if not os.fspath(folder):
        raise InputError("The name of the folder is empty: give one, or '.' for the working folder.")
    nearest = next(path for path in (Path(folder), *Path(folder).parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{str(nearest)!r} is not a folder: give the name of a folder, which need not exist yet.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"The folder {str(nearest)!r} is not writable: choose another place.")
