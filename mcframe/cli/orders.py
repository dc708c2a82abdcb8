"""``mcframe orders``."""

from typing import Annotated, Any

import typer

import mcframe
from mcframe.cli import options
from mcframe.cli.console import print_json, print_notes, print_text, progress_bar
from mcframe.errors import unknown

Format = Annotated[str, typer.Option("--format", metavar="FORMAT", help="table or json.")]


def wants_json(output: str) -> bool:
    """Whether ``--format`` asks for JSON, where a table is the only other choice."""
    if output not in ("table", "json"):
        raise unknown("format", output, ("table", "json"))
    return output == "json"


def read_data(
    data: str, target: str | None, ignore: str | None, use: str | None, reading: list[str] | None, groups: str | None
) -> Any:
    """The data set that DATA and the options for reading it mean."""
    ignored, used = options.names(ignore), options.names(use)
    return mcframe.read(data, target=target, ignore=ignored, use=used, groups=groups, reading=options.reading(reading))


def orders(
    data: options.Data,
    test: options.Test = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    reading: options.Reading = None,
    groups: options.Groups = None,
    strategies: options.Strategies = None,
    kernels: options.Kernels = "rbf",
    solver: options.Solver = "smo",
    classifier: options.Classifier = "svm",
    params: options.Params = None,
    count: Annotated[int, typer.Option("--orders", metavar="N", help="Random class orders.")] = 50_000,
    scale: options.Scale = "standard",
    metric: options.Metric = "accuracy",
    folds: Annotated[int | None, typer.Option(metavar="K", help="Folds.  [default: 5, or the customary split]")] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cache_mb: options.CacheMb = None,
    output: Format = "table",
) -> None:
    """Measure how much the order of the classes matters.

    Trains once, and replays each pairwise strategy (by default max-wins, adag and ddag) under random class orders.
    """
    from mcframe.report.order_tables import order_tables

    as_json, fixed = wants_json(output), options.parameters(params)
    dataset = read_data(data, target, ignore, use, reading, groups)
    with progress_bar() as progress:
        study = mcframe.orders(
            dataset,
            test=test,
            strategies=options.names(strategies) or None,
            kernels=options.names(kernels),
            solver=solver,
            classifier=classifier,
            params=fixed,
            orders=count,
            scale=scale,
            metric=metric,
            folds=folds,
            seed=seed,
            n_jobs=jobs,
            cache_mb=cache_mb,
            progress=progress,
        )
    print_notes(study.notes)
    if as_json:
        print_json(study.to_dict())
    else:
        print_text(order_tables(study) + "\n")
