"""The shaded tables of the report: confusion, recall and the search surface. As HTML they reflow and stay text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcframe.comparison.records import Row
from mcframe.comparison.rendering.tables import Units, value_text
from mcframe.report.escaping import printable

#: With more classes than this, a matrix is too large to read and the commonest mistakes take its place.
MATRIX_CLASSES = 40
_MISTAKES = 20


@dataclass(frozen=True)
class Cell:
    """A figure, and how strongly it is shaded, from 0 to 1."""

    text: str
    shade: float = 0.0
    #: A CSS class: "wrong" for mistakes, "picked" for a setting that was chosen.
    kind: str = ""


@dataclass(frozen=True)
class Grid:
    """A table with headings along both sides."""

    corner: str
    headings: list[str]
    lines: list[tuple[str, list[Cell]]]


def confusion_grid(row: Row, classes: Sequence[str]) -> Grid:
    """Held-out predictions by true and predicted class, shaded by their share of the true class."""
    names = list(map(printable, classes))
    if len(names) > MATRIX_CLASSES:
        mistakes = [(n, i, j) for i, line in enumerate(row.confusion) for j, n in enumerate(line) if n and i != j]
        worst = sorted(mistakes, key=lambda mistake: -mistake[0])[:_MISTAKES]
        return Grid(
            "commonest mistakes: true → predicted",
            ["rows"],
            [(f"{names[i]} → {names[j]}", [Cell(f"{n:,}", n / worst[0][0], "wrong")]) for n, i, j in worst],
        )
    lines = [
        [
            Cell(f"{n:,}", (n / sum(line)) ** 0.5, "" if i == j else "wrong") if n else Cell("")
            for j, n in enumerate(line)
        ]
        for i, line in enumerate(row.confusion)
    ]
    return Grid("true ↓ predicted →", names, list(zip(names, lines, strict=True)))


def recall_grid(rows: Sequence[Row], classes: dict[str, int]) -> Grid:
    """The share of each class that each candidate got right, shaded by what it missed."""
    lines = [
        (
            printable(name),
            [Cell(f"{count:,}")]
            + [Cell("") if (r := row.recall[k]) is None else Cell(f"{100 * r:.1f}", 1 - r, "wrong") for row in rows],
        )
        for k, (name, count) in enumerate(classes.items())
    ]
    return Grid("class", ["rows", *(printable(row.name) for row in rows)], lines)


def search_grid(row: Row, units: Units) -> Grid:
    """The inner score of each setting: the last parameter runs across, and the others down."""
    *down, across = dict.fromkeys(name for setting in row.search for name in setting.params)
    scores = [setting.score for setting in row.search]
    cells: dict[tuple[str, str], Cell] = {}
    for setting in sorted(row.search, key=lambda setting: [_rank(setting.params.get(name)) for name in down]):
        line = ", ".join(value_text(setting.params.get(name)) for name in down)
        shade = (setting.score - min(scores)) / (max(scores) - min(scores) or 1)
        text = units.number(setting.score, coarse=True)
        cells[line, value_text(setting.params.get(across))] = Cell(text, shade**2, "picked" if setting.chosen else "")
    values = sorted((setting.params.get(across) for setting in row.search), key=_rank)
    headings = list(dict.fromkeys(map(value_text, values)))
    lines = dict.fromkeys(line for line, _ in cells)
    return Grid(
        f"{', '.join(down)} ↓ {across} →" if down else f"{across} →",
        headings,
        [(line, [cells.get((line, heading), Cell("")) for heading in headings]) for line in lines],
    )


def _rank(value: Any) -> tuple[bool, Any]:
    number = isinstance(value, int | float)
    return not number, value if number else str(value)
