"""Catching the warnings of one thread and its helpers.

`warnings.catch_warnings` swaps state of the whole process. Threads that overlap in it see each other's warnings,
and can leave each other's filters behind. So it is entered once, from the first catcher to the last, and each
warning is routed by the context that raised it.
"""

import contextlib
import contextvars
import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

_caught: contextvars.ContextVar[list[Warning] | None] = contextvars.ContextVar("mcframe_warnings", default=None)
_lock, _restore = threading.Lock(), contextlib.ExitStack()
_users: set[object] = set()


def _route(show: Callable[..., None], message: Warning, *details: Any, **options: Any) -> None:
    from sklearn.exceptions import ConvergenceWarning

    caught = _caught.get()
    if caught is None:
        show(message, *details, **options)
    elif len(caught) < 1000 or isinstance(message, ConvergenceWarning):
        caught.append(message)


@contextlib.contextmanager
def routed_warnings() -> Iterator[None]:
    """Let `caught_warnings` work meanwhile, and put the filters back afterwards, whatever threads did to them."""
    from sklearn.exceptions import ConvergenceWarning  # `mcframe predict` needs this module, and no scikit-learn.

    user = object()
    with _lock:
        if not _users:
            _restore.enter_context(warnings.catch_warnings())
            warnings.simplefilter("always", ConvergenceWarning)
            warnings.simplefilter("always", append=True)  # By default, only the first task would hear of each.
            warnings.showwarning = functools.partial(_route, warnings.showwarning)
        _users.add(user)
    try:
        yield
    finally:
        with _lock:
            _users.discard(user)
            if not _users:
                _restore.close()


@contextlib.contextmanager
def caught_warnings() -> Iterator[list[Warning]]:
    """The warnings that this thread and its helpers raise under `routed_warnings`. They are not shown."""
    caught: list[Warning] = []
    token = _caught.set(caught)
    try:
        yield caught
    finally:
        _caught.reset(token)


@contextlib.contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """Hide the warnings of a block, and put their distinct messages in the list as it ends.

    This swaps state of the whole process. Work that runs beside other work needs `caught_warnings`.
    """
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notes
    notes += dict.fromkeys(str(warning.message) for warning in caught)
