"""The slides' two tables on the UCI letter data."""

from collections.abc import Sequence
from dataclasses import asdict

import mcframe
from mcframe.report.text_table import percent
from mcframe.runtime.arrays import to_plain
from mcframe.studies.papers.reproduction import SLIDES, Drawing, Progress, Reproduction, silent
from mcframe.studies.papers.slide_tables import (
    LETTERS,
    KernelSetup,
    SlideRow,
    chosen_values,
    draw_tables,
    run_settings,
    tables_of,
)

#: The accuracy of ADAG and of DDAG in percent, by d or c.
PUBLISHED: dict[str, dict[float, tuple[float, float]]] = {
    "poly": {
        1: (83.83, 83.31), 2: (95.59, 95.17), 3: (95.96, 95.51), 4: (95.88, 95.46), 5: (95.83, 95.34),
        6: (95.35, 94.87), 7: (94.78, 94.25), 8: (93.83, 93.14), 9: (93.22, 92.45), 10: (92.42, 91.62),
    },
    "rbf": {
        0.1: (90.81, 90.64), 0.2: (94.13, 93.97), 0.3: (95.46, 95.36), 0.4: (96.31, 96.21), 0.5: (96.48, 96.39),
        0.6: (97.03, 96.97), 0.7: (97.28, 97.22), 0.8: (97.20, 97.15), 0.9: (97.27, 97.22), 1.0: (97.38, 97.34),
        1.5: (97.59, 97.55), 2.0: (97.63, 97.62), 2.5: (97.76, 97.76), 3.0: (97.91, 97.90), 3.5: (97.84, 97.84),
        4.0: (97.80, 97.79),
    },
}  # fmt: skip
#: The smallest lead of ADAG's that the slides mark as significant.
_MARKED = 0.0005


def letter(
    *,
    d: Sequence[float] | None = None,
    c: Sequence[float] | None = None,
    C: float = 10,
    orders: int = 50_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """All 26 rows, or those of the given ``d`` and ``c``."""
    settings = [
        KernelSetup(
            kernel,
            value,
            kernel,
            {"degree": value, "gamma": 1, "coef0": 1} if kernel == "poly" else {"gamma": value},
            PUBLISHED[kernel].get(value),
        )
        for kernel, value in chosen_values(PUBLISHED, d, c)
    ]
    options = {"scale": "minmax", "duplicates": "keep", "orders": orders, "seed": seed, "n_jobs": n_jobs}
    rows, study, notes = run_settings(mcframe.read("letter"), settings, C, progress, **options)
    formulas = {"poly": "(x·y + 1)^d", "rbf": "exp(−c‖x − y‖²)"}
    return Reproduction(
        name="letter",
        title="ADAG against DDAG on the letter data",
        source=SLIDES,
        findings=_findings(rows),
        method=[
            f"The first 16,000 rows train and the last 4,000 test. Features are scaled to [−1, 1], and C = {C:g}. "
            "The slides give neither the split, the scaling, C nor the exact kernels: these settings, with C = 10, "
            "are those that were found to recover their tables.",
            f"For each row of the tables the 325 pair machines are trained once, and each strategy is replayed under "
            f"the same {study.orders:,} random class orders (seed {seed}). Max-wins does not depend on the order.",
            "The slides mark some differences with a confidence level and name no test. We give the spread of the "
            "difference over orders, and how often ADAG wins. Both describe these test rows, not new data.",
        ],
        tables=tables_of(rows, formulas, f"Letter, {study.orders:,} class orders", "slides"),
        drawings=[
            Drawing(
                "tables",
                "Our accuracies (lines) and the slides' (open marks), and below them ADAG's lead over DDAG.",
                lambda: draw_tables(rows, with_published=True),
            )
        ],
        numbers={"orders": study.orders, "seed": seed, "C": to_plain(C), "results": [asdict(row) for row in rows]},
        notes=notes,
    )


def _findings(rows: Sequence[SlideRow]) -> list[str]:
    gaps = [
        (abs(ours - theirs), row)
        for row in rows
        for ours, theirs in ((row.adag, row.published_adag), (row.ddag, row.published_ddag))
        if theirs is not None
    ]
    findings = []
    if gaps:
        largest, where = max(gaps, key=lambda gap: gap[0])
        findings.append(
            f"Our {len(gaps)} accuracies differ from the slides' by {percent(sum(g for g, _ in gaps) / len(gaps))} "
            f"points on average, and by at most {percent(largest)}, at {LETTERS[where.kernel]} = {where.value:g}."
        )
    if marked := [row for row in rows if (row.published_difference or 0) >= _MARKED]:
        findings.append(
            f"ADAG is ahead of DDAG in {sum(row.difference > 0 for row in marked)} of the {len(marked)} rows where "
            f"the slides' gap is {percent(_MARKED)} or more."
        )
    ahead = sum(row.max_wins > max(row.adag, row.ddag) for row in rows)
    return [*findings, f"Max-wins, which the slides' tables leave out, beats both in {ahead} of {len(rows)} rows."]
