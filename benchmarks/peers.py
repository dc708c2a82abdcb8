"""Fitting and predicting beside scikit-learn's SVC, which is LIBSVM, and beside scikit-learn-intelex.

``python -m benchmarks.peers WORD`` runs only the cases with that word in their name.
"""

import functools
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, NuSVC

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, in_new_process, joined, peak_megabytes, print_head, print_row


class NumPyRBF(mcframe.Kernel):
    """The Gaussian kernel as a plugin author would first write it."""

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * ((X * X).sum(axis=1)[:, None] + (Y * Y).sum(axis=1) - 2 * X @ Y.T))


@dataclass(frozen=True)
class Case:
    """One data set and setting. ``ours`` holds the options that only mcframe is given."""

    name: str
    data: Callable[[], datasets.Data]
    options: dict[str, Any]
    peers: tuple[str, ...] = ("SVC",)
    ours: dict[str, Any] = field(default_factory=dict)


def precomputed_satimage() -> datasets.Data:
    """The values of the Gaussian kernel on satimage."""
    data = datasets.satimage()
    return data._replace(X=rbf_kernel(data.X, gamma=1), X_test=rbf_kernel(data.X_test, data.X, gamma=1))


LETTER, BOTH, REST = {"C": 16, "gamma": 2}, ("SVC", "intelex"), ("one-vs-rest SVC",)
POLY = {"kernel": "poly", "C": 10, "gamma": 1, "coef0": 1, "degree": 3}
CASES = (
    Case("letter", datasets.letter, LETTER, BOTH),
    Case("satimage", datasets.satimage, {"C": 16, "gamma": 1}, BOTH),
    Case("shuttle", datasets.shuttle, {"C": 2048, "gamma": 8}, BOTH),
    Case("Fashion-MNIST", datasets.fashion, {"C": 10, "gamma": 0.01}, BOTH),
    Case("letter, poly", datasets.letter, POLY, ("SVC", "SVC, ties broken")),
    Case("letter, NumPy kernel", datasets.letter, LETTER, ours={"kernel": NumPyRBF}),
    Case("satimage, precomputed", precomputed_satimage, {"C": 16, "kernel": "precomputed"}),
    Case("satimage, a function", datasets.satimage, {"C": 16, "kernel": functools.partial(rbf_kernel, gamma=1)}),
    Case("satimage, nu", datasets.satimage, {"nu": 0.1, "gamma": 1}, ("NuSVC",), {"classifier": "nu-svm"}),
    Case("sparse", datasets.documents, {"C": 10, "gamma": 1}),
    Case("letter, one-vs-rest", datasets.letter, LETTER, REST, {"strategy": "one-vs-rest"}),
    Case("letter, crammer-singer", datasets.letter, LETTER, REST, {"strategy": "crammer-singer"}),
    Case("letter, ecoc", datasets.letter, LETTER, REST, {"strategy": "ecoc"}),
)


@dataclass(frozen=True)
class Run:
    """What one contender took and gave."""

    fit: float
    predict: float
    megabytes: float
    predicted: np.ndarray


def build(contender: str, options: dict[str, Any]) -> Any:
    """The estimator of that name. All have a tolerance of 0.001, a cache of 2,000 MB and every core they can use."""
    if contender == "mcframe":
        return mcframe.make(cache_mb=2000, **options)
    if contender == "intelex":
        return importlib.import_module("sklearnex.svm").SVC(cache_size=2000, **options)
    if contender == "NuSVC":
        return NuSVC(cache_size=2000, **options)
    machine = SVC(cache_size=2000, break_ties=contender == "SVC, ties broken", **options)
    return machine if contender.startswith("SVC") else OneVsRestClassifier(machine, n_jobs=2)


def run(contender: str, options: dict[str, Any], data: datasets.Data) -> Run:
    """Time one contender."""
    model = build(contender, options)
    if contender == "mcframe":  # Compiling is measured by `startup`.
        model.fit(data.X, data.y).predict(data.X_test)
    fit = best_time(lambda: model.fit(data.X, data.y), 4)
    answers: dict[str, np.ndarray] = {}
    predict = best_time(lambda: answers.update(last=model.predict(data.X_test)))
    outcome = Run(fit, predict, peak_megabytes(), answers["last"])
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)  # Its idle workers would outlive this process.
    return outcome


def main() -> None:
    """Print the table. Where a cell has two figures, mcframe's is the first."""
    print_head("case", "peer", "fit s", "faster", "predict s", "faster", "accuracy %", "same %", "peak MB")
    known: dict[str, Run] = {}
    for case in (case for case in CASES if all(word in case.name for word in sys.argv[1:])):
        try:
            data = case.data()
        except FileNotFoundError as error:
            print(f"Skipped: {case.name} {error}.", file=sys.stderr)
            continue
        ours = in_new_process(run, "mcframe", case.options | case.ours, data)
        for peer in case.peers:
            if peer == "intelex" and not importlib.util.find_spec("sklearnex"):
                continue
            if (key := f"{peer} {case.data.__name__} {case.options}") not in known:
                known[key] = in_new_process(run, peer, case.options, data)
            both = ours, theirs = ours, known[key]
            print_row(
                case.name,
                peer,
                joined((one.fit for one in both), ".3g"),
                f"{theirs.fit / ours.fit:.1f}×",
                joined((one.predict for one in both), ".2g"),
                f"{theirs.predict / ours.predict:.1f}×",
                joined((100 * np.mean(one.predicted == data.y_test) for one in both), ".2f"),
                f"{100 * np.mean(ours.predicted == theirs.predicted):.2f}",
                joined((one.megabytes for one in both), ",.0f"),
            )


if __name__ == "__main__":
    main()
