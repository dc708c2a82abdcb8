"""The splits of Jackson's iris experiment, and its figures."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcframe
from mcframe.report.style import BLUE, GREY, ORANGE, new_figure
from mcframe.report.text_table import percent
from mcframe.runtime.arrays import Array
from mcframe.studies.papers.reproduction import Drawing
from mcframe.studies.plots.panel import draw_regions, draw_rows, legend_entries, look_of, mesh_around

_TRAINING_ROWS = 120
_VALIDATION_ROWS = 40
_SURFACE_CELLS = 110
_SIZES, _MOST_SPLITS, _RANDOM_DRAWS = (3, 6, 9, 15, 30, 60), 30, 5


@dataclass(frozen=True, eq=False)
class IrisSplit:
    """Training and held-out flowers, on the two principal components of the training flowers."""

    X: Array
    y: Array
    X_test: Array
    y_test: Array
    #: The four measurements of the training flowers.
    measurements: Array

    def fit(self, theta: float | None, gamma: float) -> Any:
        """The multiclass SVM with kernel densities; or, with no theta, the Bayes classifier."""
        strategy, options = ("parzen", {}) if theta is None else ("kernel-density", {"theta": theta, "priors": False})
        return mcframe.make(strategy, gamma=gamma, n_jobs=1, **options).fit(self.X, self.y)

    def measure(self, theta: float | None, gamma: float) -> tuple[int, float, float]:
        """The support count, and the accuracies on the training and on the held-out flowers."""
        model = self.fit(theta, gamma)
        train, test = (np.mean(model.predict(X) == y) for X, y in ((self.X, self.y), (self.X_test, self.y_test)))
        return model.support_.size, float(train), float(test)

    def partitions(self, count: int, seed: int) -> list["IrisSplit"]:
        """Table 1's partitions of the training flowers: 80 to train and 40 to validate."""
        cuts = StratifiedShuffleSplit(count, test_size=_VALIDATION_ROWS, random_state=seed).split(self.X, self.y)
        return [IrisSplit(self.X[a], self.y[a], self.X[b], self.y[b], self.measurements[a]) for a, b in cuts]


def iris_splits(count: int, seed: int) -> list[IrisSplit]:
    """Random splits with 40 flowers of each species to train, and 10 to test."""
    data, splitter = mcframe.read("iris"), StratifiedShuffleSplit(count, train_size=_TRAINING_ROWS, random_state=seed)
    splits = []
    for train, test in splitter.split(data.X, data.y):
        projection = make_pipeline(StandardScaler(), PCA(2)).fit(data.X[train])
        X = projection.transform(data.X)
        splits.append(IrisSplit(X[train], data.y[train], X[test], data.y[test], data.X[train]))
    return splits


def iris_drawings(
    split: IrisSplit, gamma: float, thetas: Sequence[float], search: Sequence[Mapping[str, float]]
) -> list[Drawing]:
    """The figures, numbered as in the paper. ``search`` has the means at each of ``thetas``."""
    bayes, regions = split.fit(None, gamma), functools.partial(_regions, split)
    return [
        Drawing("1-projection", "Figure 1. The training flowers before and after projection.", lambda: _data(split)),
        Drawing(
            "2-densities",
            "Figure 2. The kernel density of the inputs of each species.",
            lambda: _surfaces(split, _densities(split, bayes, gamma), "density"),
        ),
        Drawing(
            "3-probabilities",
            "Figure 3. The probability of each species, given the input. The three surfaces sum to 1.",
            lambda: _surfaces(split, bayes.predict_proba(_grid(split)), "probability"),
        ),
        Drawing(
            "4-maximum",
            "Figure 4. The largest of the three probabilities. Its valleys are where the species is in doubt.",
            lambda: _maximum(split, bayes),
        ),
        Drawing(
            "5-rule",
            "Figure 5. The Bayes classifier's rule.",
            lambda: _plane(split, bayes, "The most probable species"),
        ),
        Drawing("6-bayes", "Figure 6. The Bayes classifier, with the training flowers.", lambda: regions(None, gamma)),
        Drawing("7-theta-0.3", "Figure 7. The multiclass SVM with θ = 0.3.", lambda: regions(0.3, gamma)),
        Drawing("8-theta-3", "Figure 8. The multiclass SVM with θ = 3.", lambda: regions(3.0, gamma)),
        Drawing("search", "The search over θ: means over all partitions.", lambda: _search(thetas, search)),
    ]


def _data(split: IrisSplit) -> Figure:
    figure, classes = new_figure(10, 3.6), np.unique(split.y)
    views = (
        (split.measurements[:, :2], "sepal length (cm)", "sepal width (cm)", "Sepals"),
        (split.measurements[:, 2:], "petal length (cm)", "petal width (cm)", "Petals"),
        (split.X, "PC1", "PC2", "Two principal components"),
    )
    for ax, (points, x, y, title) in zip(figure.subplots(1, 3), views, strict=True):
        draw_rows(ax, points, split.y, classes)
        ax.set(xlabel=x, ylabel=y, title=title)
    figure.legend(handles=legend_entries(classes), loc="outside lower center", ncols=3)
    return figure


