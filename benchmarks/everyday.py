"""The jobs that people do first: small fits beside SVC, and a default comparison on one thread and on two."""

import functools

import numpy as np
from sklearn.svm import SVC

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_times, joined, print_head, print_row

#: The rows, features and classes of each drawn set.
SHAPES = ((30, 2, 2), (150, 4, 3), (600, 8, 60), (2500, 16, 500), (1000, 16, 2), (2000, 16, 20), (5000, 16, 100))


def _fits() -> None:
    print_head("rows × features, classes", "fit ms", "faster", "predict ms", "faster", "accuracy %")
    cases = {"{:,} × {}, {}".format(*shape): datasets.gaussians(*shape) for shape in SHAPES}
    for name, data in (cases | {"digits: 1,797 × 64, 10": datasets.digits()}).items():
        models = mcframe.make(C=10), SVC(C=10)
        fit = best_times([functools.partial(model.fit, data.X, data.y) for model in models])
        predict = best_times([functools.partial(model.predict, data.X_test) for model in models], 1)
        cells = [(joined((1e3 * own for own in both), ",.3g"), f"{both[1] / both[0]:.1f}×") for both in (fit, predict)]
        scores = (100 * np.mean(model.predict(data.X_test) == data.y_test) for model in models)
        print_row(name, *cells[0], *cells[1], joined(scores, ".1f"))


def _comparisons() -> None:
    print_head("default comparison", "one thread s", "two threads s", "faster")
    for name in "iris", "vehicle":
        one, two = best_times([functools.partial(mcframe.compare, name, n_jobs=threads) for threads in (1, 2)], 10)
        print_row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}×")


def main() -> None:
    """Print the two tables. Where a cell has two figures, mcframe's is the first and SVC's the second."""
    _fits()
    print()
    _comparisons()


if __name__ == "__main__":
    main()
