"""The theorems against a simulation, which drives the installed `ddag` and `adag` with noisy matches."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import mcframe
from mcframe.report.style import BLUE, ORANGE, new_figure
from mcframe.report.text_table import TextTable, percent
from mcframe.runtime.arrays import Array
from mcframe.studies.orders.theory import adag_accuracy, ddag_accuracy
from mcframe.studies.papers.reproduction import SLIDES, Drawing, Progress, Reproduction, silent

FORMULAS = {"adag": adag_accuracy, "ddag": ddag_accuracy}
CLASSES = range(2, 34)
_TRIALS = 20_000
_TRIALS_PER_TABLE = 2000
#: The slides' example, the errors that they give for it, and the p of their curves.
_EXAMPLE_CLASSES, _EXAMPLE_P, _EXAMPLE_PUBLISHED = 8, 0.01, {"adag": 0.0297, "ddag": 0.0679}
_CURVE_P = 0.001
#: The chance that right formulas are said to disagree anywhere in the table.
_FALSE_ALARM = 0.01


@dataclass(frozen=True)
class Simulated:
    """One strategy at one number of classes."""

    strategy: str
    n_classes: int
    formula: float
    simulated: float
    #: Of the exact binomial test of the simulation against the formula.
    p_value: float


@dataclass(frozen=True)
class Example:
    """The errors of one strategy in the slides' example."""

    strategy: str
    #: The most matches that any place in the order must win.
    matches: int
    worst_error: float
    simulated_worst_error: float
    expected_error: float
    published_error: float


def simulate(n_classes: int, p: float, truth: Array, rng: np.random.Generator) -> dict[str, int]:
    """How many trials each strategy gets right. ``truth`` is the place of the true class in each trial."""
    rules = {name: mcframe.make(name).strategy for name in FORMULAS}
    right = dict.fromkeys(rules, 0)
    for start in range(0, truth.size, _TRIALS_PER_TABLE):
        true = truth[start : start + _TRIALS_PER_TABLE]
        trials = np.arange(true.size)
        tosses = np.triu(2 * rng.integers(2, size=(true.size, n_classes, n_classes), dtype=np.int8) - 1, 1)
        margins = tosses - tosses.transpose(0, 2, 1)
        own = np.where(rng.random((true.size, n_classes)) < p, -1, 1)
        margins[trials, true], margins[trials, :, true] = own, -own
        matches = mcframe.Matches.from_table(margins)
        for name, rule in rules.items():
            right[name] += int((rule.decide(matches).argmax(axis=1) == true).sum())
    return right


def theory(*, p: float = 0.1, seed: int = 0, progress: Progress = silent) -> Reproduction:
    """Formula and simulation for 2 to 33 classes, where the true class loses a match with probability ``p``."""
    rng, cells = np.random.default_rng(seed), []
    for n in CLASSES:
        progress((n / CLASSES.stop) ** 3, f"{n} classes")
        expected = {name: formula(n, p) for name, formula in FORMULAS.items()}
        for name, right in simulate(n, p, rng.integers(n, size=_TRIALS), rng).items():
            p_value = float(stats.binomtest(right, _TRIALS, min(expected[name], 1)).pvalue)
            cells.append(Simulated(name, n, expected[name], right / _TRIALS, p_value))
    examples = _examples(rng)
    apart = sum(cell.p_value < _FALSE_ALARM / len(cells) for cell in cells)
    largest = max(abs(cell.formula - cell.simulated) for cell in cells)
    return Reproduction(
        name="theory",
        title="The expected accuracy of DDAG and ADAG",
        source=SLIDES,
        findings=[
            f"Simulation and formula agree within sampling error in {len(cells) - apart} of {len(cells)} cases "
            f"(exact binomial tests, at {_FALSE_ALARM:.0%} for all together). The largest gap is {percent(largest)} "
            "points.",
            "The slides' errors of 6.79% and 2.97% are those of the worst place in the class order. Averaged over "
            f"places, DDAG's error is {percent(examples[1].expected_error)}% and ADAG's "
            f"{percent(examples[0].expected_error)}%.",
        ],
        method=[
            "Both theorems assume that the true class loses each of its matches with probability p, that any other "
            "match is a coin toss, and that the true class is equally likely to have any place in the order. They are "
            "mcframe.ddag_accuracy and mcframe.adag_accuracy.",
            f"The simulation draws {_TRIALS:,} tables of such matches for each number of classes (seed {seed}), and "
            "hands them to the same ddag and adag code that predicts.",
        ],
        tables=[_agreement_table(cells, p), _example_table(examples)],
        drawings=[
            Drawing(
                "curves",
                "The two theorems over the number of classes, at the slides' p and at that of the simulation (marks).",
                lambda: _draw_curves(cells, p),
            )
        ],
        numbers={
            "p": p,
            "trials": _TRIALS,
            "seed": seed,
            "results": [asdict(cell) for cell in cells],
            "example": [asdict(example) for example in examples],
        },
    )


def _examples(rng: np.random.Generator) -> list[Example]:
    """The first place is the worst in both DAGs: it meets every other class in one, and has no bye in the other."""
    n, p, trials = _EXAMPLE_CLASSES, _EXAMPLE_P, 10 * _TRIALS
    right = simulate(n, p, np.zeros(trials, int), rng)
    return [
        Example(name, k, 1 - (1 - p) ** k, 1 - right[name] / trials, 1 - FORMULAS[name](n, p), _EXAMPLE_PUBLISHED[name])
        for name, k in (("adag", (n - 1).bit_length()), ("ddag", n - 1))
    ]


def _agreement_table(cells: Sequence[Simulated], p: float) -> TextTable:
    return TextTable.of_rows(
        f"Expected accuracy (%) at p = {p:g}, with {_TRIALS:,} trials per row",
        ("classes", *(f"{name.upper()}\n{kind}" for name in FORMULAS for kind in ("formula", "simulated"))),
        [
            (str(n), *(percent(value) for c in cells if c.n_classes == n for value in (c.formula, c.simulated)))
            for n in CLASSES
        ],
        labels=0,
    )


def _example_table(examples: Sequence[Example]) -> TextTable:
    return TextTable.of_rows(
        f"The slides' example: error (%) with {_EXAMPLE_CLASSES} classes and p = {_EXAMPLE_P}",
        ("strategy", "most\nmatches", "worst place,\nformula", "worst place,\nsimulated", "slides", "average\nplace"),
        [
            (
                one.strategy.upper(),
                str(one.matches),
                *map(percent, (one.worst_error, one.simulated_worst_error, one.published_error, one.expected_error)),
            )
            for one in examples
        ],
    )


def _draw_curves(cells: Sequence[Simulated], p: float) -> Figure:
    figure = new_figure(9, 3.6)
    left, right = figure.subplots(1, 2)
    for name, colour, line, marker in (("adag", BLUE, "-", "o"), ("ddag", ORANGE, "--", "s")):
        for ax, chance in ((left, _CURVE_P), (right, p)):
            ax.plot(CLASSES, 100 * FORMULAS[name](CLASSES, chance), line, color=colour, label=name.upper())
        simulated = [100 * cell.simulated for cell in cells if cell.strategy == name]
        label = f"{name.upper()}, simulated"
        right.plot(CLASSES, simulated, marker, color=colour, fillstyle="none", markersize=5, label=label)
    for ax, title in ((left, f"p = {_CURVE_P}, as in the slides"), (right, f"p = {p:g}")):
        ax.set(title=title, xlabel="number of classes", ylabel="expected accuracy (%)")
        ax.legend()
    return figure
