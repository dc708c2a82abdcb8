"""A comparison as one self-contained HTML page."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from mcframe.report.comparison import heatmaps, tables
from mcframe.report.comparison.score_figures import cost_figure, importance_figure, ranks_figure, scores_figure
from mcframe.report.comparison.size_figure import has_sizes, sizes_figure
from mcframe.report.page import render_page
from mcframe.report.records import DataSummary, Explanation, ResultData
from mcframe.report.style import inline_svg
from mcframe.report.table import Table


@dataclass(frozen=True)
class _Details:
    """What the page shows of one data set beyond its two tables."""

    scores: Markup
    cost: Markup
    recall: Table
    #: By the names of the candidates that share it, with the recommended one first.
    confusion: list[tuple[str, Table]]
    search: list[tuple[str, Table]]
    #: Each is None where there is nothing to show.
    sizes: Markup | None
    importance: Markup | None
    misses: Table | None
    explained: Explanation | None


def as_page(result: ResultData, explanations: Sequence[Explanation | None] = ()) -> str:
    """Write the report, with its tables and figures, and with any explanation of each data set's recommendation."""
    names = [data.name for data in result.datasets]
    ranks = result.ranking and inline_svg(ranks_figure(result.ranking), "The mean rank of each candidate on a line")
    return render_page(
        "comparison.html",
        title=f"Multiclass methods on {', '.join(names) if len(names) <= 3 else f'{len(names)} data sets'}",
        result=result,
        tables=tables,
        units=tables.Units(result.settings.metric),
        details=[_details(result, *pair) for pair in itertools.zip_longest(result.datasets, explanations)],
        ranks=ranks,
    )


def _details(result: ResultData, data: DataSummary, explained: Explanation | None) -> _Details | None:
    rows, units = (
        [r for r in tables.dataset_rows(result, data) if r.score is not None],
        tables.Units(result.settings.metric),
    )
    if not rows:
        return None
    chosen_first = sorted(rows, key=lambda row: not (data.recommendation and data.recommendation.name == row.name))
    importances, sizes = explained.importances if explained else [], has_sizes(rows)
    return _Details(
        inline_svg(scores_figure(rows, data, units), "Each candidate's score with its interval"),
        inline_svg(cost_figure(rows, data, units), "Each candidate's score against the cost of predicting"),
        heatmaps.recall_grid(rows, data.classes),
        _merged([(row.name, heatmaps.confusion_grid(row, list(data.classes))) for row in chosen_first]),
        _merged([(row.name, heatmaps.search_grid(row, units)) for row in chosen_first if row.search]),
        inline_svg(sizes_figure(rows, data, units), "Score against prediction time and file size") if sizes else None,
        inline_svg(importance_figure(importances, units), "What shuffling each column costs") if importances else None,
        tables.miss_table(explained) if explained and explained.misses else None,
        explained,
    )


def _merged(named: list[tuple[str, Table]]) -> list[tuple[str, Table]]:
    """Return each grid once, under the names of all that have it."""
    distinct = [grid for number, (_, grid) in enumerate(named) if all(grid != other for _, other in named[:number])]
    return [(", ".join(name for name, own in named if own == grid), grid) for grid in distinct]
