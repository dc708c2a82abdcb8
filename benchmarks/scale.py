"""How fitting grows with the rows, in seconds and in units of what SVC takes to fit plain letter."""

import sys
from collections.abc import Callable
from typing import Any

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, in_new_process, peak_megabytes, print_head, print_row
from benchmarks.peers import LETTER, build

#: The data, its sizes, and the options of the SVM strategies and of kernel-density.
CASES: tuple[tuple[str, Callable[[int], datasets.Data], tuple[int, ...], dict[str, Any], dict[str, Any]], ...] = (
    ("jittered letter", datasets.jittered_letter, (40_000, 160_000), LETTER, {"theta": 3, "gamma": 16}),
    ("Fashion-MNIST", datasets.fashion, (15_000, 60_000), {"C": 10, "gamma": 0.01}, {"theta": 3, "gamma": 0.2}),
)


def _fit(
    load: Callable[[int], datasets.Data], rows: int, strategy: str, options: dict[str, Any]
) -> tuple[float, float, float]:
    data, model = load(rows), mcframe.make(strategy, **options)
    model.fit(data.X[:3000], data.y[:3000])  # Loading compiled code is not timed.
    seconds = best_time(lambda: model.fit(data.X, data.y), 0, 1)
    return seconds, model.score(data.X_test, data.y_test), peak_megabytes()


def main() -> None:
    """Print the table."""
    letter = datasets.letter()
    unit = best_time(lambda: build("SVC", LETTER).fit(letter.X, letter.y))
    print(f"SVC fits plain letter in {unit:.2f} s.\n")
    print_head("data", "strategy", "fit s on a quarter of the rows, and on all", "in SVC fits", "accuracy %", "peak MB")
    for name, load, sizes, svm, density in CASES:
        for strategy, options in ("max-wins", svm), ("one-vs-rest", svm), ("kernel-density", density):
            try:
                times, scores, peaks = zip(
                    *(in_new_process(_fit, load, n, strategy, options) for n in sizes), strict=True
                )
            except FileNotFoundError as error:
                print(f"Skipped: {name} {error}.", file=sys.stderr)
                break
            growth = ", ".join(f"{seconds:.1f}" for seconds in times)
            figures = f"{times[-1] / unit:.1f}", f"{100 * scores[-1]:.2f}", f"{max(peaks):,.0f}"
            print_row(f"{name}, {sizes[-1]:,} rows", strategy, growth, *figures)


if __name__ == "__main__":
    main()
