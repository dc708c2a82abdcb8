"""``mcframe reproduce``."""

import importlib
import inspect
import numbers
from pathlib import Path
from typing import Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.console import print_json, print_notes, print_text
from mcframe.runtime.atomic import require_writable
from mcframe.runtime.errors import InputError, unknown
from mcframe.runtime.progress import progress_bar

#: The module of each experiment in `mcframe.studies.papers`. It has a function of the experiment's name.
_EXPERIMENTS = {"iris": "iris", "letter": "letter", "vowel": "vowel", "theory": "simulation", "margin": "margin"}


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
    target: options.Target = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    reading: options.Reading = None,
    groups: options.Groups = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Repeat a published experiment, with our numbers beside theirs."""
    from mcframe.runtime.caught_warnings import warnings_as_notes

    if name not in _EXPERIMENTS:
        raise unknown("experiment", name, _EXPERIMENTS)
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
        given["data"] = options.read_data(data, target, ignore, use, reading, groups)
    elif any((test, target, ignore, use, reading, groups)):
        raise InputError("The options for reading a file go with your own data: mcframe reproduce vowel DATA.")
    if out is not None:
        _prepare(out, name)
    with warnings_as_notes() as warned, progress_bar() as progress:
        shared = {"seed": seed, "n_jobs": jobs, "progress": progress}
        outcome = experiment(**given, **{key: value for key, value in shared.items() if key in takes})
    print_notes(dict.fromkeys([*outcome.notes, *warned]))
    if as_json:
        print_json(outcome.to_dict())
    else:
        print_text(outcome.text() + "\n")
    if out is not None:
        print_notes([f"The page is {outcome.write(out)}, and its figures are beside it."])


def _parameters(given: list[str] | None, own: dict[str, inspect.Parameter]) -> dict[str, Any]:
    """Read -p for an experiment's own parameters. One whose default is None takes a list, and any other one number."""
    parsed, lists = options.parameters(given), [name for name, one in own.items() if one.default is None]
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
