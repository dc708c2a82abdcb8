"""Models of a chosen size beside the exact SVM, each with the default search on the training rows."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_times, print_head, print_row, skipped_if_missing

REDUCED, NETWORK = {"classifier": "reduced-svm"}, {"strategy": "rbf-network"}
#: For each data set, the methods and their numbers of vectors. The first is the exact model.
CASES: dict[Any, list[tuple[dict[str, str], int | None]]] = {
    datasets.letter: [
        ({}, None),
        (REDUCED, 250),
        (REDUCED, 500),
        (REDUCED | {"strategy": "adag"}, 500),
        (NETWORK, 250),
        (NETWORK, 500),
        ({"strategy": "best-subset"}, 260),
    ],
    datasets.fashion: [({}, None), (REDUCED, 1000), (NETWORK, 1000)],
}


def _print_rows(name: str, data: datasets.Data, methods: list[tuple[dict[str, Any], int | None]], path: Path) -> None:
    exact = None
    for options, vectors in methods:
        began = time.perf_counter()
        model = mcframe.fit(data.X, data.y, scale="none", params={"vectors": vectors} if vectors else {}, **options)
        seconds = time.perf_counter() - began
        exact = exact or model
        theirs, own = best_times([partial(one.predict, data.X_test) for one in (exact, model)], 2)
        mcframe.save(model, path)
        print_row(
            name,
            ", ".join(f"`{part}`" for part in options.values()) or "exact",
            f"{vectors or model.estimator.support_.size:,}",
            f"{100 * model.score(data.X_test, data.y_test):.2f}",
            f"{seconds:.1f}",
            f"{theirs / own:.1f}×",
            f"{path.stat().st_size / 1e3:,.0f}",
        )


def main() -> None:
    """Print the table."""
    print_head("data", "method", "vectors", "accuracy %", "search and fit s", "prediction speed", "file kB")
    for load, methods in CASES.items():
        with skipped_if_missing(load.__name__), tempfile.TemporaryDirectory() as folder:
            _print_rows(load.__name__, load(), methods, Path(folder) / "model")


if __name__ == "__main__":
    main()
