"""The ``mcframe`` command, and what its exit status means."""

import importlib.util
import os
import sys
from typing import Annotated

import typer

import mcframe
from mcframe.cli import plugins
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
    if importlib.util.find_spec(f"mcframe.cli.{_name}"):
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
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]  # It may stand anywhere.
    try:
        app(arguments, prog_name="mcframe")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        if isinstance(error, InputError):
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
        print(f"Error: {type(error).__name__}: {error} (--debug shows the traceback)", file=sys.stderr)
        sys.exit(1)
