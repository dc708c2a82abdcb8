"""The figures of a comparison, for its HTML page and as SVG and PDF files."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from mcframe.report import style
from mcframe.report.records import DataSummary, Explanation, Importance, Ranking, Reliability, ResultData, Row
from mcframe.report.style import figure_bytes, new_figure, plain, styled
from mcframe.report.summary import Units, is_recommended, scored_rows
from mcframe.report.text_table import name_lines
from mcframe.runtime.atomic import require_folder, require_writable, write_whole
from mcframe.runtime.errors import InputError, printable

#: Narrow enough to stay legible on a phone, and for two to stand side by side.
_WIDTH = 5.0
#: What a further line adds to the room of a label.
_LINE = 0.65
_MOST_COLUMNS, _MOST_CLASSES = 20, 12
_COST_FORMAT = "{x:,.10g}"
#: Well within the 255 bytes that a file's name may have.
_STEM_BYTES = 80
#: Yellow is too faint for a small mark on white.
_COLOURS = tuple(colour for colour in style.PALETTE if colour != style.YELLOW)


def write_figures(
    result: ResultData, folder: str | os.PathLike[str], explanations: Sequence[Explanation | None] = ()
) -> list[Path]:
    """Write the figures, and return their paths. No file is touched until all are drawn."""
    require_folder(folder)
    drawn = {"ranks": ranks_figure(result.ranking)} if result.ranking else {}
    stems = _file_stems(data.name for data in result.datasets)
    for data, stem, explained in itertools.zip_longest(result.datasets, stems, explanations):
        drawn |= {f"{stem}-{kind}": figure for kind, figure in dataset_figures(result, data, explained).items()}
    if not drawn:
        raise InputError("No candidate has a score, so there is no figure to draw: see each one's cause in the result.")
    contents = {
        Path(folder, f"{stem}.{format}"): figure_bytes(figure, format, bbox_inches="tight", pad_inches=0.04)
        for stem, figure in drawn.items()
        for format in ("svg", "pdf")  # The SVG comes first, since writing the PDF may replace letters in the figure.
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in contents:
        require_writable(path)
    for path, content in contents.items():
        with write_whole(path) as file:
            file.write(content)
    return list(contents)


def _file_stems(names: Iterable[str]) -> list[str]:
    """Turn names into letters, digits and hyphens, which a shell and LaTeX take as they are.

    Those that would be the same, also where a file system ignores case, are numbered.
    """
    stems: dict[str, str] = {}
    for name in names:
        words = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", name)).strip("-")
        stem = unique = words.encode()[:_STEM_BYTES].decode(errors="ignore").rstrip("-") or "unnamed"
        number = 1
        while unique.casefold() in stems:
            unique = f"{stem}-{(number := number + 1)}"
        stems[unique.casefold()] = unique
    return list(stems.values())


@styled()
def dataset_figures(result: ResultData, data: DataSummary, explained: Explanation | None) -> dict[str, Figure]:
    """Draw each figure that has something to show of one data set, under the word that names its file."""
    rows, units = scored_rows(result, data), Units(result.settings.metric)
    if not rows:
        return {}
    figures = {"recall": _recall_figure(next((row for row in rows if is_recommended(row, data)), rows[0]), data)}
    if explained and explained.reliability:
        figures["calibration"] = _calibration_figure(explained.reliability)
    if len(rows) > 1:
        figures |= {"scores": _scores_figure(rows, data, units), "cost": _cost_figure(rows, data, units)}
    if sum(row.file_bytes is not None for row in rows) > 1:
        figures["sizes"] = _sizes_figure(rows, data, units)
    if explained and explained.importances:
        figures["importance"] = _importance_figure(explained.importances, units)
    return figures


def _label(name: str) -> str:
    """Break a user's text into lines. Only what exceeds five of them is cut, from the middle."""
    lines = name_lines(printable(name), 24)
    return "\n".join(map(plain, lines if len(lines) <= 5 else [*lines[:2], "…", *lines[-2:]]))


def _places(labels: Sequence[str]) -> list[float]:
    """Place labels one below another from 0 on: 1 apart, and further where they have several lines."""
    return [_depth(labels[:number]) + (_depth([label]) - 1) / 2 for number, label in enumerate(labels)]


def _depth(labels: Sequence[str]) -> float:
    """Return the room that `_places` takes."""
    return sum(1 + _LINE * label.count("\n") for label in labels)


def _height(labels: Sequence[str]) -> float:
    return max(3.0, 0.9 + 0.28 * _depth(labels))


def _labelled_rows(labels: Sequence[str], height: float, xlabel: str) -> tuple[Figure, Axes]:
    """Start a figure that has a row for each label, at its `_places`."""
    figure = new_figure(_WIDTH, height)
    axes = figure.subplots()
    axes.set_yticks(_places(labels), labels)
    axes.set(ylim=(_depth(labels) - 0.5, -0.5), xlabel=plain(xlabel))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return figure, axes


def _scores_figure(rows: Sequence[Row], data: DataSummary, units: Units) -> Figure:
    """Draw each score with its interval. The baseline is drawn unless it is so far off that it would squeeze them."""
    labels = [_label(row.name) for row in rows]
    figure, axes = _labelled_rows(labels, _height(labels), units.label)
    for place, label, row in zip(_places(labels), axes.get_yticklabels(), rows, strict=True):
        colour, weight = (style.BLUE, "bold") if is_recommended(row, data) else (style.GREY, "normal")
        label.set_fontweight(weight)
        if row.interval:
            axes.plot([units.factor * end for end in row.interval], [place, place], color=colour, linewidth=2)
        face = colour if row.status == "ok" else "white"
        axes.plot(units.factor * (row.score or 0), place, "o", color=colour, markerfacecolor=face, markersize=7)
    low, high = axes.get_xlim()
    if data.baseline and (base := units.factor * data.baseline.score) > low - 0.5 * (high - low):
        axes.axvline(base, color=style.RED, linestyle=":")
        axes.set_title("dotted: the majority class", color=style.RED, loc="right", fontsize=9)
    return figure


