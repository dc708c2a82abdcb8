"""Predicting with few matches, one row at a time, and a million rows."""

import functools
import tracemalloc

import numpy as np

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, print_head, print_row
from benchmarks.peers import LETTER, build


def main() -> None:
    """Print the two tables."""
    letter = datasets.letter()
    print_head("data", "strategy", "machines per row", "predict ms", "faster than max-wins", "one row µs", "than SVC")
    for name, data, options in ("letter", letter, LETTER), ("200 classes", datasets.many_classes(), {}):
        row, times = data.X_test[:1], {}
        peer = best_time(functools.partial(build("SVC", options).fit(data.X, data.y).predict, row), 1)
        for strategy in "max-wins", "lazy-wins", "ddag", "adag":
            model = mcframe.make(strategy, **options).fit(data.X, data.y)
            times[strategy] = best_time(functools.partial(model.predict, data.X_test), 2)
            alone = best_time(functools.partial(model.predict, row), 1)
            print_row(
                name,
                strategy,
                f"{model.cost(data.X_test).machines_per_row:,.0f}",
                f"{1e3 * times[strategy]:.0f}",
                f"{times['max-wins'] / times[strategy]:.1f}×",
                f"{1e6 * alone:,.0f}",
                f"{peer / alone:.1f}×",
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
