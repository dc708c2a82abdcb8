"""Showing how far a long run is, and how long it still has to go."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from mcframe.runtime.errors import printable

#: Seconds of work that an estimate rests on at least.
_SETTLING = 5.0
#: A run with fewer seconds than this to go needs no note.
_LONG = 20.0
#: One with more seconds than this gets advice on making it shorter.
_NEEDS_ADVICE = 120.0


def duration(seconds: float) -> str:
    """Return a time, no more exact than an estimate deserves."""
    if seconds < 87.5:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{max(2, round(seconds / 60))} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Forecast:
    """The time left, from the pace so far."""

    def __init__(self, advice: str = "", clock: Callable[[], float] = time.monotonic) -> None:
        self.advice, self.clock = advice, clock
        self.first: tuple[float, float] | None = None
        self.next_note = _SETTLING

    def left(self, fraction: float) -> float | None:
        """Return seconds to go when this fraction is done, or None while it is too early to say."""
        # The pace counts from the first step, which may hold compiling or the leap of a resumed run.
        if self.first is None:
            self.first = (self.clock(), fraction) if fraction > 0 else None
            return None
        elapsed, gained = self.clock() - self.first[0], fraction - self.first[1]
        return elapsed * (1 - fraction) / gained if elapsed >= _SETTLING and gained > 0 else None

    def note(self, fraction: float) -> str | None:
        """Return a line for a log: early in a long run, and again each time that the time spent has tripled."""
        left = self.left(fraction)
        if left is None or self.first is None or left < _LONG or self.clock() - self.first[0] < self.next_note:
            return None
        self.next_note = 3 * (self.clock() - self.first[0])
        advice, self.advice = (self.advice, "") if left > _NEEDS_ADVICE else ("", self.advice)
        return f"Note: {fraction:.0%} done, with about {duration(left)} to go. {advice}".rstrip()


class ProgressBar:
    """Call it with the fraction of the work that is done, and what is under way. `progress_bar` makes one."""

    def __init__(self, bar: Any, forecast: Forecast) -> None:
        from mcframe.runtime.jit import compiler_activity

        self._bar, self._task, self._forecast = bar, bar.add_task("", total=1, left=""), forecast
        self._activity, self._compiled = compiler_activity, compiler_activity()

    def __call__(self, fraction: float, what: str) -> None:
        if self._compiled != self._activity():  # Compiling happens once, and says nothing of the pace.
            self._compiled, self._forecast.first = self._activity(), None
        if note := self._forecast.note(fraction):
            print(note, file=sys.stderr, flush=True)
        left = self._forecast.left(fraction)
        room, what = max(10, self._bar.console.width - 46), printable(what)
        what = what if len(what) <= room else what[: room - 1] + "…"
        time_left = f"about {duration(left)} left" if left else ""
        self._bar.update(self._task, completed=fraction, description=what, left=time_left)


@contextlib.contextmanager
def progress_bar(advice: str = "") -> Iterator[ProgressBar]:
    """Show a bar on a terminal, and a few lines on any other stderr. ``advice`` is added once if the wait is long."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, force_jupyter=False)
    texts = (TextColumn(text, markup=False) for text in ("{task.fields[left]}", "{task.description}"))
    columns = (BarColumn(12), TaskProgressColumn(), TimeElapsedColumn(), *texts)
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    with bar if console.is_interactive else contextlib.nullcontext():
        yield ProgressBar(bar, Forecast(advice))


def reporting(progress: Any) -> contextlib.AbstractContextManager[Callable[[float, str], None]]:
    """Return the function to report to, for a user's ``progress``: True, a function, or nothing."""
    return progress_bar() if progress is True else contextlib.nullcontext(progress or (lambda fraction, what: None))
