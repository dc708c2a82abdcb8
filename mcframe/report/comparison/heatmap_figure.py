"""A shaded table of the report as a figure, for a paper."""

from matplotlib.collections import PatchCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from rich.cells import cell_len

from mcframe.report import style
from mcframe.report.style import plain, plain_lines, styled
from mcframe.report.table import Shade, Table

_FONT_SIZE = 9
#: In inches, at that size.
_LETTER, _LINE = 0.08, 0.16
#: Headings with more letters than this, and than their cells, are turned.
_LONGEST_LEVEL = 10


@styled()
def heatmap_figure(table: Table, down: str, across: str, title: str = "") -> Figure:
    """Draw the cells with their text. ``down`` says what the rows are, and ``across`` what the columns are.

    The figure is just the cells, so it must be saved with a tight bounding box that takes in the labels.
    """
    names, *columns = table.columns
    labels, headings = [plain_lines(name) for name in names.cells], [plain_lines(c.heading) for c in columns]
    letters = max(3, *(len(cell) for column in columns for cell in column.cells))
    longest = max(cell_len(column.heading) for column in columns)
    turned = longest > max(letters, _LONGEST_LEVEL if len(columns) <= 8 else 0)
    width = 0.1 + (max(_LETTER * letters, _LINE * _most_lines(headings)) if turned else _LETTER * max(letters, longest))
    height = 0.14 + _LINE * _most_lines(labels)
    figure = Figure(figsize=(width * len(columns), height * len(labels)), facecolor="white")
    axes, shaded = figure.add_axes((0, 0, 1, 1)), []
    for x, column in enumerate(columns):
        for y, (cell, shade) in enumerate(zip(column.cells, column.shades, strict=True)):
            corner, picked = (x - 0.5, y - 0.5), shade.kind == "picked"
            if shade.strength:
                shaded.append(Rectangle(corner, 1, 1, facecolor=_colour(shade), edgecolor="white", linewidth=0.5))
            if picked:
                axes.add_patch(Rectangle(corner, 1, 1, fill=False, color=style.INK, clip_on=False, zorder=3))
            if cell:
                weight = "bold" if picked else "normal"
                axes.text(
                    x, y, cell, ha="center", va="center_baseline", size=_FONT_SIZE, weight=weight, in_layout=False
                )
    axes.add_collection(PatchCollection(shaded, match_original=True))
    axes.set_xticks(range(len(columns)), headings, size=_FONT_SIZE, rotation=90 * turned, multialignment="right")
    axes.set_yticks(range(len(labels)), labels, size=_FONT_SIZE)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(labels) - 0.5, -0.5))
    axes.set(xlabel=plain(across), ylabel=plain(down), title=plain(title))
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color=style.FAINT)
    return figure


def _most_lines(labels: list[str]) -> int:
    return 1 + max(label.count("\n") for label in labels)


def _colour(shade: Shade) -> tuple[float, float, float]:
    """Mix white with the page's colour for this shade. It is opaque, since some publishers refuse transparency."""
    colour, most = (style.RED, 0.65) if shade.kind == "wrong" else (style.BLUE, 0.5)
    red, green, blue = (1 - most * shade.strength * (1 - part) for part in to_rgb(colour))
    return red, green, blue
