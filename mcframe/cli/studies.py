"""The commands for studies: ``orders``, ``plot`` and ``reproduce``."""

import importlib
import inspect
import numbers
from pathlib import Path
from typing import Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.console import print_json, print_notes, print_text
from mcframe.runtime.atomic import require_writable
from mcframe.runtime.errors import InputError, printable, unknown
from mcframe.runtime.progress import progress_bar

#: The module of each experiment in `mcframe.studies.papers`. It has a function of the experiment's name.
_EXPERIMENTS = {"iris": "iris", "letter": "letter", "vowel": "vowel", "theory": "simulation", "margin": "margin"}


@options.sharing(
    *options.COLUMNS, *options.LINKS, *options.TRAINING, "strategies", "kernels", "metric", "folds", "cache_mb"
)
def orders(
    data: options.Data,
    test: options.Test = None,
    count: Annotated[int, typer.Option("--orders", metavar="N", help="Random class orders.")] = 50_000,
    output: options.Format = "table",
    **given: Any,
) -> None:
    """Measure how much the order of the classes matters.

    Trains once, and replays each pairwise strategy (by default max-wins, adag and ddag) under random class orders.
    """
    from mcframe.studies.orders.result import order_tables
    from mcframe.studies.orders.study import study_orders

    as_json = options.wants_json(output)
    with progress_bar() as progress:
        study = study_orders(options.request_of(given), data, None, test, count, progress)
    print_notes(study.notes)
    if as_json:
        print_json(study.to_dict())
    else:
        print_text(order_tables(study) + "\n")


@options.sharing(*options.COLUMNS, *options.TRAINING, "strategies", "kernels")
def plot(
    data: options.Data,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The figure: .png, .svg or .pdf.")
    ] = "regions.png",
    features: Annotated[
        str | None, typer.Option(metavar="COL,COL", help="The axes.  [default: two principal components]")
    ] = None,
    sample: Annotated[int, typer.Option(metavar="ROWS", help="Use at most this many rows.")] = 1000,
    **given: Any,
) -> None:
    """Draw the decision regions of several strategies side by side.

    By default one-vs-rest, max-wins and kernel-density, with rbf. Each is trained on just the two drawn dimensions.
    Of the settings that score alike, the one with the fewest support vectors is shown. Dashed lines are margins.
    """
    from mcframe.runtime.caught_warnings import warnings_as_notes
    from mcframe.studies.plots.regions import draw_figure, require_figure_path, save_figure

    require_figure_path(output)
    request, axes = options.request_of(given, sample=sample), None if features is None else options.names(features)
    dataset = request.dataset(data)
    with warnings_as_notes() as warned, progress_bar() as progress:
        save_figure(draw_figure(request, dataset, axes, None, progress), output)
    print_notes(dict.fromkeys([*dataset.notes, *warned]))
    print_text(f"Wrote {printable(output)}.\n")


@options.sharing("target", "ignore", "use", "reading", "groups", "seed", "n_jobs")
def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help="iris, letter, vowel, theory or margin.")],
    data: Annotated[str | None, typer.Argument(metavar="[DATA]", help="vowel: your own data.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the figures and a page here.")] = None,
    output: options.Format = "table",
    params: Annotated[
        list[str] | None,
        typer.Option(
            "--param",
            "-p",
            metavar="NAME=V[,V...]",
            help="letter and vowel: C, or only the rows with these d and c. theory: p. Repeatable.",
        ),
    ] = None,
    orders: Annotated[
        int | None, typer.Option(metavar="N", help="letter and vowel: class orders.  [default: 50000 and 20000]")
    ] = None,
    bandwidth: Annotated[
        float | None, typer.Option(metavar="H", help="iris: the kernel is exp(-pi r^2 / H^2).  [default: 1]")
    ] = None,
    splits: Annotated[int | None, typer.Option(metavar="N", help="iris: random splits.  [default: 100]")] = None,
    test: options.Test = None,
    **shared: Any,
) -> None:
    """Repeat a published experiment, with our numbers beside theirs."""
    from mcframe.reading.read import load_dataset
    from mcframe.runtime.caught_warnings import warnings_as_notes

    if name not in _EXPERIMENTS:
        raise unknown("experiment", name, _EXPERIMENTS)
    seed, jobs = shared.pop("seed"), shared.pop("n_jobs")
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    as_json = options.wants_json(output)
    experiment = getattr(importlib.import_module(f"mcframe.studies.papers.{_EXPERIMENTS[name]}"), name)
    takes = inspect.signature(experiment).parameters
    flags = {"data": data, "test": test, "orders": orders, "bandwidth": bandwidth, "splits": splits}
    given: dict[str, Any] = {flag: value for flag, value in flags.items() if value is not None}
    for flag in given:
        if flag not in takes:
            raise InputError(
                f"The {name} experiment takes no {'DATA' if flag == 'data' else '--' + flag}: leave it out."
            )
    own = {key: one for key, one in takes.items() if key not in (*flags, "seed", "n_jobs", "progress")}
    given |= _parameters(params, own)
    if data is not None:
        given["data"] = load_dataset(data, options.data_options(shared))
    elif test or any(shared.values()):
        raise InputError("The options for reading a file go with your own data: mcframe reproduce vowel DATA.")
    if out is not None:
        _prepare(out, name)
    with warnings_as_notes() as warned, progress_bar() as progress:
        common = {"seed": seed, "n_jobs": jobs, "progress": progress}
        outcome = experiment(**given, **{key: value for key, value in common.items() if key in takes})
    print_notes(dict.fromkeys([*outcome.notes, *warned]))
    if as_json:
        print_json(outcome.to_dict())
    else:
        print_text(outcome.text() + "\n")
    if out is not None:
        print_notes([f"The page is {outcome.write(out)}, and its figures are beside it."])


def _parameters(given: list[str] | None, own: dict[str, inspect.Parameter]) -> dict[str, Any]:
    """Read -p for an experiment's own parameters. One whose default is None takes a list, and any other one number."""
    parsed = {
        name: [getattr(one, "value", one) for one in values] for name, values in options.parameters(given).items()
    }
    lists = [name for name, one in own.items() if one.default is None]
    for name, values in parsed.items():
        if name not in own:
            raise unknown("parameter", name, own)
        if not all(isinstance(value, numbers.Real) for value in values) or (len(values) > 1 and name not in lists):
            raise InputError(f"{name} takes {'numbers' if name in lists else 'one number'}, not {values}.")
    return {name: values if name in lists else values[0] for name, values in parsed.items()}


def _prepare(folder: Path, name: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {str(folder)!r} cannot be made ({error.strerror}): choose another.") from error
    require_writable(folder / f"{name}.html")
