"""``mcframe compare``."""

from typing import Annotated

import typer

import mcframe
from mcframe.cli import options
from mcframe.cli.console import print_json, print_notes, progress_bar


def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help=options.DATA_HELP)],
    test: options.Test = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    groups: options.Groups = None,
    strategies: options.Strategies = None,
    kernels: options.Kernels = "rbf",
    solver: options.Solver = "smo",
    classifier: options.Classifier = "svm",
    params: options.Params = None,
    scale: options.Scale = "standard",
    metric: options.Metric = "accuracy",
    folds: Annotated[int | None, typer.Option(metavar="K", help="Folds.  [default: 5, or the customary split]")] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cache_mb: options.CacheMb = None,
    output: Annotated[str, typer.Option("--format", help="table or json.")] = "table",
) -> None:
    """Compare multiclass strategies on your data."""
    from rich.console import Console

    from mcframe.report.terminal import show

    datasets = [mcframe.read(one, target=target, ignore=options.names(ignore), groups=groups) for one in data]
    with progress_bar() as progress:
        result = mcframe.compare(
            datasets,
            test=test,
            strategies=options.names(strategies) or None,
            kernels=options.names(kernels),
            solver=solver,
            classifier=classifier,
            params=options.parameters(params),
            scale=scale,
            metric=metric,
            folds=folds,
            seed=seed,
            n_jobs=jobs,
            cache_mb=cache_mb,
            progress=progress,
        )
    print_notes(result.notes)
    if output == "json":
        print_json(result.to_dict())
    else:
        show(result, Console())
