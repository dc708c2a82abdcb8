"""``mcframe export``."""

from typing import Annotated

import typer

import mcframe
from mcframe.cli import options
from mcframe.cli.console import print_lines, print_notes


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
