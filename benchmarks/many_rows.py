"""rbf-network on up to a million noisy rows, beside the exact SVM and boosting."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import pyarrow.csv
from sklearn.ensemble import HistGradientBoostingClassifier

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, in_new_process, peak_megabytes, print_head, print_row, run_command

EXACT, NETWORK = "exact SVM", "`rbf-network`"
BOOSTING = "`HistGradientBoostingClassifier`"
CASES = (
    (EXACT, 100_000),
    *((NETWORK, rows) for rows in (100_000, 1_000_000)),
    (BOOSTING, 1_000_000),
)


def _build(name: str) -> Any:
    return {
        EXACT: mcframe.make(C=4, gamma=0.05),
        NETWORK: mcframe.make("rbf-network"),
        BOOSTING: HistGradientBoostingClassifier(random_state=0),
    }[name]


def _fit(name: str, rows: int) -> tuple[float, float, float]:
    data, model = datasets.noisy(rows), _build(name)
    with warnings.catch_warnings(action="ignore"):
        model.fit(data.X[:3000], data.y[:3000])  # Loading compiled code is not timed.
        seconds = best_time(lambda: model.fit(data.X, data.y), 0, 1)
    return model.score(data.X_test, data.y_test), seconds, peak_megabytes()


def _fit_from_file(folder: Path, rows: int) -> tuple[float, float, float]:
    data = datasets.noisy(rows)
    columns = {f"x{j}": column for j, column in enumerate(data.X.T)} | {"label": data.y}
    pyarrow.csv.write_csv(pyarrow.table(columns), folder / "rows.csv")
    _, seconds, peak = run_command("fit", folder / "rows.csv", "-o", folder / "model")
    return (mcframe.load(folder / "model").predict(data.X_test).astype(int) == data.y_test).mean(), seconds, peak


def main() -> None:
    """Print the table."""
    print_head("method", "rows", "accuracy %", "fit s", "in exact fits", "peak MB")
    unit = None
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in (*CASES, ("`mcframe fit rows.csv`", 1_000_000)):
            is_case = (name, rows) in CASES
            score, seconds, peak = in_new_process(_fit, name, rows) if is_case else _fit_from_file(Path(folder), rows)
            unit = unit or seconds
            print_row(
                name, f"{rows:,}", f"{100 * score:.1f}", f"{seconds:.1f}", f"{seconds / unit:.1f}", f"{peak:,.0f}"
            )


if __name__ == "__main__":
    main()
