"""Writing a file whole or not at all."""

import contextlib
import os
import secrets
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from mcframe.runtime.errors import InputError

#: The signals of `kill`, a batch system and a closed terminal, which end Python without running a `finally` block.
_TERMINATIONS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
#: The files that this process is writing.
_partials: set[Path] = set()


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
        with _removed_afterwards(partial):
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


@contextlib.contextmanager
def _removed_afterwards(partial: Path) -> Iterator[None]:
    """Remove a file when this block ends, or the process does.

    Signals are handled only meanwhile, since a handler has to wait for native code. A program's own handlers stay.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number in _TERMINATIONS if on_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    try:
        _partials.add(partial)
        for number in taken:
            signal.signal(number, on_termination)
        yield
    finally:
        try:
            partial.unlink(missing_ok=True)
        finally:
            _partials.discard(partial)
            _restore_defaults(taken)


def _restore_defaults(signals: list[int]) -> None:
    for number in signals:
        if signal.getsignal(number) is on_termination:
            signal.signal(number, signal.SIG_DFL)


def _remove_partials() -> None:
    for partial in list(_partials):
        with contextlib.suppress(OSError):
            partial.unlink()


def on_termination(number: int, frame: Any) -> NoReturn:
    """Remove the files that are half written, and then let the signal end the process as it would have."""
    _remove_partials()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container outlives its own signals.


def exit_now(status: int) -> NoReturn:
    """End the process from any thread, with no teardown but the removal of the files that are half written."""
    _remove_partials()
    os._exit(status)


def _leave_to_parent() -> None:
    """A pool ends its forked workers with SIGTERM, and the files are not theirs to remove."""
    _partials.clear()
    _restore_defaults(_TERMINATIONS)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
