"""A comparison as one self-contained HTML page."""

from dataclasses import dataclass

from markupsafe import Markup

from mcframe.comparison.records import DataSummary
from mcframe.comparison.rendering import heatmaps, tables
from mcframe.comparison.rendering.score_figures import cost_figure, ranks_figure, scores_figure
from mcframe.comparison.result_data import ResultData
from mcframe.report.page import render_page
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


def as_page(result: ResultData) -> str:
    """Write the report, with its tables and figures."""
    names = [data.name for data in result.datasets]
    ranks = result.ranking and inline_svg(ranks_figure(result.ranking), "The mean rank of each candidate on a line")
    return render_page(
        "comparison.html",
        title=f"Multiclass methods on {', '.join(names) if len(names) <= 3 else f'{len(names)} data sets'}",
        result=result,
        tables=tables,
        units=tables.Units(result.settings.metric),
        details=[_details(result, data) for data in result.datasets],
        ranks=ranks,
    )


def _details(result: ResultData, data: DataSummary) -> _Details | None:
    rows, units = (
        [r for r in tables.dataset_rows(result, data) if r.score is not None],
        tables.Units(result.settings.metric),
    )
    if not rows:
        return None
    chosen_first = sorted(rows, key=lambda row: not (data.recommendation and data.recommendation.name == row.name))
    return _Details(
        inline_svg(scores_figure(rows, data, units), "Each candidate's score with its interval"),
        inline_svg(cost_figure(rows, data, units), "Each candidate's score against the cost of predicting"),
        heatmaps.recall_grid(rows, data.classes),
        _merged([(row.name, heatmaps.confusion_grid(row, list(data.classes))) for row in chosen_first]),
        _merged([(row.name, heatmaps.search_grid(row, units)) for row in chosen_first if row.search]),
    )


def _merged(named: list[tuple[str, Table]]) -> list[tuple[str, Table]]:
    """Return each grid once, under the names of all that have it."""
    distinct = [grid for number, (_, grid) in enumerate(named) if all(grid != other for _, other in named[:number])]
    return [(", ".join(name for name, own in named if own == grid), grid) for grid in distinct]
