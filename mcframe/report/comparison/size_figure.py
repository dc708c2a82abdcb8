"""The figure for choosing a model's size: its score against measured prediction time, and against file size."""

import itertools
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from mcframe.report import style
from mcframe.report.comparison.tables import Units
from mcframe.report.records import DataSummary, Row
from mcframe.report.style import new_figure, plain, plain_lines, styled


def has_sizes(rows: Sequence[Row]) -> bool:
    """Say whether several sizes were compared."""
    return sum(row.file_bytes is not None for row in rows) > 1


@styled()
def sizes_figure(rows: Sequence[Row], data: DataSummary, units: Units) -> Figure:
    """Draw one line for each method, through its sizes."""
    methods: dict[str, list[Row]] = {}
    for row in sorted((row for row in rows if row.file_bytes), key=lambda row: row.file_bytes or 0):
        methods.setdefault(row.name.rpartition(" ")[0] if "=" in row.name else row.name, []).append(row)
    figure = new_figure(9, 3.6)
    by_time, by_size = figure.subplots(1, 2, sharey=True)
    colours = itertools.cycle(colour for colour in style.PALETTE if colour != style.YELLOW)
    for (method, own), colour, marker in zip(sorted(methods.items()), colours, itertools.cycle(style.MARKERS)):
        scores = [units.factor * (row.score or 0) for row in own]
        times = [1e6 * (row.predict_seconds or 0) / data.test_rows for row in own]
        for axes, costs in (by_time, times), (by_size, [(row.file_bytes or 0) / 1000 for row in own]):
            label = plain_lines(method) if axes is by_time else None
            axes.plot(costs, scores, marker=marker, color=colour, label=label)
            for row, point in zip(own, zip(costs, scores, strict=True), strict=True):
                size = plain(row.name.rpartition("=")[2]) if "=" in row.name else ""
                axes.annotate(size, point, (5, -10), textcoords="offset points", color=colour, fontsize=8)
    for axes, label in (by_time, "µs to predict, per row"), (by_size, "model file, kB"):
        axes.set(xscale="log", xlabel=label)
        axes.margins(0.12)
        low, high = axes.get_xlim()
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5) if high > 5 * low else range(1, 10)),
            major_formatter=FuncFormatter(lambda value, _: f"{value:,.10g}"),
            minor_formatter=NullFormatter(),
        )
        axes.grid()
    by_time.set_ylabel(plain(units.label))
    figure.legend(loc="outside right upper", fontsize=9)
    return figure
