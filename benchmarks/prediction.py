"""Predicting with few matches, one row at a time, and a million rows."""

import functools
import tracemalloc

import numpy as np

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, best_times, print_head, print_row
from benchmarks.peers import LETTER, build

STRATEGIES = ("max-wins", "lazy-wins", "ddag", "adag")


def main() -> None:
    """Print the two tables."""
    letter = datasets.letter()
    print_head(
        "data",
        "strategy",
        "machines per row",
        "predict ms",
        "faster than max-wins",
        "on one thread",
        "one row µs",
        "than SVC",
    )
    for name, data, options in ("letter", letter, LETTER), ("200 classes", datasets.many_classes(), {}):
        row = data.X_test[:1]
        peer = best_time(functools.partial(build("SVC", options).fit(data.X, data.y).predict, row), 1)
        models = [mcframe.make(strategy, **options).fit(data.X, data.y) for strategy in STRATEGIES]
        calls = [functools.partial(model.predict, data.X_test) for model in models]
        alone, times = best_times([functools.partial(model.predict, row) for model in models]), best_times(calls, 8)
        for model in models:
            model.set_params(n_jobs=1)
        serial_times = best_times(calls, 8)
        for strategy, model, one_row, own, serial in zip(STRATEGIES, models, alone, times, serial_times, strict=True):
            print_row(
                name,
                strategy,
                f"{model.cost(data.X_test).machines_per_row:,.0f}",
                f"{1e3 * own:.0f}",
                f"{times[0] / own:.1f}×",
                f"{serial_times[0] / serial:.1f}×",
                f"{1e6 * one_row:,.0f}",
                f"{peer / one_row:.1f}×",
            )
    print()
    print_head("letter rows predicted", "seconds", "input MB", "peak MB beyond the input")
    model = build("mcframe", LETTER).fit(letter.X, letter.y)
    for rows in 10_000, 100_000, 1_000_000:
        X = np.resize(letter.X_test, (rows, 16))
        seconds = best_time(functools.partial(model.predict, X), 0, 2)
        tracemalloc.start()
        model.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(f"{rows:,}", f"{seconds:.2f}", f"{X.nbytes / 2**20:.0f}", f"{peak / 2**20:.0f}")


if __name__ == "__main__":
    main()
