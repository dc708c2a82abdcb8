"""The options that several commands share, and how their text is parsed."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

import mcframe
from mcframe.runtime.errors import InputError, unknown
from mcframe.search.written import Written, parse_value

DATA_HELP = "A file, - for standard input, or one of iris, wine, digits, letter, vowel, glass, vehicle."

Data = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelFile = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file from fit, compare --save or mcframe.save, or from LIBSVM.")
]
Test = Annotated[str | None, typer.Option("--test", metavar="FILE", help="Score on this file, not on folds.")]
Target = Annotated[str | None, typer.Option("--target", metavar="COL", help="The column of labels.")]
Ignore = Annotated[str | None, typer.Option("--ignore", metavar="COLS", help="Columns to leave out.")]
Use = Annotated[
    str | None, typer.Option("--use", metavar="COLS", help="Use these columns, though they look like ids or dates.")
]
Text = Annotated[str | None, typer.Option("--text", metavar="COLS", help="Use these columns as free text.")]
Labels = Annotated[
    str | None, typer.Option("--labels", metavar="FILE", help="The labels, if they are kept apart: one for each row.")
]
Reading = Annotated[
    list[str] | None,
    typer.Option(
        "--reading",
        metavar="NAME=VALUE",
        help="Override a guess about the file: header=yes|no, delimiter, decimal, dates=dmy|mdy, encoding, skip, "
        "sheet, array, index_base, missing=WORDS, categorical=COLS or numeric=COLS. Repeatable.",
    ),
]
Groups = Annotated[
    str | None,
    typer.Option(
        "--groups",
        metavar="COL",
        help="Keep rows with the same value here in one fold, or none.  [default: an id that repeats]",
    ),
]
Time = Annotated[
    str | None,
    typer.Option(
        "--time",
        metavar="COL",
        help="Test on rows that are later in this column, or none.  [default: a date along which rows drift]",
    ),
]
Duplicates = Annotated[
    str,
    typer.Option(
        "--duplicates", metavar="HOW", help="auto keeps copies in one fold, but for natural repeats; or group, or keep."
    ),
]
Strategies = Annotated[str | None, typer.Option("--strategies", "-s", metavar="NAMES", help="Strategies, with commas.")]
Kernels = Annotated[str, typer.Option("--kernels", "-k", metavar="NAMES", help="Kernels, with commas.")]
Solver = Annotated[str, typer.Option("--solver", metavar="NAME", help="The solver.")]
Classifier = Annotated[str, typer.Option("--classifier", metavar="NAME", help="The binary classifier.")]
Params = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        "-p",
        metavar="NAME=V[,V...]",
        help="Fix a parameter, or list the values to search. Repeatable.",
    ),
]
Scale = Annotated[
    str | None,
    typer.Option(
        "--scale",
        metavar="HOW",
        help="standard, minmax (to [-1, 1]), none, robust, learned or auto.  "
        "[default: standard, or robust for wild cells]",
    ),
]
Metric = Annotated[str, typer.Option("--metric", metavar="NAME", help="accuracy, balanced-accuracy, macro-f1 or mcc.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The seed of every random choice.")]
Jobs = Annotated[int | None, typer.Option("--jobs", metavar="N", help="Threads.  [default: every core]")]
CacheMb = Annotated[float | None, typer.Option("--cache-mb", metavar="MB", help="Memory for kernel values.")]
Folds = Annotated[int | None, typer.Option("--folds", metavar="K", help="Folds.  [default: 5, or the customary split]")]
Format = Annotated[str, typer.Option("--format", metavar="FORMAT", help="table or json.")]


def wants_json(output: str) -> bool:
    """Whether ``--format`` asks for JSON, where a table is the only other choice."""
    if output not in ("table", "json"):
        raise unknown("format", output, ("table", "json"))
    return output == "json"


def read_data(
    data: str,
    target: str | None,
    ignore: str | None,
    use: str | None,
    facts: list[str] | None,
    groups: str | None,
    text: str | None = None,
    labels: str | None = None,
    keep: str | None = None,
    time: str | None = None,
) -> Any:
    """The data set that DATA and the options for reading it mean."""
    return mcframe.read(
        data,
        target=target,
        ignore=names(ignore),
        use=names(use),
        groups=groups,
        time=time,
        reading=reading(facts),
        text=names(text),
        labels=labels,
        keep=names(keep),
    )


def names(text: str | None) -> list[str]:
    """The items of a comma-separated list."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def reading(given: Sequence[str] | None) -> dict[str, Any]:
    """The value of each ``--reading NAME=VALUE``, as `mcframe.read` takes them."""
    parsed: dict[str, Any] = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not equals or not value:
            raise InputError(f"--reading takes NAME=VALUE, such as header=no, not {text!r}.")
        name = name.strip()
        listed = name in ("missing", "categorical", "numeric")
        parsed[name] = [*parsed.get(name, ()), *names(value)] if listed else value
    return parsed


def parameters(given: Sequence[str] | None) -> dict[str, list[Any]]:
    """The values of each ``-p NAME=V,V``."""
    parsed: dict[str, list[Any]] = {}
    for text in given or ():
        name, _, values = (part.strip() for part in text.partition("="))
        if not name or not names(values):
            raise InputError(f"-p takes NAME=VALUE or NAME=V1,V2, such as C=1,10, not {text!r}.")
        if name == "class_weight" and ":" in values:
            pairs = (item.rpartition(":") for item in names(values.strip("{}")))
            found: list[Any] = [{label.strip(" '\""): parse_value(weight) for label, _, weight in pairs}]
        elif name.replace("__", ".").rpartition(".")[2] == "order":
            found = list(map(Written, names(values)))
        else:
            found = list(map(parse_value, names(values)))
        parsed.setdefault(name, []).extend(found)
    return parsed
