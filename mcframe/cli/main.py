"""The ``mcframe`` command, and what its exit status means."""

import importlib
import io
import os
import sys
import threading
from typing import Annotated

import typer

import mcframe
from mcframe.cli import plugins
from mcframe.cli.interrupts import INTERRUPTED, leave_stragglers, watching_for_ctrl_c
from mcframe.errors import InputError

app = typer.Typer(
    help="Fast multiclass SVMs: compare the methods on your data, and take the best model away.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Importing rich would double the time of --help.
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in ("compare", "inspect", "fit", "predict", "orders", "plot", "reproduce"):
    app.command(_name)(getattr(importlib.import_module(f"mcframe.cli.{_name}"), _name))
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
    _widen_output()
    with watching_for_ctrl_c() as pressed:
        status = _run(pressed)
    leave_stragglers(status)
    sys.exit(status)


def _run(pressed: threading.Event) -> int:
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]  # It may stand anywhere.
    try:
        try:
            app(arguments, prog_name="mcframe")
        except SystemExit as stopped:
            sys.stdout.flush()  # A full disk would otherwise show only as Python exits.
            if isinstance(stopped.code, str):
                raise
            return INTERRUPTED if pressed.is_set() else stopped.code or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        _drop_output()
        return 1
    except Exception as error:
        if pressed.is_set():  # Compiled code and imports turn KeyboardInterrupt into other errors.
            return INTERRUPTED
        if "--debug" in sys.argv:
            raise
        print(f"Error: {_message(error)}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return 2 if isinstance(error, InputError) else 1
    return 0


def _widen_output() -> None:
    """Let any label be printed: as UTF-8 to a file or a pipe, and spelt out where a terminal cannot show it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        settled = "PYTHONIOENCODING" in os.environ or (sys.stdout.isatty() and sys.stdout.encoding != "ascii")
        sys.stdout.reconfigure(encoding=None if settled else "utf-8", errors="backslashreplace")


def _drop_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _message(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror + (f": {error.filename!r}" if error.filename else "")
    if isinstance(error, MemoryError):
        return f"Out of memory{f' ({error})' if str(error) else ''}: lower --cache-mb, or use fewer rows."
    return f"{type(error).__name__}: {error} (--debug shows the traceback)"