def _recall_figure(row: Row, data: DataSummary) -> Figure:
    """Draw the share of each class that a candidate found, the weakest classes first."""
    known = [(recall, name) for recall, name in zip(row.recall, data.classes, strict=True) if recall is not None]
    recalls, names = zip(*sorted(known)[:_MOST_CLASSES], strict=True)
    labels = [f"{_label(name)} ({data.classes[name]:,})" for name in names]
    figure, axes = _labelled_rows(labels, _height(labels), "recall %")
    bars = axes.barh(_places(labels), [100 * recall for recall in recalls], 0.6, color=style.BLUE)
    axes.bar_label(bars, fmt="%.0f", padding=3, fontsize=9)
    axes.set(xlim=(0, 108), xticks=range(0, 101, 20))
    return figure


def _calibration_figure(points: Sequence[Reliability]) -> Figure:
    """Draw how often the likeliest class is right against its probability, with Wilson's interval."""
    figure = new_figure(_WIDTH, 3.6)
    axes, (stated, right, rows) = figure.subplots(), np.array([astuple(one) for one in points]).T
    centre, reach = (right * rows + 2) / (rows + 4), 2 * np.sqrt(right * (1 - right) * rows + 1) / (rows + 4)
    axes.axline((0, 0), slope=1, color=style.GREY, linestyle=":")
    axes.vlines(100 * stated, 100 * (centre - reach), 100 * (centre + reach), color=style.BLUE, linewidth=1)
    axes.plot(100 * stated, 100 * right, "o-", color=style.BLUE)
    axes.set(xlim=(0, 102), ylim=(0, 102), xlabel="probability of the predicted class, %", ylabel="right, %")
    axes.grid()
    return figure


def _importance_figure(importances: Sequence[Importance], units: Units) -> Figure:
    """Draw what the score loses when each of the columns that matter most is shuffled."""
    shown = sorted(importances[:_MOST_COLUMNS], key=lambda one: one.band or [])  # Bands stand in their own order.
    labels = [_label(one.column) for one in shown]
    unit = "points of " if units.factor > 1 else ""
    figure, axes = _labelled_rows(labels, 0.9 + 0.24 * _depth(labels), f"{unit}{units.metric} lost")
    losses, errors = [units.factor * one.loss for one in shown], [2 * units.factor * one.error for one in shown]
    error_style = {"ecolor": style.INK, "linewidth": 1}
    axes.barh(_places(labels), losses, 0.7, xerr=errors, color=style.BLUE, error_kw=error_style)
    return figure


def _cost_figure(rows: Sequence[Row], data: DataSummary, units: Units) -> Figure:
    """Draw score against the cost of predicting: kernel values if every row counts them, or else measured time."""
    labels = [_label(row.name) for row in rows]
    figure = new_figure(_WIDTH, _height(labels))
    axes, counted = figure.subplots(), all(row.kernel_values_per_row is not None for row in rows)
    costs = [(row.kernel_values_per_row or 0) if counted else 1000 * (row.predict_seconds or 0) for row in rows]
    for number, (row, cost) in enumerate(zip(rows, costs, strict=True)):
        chosen = is_recommended(row, data)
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
    axes.xaxis.set_major_formatter(_COST_FORMAT)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(xlabel="kernel values per row" if counted else "ms to predict the test rows", ylabel=plain(units.label))
    axes.grid()
    figure.legend(loc="outside right upper", fontsize=9, handletextpad=0.1, borderpad=0)
    return figure


def _sizes_figure(rows: Sequence[Row], data: DataSummary, units: Units) -> Figure:
    """Draw score against measured prediction time and against file size, with a line through each method's sizes."""
    methods: dict[str, list[Row]] = {}
    for row in sorted((row for row in rows if row.file_bytes), key=lambda row: row.file_bytes or 0):
        methods.setdefault(row.name.rpartition(" ")[0] if "=" in row.name else row.name, []).append(row)
    figure = new_figure(9, 3.6)
    by_time, by_size = figure.subplots(1, 2, sharey=True)
    colours = itertools.cycle(_COLOURS)
    for (method, own), colour, marker in zip(sorted(methods.items()), colours, itertools.cycle(style.MARKERS)):
        scores = [units.factor * (row.score or 0) for row in own]
        times = [1e6 * (row.predict_seconds or 0) / data.test_rows for row in own]
        for axes, costs in (by_time, times), (by_size, [(row.file_bytes or 0) / 1000 for row in own]):
            label = _label(method) if axes is by_time else None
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
            major_formatter=_COST_FORMAT,
            minor_formatter=NullFormatter(),
        )
        axes.grid()
    by_time.set_ylabel(plain(units.label))
    figure.legend(loc="outside right upper", fontsize=9)
    return figure


@styled()
def ranks_figure(ranking: Ranking) -> Figure:
    """Draw the critical-difference diagram: mean ranks on a line, and a bar under each run that is not told apart."""
    ranks, count = ranking.mean_ranks, len(ranking.mean_ranks)
    half, first_label = (count + 1) // 2, 0.9 + 0.45 * len(ranking.cliques)
    labels = [f"{_label(name)} ({rank:.2f})" for name, rank in ranks.items()]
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
