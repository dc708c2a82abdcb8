"""Cancelling work that runs on several threads, after Ctrl-C, a time limit or another thread's error."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

#: The seconds that Ctrl-C waits for other threads to unwind.
UNWIND_SECONDS = 0.3


class Cancelled(BaseException):
    """Unwinds a thread whose work is no longer wanted."""


@dataclass(frozen=True)
class CancelScope:
    """One piece of work. Adding an error to `errors` cancels it."""

    #: The threads that are working on it now.
    threads: set[int] = field(default_factory=set)
    errors: list[BaseException] = field(default_factory=list)
    #: Guards `threads`.
    lock: threading.Lock = field(default_factory=threading.Lock)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Run the calling thread inside this scope, and inside all the scopes that it is in already."""
        scopes, thread = (*_scopes.get(), self), threading.get_ident()
        token, joined = _scopes.set(scopes), [scope for scope in scopes if thread not in scope.threads]
        try:
            for scope in joined:
                with scope.lock:
                    scope.threads.add(thread)
            yield
        finally:
            for scope in joined:
                with scope.lock:
                    scope.threads.discard(thread)
            _scopes.reset(token)


_scopes: contextvars.ContextVar[tuple[CancelScope, ...]] = contextvars.ContextVar("mcframe_scopes", default=())


def raise_if_cancelled() -> None:
    """Unwind the calling thread if its work has been cancelled, by Ctrl-C, a time limit or another thread's error.

    Call it every fraction of a second in a long loop, and do not catch what it raises.
    """
    for scope in _scopes.get():
        if scope.errors:
            raise Cancelled
