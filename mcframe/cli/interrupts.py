"""Ctrl-C ends a command within about a second, whatever its threads are doing."""

import atexit
import contextlib
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from mcframe.runtime.atomic import exit_now, on_termination

INTERRUPTED = 130
#: Seconds that the main thread has to notice a signal. It cannot while it is inside native code.
_NOTICE = 0.7


@contextlib.contextmanager
def watching_for_ctrl_c() -> Iterator[threading.Event]:
    """Gives an event that Ctrl-C sets as it raises `KeyboardInterrupt`. A second Ctrl-C ends the process at once."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        yield pressed
        return

    def handle(number: int, frame: Any) -> None:
        if pressed.is_set():
            exit_now(INTERRUPTED)
        pressed.set()
        raise KeyboardInterrupt

    def watch() -> None:
        # Python runs `handle` only between bytecodes, but it writes the signal's number to this socket at once.
        with reader:
            while numbers := reader.recv(64):
                if signal.SIGINT in numbers and not pressed.wait(_NOTICE):
                    exit_now(INTERRUPTED)
                for number in numbers:
                    if signal.getsignal(number) is on_termination:
                        time.sleep(_NOTICE)
                        exit_now(128 + number)

    def on_ignored(ignored: Any) -> None:
        # Raised in a finaliser, of which every import runs some, it would be printed and the command would go on.
        if isinstance(ignored.exc_value, KeyboardInterrupt):
            exit_now(INTERRUPTED)
        usual_hook(ignored)

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    threading.Thread(target=watch, name="ctrl-c", daemon=True).start()
    handler, wakeup = signal.signal(signal.SIGINT, handle), signal.set_wakeup_fd(writer.fileno())
    usual_hook, sys.unraisablehook = sys.unraisablehook, on_ignored
    try:
        yield pressed
    finally:
        sys.unraisablehook = usual_hook
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGINT, handler)
        writer.close()


def leave_stragglers(status: int) -> None:
    """If a thread is still in native code at exit, skip the teardown that would free its memory under it."""
    from mcframe.runtime.background import background_is_busy

    def leave() -> None:
        if background_is_busy():
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
                sys.stderr.flush()
            exit_now(status)

    if background_is_busy():
        atexit.register(leave)
