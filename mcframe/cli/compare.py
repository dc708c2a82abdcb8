"""``mcframe compare``."""

import os
import shlex
import sys
from dataclasses import replace
from typing import Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.advice import saving_command, smaller_model_advice
from mcframe.cli.compare_outputs import Outputs
from mcframe.cli.console import print_notes
from mcframe.runtime.errors import InputError
from mcframe.runtime.progress import progress_bar

_ADVICE = "For a quicker answer use --sample, or fewer strategies; --checkpoint makes a run resumable."


@options.sharing(
    *options.COLUMNS, *options.LINKS, *options.TRAINING, "strategies", "kernels", "metric", "costs", "folds", "cache_mb"
)
def compare(
    context: typer.Context,
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help=options.DATA_HELP)],
    test: options.Test = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Labels that are kept apart. Give it for each DATA, and then for --test."),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="IMPORT.PATH", help="Add a scikit-learn classifier, such as sklearn.svm.SVC. Repeatable."),
    ] = None,
    margin: Annotated[float, typer.Option(metavar="M", help="Scores closer than this are equivalent.")] = 0.01,
    prefer: Annotated[
        str, typer.Option(metavar="WHAT", help="score, or cost to recommend the cheapest that is not worse.")
    ] = "score",
    repeats: Annotated[int, typer.Option(metavar="R", help="Repeat the folds this many times.")] = 1,
    sample: Annotated[int | None, typer.Option(metavar="ROWS", help="Compare on a stratified subset.")] = None,
    output: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="table, json, csv, markdown or latex.")
    ] = "table",
    report: Annotated[str | None, typer.Option(metavar="FILE.html", help="Write a report as one page.")] = None,
    predictions: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write each row's held-out predictions as CSV.")
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(metavar="COLS", help="Columns to copy into the predictions and the report, such as ids."),
    ] = None,
    save: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Fit the recommended candidate on all rows, and save it.")
    ] = None,
    figures: Annotated[str | None, typer.Option(metavar="DIR", help="Write every figure as SVG and PDF.")] = None,
    checkpoint: Annotated[
        str | None, typer.Option(metavar="DIR", help="Keep finished tasks here, so that the same command resumes.")
    ] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="Fail a task that takes longer.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    **given: Any,
) -> None:
    """Compare multiclass strategies on your data, and say which to use."""
    from mcframe.comparison.compare import Interrupted, require_verdict_options, run_comparison
    from mcframe.comparison.result import with_command
    from mcframe.reading.options import DataOptions
    from mcframe.reading.read import load_dataset

    outputs = Outputs(output, report, predictions, save, figures)
    files = [*data, *filter(None, [test])]
    outputs.check([*files, *(labels or ())])
    if labels and len(labels) != len(files):
        raise InputError(
            f"There are {len(files)} files of rows: give --labels once for each, with that of --test last."
        )
    apart: list[str | None] = [*labels] if labels else [None] * len(files)
    if save is not None and len(data) > 1:
        raise InputError("--save writes one model, so it takes one data set.")
    if against and os.getcwd() not in sys.path:  # A user's own module lies beside the data.
        sys.path.append(os.getcwd())
    request = options.request_of(context.params, labels=None)
    require_verdict_options(request, margin, prefer)
    outputs.check_saveable(request.methods.before_reading())
    each = [(path, replace(request.data, labels=own)) for path, own in zip(files, apart, strict=True)]
    datasets = replace(request, data=DataOptions()).datasets([load_dataset(*one) for one in each[: len(data)]])
    held_out = load_dataset(test, replace(each[-1][1], target=None), datasets[0]) if test else None
    early = [f"{one.name}: {note}" if len(data) > 1 else note for one in datasets for note in one.notes]
    print_notes(early)
    advice = smaller_model_advice(context, request.methods.suited_to(datasets).candidates(), datasets[0])
    try:
        with progress_bar(f"{_ADVICE} {advice}".strip()) as progress:
            result = run_comparison(request, datasets, held_out, margin, prefer, progress)
    except Interrupted as interruption:
        result = interruption.result
    result = replace(result, command=shlex.join(["mcframe", *sys.argv[1:]]))
    result = with_command(result, lambda candidate: None if save else saving_command(context, candidate))
    print_notes(note for note in result.notes if note not in early)
    delivered = outputs.deliver(result)
    if result.interrupted:
        print_notes(["Interrupted: only what had finished is shown, and no file was written."])
        raise KeyboardInterrupt
    sound = any(row.status == "ok" for row in result.results)
    if not sound:
        print("Error: No candidate finished without a fault. The result gives the cause for each.", file=sys.stderr)
    if not (sound and delivered):
        raise typer.Exit(1)
