"""The experiment behind the slides' tables: for each kernel setting, ADAG and DDAG under many class orders."""

import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import mcframe
from mcframe.report.style import BLUE, GREEN, GREY, ORANGE, new_figure
from mcframe.report.text_table import TextTable, percent
from mcframe.runtime.arrays import Array
from mcframe.studies.papers.reproduction import Progress

#: The slides' letter for the parameter of each kernel.
LETTERS = {"poly": "d", "rbf": "c"}
_TITLES = {"poly": "Polynomial kernel", "rbf": "RBF kernel"}


@dataclass(frozen=True)
class KernelSetup:
    """One row of a table, before it is run."""

    kernel: str
    #: The slides' d or c.
    value: float
    #: The kernel and its parameters, as `mcframe.orders` takes them.
    given: Any
    params: dict[str, float]
    #: The slides' accuracies of ADAG and DDAG, in percent.
    published: tuple[float, float] | None


@dataclass(frozen=True)
class SlideRow:
    """One row of a table. Accuracies run from 0 to 1."""

    kernel: str
    value: float
    adag: float
    ddag: float
    max_wins: float
    #: ADAG less DDAG: the mean and standard deviation over orders, and how often it is above 0 and at 0.
    difference: float
    sd: float
    wins: float
    ties: float
    contested_rows: int
    published_adag: float | None
    published_ddag: float | None

    @property
    def published_difference(self) -> float | None:
        """The slides' ADAG less their DDAG."""
        if self.published_adag is None or self.published_ddag is None:
            return None
        return round(self.published_adag - self.published_ddag, 4)


def chosen_values(
    published: Mapping[str, Mapping[float, Any]], d: Sequence[float] | None, c: Sequence[float] | None
) -> list[tuple[str, float]]:
    """Every row of the slides' tables; or, if any values of d or c are given, only those."""
    if not all(isinstance(value, numbers.Integral) and int(value) > 0 for value in d or ()):
        raise mcframe.InputError(f"d is a degree, so it must be a whole number above 0, not {d}.")
    if not all(0 < value < np.inf for value in c or ()):
        raise mcframe.InputError(f"c must be a number above 0, not {c}.")
    chosen = published if d is None and c is None else {"poly": d or (), "rbf": c or ()}
    return [(kernel, value) for kernel, values in chosen.items() for value in dict.fromkeys(values)]


def run_settings(
    data: Any, settings: Sequence[KernelSetup], C: float, progress: Progress, **options: Any
) -> tuple[list[SlideRow], Any, list[str]]:
    """The rows; the last study, for what all have in common; and the notes. ``options`` go to `mcframe.orders`."""
    rows, notes = [], {}
    for done, setting in enumerate(settings):
        name = f"{setting.kernel}, {LETTERS[setting.kernel]} = {setting.value:g}"
        progress(done / len(settings), name)
        study = mcframe.orders(
            data,
            strategies=["adag", "ddag", "max-wins"],
            kernels=setting.given,
            params={"C": C, **setting.params},
            **options,
        )
        notes[name] = study.notes
        (adag, ddag, max_wins), pair = study.results, study.comparisons[0]
        published = [round(value / 100, 4) for value in setting.published] if setting.published else [None, None]
        ours = (adag.mean, ddag.mean, max_wins.mean, pair.difference, pair.sd, pair.wins, pair.ties)
        rows.append(SlideRow(setting.kernel, setting.value, *ours, adag.contested_rows, published[0], published[1]))
    return rows, study, _merged(notes)


