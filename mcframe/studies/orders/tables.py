"""A study of class orders as text."""

from collections import Counter
from typing import Any

from mcframe.report.terminal import table_text
from mcframe.report.text_table import TextTable, percent
from mcframe.studies.orders.result import OrderStudy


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
