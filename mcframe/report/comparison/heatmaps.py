"""The shaded tables of the report: confusion, recall and the search surface. As HTML they reflow and stay text."""

from collections.abc import Sequence
from typing import Any

from mcframe.report.comparison.tables import Units, value_text
from mcframe.report.records import Row
from mcframe.report.table import Column, Shade, Table
from mcframe.runtime.errors import printable

#: With more classes than this, a matrix is too large to read and the commonest mistakes take its place.
MATRIX_CLASSES = 40
_MISTAKES = 20


#: The text of a cell, and its background.
_Shaded = tuple[str, Shade]
_EMPTY: _Shaded = "", Shade()


def _shaded_table(corner: str, headings: Sequence[str], lines: Sequence[tuple[str, Sequence[_Shaded]]]) -> Table:
    """Build a table from the name and the cells of each line."""
    columns = [
        Column(heading, [cells[k][0] for _, cells in lines], shades=[cells[k][1] for _, cells in lines])
        for k, heading in enumerate(headings)
    ]
    return Table([Column(corner, [name for name, _ in lines], numeric=False), *columns])


def confusion_grid(row: Row, classes: Sequence[str]) -> Table:
    """Count predictions by true and predicted class, shaded by their fraction of the true class."""
    names = list(map(printable, classes))
    if len(names) > MATRIX_CLASSES:
        mistakes = [(n, i, j) for i, line in enumerate(row.confusion) for j, n in enumerate(line) if n and i != j]
        worst = sorted(mistakes, key=lambda mistake: -mistake[0])[:_MISTAKES]
        return _shaded_table(
            "commonest mistakes: true → predicted",
            ["rows"],
            [(f"{names[i]} → {names[j]}", [(f"{n:,}", Shade(n / worst[0][0], "wrong"))]) for n, i, j in worst],
        )
    lines = [
        [
            (f"{n:,}", Shade((n / sum(line)) ** 0.5, "" if i == j else "wrong")) if n else _EMPTY
            for j, n in enumerate(line)
        ]
        for i, line in enumerate(row.confusion)
    ]
    return _shaded_table("true ↓ predicted →", names, list(zip(names, lines, strict=True)))


def recall_grid(rows: Sequence[Row], classes: dict[str, int]) -> Table:
    """Return the fraction of each class that each candidate got right, shaded by what it missed."""
    lines = [
        (
            printable(name),
            [(f"{count:,}", Shade())]
            + [_EMPTY if (r := row.recall[k]) is None else (f"{100 * r:.1f}", Shade(1 - r, "wrong")) for row in rows],
        )
        for k, (name, count) in enumerate(classes.items())
    ]
    return _shaded_table("class", ["rows", *(printable(row.name) for row in rows)], lines)


def searched_parameters(row: Row) -> list[str]:
    """Return the names of the parameters that a candidate's search varied."""
    return list(dict.fromkeys(name for setting in row.search for name in setting.params))


def search_grid(row: Row, units: Units) -> Table:
    """Return the inner score of each setting: the last parameter runs across, and the others down."""
    *down, across = searched_parameters(row)
    scores = [setting.score for setting in row.search]
    cells: dict[tuple[str, str], _Shaded] = {}
    for setting in sorted(row.search, key=lambda setting: [_rank(setting.params.get(name)) for name in down]):
        line = ", ".join(value_text(setting.params.get(name)) for name in down)
        shade = (setting.score - min(scores)) / (max(scores) - min(scores) or 1)
        text = units.number(setting.score, coarse=True)
        cells[line, value_text(setting.params.get(across))] = text, Shade(shade**2, "picked" if setting.chosen else "")
    values = sorted((setting.params.get(across) for setting in row.search), key=_rank)
    headings = list(dict.fromkeys(map(value_text, values)))
    lines = dict.fromkeys(line for line, _ in cells)
    return _shaded_table(
        f"{', '.join(down)} ↓ {across} →" if down else f"{across} →",
        headings,
        [(line, [cells.get((line, heading), _EMPTY) for heading in headings]) for line in lines],
    )


def _rank(value: Any) -> tuple[bool, Any]:
    number = isinstance(value, int | float)
    return not number, value if number else str(value)
