"""``mcframe plot``."""

from typing import Annotated

import typer

import mcframe
from mcframe.cli import options
from mcframe.cli.console import print_notes, print_text
from mcframe.runtime.errors import printable
from mcframe.runtime.progress import progress_bar


def plot(
    data: options.Data,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The figure: .png, .svg or .pdf.")
    ] = "regions.png",
    features: Annotated[
        str | None, typer.Option(metavar="COL,COL", help="The axes.  [default: two principal components]")
    ] = None,
    target: options.Target = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    text: options.Text = None,
    labels: options.Labels = None,
    reading: options.Reading = None,
    strategies: options.Strategies = None,
    kernels: options.Kernels = "rbf",
    solver: options.Solver = "smo",
    classifier: options.Classifier = "svm",
    params: options.Params = None,
    scale: options.Scale = None,
    sample: Annotated[int, typer.Option(metavar="ROWS", help="Use at most this many rows.")] = 1000,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Draw the decision regions of several strategies side by side.

    By default one-vs-rest, max-wins and kernel-density. Each is trained on just the two dimensions that are drawn.
    Of the settings that score alike, the one with the fewest support vectors is shown. Dashed lines are margins.
    """
    from mcframe.runtime.caught_warnings import warnings_as_notes
    from mcframe.studies.plots.regions import require_figure_path, save_figure

    require_figure_path(output)
    dataset = options.read_data(data, target, ignore, use, reading, None, text, labels)
    with warnings_as_notes() as warned, progress_bar() as progress:
        figure = mcframe.plot(
            dataset,
            strategies=options.names(strategies) or None,
            kernels=options.names(kernels),
            solver=solver,
            classifier=classifier,
            params=options.parameters(params),
            features=None if features is None else options.names(features),
            scale=scale,
            sample=sample,
            seed=seed,
            n_jobs=jobs,
            progress=progress,
        )
        save_figure(figure, output)
    print_notes(dict.fromkeys([*dataset.notes, *warned]))
    print_text(f"Wrote {printable(output)}.\n")
