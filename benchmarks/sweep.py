"""Every kernel, classifier and strategy, through every door, beside its fastest peer in scikit-learn.

``python -m benchmarks.sweep WORD ...`` runs only the cases with one of those words. The rows are drawn anew in each
run, unless SEED is set. A cell says how many times faster mcframe is.
It is in brackets where the peer took under 10 ms.
"""

import functools
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import svm
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

import mcframe
from benchmarks.datasets import Data
from benchmarks.measure import best_time, print_head, print_row, run_command

SEED = int(os.environ.get("SEED") or np.random.default_rng().integers(10**6))
#: Rows, features and classes, and the form of the rows.
SHAPES = {
    "small": (400, 10, 4, "dense"),
    "long": (6000, 24, 8, "dense"),
    "float32": (3000, 300, 10, "single"),
    "sparse": (2500, 20_000, 6, "sparse"),
}
#: A peer that takes under so many seconds is not expected to be beaten by `GOAL`.
SLIGHT, GOAL = 0.01, 2
SCRIPT = """
import sys, joblib, pandas
table = pandas.read_csv(sys.argv[2])
labels = table.pop("label")
model = joblib.load(sys.argv[1])
if sys.argv[3] == "fit":
    joblib.dump(model.fit(table, labels), sys.argv[1])
else:
    pandas.Series(model.predict(table)).to_csv(sys.argv[3])
"""


