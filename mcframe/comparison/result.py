"""The result of a comparison, as plain data."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from mcframe.comparison.plan import Plan
from mcframe.comparison.running import Outcomes


@dataclass(frozen=True)
class Row:
    """One candidate on one data set. Figures are means over the splits."""

    dataset: str
    strategy: str
    kernel: str | None
    status: str
    cause: str | None = None
    score: float | None = None
    params: dict[str, Any] = field(default_factory=dict)
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    machines_per_row: float | None = None
    kernel_values_per_row: float | None = None
    support_vectors: float | None = None


@dataclass(frozen=True)
class Result:
    """What `compare` found."""

    results: list[Row]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What ``--format json`` prints."""
        return {"schema": 1, **asdict(self)}


def summarise(plan: Plan, outcomes: Outcomes) -> Result:
    """Gather the splits of each candidate."""
    rows, notes = [], [note for trial in plan.trials for note in trial.notes]
    for t, trial in enumerate(plan.trials):
        for c, candidate in enumerate(plan.candidates):
            names, cells = (
                (trial.data.name, candidate.strategy, candidate.kernel),
                [(t, s, c) for s in range(len(trial.splits))],
            )
            causes = [outcomes.failures[cell].cause for cell in cells if cell in outcomes.failures]
            if candidate.skipped or causes:
                rows.append(Row(*names, "skipped" if candidate.skipped else "failed", candidate.skipped or causes[0]))
                continue
            measured = [outcomes.measurements[cell] for cell in cells]
            figures = (
                "score",
                "fit_seconds",
                "predict_seconds",
                "machines_per_row",
                "kernel_values_per_row",
                "support_vectors",
            )
            means: dict[str, Any] = {
                f: float(np.mean([getattr(m, f) for m in measured]))
                for f in figures
                if getattr(measured[0], f) is not None
            }
            chosen = [outcomes.choices[cell].params for cell in cells]
            params = {path.rpartition("__")[2]: value for path, value in max(chosen, key=chosen.count).items()}
            rows.append(
                Row(
                    *names,
                    "ok" if all(m.converged for m in measured) else "not converged",
                    params=params,
                    **means,
                )
            )
            notes += sorted(
                {
                    f"{candidate.strategy}: {n}"
                    for cell in cells
                    for n in outcomes.choices[cell].notes + outcomes.measurements[cell].notes
                }
            )
    return Result(rows, notes)
