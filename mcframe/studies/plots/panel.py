"""Drawing one panel: the regions, the margins and the rows.

A row of class c is a support vector of machine m if y f(x) ≤ 1, where y = ±1 is the side that c is on. So the line on
which the least y f(x) over the class's machines is 1 parts its support vectors from its other rows. It is made of
pieces of those machines' margins. In full, the pair machines of N classes would have N(N − 1) such lines, most of them
far from any boundary.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from scipy import ndimage, sparse

from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.prediction.predict import decisions
from mcframe.model.classifier import MulticlassClassifier
from mcframe.report.style import BLACK, GREY, INK, MARKERS, PALETTE, plain
from mcframe.runtime.arrays import Array

#: Black and the cross are kept for the marks of errors.
_COLOURS = [colour for colour in PALETTE if colour != BLACK]
_SHAPES = [marker for marker in MARKERS if marker != "X"]
_CELLS = 300
_TINT = 0.25
#: Decision values are smooth, so their contours need fewer cells than the regions do.
_MARGIN_CELLS = 150
#: The decision values that are held at once.
_VALUES = 4_000_000


def look_of(number: int) -> tuple[str, str]:
    """The colour and the marker of a class. No two of the first 42 classes have both the same."""
    return _COLOURS[number % len(_COLOURS)], _SHAPES[number % len(_SHAPES)]


def mesh_around(points: Array, cells: int = _CELLS) -> Array:
    """A grid of shape (cells, cells, 2) that covers the points, with a border."""
    low, high = points.min(axis=0), points.max(axis=0)
    border = 0.06 * np.where(high > low, high - low, 1)
    return np.stack(np.meshgrid(*np.linspace(low - border, high + border, cells).T), axis=-1)


def draw_regions(
    ax: Axes, predict: Callable[[Array], Array], points: Array, classes: Array, named: bool = False
) -> None:
    """Tint the plane around the points by the label that ``predict`` gives. ``classes`` are the sorted labels.

    A region carries its name if that is asked for, or if there are so many classes that colours repeat.
    """
    mesh = mesh_around(points)
    regions = np.searchsorted(classes, predict(mesh.reshape(-1, 2))).reshape(mesh.shape[:2])
    x, y = mesh[0, :, 0], mesh[:, 0, 1]
    tints = 1 - _TINT * (1 - np.array([to_rgb(look_of(number)[0]) for number in range(classes.size)]))
    ax.imshow(tints[regions], extent=(x[0], x[-1], y[0], y[-1]), origin="lower", aspect="auto")
    for number in np.unique(regions) if np.ptp(regions) else ():
        inside = regions == number
        # The slight blur rounds off the grid's steps.
        ax.contour(x, y, ndimage.gaussian_filter(inside.astype(float), 0.8), [0.5], colors=GREY, linewidths=0.6)
        if named or classes.size > len(_COLOURS):
            depth = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
            if depth.max() > _CELLS / 50:
                row, column = divmod(int(depth.argmax()), x.size)
                box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
                name = plain(classes[number], 10)
                ax.text(x[column], y[row], name, ha="center", va="center", size=8, bbox=box, zorder=6, clip_on=True)
    ax.spines[["top", "right"]].set_visible(True)


def draw_margins(
    ax: Axes, least: Callable[[Array], Array], predict: Callable[[Array], Array], points: Array, classes: Array
) -> None:
    """Draw a dashed line in each class's region, where its column of ``least`` is 1."""
    mesh = mesh_around(points, _MARGIN_CELLS)
    values = least(mesh.reshape(-1, 2)).reshape(*mesh.shape[:2], -1)
    regions = predict(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    for number, label in enumerate(classes):
        # The region is widened a little, or a margin that is narrower than a cell would have gaps.
        outside = ~ndimage.binary_dilation(regions == label, iterations=2) | np.isnan(values[..., number])
        own = np.ma.masked_array(values[..., number], outside)
        if own.count() and own.min() < 1 < own.max():
            darker = tuple(0.75 * part for part in to_rgb(look_of(number)[0]))
            ax.contour(mesh[..., 0], mesh[..., 1], own, [1], colors=[darker], linewidths=1, linestyles="dashed")


def draw_rows(
    ax: Axes, points: Array, labels: Array, classes: Array, support: Array | None = None, wrong: Array | None = None
) -> None:
    """Mark each row by its class. A support vector is filled and outlined, and a wrong row is crossed."""
    size = float(np.clip(70 / np.sqrt(len(points)), 3, 7))
    filled = np.ones(len(points), bool) if support is None else np.isin(np.arange(len(points)), support)
    for number, label in enumerate(classes):
        colour, marker = look_of(number)
        own = labels == label
        ax.plot(*points[own & ~filled].T, marker, ms=size, color=colour, markerfacecolor="white", zorder=3)
        outline = "white" if support is None else INK
        ax.plot(*points[own & filled].T, marker, ms=size, color=colour, mec=outline, mew=0.5, zorder=4)
    if wrong is not None:
        ax.plot(*points[wrong].T, "x", ms=1.2 * size, color=BLACK, mew=size / 5, zorder=5)


def legend_entries(
    classes: Sequence[Any] | Array, support: bool = False, errors: bool = False, margins: bool = False
) -> list[Line2D]:
    """What the marks of `draw_rows` and the lines of `draw_margins` mean."""

    def entry(label: str, colour: str, marker: str, **more: Any) -> Line2D:
        return Line2D([], [], linestyle="", color=colour, marker=marker, label=label, **more)

    entries = [entry(plain(label, 20), *look_of(number)) for number, label in enumerate(classes)]
    if support:
        entries.append(entry("support vector", GREY, "o", markeredgecolor=INK))
        entries.append(entry("other row", GREY, "o", markerfacecolor="white"))
    if margins:
        entries.append(Line2D([], [], linestyle="dashed", linewidth=1, color=INK, label="margin"))
    return [*entries, entry("error", BLACK, "x")] if errors else entries


@dataclass(frozen=True, eq=False)
class Margins:
    """A model's two-class machines, and the classes on their sides."""

    machines: list[KernelMachines]
    #: One row per class and one column per machine: +1 or −1, or 0 where the class has no support vector in it.
    sides: Array
    block_rows: int

    def least(self, X: Array) -> Array:
        """Return the least y f(x) of each row for each class, or NaN for a class that is in no machine."""
        least = np.full((len(X), len(self.sides)), np.nan)
        step = max(1, _VALUES // self.sides.shape[1])
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            values = np.hstack([decisions(own, X[block], self.block_rows) for own in self.machines])
            for number, sides in enumerate(self.sides):
                if sides.any():
                    least[block, number] = (values[:, sides != 0] * sides[sides != 0]).min(axis=1)
        return least


def margins_of(model: Any, labels: Array) -> Margins | None:
    """Find the margins of a model that was trained on rows with these labels, if it is made of two-class SVMs.

    The sides are read from the signs of the coefficients, which works for a plugin's strategy too.
    """
    if not (isinstance(model, MulticlassClassifier) and model.strategy_.uses_classifier):
        return None
    numbers, machines, sides = np.searchsorted(model.classes_, labels), [], []
    for own in model.fit_.machines:
        if not isinstance(own, KernelMachines) or own.support is None:
            return None
        coefficients = sparse.coo_array(own.coefficients)
        positive, negative = np.zeros((2, model.classes_.size, len(own)), bool)
        for side, chosen in (positive, coefficients.data > 0), (negative, coefficients.data < 0):
            side[numbers[own.support[coefficients.col[chosen]]], coefficients.row[chosen]] = True
        if (positive & negative).any():  # A least-squares machine has rows that pull either way, and no margin.
            return None
        machines.append(own)
        sides.append(positive.astype(int) - negative)
    return Margins(machines, np.hstack(sides), model.fit_.block_rows) if machines else None
