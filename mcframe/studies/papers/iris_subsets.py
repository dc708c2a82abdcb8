"""Beyond Jackson's paper: accuracy against the size of the support, for the open problem of its section 6."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

import mcframe
from mcframe.report.style import BLUE, GREY, ORANGE, new_figure
from mcframe.studies.papers.iris_splits import IrisSplit
from mcframe.studies.papers.reproduction import Drawing

_SIZES, _MOST_SPLITS, _RANDOM_DRAWS = (3, 6, 9, 15, 30, 60), 30, 5


def subsets_drawing(splits: Sequence[IrisSplit], gamma: float, thetas: Sequence[float], seed: int) -> Drawing:
    """Return the figure, whose models are fitted only if it is drawn."""
    splits = splits[:_MOST_SPLITS]
    caption = (
        "Beyond the paper. Its section 6 asks for the support set of a given size with the best expected accuracy, "
        "which best-subset searches for. Beside it are random sets of that size, and the paper's own method at each "
        f"θ. Each mark is a mean over {len(splits)} splits."
    )
    return Drawing("subsets", caption, lambda: _figure(splits, gamma, thetas, seed))


def _figure(splits: Sequence[IrisSplit], gamma: float, thetas: Sequence[float], seed: int) -> Figure:
    rng = np.random.default_rng(seed)

    def chosen(split: IrisSplit, size: int) -> float:
        model = mcframe.make("best-subset", vectors=size, gamma=gamma, n_jobs=1)
        return model.fit(split.X, split.y).score(split.X_test, split.y_test)

    def random(split: IrisSplit, size: int) -> float:
        rows = np.concatenate([rng.permutation(np.flatnonzero(split.y == c))[: size // 3] for c in np.unique(split.y)])
        model = mcframe.make("parzen", gamma=gamma, n_jobs=1)
        return model.fit(split.X[rows], split.y[rows]).score(split.X_test, split.y_test)

    figure = new_figure(6.5, 3.8)
    axes = figure.subplots()
    for name, score, draws, look, colour in (
        ("best-subset", chosen, 1, "o-", BLUE),
        ("random subsets", random, _RANDOM_DRAWS, "^:", GREY),
    ):
        means = [100 * np.mean([score(split, size) for split in list(splits) * draws]) for size in _SIZES]
        axes.plot(_SIZES, means, look, color=colour, label=name)
    sizes, _, scores = np.mean([[split.measure(theta, gamma) for theta in thetas] for split in splits], axis=0).T
    axes.plot(sizes, 100 * scores, "s--", color=ORANGE, label=f"kernel-density, θ from {thetas[0]:g} to {thetas[-1]:g}")
    axes.set(xscale="log", xlabel="support vectors, of 120 rows", ylabel="test accuracy (%)", title="Beyond the paper")
    axes.set_xticks([*_SIZES, 120], map(str, [*_SIZES, 120]))
    axes.minorticks_off()
    axes.legend(loc="lower right")
    return figure
