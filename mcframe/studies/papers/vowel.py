"""The slides' protocol for Thai vowels, whose data is not public, on a stand-in or on a user's data."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

import mcframe
from mcframe.report.text_table import percent
from mcframe.runtime.arrays import to_plain
from mcframe.studies.papers.reproduction import SLIDES, Drawing, Progress, Reproduction, silent
from mcframe.studies.papers.slide_tables import KernelSetup, chosen_values, draw_tables, run_settings, tables_of

#: The accuracy of ADAG and of DDAG on the Thai vowels in percent, by d or c.
PUBLISHED: dict[str, dict[float, tuple[float, float]]] = {
    "poly": {
        6: (86.12, 86.09), 7: (86.12, 86.08), 8: (85.98, 85.91), 9: (85.39, 85.33), 10: (85.09, 85.05),
        11: (84.58, 84.55), 12: (84.30, 84.27),
    },
    "rbf": {0.1: (74.32, 74.31), 0.2: (84.50, 84.48), 0.3: (86.55, 86.52), 0.4: (86.77, 86.75), 0.5: (86.64, 86.63)},
}  # fmt: skip


class AbsolutePolynomial(mcframe.DotKernel):
    """|(x·y + 1) / features| to the power of degree. With an odd degree it need not be positive definite."""

    def __init__(self, degree: int = 6, features: int = 72) -> None:
        self.degree = degree
        self.features = features

    def profile(self, values: np.ndarray) -> np.ndarray:
        return np.abs((values + 1) / self.features) ** self.degree


def vowel(
    *,
    data: Any = None,
    test: Any = None,
    d: Sequence[float] | None = None,
    c: Sequence[float] | None = None,
    C: float = 10,
    orders: int = 20_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """Both tables, on ``data`` (what `mcframe.read` returns) or else on the public vowel set."""
    stand_in = data is None
    data = mcframe.read("vowel") if stand_in else data
    features = len(data.features)
    settings = [
        KernelSetup(
            kernel,
            value,
            AbsolutePolynomial(int(value), features) if kernel == "poly" else kernel,
            {} if kernel == "poly" else {"gamma": 1 / (features * value)},
            PUBLISHED[kernel].get(value),
        )
        for kernel, value in chosen_values(PUBLISHED, d, c)
    ]
    options = {
        "test": test,
        "scale": "standard",
        "duplicates": "keep",
        "orders": orders,
        "seed": seed,
        "n_jobs": n_jobs,
    }
    rows, study, notes = run_settings(data, settings, C, progress, **options)
    subject = "the public English vowel set" if stand_in else data.name
    tested = f"{study.test_rows:,} " + (f"rows in {study.folds} folds" if study.folds else "test rows")
    leads = [row.difference for row in rows]
    formulas = {"poly": f"|(x·y + 1)/{features}|^d", "rbf": f"exp(−‖x − y‖²/{features}c)"}
    heading = f"{'Stand-in vowels' if stand_in else data.name}, {study.orders:,} class orders"
    return Reproduction(
        name="vowel",
        title=f"The Thai-vowel protocol on {'a stand-in' if stand_in else data.name}",
        source=SLIDES,
        findings=[
            f"The Thai vowel data is not public, and {subject} stands in for it. The columns headed Thai are the "
            "slides' results on their own data, so the accuracies are not expected to agree.",
            f"ADAG is ahead of DDAG in {sum(lead > 0 for lead in leads)} of {len(rows)} rows, and its lead runs from "
            f"{percent(min(leads))} to {percent(max(leads))} points.",
        ],
        method=[
            f"The slides' two kernels are used with the number of features, {features}, in place of their 72. The "
            f"slides give neither scaling nor C. Here features are standardised, which puts x·x/{features} near 1, "
            f"and C = {C:g}.",
            f"Each strategy is scored on {tested} under the same {study.orders:,} class orders (seed {seed})."
            + " The test rows come from speakers who are not in training, which makes this set hard." * stand_in,
        ],
        tables=tables_of(rows, formulas, heading, "Thai"),
        drawings=[
            Drawing(
                "tables",
                f"Accuracies on {subject}, and below them ADAG's lead over DDAG.",
                lambda: draw_tables(rows, with_published=False),
            )
        ],
        numbers={
            "dataset": data.name,
            "orders": study.orders,
            "seed": seed,
            "C": to_plain(C),
            "results": [asdict(row) for row in rows],
        },
        notes=notes,
    )