def _merged(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Merge the settings' notes that differ only in their numbers.

    Unless every setting gave the very same note, the merged one names the setting that its numbers come from.
    """
    alike: dict[str, list[tuple[str, str]]] = {}
    for setting, own in notes.items():
        for note in own:
            alike.setdefault(re.sub(r"\d[\d.,]*", "", note), []).append((setting, note))
    merged = []
    for (setting, note), *others in alike.values():
        from_every_setting = len(others) + 1 == len(notes)
        if from_every_setting and all(other == note for _, other in others):
            merged.append(note)
        else:
            rest = f" {len(others)} of the other settings gave a similar note." if others else ""
            merged.append(f"With {setting}: {note}{rest}")
    return merged


def _by_kernel(rows: Sequence[SlideRow]) -> dict[str, list[SlideRow]]:
    kernels = dict.fromkeys(row.kernel for row in rows)
    return {kernel: sorted((row for row in rows if row.kernel == kernel), key=lambda r: r.value) for kernel in kernels}


def tables_of(rows: Sequence[SlideRow], formulas: Mapping[str, str], heading: str, theirs: str) -> list[TextTable]:
    """One table per kernel. ``theirs`` heads the published columns."""
    tables = _by_kernel(rows)
    remark = (
        "diff is ADAG less DDAG, and sd its spread over the class orders. ADAG wins, and ties, are fractions of the "
        "orders (%)."
    )
    return [
        TextTable.of_rows(
            f"{heading}, {formulas[kernel]}: accuracy (%)",
            (
                *(LETTERS[kernel], "ADAG", "DDAG", "diff", "sd", "ADAG\nwins", "ties", "max\nwins"),
                *(f"{theirs}\n{name}" for name in ("ADAG", "DDAG", "diff")),
            ),
            [_cells(row) for row in own],
            remark if kernel == list(tables)[-1] else "",
        )
        for kernel, own in tables.items()
    ]


def _cells(row: SlideRow) -> list[str]:
    published = (row.published_adag, row.published_ddag, row.published_difference)
    return [
        f"{row.value:g}",
        *map(percent, (row.adag, row.ddag, row.difference, row.sd)),
        *(percent(row.wins, 1), percent(row.ties, 1), percent(row.max_wins)),
        *("" if value is None else percent(value) for value in published),
    ]


def _column(rows: Sequence[SlideRow], name: str) -> Array:
    return 100 * np.array([getattr(row, name) for row in rows], dtype=float)


def draw_tables(rows: Sequence[SlideRow], with_published: bool) -> Figure:
    """For each kernel: the accuracies, and below them ADAG's lead."""
    tables = _by_kernel(rows)
    figure = new_figure(max(6.4, 4.5 * len(tables)), 5.8)
    panels = figure.subplots(2, len(tables), sharex="col", squeeze=False)
    for (top, bottom), (kernel, own) in zip(panels.T, tables.items(), strict=True):
        values = [row.value for row in own]
        top.plot(values, _column(own, "max_wins"), "^:", color=GREEN, markersize=3, label="max-wins")
        for name, colour, marker in (("adag", BLUE, "o"), ("ddag", ORANGE, "s")):
            top.plot(values, _column(own, name), color=colour, marker=marker, markersize=3, label=name.upper())
            if with_published:
                theirs = _column(own, f"published_{name}")
                top.plot(values, theirs, marker, color=colour, fillstyle="none", label=f"{name.upper()}, slides")
        bottom.axhline(0, color=GREY, linewidth=0.8)
        lead, spread = _column(own, "difference"), _column(own, "sd")
        bottom.errorbar(values, lead, spread, fmt="o-", markersize=3, elinewidth=0.7, label="ours ± sd over orders")
        if with_published:
            bottom.plot(values, _column(own, "published_difference"), "kx", label="slides", zorder=3)
        top.set(title=_TITLES[kernel], ylabel="test accuracy (%)")
        bottom.set(xlabel=LETTERS[kernel], ylabel="ADAG less DDAG (points)")
        if kernel == "poly":
            bottom.set_xticks(values)
    panels[0, -1].legend(fontsize=9)
    low, high = panels[1, -1].get_ylim()
    panels[1, -1].set_ylim(low, high + 0.2 * (high - low))  # Room for the legend.
    panels[1, -1].legend(fontsize=9, loc="upper right")
    return figure
