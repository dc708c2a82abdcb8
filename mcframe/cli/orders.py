"""``mcframe orders``."""

from typing import Annotated

import typer

import mcframe
from mcframe.cli import options
from mcframe.cli.console import print_json, print_notes, print_text
from mcframe.runtime.progress import progress_bar


def orders(
    data: options.Data,
    test: options.Test = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    text: options.Text = None,
    labels: options.Labels = None,
    reading: options.Reading = None,
    groups: options.Groups = None,
    time: options.Time = None,
    duplicates: options.Duplicates = "auto",
    strategies: options.Strategies = None,
    kernels: options.Kernels = "rbf",
    solver: options.Solver = "smo",
    classifier: options.Classifier = "svm",
    params: options.Params = None,
    count: Annotated[int, typer.Option("--orders", metavar="N", help="Random class orders.")] = 50_000,
    scale: options.Scale = None,
    metric: options.Metric = "accuracy",
    folds: options.Folds = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cache_mb: options.CacheMb = None,
    output: options.Format = "table",
) -> None:
    """Measure how much the order of the classes matters.

    Trains once, and replays each pairwise strategy (by default max-wins, adag and ddag) under random class orders.
    """
    from mcframe.studies.orders.tables import order_tables

    as_json, fixed = options.wants_json(output), options.parameters(params)
    dataset = options.read_data(data, target, ignore, use, reading, groups, text, labels, time=time)
    with progress_bar() as progress:
        study = mcframe.orders(
            dataset,
            test=test,
            duplicates=duplicates,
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
