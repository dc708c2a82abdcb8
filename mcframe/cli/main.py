"""The ``mcframe`` command, what its exit status means, and how Ctrl-C ends it."""

import atexit
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import mcframe
from mcframe.cli import plugins
from mcframe.cli.compare import compare
from mcframe.cli.console import guarded_streams, print_error, printable_warnings, reader_has_left, stdout_failure
from mcframe.cli.explain import explain
from mcframe.cli.fit import fit
from mcframe.cli.options import as_flag
from mcframe.cli.predict import predict
from mcframe.cli.small import compile, export, inspect
from mcframe.cli.studies import orders, plot, reproduce
from mcframe.runtime.errors import InputError, arguments_spelt_by
from mcframe.runtime.threads import background_is_busy

INTERRUPTED = 130


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [argument for argument in args if argument != "--debug"])  # It may be anywhere.


app = typer.Typer(
    cls=_Commands,
    help="Fast multiclass SVMs: compare the methods on your data, and take the best model away.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Importing rich would double the time of --help.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (compare, inspect, fit, predict, explain, export, orders, plot, reproduce, compile):
    app.command()(_command)
app.add_typer(plugins.app, name="plugins")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"mcframe {mcframe.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
) -> None:
    pass


def main() -> None:
    """Exit with 0 on success, 2 for wrong input or usage, 1 for any other failure and 130 on Ctrl-C."""
    with guarded_streams(), printable_warnings(), arguments_spelt_by(as_flag), _watching_for_ctrl_c() as pressed:
        status = _run(pressed)
        if failure := stdout_failure():
            status = status or 1
            if not reader_has_left(failure):
                print_error(f"{failure.strerror}, so the result is not all on standard output.")
    _leave_stragglers(status)
    sys.exit(status)


def _run(pressed: threading.Event) -> int:
    try:
        app(prog_name="mcframe")  # Given no arguments, typer takes them itself, and on Windows expands *.csv.
    except SystemExit as stopped:
        if isinstance(stopped.code, str):
            raise
        return INTERRUPTED if pressed.is_set() else stopped.code or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if pressed.is_set():  # Compiled code and imports turn KeyboardInterrupt into other errors.
            return INTERRUPTED
        if "--debug" in sys.argv:
            raise
        print_error(_message(error))
        return 2 if isinstance(error, InputError) else 1
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror + (f": {error.filename!r}" if error.filename else "")
    if isinstance(error, MemoryError):
        return f"Out of memory{f' ({error})' if str(error) else ''}: lower --cache-mb, or use fewer rows."
    return f"{type(error).__name__}: {error} (--debug shows the traceback)"


@contextlib.contextmanager
def _watching_for_ctrl_c() -> Iterator[threading.Event]:
    """Gives an event that Ctrl-C sets as it raises `KeyboardInterrupt`. A second Ctrl-C ends the process at once."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        yield pressed
        return

    def handle(number: int, frame: Any) -> None:
        if pressed.is_set():
            os._exit(INTERRUPTED)
        pressed.set()
        raise KeyboardInterrupt

    def on_ignored(ignored: Any) -> None:
        # Raised in a finaliser, of which every import runs some, it would be printed and the command would go on.
        if isinstance(ignored.exc_value, KeyboardInterrupt):
            os._exit(INTERRUPTED)
        usual_hook(ignored)

    handler = signal.signal(signal.SIGINT, handle)
    usual_hook, sys.unraisablehook = sys.unraisablehook, on_ignored
    try:
        yield pressed
    finally:
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, handler)


def _leave_stragglers(status: int) -> None:
    """If a thread is still in native code at exit, skip the teardown that would free its memory under it."""

    def leave() -> None:
        if background_is_busy():
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(status)

    if background_is_busy():
        atexit.register(leave)
