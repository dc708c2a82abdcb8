"""``mcframe compile``."""

import time

import typer

from mcframe.cli.console import print_lines, print_notes
from mcframe.runtime.errors import InputError
from mcframe.runtime.progress import progress_bar


def compile() -> None:
    """Compile all code for this processor now, as for an image, so that no later command waits for it."""
    from mcframe.cli.precompile import precompile
    from mcframe.runtime import jit

    if not jit.keeps_code():
        raise InputError("There is no writable folder for compiled code: set NUMBA_CACHE_DIR to one.")
    began = time.monotonic()
    jit.omit_notice()
    with progress_bar() as progress:
        notes = precompile(progress)
    print_notes(notes)
    print_lines(
        f"Compiled in {time.monotonic() - began:.0f} s." if jit.has_compiled() else "Everything was already compiled."
    )
    if notes:
        raise typer.Exit(1)
