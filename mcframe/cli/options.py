"""The options that several commands share, and the request that they make."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcframe.runtime.errors import InputError, unknown

if TYPE_CHECKING:
    from mcframe.reading.options import DataOptions
    from mcframe.search.request import Request

DATA_HELP = "A file, - for standard input, or one of iris, wine, digits, letter, vowel, glass, vehicle."
Data = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
ModelFile = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file from fit, compare --save or mcframe.save, or from LIBSVM.")
]
Test = Annotated[str | None, typer.Option("--test", metavar="FILE", help="Score on this file, not on folds.")]
Format = Annotated[str, typer.Option("--format", metavar="FORMAT", help="table or json.")]

#: The flags that are not just the argument's name with hyphens, and the short ones.
_FLAGS = {"n_jobs": "--jobs", "params": "-p"}
_SHORT = {"params": "--param", "strategy": "-s", "strategies": "-s", "kernel": "-k", "kernels": "-k"}
#: Each shared option by its name in `mcframe.compare`: its type, its default, the word for its value, and its help.
_SHARED: dict[str, tuple[Any, Any, str, str]] = {
    "target": (str, None, "COL", "The column of labels."),
    "ignore": (str, None, "COLS", "Columns to leave out."),
    "use": (str, None, "COLS", "Use these columns, though they look like ids or dates."),
    "text": (str, None, "COLS", "Use these columns as free text."),
    "labels": (str, None, "FILE", "The labels, if they are kept apart: one for each row."),
    "reading": (
        list[str],
        None,
        "NAME=VALUE",
        "Override a guess about the file: header=yes|no, delimiter, decimal, dates=dmy|mdy, encoding, skip, "
        "sheet, array, index_base, missing=WORDS, categorical=COLS or numeric=COLS. Repeatable.",
    ),
    "groups": (
        str,
        None,
        "COL",
        "Keep rows with the same value here in one fold, or none.  [default: an id that repeats]",
    ),
    "time": (
        str,
        None,
        "COL",
        "Test on rows that are later in this column, or none.  [default: a date along which rows drift]",
    ),
    "duplicates": (str, "auto", "HOW", "auto keeps copies in one fold, but for natural repeats; or group, or keep."),
    "strategy": (str, None, "NAME", "The strategy.  [default: max-wins]"),
    "strategies": (str, None, "NAMES", "Strategies, with commas."),
    "kernel": (str, None, "NAME", "The kernel.  [default: auto]"),
    "kernels": (str, None, "NAMES", "Kernels, with commas.  [default: auto; for plot, rbf]"),
    "solver": (str, None, "NAME", "The solver.  [default: smo]"),
    "classifier": (str, None, "NAME", "The binary classifier.  [default: svm]"),
    "params": (list[str], None, "NAME=V[,V...]", "Fix a parameter, or list the values to search. Repeatable."),
    "scale": (
        str,
        None,
        "HOW",
        "standard, minmax (to [-1, 1]), none, robust or learned.  [default: auto, which is robust for wild cells]",
    ),
    "metric": (str, "accuracy", "NAME", "accuracy, balanced-accuracy, macro-f1 or mcc."),
    "costs": (str, None, "FILE", "Go by the least expected cost: a table of true classes × predicted ones, by name."),
    "folds": (int, None, "K", "Folds.  [default: 5, or the customary split]"),
    "seed": (int, 0, "N", "The seed of every random choice."),
    "n_jobs": (int, None, "N", "Threads.  [default: every core]"),
    "cache_mb": (float, None, "MB", "Memory for kernel values."),
}
COLUMNS = ("target", "ignore", "use", "text", "labels", "reading")
LINKS = ("groups", "time", "duplicates")
TRAINING = ("solver", "classifier", "params", "scale", "seed", "n_jobs")


def sharing(*shared: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these shared options, in place of its ``**given``. One that it declares itself stays its own."""

    def with_options(command: Callable[..., None]) -> Callable[..., None]:
        *own, _ = inspect.signature(command).parameters.values()
        for name in (name for name in _SHARED if name in shared and name not in [one.name for one in own]):
            kind, default, word, sentence = _SHARED[name]
            option = typer.Option(as_flag(name), *filter(None, [_SHORT.get(name)]), metavar=word, help=sentence)
            own.append(
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind | None, option]
                )
            )
        vars(command).update(__signature__=inspect.Signature(own))
        return command

    return with_options


def parsed(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return options as the arguments of the Python functions."""
    lists = {
        name: names(given[name])
        for name in ("ignore", "use", "text", "keep", "strategies", "kernels")
        if given.get(name)
    }
    lists |= {name: names(given[name]) for name in ("strategy", "kernel") if "," in (given.get(name) or "")}
    return {**given, **lists, "reading": _reading(given.get("reading")), "params": parameters(given.get("params"))}


def data_options(given: Mapping[str, Any]) -> DataOptions:
    """Return how to read DATA. A command that trains nothing needs no more, and so loads no scikit-learn."""
    from mcframe.reading.options import DataOptions

    return DataOptions.of(
        **{name: value for name, value in parsed(given).items() if name in DataOptions.__annotations__}
    )


def request_of(given: Mapping[str, Any], **others: Any) -> Request:
    """Return the request that some options make."""
    from mcframe.search.request import Request

    return Request.of(parsed({**given, **others}))


def _reading(given: Sequence[str] | None) -> dict[str, Any]:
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


def wants_json(output: str) -> bool:
    """Whether ``--format`` asks for JSON, where a table is the only other choice."""
    if output not in ("table", "json"):
        raise unknown("format", output, ("table", "json"))
    return output == "json"


def names(text: str | None) -> list[str]:
    """The items of a comma-separated list."""
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def parameters(given: Sequence[str] | None) -> dict[str, list[Any]]:
    """The values of each ``-p NAME=V,V``."""
    parsed: dict[str, list[Any]] = {}
    for text in given or ():
        from mcframe.search.candidates import Written, parse_value  # Only a command that trains needs these.

        name, _, values = (part.strip() for part in text.partition("="))
        if not name or not names(values):
            raise InputError(f"-p takes NAME=VALUE or NAME=V1,V2, such as C=1,10, not {text!r}.")
        if name == "class_weight" and ":" in values:
            pairs = (item.rpartition(":") for item in names(values.strip("{}")))
            found: list[Any] = [{label.strip(" '\""): parse_value(weight) for label, _, weight in pairs}]
        else:
            found = list(map(Written, names(values)))
        parsed.setdefault(name, []).extend(found)
    return parsed


def as_flag(name: str, *value: Any) -> str:
    """Write an argument as a flag, with its value if one is given: ``--sample``, or ``--reading header=no``."""
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if not value or value[0] is ...:
        return flag
    if isinstance(value[0], Mapping):
        return " ".join(f"{flag} {key}={_as_text(item, name)}" for key, item in value[0].items())
    return f"{flag} {_as_text(value[0], name)}"


def _as_text(value: Any, name: str) -> str:
    if isinstance(value, bool):
        return ("yes" if value else "no") if name == "reading" else str(value).lower()
    if name == "reading" and isinstance(value, list):  # Cells and names, which a shell might split or expand.
        return ",".join(repr(item) if "'" in item else f"'{item}'" for item in map(str, value))
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
