"""What a study of class orders found, and its tables."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcframe.report.terminal import table_text
from mcframe.report.text_table import TextTable, percent
from mcframe.runtime.arrays import Array, to_plain

#: Scores this close are equal: they are sums of the same ratios in another order.
_EQUAL = 1e-12


@dataclass(frozen=True, eq=False)
class Spread:
    """The scores of one strategy over the class orders."""

    strategy: str
    kernel: str | None
    mean: float
    sd: float
    min: float
    max: float
    #: The parameters used, one dict for each split.
    params: list[dict[str, Any]]
    #: The test rows on which no class wins all its matches.
    contested_rows: int
    #: One score an order. Every strategy has the same orders.
    scores: Array = field(repr=False, compare=False)

    @classmethod
    def of(
        cls, strategy: str, kernel: str | None, scores: Array, params: list[dict[str, Any]], contested_rows: int
    ) -> "Spread":
        """Summarise one score an order."""
        low, high = float(scores.min()), float(scores.max())
        return cls(strategy, kernel, *_mean_and_sd(scores), low, high, params, contested_rows, scores)


@dataclass(frozen=True)
class HeadToHead:
    """Two strategies on the same machines, order by order."""

    a: str
    b: str
    kernel: str | None
    #: The mean and the standard deviation of a's score less b's.
    difference: float
    sd: float
    #: The fractions of the orders under which a scores above, the same as and below b.
    wins: float
    ties: float
    losses: float

    @classmethod
    def of(cls, a: Spread, b: Spread) -> "HeadToHead":
        """Compare two strategies under each order."""
        gaps = np.where(np.abs(a.scores - b.scores) > _EQUAL, a.scores - b.scores, 0)
        fractions = (float(np.mean(np.sign(gaps) == sign)) for sign in (1, 0, -1))
        return cls(a.strategy, b.strategy, a.kernel, *_mean_and_sd(gaps), *fractions)


def _mean_and_sd(values: Array) -> tuple[float, float]:
    """Measure from the first value, so that equal values have exactly that mean and no spread."""
    shifted = values - values[0]
    return float(values[0] + shifted.mean()), float(shifted.std())


@dataclass(frozen=True, eq=False)
class OrderStudy:
    """The result of `mcframe.orders`. Scores run from 0 to 1."""

    dataset: str
    metric: str
    #: The class orders tried, and whether they are all that exist.
    orders: int
    exhaustive: bool
    seed: int
    test_rows: int
    #: None for one fixed test set.
    folds: int | None
    results: list[Spread]
    comparisons: list[HeadToHead]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return what ``mcframe orders --format json`` prints: everything but the score under each order."""
        return {"schema": 1, **to_plain(self)}


def order_tables(study: OrderStudy) -> str:
    """Return the spread of each strategy, then each pair order by order."""
    orders = f"all {study.orders:,}" if study.exhaustive else f"{study.orders:,} random"
    rows = f"{study.test_rows:,} " + (f"rows in {study.folds} folds" if study.folds else "test rows")
    machines = {(row.kernel, row.contested_rows): row for row in reversed(study.results)}
    tables = [
        TextTable.of_rows(
            f"{study.dataset}: {study.metric} (%) on {rows} under {orders} class orders",
            ("strategy", "kernel", "mean", "sd", "min", "max"),
            [
                (row.strategy, row.kernel or "", *map(percent, (row.mean, row.sd, row.min, row.max)))
                for row in study.results
            ],
            " ".join(
                f"With {_setting(row.kernel, row.params)}, {row.contested_rows:,} of the rows "
                f"{'has' if row.contested_rows == 1 else 'have'} no class that wins all its matches."
                for row in reversed(machines.values())
            ),
            labels=2,
        )
    ]
    if study.comparisons:
        tables.append(
            TextTable.of_rows(
                "Order by order: a's score less b's, and the share of orders that each wins (%)",
                ("a", "b", "kernel", "difference", "sd", "a wins", "ties", "b wins"),
                [
                    (
                        *(pair.a, pair.b, pair.kernel or "", percent(pair.difference, sign="+"), percent(pair.sd)),
                        *(percent(fraction, 1) for fraction in (pair.wins, pair.ties, pair.losses)),
                    )
                    for pair in study.comparisons
                ],
                "This is the spread over orders on these rows. For new data, see mcframe compare.",
                labels=3,
            )
        )
    return "\n\n".join(table_text(table) for table in tables)


def _setting(kernel: str | None, params: list[dict[str, Any]]) -> str:
    """Return the parameters; where the folds chose differently, the most common choice."""
    texts = Counter(
        ", ".join(f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in own.items())
        for own in params
    )
    text, count = texts.most_common(1)[0]
    text += f" in {count} of the folds" if count < len(params) else ""
    return (kernel or "these machines") + (f" ({text})" if text else "")
