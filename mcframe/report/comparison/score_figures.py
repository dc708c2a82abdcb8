"""The figures of a comparison: scores with intervals, score against cost, and ranks across data sets."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from mcframe.report import style
from mcframe.report.comparison.tables import Units
from mcframe.report.records import DataSummary, Importance, Ranking, Row
from mcframe.report.style import new_figure, plain, plain_lines, styled

#: Narrow enough to stay legible on a phone, and for two to stand side by side.
_WIDTH = 5.0
#: What a further line adds to the room of a label.
_LINE = 0.65
_MOST_COLUMNS = 20
#: Yellow is too faint for a small mark on white.
_COLOURS = tuple(colour for colour in style.PALETTE if colour != style.YELLOW)


def _lines(label: str) -> int:
    return 1 + label.count("\n")


def _places(labels: Sequence[str]) -> list[float]:
    """Place labels one below another from 0 on: 1 apart, and further where they have several lines."""
    heights = [1 + _LINE * (_lines(label) - 1) for label in labels]
    return [sum(heights[:number]) + (height - 1) / 2 for number, height in enumerate(heights)]


def _depth(labels: Sequence[str]) -> float:
    """Return the room that `_places` takes."""
    return sum(1 + _LINE * (_lines(label) - 1) for label in labels)


def _height(labels: Sequence[str]) -> float:
    return max(3.0, 0.9 + 0.28 * _depth(labels))


@styled()
def scores_figure(rows: Sequence[Row], data: DataSummary, units: Units) -> Figure:
    """Draw each score with its interval. The baseline is drawn unless it is so far off that it would squeeze them."""
    labels = [plain_lines(row.name) for row in rows]
    figure, places = new_figure(_WIDTH, _height(labels)), _places(labels)
    axes, chosen = figure.subplots(), data.recommendation and data.recommendation.name
    for place, row in zip(places, rows, strict=True):
        colour = style.BLUE if row.name == chosen else style.GREY
        if row.interval:
            axes.plot([units.factor * end for end in row.interval], [place, place], color=colour, linewidth=2)
        face = colour if row.status == "ok" else "white"
        axes.plot(units.factor * (row.score or 0), place, "o", color=colour, markerfacecolor=face, markersize=7)
    low, high = axes.get_xlim()
    if data.baseline and (base := units.factor * data.baseline.score) > low - 0.5 * (high - low):
        axes.axvline(base, color=style.RED, linestyle=":")
        axes.set_title("dotted: the majority class", color=style.RED, loc="right", fontsize=9)
    axes.set_yticks(places, labels)
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        label.set_fontweight("bold" if row.name == chosen else "normal")
    axes.set(ylim=(_depth(labels) - 0.5, -0.5), xlabel=plain(units.label))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure


@styled()
def importance_figure(importances: Sequence[Importance], units: Units) -> Figure:
    """Draw what the score loses when each of the columns that matter most is shuffled."""
    shown = importances[:_MOST_COLUMNS]
    labels = [plain_lines(one.column) for one in shown]
    figure, places = new_figure(_WIDTH, 0.9 + 0.24 * _depth(labels)), _places(labels)
    axes = figure.subplots()
    losses, errors = [units.factor * one.loss for one in shown], [2 * units.factor * one.error for one in shown]
    axes.barh(places, losses, 0.7, xerr=errors, color=style.BLUE, error_kw={"ecolor": style.INK, "linewidth": 1})
    axes.set_yticks(places, labels)
    unit = "points of " if units.factor > 1 else ""
    axes.set(ylim=(_depth(labels) - 0.5, -0.5), xlabel=plain(f"{unit}{units.metric} lost"))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure


def _counts_cost(rows: Sequence[Row]) -> bool:
    """Return whether every row has a count of kernel values. If not, only measured time compares them."""
    return all(row.kernel_values_per_row is not None for row in rows)


@styled()
def cost_figure(rows: Sequence[Row], data: DataSummary, units: Units) -> Figure:
    """Score against the cost of predicting."""
    labels = [plain_lines(row.name) for row in rows]
    figure, counted = new_figure(_WIDTH, _height(labels)), _counts_cost(rows)
    axes = figure.subplots()
    costs = [(row.kernel_values_per_row or 0) if counted else 1000 * (row.predict_seconds or 0) for row in rows]
    for number, (row, cost) in enumerate(zip(rows, costs, strict=True)):
        chosen = data.recommendation is not None and row.name == data.recommendation.name
        colour = _COLOURS[number % len(_COLOURS)]
        axes.plot(
            cost,
            units.factor * (row.score or 0),
            style.MARKERS[(number + number // len(_COLOURS)) % len(style.MARKERS)],
            color=colour,
            markerfacecolor=colour if chosen else "none",  # Hollow, so that marks on one spot all show.
            markersize=8,
            markeredgewidth=1.4,
            label=labels[number],
        )
    for row in rows:  # Without it, the axis would blow a difference of one row up to the full height.
        if row.name == data.best and row.interval:
            axes.axhspan(*(units.factor * end for end in row.interval), color=style.FAINT, alpha=0.4, linewidth=0)
    axes.use_sticky_edges = False
    if min(costs) > 0 and max(costs) > 20 * min(costs):
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(numticks=5), minor_formatter=NullFormatter())
    else:
        axes.set_xlim(0, 1.08 * max(costs) or 1)
        axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(xlabel="kernel values per row" if counted else "ms to predict the test rows", ylabel=plain(units.label))
    axes.grid()
    figure.legend(loc="outside right upper", fontsize=9, handletextpad=0.1, borderpad=0)
    return figure


@styled()
def ranks_figure(ranking: Ranking) -> Figure:
    """Draw the critical-difference diagram: mean ranks on a line, and a bar under each run that is not told apart."""
    ranks, count = ranking.mean_ranks, len(ranking.mean_ranks)
    half, first_label = (count + 1) // 2, 0.9 + 0.45 * len(ranking.cliques)
    labels = [f"{plain_lines(name)} ({rank:.2f})" for name, rank in ranks.items()]
    # On the right the last is on top, so that no lines cross.
    sides = labels[:half], labels[: half - 1 : -1]
    places, bottom = [*_places(sides[0]), *reversed(_places(sides[1]))], first_label + max(map(_depth, sides))
    figure = new_figure(7.0, 0.25 * (bottom + 3.4))
    axes, pad = figure.subplots(), 0.04 * (count - 1)
    axes.set_axis_off()
    axes.plot([1, count], [0, 0], color=style.INK, linewidth=1)
    for tick in range(1, count + 1, 1 + count // 16):
        axes.plot([tick, tick], [0, -0.25], color=style.INK, linewidth=1)
        axes.text(tick, -0.4, str(tick), ha="center", va="bottom")
    for number, (label, rank) in enumerate(zip(labels, ranks.values(), strict=True)):
        left = number < half
        depth, edge = first_label + places[number], 1 - pad if left else count + pad
        axes.plot([rank, rank, edge], [0, depth, depth], color=style.GREY, linewidth=1)
        axes.text(edge + (-pad if left else pad) / 3, depth, label, ha="right" if left else "left", va="center")
    for number, clique in enumerate(ranking.cliques):
        ends = [ranks[clique[0]] - pad / 4, ranks[clique[-1]] + pad / 4]
        axes.plot(ends, [0.5 + 0.45 * number] * 2, color=style.BLUE, linewidth=3.5, solid_capstyle="round")
    gap = ranking.critical_difference
    if gap <= count - 1:
        axes.plot([1, 1 + gap], [-1.7, -1.7], "|-", color=style.INK, linewidth=1)
    axes.text(1, -2, f"critical difference {gap:.2f}" + ", wider than the scale" * (gap > count - 1), va="bottom")
    axes.set(xlim=(1 - pad, count + pad), ylim=(bottom - 0.4, -2.9))
    return figure
