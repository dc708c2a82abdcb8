"""Long and wide data beside the last release, with the default budget. Each job is run once, after a small one."""

import json
import subprocess
import sys
import time
from typing import Any

import mcframe
from benchmarks import banking, datasets
from benchmarks.measure import joined, print_head, print_row, skipped_if_missing

SVM = {"C": 10, "gamma": 0.01}
CASES: dict[str, tuple[Any, dict[str, Any]]] = {
    "Fashion-MNIST, `max-wins`": (lambda: datasets.fashion(60_000), SVM),
    "Fashion-MNIST, `one-vs-rest`": (lambda: datasets.fashion(60_000), SVM | {"strategy": "one-vs-rest"}),
    "Fashion-MNIST, `kernel-density`": (
        lambda: datasets.fashion(60_000),
        {"strategy": "kernel-density", "theta": 3, "gamma": 0.2},
    ),
    "Banking77's embeddings, `max-wins`": (banking.embeddings, {"C": 10, "gamma": 1}),
}


def _measure(name: str) -> list[float]:
    """Return the seconds to fit and to predict, and the accuracy in percent."""
    data, options = CASES[name][0](), CASES[name][1]
    mcframe.make(cache_mb=200, **options).fit(data.X[:9000], data.y[:9000]).predict(data.X_test[:3000])
    began = time.perf_counter()
    model, fitted = mcframe.make(**options).fit(data.X, data.y), time.perf_counter()
    score = model.score(data.X_test, data.y_test)
    return [fitted - began, time.perf_counter() - fitted, 100 * score]


def main() -> None:
    """Print the table. In each cell this checkout's figure is the first."""
    from benchmarks.baseline import RELEASE, ROOT, checkout, environment_of

    print_head("case", "fit s", "faster", "predict s", "faster", "accuracy %")
    for name, (load, _) in CASES.items():
        with skipped_if_missing(name):
            load()
            command = [sys.executable, "-P", "-m", "benchmarks.wide", name]
            runs = [subprocess.check_output(command, env=environment_of(own)) for own in (ROOT, checkout(RELEASE))]
            fit, predict, scores = zip(*map(json.loads, runs), strict=True)
            times = (cell for own in (fit, predict) for cell in (joined(own, ".3g"), f"{own[1] / own[0]:.1f}×"))
            print_row(name, *times, joined(scores, ".2f"))


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1]))) if sys.argv[1:] else main()