@functools.cache
def drawn(shape: str) -> Data:
    """Classes of three overlapping clusters each, in rows of about unit length. A quarter of all are test rows."""
    (n_rows, width, n_classes, form), random = SHAPES[shape], np.random.default_rng(SEED)
    clusters = random.integers(3 * n_classes, size=n_rows * 4 // 3)
    if form == "sparse":
        columns = 100 * clusters[:, None] + random.integers(300, size=(clusters.size, 6))
        columns = np.hstack([columns, random.integers(width, size=(clusters.size, 50))]).astype(np.int32)
        rows = np.arange(clusters.size, dtype=np.int32).repeat(columns.shape[1])
        X = normalize(sparse.csr_matrix((np.ones(rows.size), (rows, columns.ravel())), (clusters.size, width)))
    else:
        X = random.normal(size=(3 * n_classes, width))[clusters] * 4 / width**0.5 + random.normal(
            size=(clusters.size, width)
        )
        X = (X / (width + 16) ** 0.5).astype(np.float32 if form == "single" else float)
    y = clusters % n_classes
    return Data(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def gaussian(X: Any, Y: Any) -> np.ndarray:
    """A kernel as a function."""
    return rbf_kernel(X, Y, gamma=1)


def laplace(X: Any, Y: Any) -> np.ndarray:
    """The nearest that scikit-learn has to the kernel of that name."""
    return np.exp(-euclidean_distances(X, Y))


class Case(NamedTuple):
    """Two unfitted estimators that do the same job, and the shapes of rows to try them on."""

    name: str
    ours: Any
    peer: Any
    shapes: tuple[str, ...] = ("small", "long")


def cases() -> Iterator[Case]:
    """List the cases. The peer of a method that scikit-learn lacks is the one that its user would take instead."""
    every, rbf = tuple(SHAPES), {"C": 4, "gamma": 1}
    make, usual = mcframe.make, svm.SVC(**rbf)
    kernels: dict[str, dict[str, Any]] = {
        "rbf": rbf,
        "linear": {"kernel": "linear"},
        "poly": {"kernel": "poly", "gamma": 1, "coef0": 1},
        "sigmoid": {"kernel": "sigmoid", "gamma": 0.5},
        "precomputed": {"kernel": "precomputed", "C": 4},
        "a function": {"kernel": gaussian, "C": 4},
        "probabilities": rbf | {"probability": True},
    }
    for name, options in kernels.items():
        shapes = every if name in ("rbf", "linear") else every[:3] if name in ("poly", "a function") else every[:2]
        yield Case(f"`SVC`, {name}", mcframe.SVC(**options), svm.SVC(**options), shapes)
    yield Case("`NuSVC`", mcframe.NuSVC(nu=0.3, gamma=1), svm.NuSVC(nu=0.3, gamma=1), every)
    yield Case("`make`, a function", make(kernel=gaussian, C=4), svm.SVC(kernel=gaussian, C=4))
    yield Case("`laplace`", make(kernel="laplace", **rbf), svm.SVC(kernel=laplace, C=4))
    yield Case("`adaptive`", make(kernel="adaptive", C=4), usual)
    yield Case("`whitened`", make(kernel="whitened"), svm.SVC(kernel="linear"))
    for name in "max-wins", "lazy-wins", "ddag", "adag", "radag", "tree":
        yield Case(f"`{name}`", make(name, **rbf), usual, every[1:] if name == "max-wins" else every[1:3])
    rest = OneVsRestClassifier(usual, n_jobs=2)
    for name in "one-vs-rest", "crammer-singer", "weston-watkins":
        yield Case(f"`{name}`", make(name, **rbf), rest, every if name == "one-vs-rest" else every[:2])
    yield Case(
        "`ecoc`",
        make("ecoc", columns=16, code="dense", **rbf),
        OutputCodeClassifier(usual, code_size=2, n_jobs=2),
        every[1:2],
    )
    for name in "kernel-density", "scatter", "parzen":
        yield Case(f"`{name}`", make(name, gamma=8), svm.SVC(gamma=8), every[1:2])
    yield Case("`linear-svm`", make("one-vs-rest", classifier="linear-svm"), svm.LinearSVC(), every)
    reduced = make_pipeline(Nystroem(gamma=1, n_components=200), svm.LinearSVC())
    yield Case(
        "`reduced-svm`", make("one-vs-rest", classifier="reduced-svm", vectors=200, gamma=1), reduced, every[1:3]
    )
    yield Case("`rbf-network`", make("rbf-network", vectors=200, gamma=1), reduced, every[1:2])
    yield Case("`mcframe.fit`", None, searched(), every[:2])


def searched() -> Any:
    """What `mcframe.fit` replaces: scaling, a search of six settings on three folds, and a fit."""
    search = GridSearchCV(svm.SVC(), {"C": [1, 10, 100], "gamma": ["scale", 0.01]}, cv=3, n_jobs=2)
    return make_pipeline(StandardScaler(), search)


def times_of(fit: Callable[[], Any], X: Any, files: tuple[Any, Any], path: Path, is_ours: bool) -> list[float]:
    """Return the seconds to fit, predict, give probabilities, save and load. Our first calls may load code."""
    (save, load), fitted = files, [fit()] if is_ours else []
    seconds = [best_time(lambda: fitted.append(fit()), 0.3, 1)]
    model = fitted[-1]
    calls = [lambda: model.predict(X), lambda: model.predict_proba(X), lambda: save(model, path), lambda: load(path)]
    for call in calls:
        try:
            if is_ours:
                call()
            seconds.append(best_time(call, 0.05, 1))
        except (AttributeError, mcframe.InputError):  # It has no probabilities, or a function cannot be saved.
            seconds.append(np.nan)
    path.unlink(missing_ok=True)
    return seconds


def cell(ours: float, peer: float) -> str:
    """Write one ratio, in bold if it falls short."""
    if np.isnan(ratio := peer / ours):
        return ""
    return f"({ratio:.1f})" if peer < SLIGHT else f"{ratio:.1f}" if ratio >= GOAL else f"**{ratio:.1f}**"


def run(case: Case, shape: str, folder: Path) -> None:
    """Print one row."""
    X, y, X_test, _ = drawn(shape)
    if getattr(case.peer, "kernel", None) == "precomputed":
        X, X_test = gaussian(X, X), gaussian(X_test, X)
    fit = (lambda: mcframe.fit(X, y)) if case.ours is None else (lambda: case.ours.fit(X, y))
    ours = times_of(fit, X_test, (mcframe.save, mcframe.load), folder / "ours", True)
    peer = times_of(lambda: case.peer.fit(X, y), X_test, (joblib.dump, joblib.load), folder / "peer", False)
    print_row(case.name, shape, *map(cell, ours, peer))


def run_commands(shape: str, folder: Path) -> None:
    """Print the row of the commands, beside a script with pandas and joblib."""
    X, y, _, _ = drawn(shape)
    rows, model, peer, out = (folder / name for name in ("rows.csv", "model", "peer", "out.csv"))
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(rows, index=False)
    joblib.dump(searched(), peer)
    jobs = ("fit", rows, "-o", model), ("predict", model, rows, "-o", out)
    ours = [min(run_command(*job)[1] for _ in range(2)) for job in jobs]
    script = functools.partial(subprocess.run, check=True)
    theirs = [
        best_time(functools.partial(script, [sys.executable, "-c", SCRIPT, peer, rows, job]), 0, 1)
        for job in ("fit", out)
    ]
    print_row("the commands", shape, *map(cell, ours, theirs), "", "", "")


def main() -> None:
    """Print the table."""
    print_head(f"seed {SEED}", "rows", "fit", "predict", "probabilities", "save", "load")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        searched().fit(*drawn("small")[:2])  # The peers' worker processes start.
        for case in cases():
            for shape in case.shapes if any(word in case.name for word in sys.argv[1:] or [""]) else ():
                run(case, shape, Path(folder))
        for shape in ("small", "long") if sys.argv[1:] in ([], ["commands"]) else ():
            run_commands(shape, Path(folder))


if __name__ == "__main__":
    main()
