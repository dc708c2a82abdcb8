"""The small commands that train no model: ``inspect``, ``export`` and ``compile``."""

import time
from typing import Annotated, Any

import typer

import mcframe
from mcframe.cli import options
from mcframe.cli.console import print_json, print_lines, print_notes, print_text
from mcframe.runtime.errors import InputError
from mcframe.runtime.progress import progress_bar


@options.sharing(*options.COLUMNS, "groups", "time")
def inspect(data: options.Data, output: options.Format = "table", **given: Any) -> None:
    """Show how a file is read: its label, classes, features and flaws."""
    from mcframe.reading.inspection import inspection_facts
    from mcframe.reading.read import load_dataset
    from mcframe.report.inspection import inspection_text

    as_json = options.wants_json(output)
    facts = inspection_facts(load_dataset(data, options.data_options(given)))
    print_notes(facts["notes"])
    if as_json:
        print_json(facts | {"features": list(facts["features"])})
    else:
        print_text(inspection_text(facts))


def export(
    model_path: options.ModelFile,
    path: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")],
    to: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="onnx or libsvm.  [default: by the ending of FILE]")
    ] = None,
) -> None:
    """Write a model as ONNX or in LIBSVM's format, to run without mcframe."""
    from mcframe.runtime.atomic import require_other_file
    from mcframe.runtime.caught_warnings import warnings_as_notes
    from mcframe.storage.exporting import exporter_for

    exporter = exporter_for(path, to)
    for ending in ("", *exporter.companions):
        require_other_file(path + ending, model_path)
    with warnings_as_notes() as notes:
        written = mcframe.export(mcframe.load(model_path), path, exporter)
    print_notes(notes)
    print_lines(*written)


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