def _grid(split: IrisSplit) -> Array:
    return mesh_around(split.X, _SURFACE_CELLS).reshape(-1, 2)


def _densities(split: IrisSplit, bayes: Any, gamma: float) -> Array:
    """One column a species. In two dimensions exp(−gamma r²) has the integral π/gamma."""
    values = bayes.kernel_(_grid(split), split.X) * gamma / np.pi
    return np.column_stack([values[:, split.y == label].mean(axis=1) for label in bayes.classes_])


def _surface(ax: Any, split: IrisSplit, heights: Array, colours: Any, label: str) -> Any:
    x, y, z = (values.reshape(_SURFACE_CELLS, -1) for values in (*_grid(split).T, heights))
    # Thousands of facets would make a page megabytes long, so they go in as one image.
    whole = {"rcount": _SURFACE_CELLS, "ccount": _SURFACE_CELLS, "antialiased": False, "rasterized": True}
    surface = ax.plot_surface(x, y, z, cmap=colours, **whole)
    ax.view_init(elev=38, azim=-68)
    ax.set(xlabel="PC1", ylabel="PC2", zlabel=label)
    ax.locator_params(nbins=3)
    ax.set(xticks=[-2, 0, 2], yticks=[-2, 0, 2])
    ax.tick_params(pad=0)
    ax.set_box_aspect((4, 4, 2.4), zoom=0.9)
    return surface


def _surfaces(split: IrisSplit, heights: Array, label: str) -> Figure:
    figure = new_figure(10.5, 3.5)
    figure.set_layout_engine("none")  # Automatic layout does not see the labels of three-dimensional axes.
    for number, species in enumerate(np.unique(split.y)):
        ax: Any = figure.add_axes((number / 3 - 0.01, 0.06, 0.3, 0.92), projection="3d", facecolor="none")
        colours = LinearSegmentedColormap.from_list(species, ["#d5dae0", look_of(number)[0]])
        _surface(ax, split, heights[:, number], colours, label)
        ax.set_zlim(0, heights.max())
        ax.set_title(species, y=0.98)
    return figure


def _maximum(split: IrisSplit, bayes: Any) -> Figure:
    figure = new_figure(6.4, 4.6)
    ax: Any = figure.add_subplot(projection="3d")
    surface = _surface(ax, split, bayes.predict_proba(_grid(split)).max(axis=1), "cividis", "largest probability")
    ax.view_init(elev=42, azim=-80)
    figure.colorbar(surface, shrink=0.6, pad=0.06, label="largest probability")
    return figure


def _plane(split: IrisSplit, model: Any, title: str, **marks: bool) -> Figure:
    figure = new_figure(6.4, 4.6)
    ax = figure.subplots()
    draw_regions(ax, model.predict, split.X, model.classes_, named=not marks)
    ax.set(xlabel="PC1", ylabel="PC2", title=title)
    if marks:
        entries = legend_entries(model.classes_, **marks)
        figure.legend(
            handles=entries, loc="outside lower center", ncols=6, fontsize=9, handletextpad=0, columnspacing=0.8
        )
    return figure


def _regions(split: IrisSplit, theta: float | None, gamma: float) -> Figure:
    model, (support, train, test) = split.fit(theta, gamma), split.measure(theta, gamma)
    name = "Bayes classifier:" if theta is None else f"θ = {theta:g}: {support} support vectors,"
    title = f"{name} {percent(train, 1)}% on training, {percent(test, 1)}% on test"
    figure = _plane(split, model, title, support=theta is not None, errors=True)
    marked = None if theta is None else model.support_
    draw_rows(figure.axes[0], split.X, split.y, model.classes_, marked, model.predict(split.X) != split.y)
    return figure


def _search(thetas: Sequence[float], means: Sequence[Mapping[str, float]]) -> Figure:
    figure = new_figure(9, 3.4)
    scores, support = figure.subplots(1, 2)
    scores.plot(thetas, [100 * mean["train_score"] for mean in means], "o-", color=BLUE, label="training")
    scores.plot(thetas, [100 * mean["test_score"] for mean in means], "s--", color=ORANGE, label="validation")
    scores.legend()
    support.plot(thetas, [mean["support_vectors"] for mean in means], "o-", color=BLUE)
    for ax, label in ((scores, "accuracy (%)"), (support, "support vectors, of 80 rows")):
        ax.set(xscale="log", xlabel="θ", ylabel=label)
        ax.set_xticks(thetas, [f"{theta:g}" for theta in thetas])
        ax.minorticks_off()
    return figure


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
