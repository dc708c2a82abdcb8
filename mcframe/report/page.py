"""Self-contained HTML pages, and the comparison's page with its heat maps, which as tables reflow and stay text."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
from markupsafe import Markup

import mcframe
from mcframe.report import summary
from mcframe.report.records import DataSummary, Explanation, ResultData, Row
from mcframe.report.summary import Units, value_text
from mcframe.report.text_table import Shade, TextColumn, TextTable
from mcframe.runtime.errors import printable, printable_lines

#: With more classes than this, a matrix is too large to read and the commonest mistakes take its place.
_MATRIX_CLASSES = 40
_MISTAKES = 20

#: The text of a cell, and its background.
_Shaded = tuple[str, Shade]
_EMPTY: _Shaded = "", Shade()


def _spelt_out(value: Any) -> Any:
    return printable_lines(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("mcframe.report"),
        autoescape=True,
        finalize=_spelt_out,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_page(template: str, **context: Any) -> str:
    """Fill a template. All text is escaped, but for what `style.inline_svg` returns. ``title`` names the page."""
    return _environment().get_template(template).render(version=mcframe.__version__, summary=summary, **context)


def comparison_page(result: ResultData, explanations: Sequence[Explanation | None] = ()) -> str:
    """Write the report, with its tables and figures, and with any explanation of each data set's recommendation."""
    from mcframe.report import figures, style  # matplotlib takes half a second to load, and a notebook needs none.

    names, pairs = [data.name for data in result.datasets], itertools.zip_longest(result.datasets, explanations)
    return render_page(
        "comparison.html",
        title=f"Multiclass methods on {', '.join(names) if len(names) <= 3 else f'{len(names)} data sets'}",
        result=result,
        units=Units(result.settings.metric),
        details=[_details(result, data, explained) for data, explained in pairs],
        figures=figures,
        inline_svg=style.inline_svg,
    )


@dataclass(frozen=True)
class _Details:
    """The tables that the page shows of one data set beyond its scores and costs."""

    recall: TextTable
    #: By the names of the candidates that share it, with the recommended one first.
    confusion: list[tuple[str, TextTable]]
    search: list[tuple[str, TextTable]]
    #: Each is None where there is nothing to show.
    misses: TextTable | None
    explained: Explanation | None


def _details(result: ResultData, data: DataSummary, explained: Explanation | None) -> _Details | None:
    rows, units = summary.scored_rows(result, data), Units(result.settings.metric)
    if not rows:
        return None
    chosen_first = sorted(rows, key=lambda row: not summary.is_recommended(row, data))
    return _Details(
        _recall_grid(rows, data.classes),
        _merged([(row.name, _confusion_grid(row, list(data.classes))) for row in chosen_first]),
        _merged([(row.name, _search_grid(row, units)) for row in chosen_first if row.search]),
        _miss_table(explained) if explained and explained.misses else None,
        explained,
    )


def _merged(named: list[tuple[str, TextTable]]) -> list[tuple[str, TextTable]]:
    """Return each grid once, under the names of all that have it."""
    distinct = [grid for number, (_, grid) in enumerate(named) if all(grid != other for _, other in named[:number])]
    return [(", ".join(name for name, own in named if own == grid), grid) for grid in distinct]


def _miss_table(explained: Explanation) -> TextTable:
    """Tabulate the rows that were missed most confidently."""
    misses = explained.misses
    columns = [
        TextColumn("row", [f"{miss.row:,}" for miss in misses]),
        TextColumn("label", [miss.label for miss in misses], numeric=False),
        TextColumn("predicted", [miss.predicted for miss in misses], numeric=False),
        TextColumn("confidence", [f"{miss.confidence:.2f}" for miss in misses]),
        TextColumn("cells", [miss.cells for miss in misses], numeric=False),
    ]
    return TextTable([column for column in columns if any(column.cells)])


def _shaded_table(corner: str, headings: Sequence[str], lines: Sequence[tuple[str, Sequence[_Shaded]]]) -> TextTable:
    """Build a table from the name and the cells of each line."""
    columns = [
        TextColumn(heading, [cells[k][0] for _, cells in lines], shades=[cells[k][1] for _, cells in lines])
        for k, heading in enumerate(headings)
    ]
    return TextTable([TextColumn(corner, [name for name, _ in lines], numeric=False), *columns])


def _confusion_grid(row: Row, classes: Sequence[str]) -> TextTable:
    """Count predictions by true and predicted class, shaded by their fraction of the true class."""
    names = list(map(printable, classes))
    if len(names) > _MATRIX_CLASSES:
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


def _recall_grid(rows: Sequence[Row], classes: dict[str, int]) -> TextTable:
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


def _search_grid(row: Row, units: Units) -> TextTable:
    """Return the inner score of each setting: the last parameter runs across, and the others down."""
    *down, across = dict.fromkeys(name for setting in row.search for name in setting.params)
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
