"""Results go to stdout; notes and progress go to stderr."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any


def print_json(data: Any) -> None:
    """Print a result as JSON."""
    print(json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False))


def print_notes(notes: Iterable[str]) -> None:
    """Print what the user should know beside the result."""
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """A function that takes the share of the work that is done, and what is under way."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, what: bar.update(task, completed=share, description=what)
