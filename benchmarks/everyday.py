"""The jobs that people do first: small fits beside SVC, and a default comparison on one thread and on two."""

import functools
from typing import Any

import numpy as np
from sklearn import svm

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_times, joined, print_head, print_row

#: The rows, features and classes of each drawn set.
SHAPES = ((30, 2, 2), (150, 4, 3), (600, 8, 60), (2500, 16, 500), (1000, 16, 2), (2000, 16, 20), (5000, 16, 100))


def _milliseconds(ours: float, theirs: float) -> tuple[str, str]:
    both = (f"{1e3 * own:,.0f}" if own >= 0.1 else f"{1e3 * own:.3g}" for own in (ours, theirs))
    return " / ".join(both), f"{theirs / ours:.{1 if theirs > 0.1 * ours else 2}f}×"


def _fits() -> None:
    print_head("rows × features, classes", "fit ms", "faster", "predict ms", "faster", "accuracy %")
    cases = {"{:,} × {}, {}".format(*shape): datasets.gaussians(*shape) for shape in SHAPES}
    for name, data in (cases | {"digits: 1,797 × 64, 10": datasets.digits()}).items():
        models = mcframe.make(C=10), svm.SVC(C=10)
        fit = best_times([functools.partial(model.fit, data.X, data.y) for model in models])
        predict = best_times([functools.partial(model.predict, data.X_test) for model in models], 1)
        cells = [_milliseconds(*both) for both in (fit, predict)]
        scores = (100 * np.mean(model.predict(data.X_test) == data.y_test) for model in models)
        print_row(name, *cells[0], *cells[1], joined(scores, ".1f"))


def _drop_ins() -> None:
    print_head("with only the import changed", "fit ms", "faster", "predict ms", "faster", "same %")
    letter, few, many = datasets.letter(), datasets.gaussians(150, 4, 3), datasets.gaussians(600, 8, 60)
    cases: dict[str, tuple[str, dict[str, Any], datasets.Data]] = {
        "`SVC`, 150 rows": ("SVC", {}, few),
        "`SVC`, letter": ("SVC", {"C": 16, "gamma": 2}, letter),
        '`SVC(kernel="linear")`, letter': ("SVC", {"kernel": "linear"}, letter),
        "`NuSVC`, 60 rows of 2 classes": ("NuSVC", {}, datasets.gaussians(60, 4, 2)),
        "`NuSVC`, 150 rows": ("NuSVC", {}, few),
        "`NuSVC(nu=0.1)`, letter": ("NuSVC", {"nu": 0.1, "gamma": 2}, letter),
        "`NuSVC`, 600 rows of 60 classes": ("NuSVC", {}, many),
    }
    for name, (cls, options, data) in cases.items():
        models = [getattr(library, cls)(**options) for library in (mcframe, svm)]
        fit = best_times([functools.partial(model.fit, data.X, data.y) for model in models], 1)
        predict = best_times([functools.partial(model.predict, data.X_test) for model in models], 1)
        same = np.mean(np.equal(*(model.predict(data.X_test) for model in models)))
        print_row(name, *_milliseconds(*fit), *_milliseconds(*predict), f"{100 * same:.2f}")


def _one_request() -> None:
    data = mcframe.read("iris")
    model = mcframe.fit(data, params={"C": 10, "gamma": 0.1})
    row = dict(zip((feature.name for feature in data.features), data.X[0].tolist(), strict=True))
    seconds = best_times([functools.partial(model.predict, row)], 1)[0]
    print(f"A `Model` of iris predicts one row, given as a dict, in {1e3 * seconds:.2f} ms.")


def _comparisons() -> None:
    print_head("default comparison", "one thread s", "two threads s", "faster")
    for name in "iris", "vehicle":
        one, two = best_times([functools.partial(mcframe.compare, name, n_jobs=threads) for threads in (1, 2)], 10)
        print_row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}×")


def main() -> None:
    """Print the tables. Where a cell has two figures, mcframe's is the first and scikit-learn's the second."""
    for part in _fits, _drop_ins, _comparisons, _one_request:
        part()
        print()


if __name__ == "__main__":
    main()
