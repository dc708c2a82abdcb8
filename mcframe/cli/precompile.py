"""Compiling ahead, by running every installed component on samples that take each of the engine's routes."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.comparison.compare import compare
from mcframe.model.classifier import make
from mcframe.model.options import components_of
from mcframe.plugin.kernel import DistanceKernel
from mcframe.plugin.registry import KINDS, registry
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError
from mcframe.search.final import fit
from mcframe.studies.orders.study import orders

_CLASSES = 4
#: Features enough for the routes of wide rows, and for sparse rows to stay sparse.
_WIDE = 300
#: Solvers take other paths for tiny problems, for those that fit one working set, and for larger ones.
_FEW_ROWS, _ROWS, _MANY_ROWS = 40, 400, 5200


class _PlainKernel(DistanceKernel):
    """A kernel with no compiled profile, and so narrow that distances within a far cluster need the exact route."""

    positive_definite = density = True

    def profile(self, values: Array) -> Array:
        return np.exp(-values / 16)


def precompile(progress: Callable[[float, str], None]) -> list[str]:
    """Compile and cache all the code that the samples reach, and return a note for each component that failed."""
    jobs, notes = list(_jobs()), {}
    for number, (name, job) in enumerate(jobs):
        progress(number / len(jobs), name)
        try:
            # A component may refuse a sample, or warn of it.
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(InputError):
                job()
        except Exception as error:
            notes[name] = f"{name} failed, so it may compile on first use. {type(error).__name__}: {error}"
    return list(notes.values())


def _jobs() -> Iterator[tuple[str, Callable[[], object]]]:
    job, narrow, long = functools.partial, _sample(_ROWS, 8), _sample(_MANY_ROWS, 8)
    wide = _sample(_ROWS, _WIDE)
    thin = wide * (np.abs(wide) > 2)
    for kind in KINDS:
        for name in dict.fromkeys(entry.name for entry in registry().entries[kind].values()):
            what = f"The {kind} {name}"
            for X in (narrow[:_FEW_ROWS], narrow, wide, sparse.csr_array(thin)):
                yield what, job(_run, X, **{kind: name})
            if kind in ("strategy", "classifier"):
                yield what, job(_run, long, **{kind: name})
            if kind == "strategy":
                for X in (narrow, _with_far_cluster(narrow), sparse.csr_array(_with_far_cluster(thin))):
                    yield what, job(_run, X, strategy=name, kernel=_PlainKernel)
    for X in (long, _sample(_MANY_ROWS, _WIDE), _with_far_cluster(long)):
        yield "A fit in little memory", job(_run, X, cache_mb=1)
    pixels = np.rint(_sample(_MANY_ROWS, _WIDE))
    for X in (pixels, pixels + _sample(_MANY_ROWS, _WIDE)):
        yield "A fit of long and wide rows", job(_run, X[: _MANY_ROWS // 2], n_classes=2)
        yield "A prediction by proofs", job(_run, X, n_classes=8, n_rows=_MANY_ROWS)
    yield "A fit from a sparse store", job(_run, _sample(8000, 70), strategy="kernel-density", gamma=1, cache_mb=100)
    yield "A prediction by proofs", job(_run, long, n_classes=8, n_rows=_MANY_ROWS, kernel=_PlainKernel)
    yield "A large fit in double precision", job(_run, _with_far_cluster(long), kernel=_PlainKernel)
    for X in (narrow, wide):
        yield "A comparison with the defaults", job(compare, X, _labels(_ROWS), folds=2, n_jobs=1)
    for X in (narrow, sparse.csr_array(thin)):
        yield "A model that abstains", job(lambda rows: fit(rows, _labels(_ROWS)).decide(rows, reject=0.1), X)
    yield "A study of class orders", job(orders, narrow, _labels(_ROWS), folds=2, metric="balanced-accuracy")


def _with_far_cluster(X: Array) -> Array:
    return X + 1e6 * np.outer(np.arange(len(X)) < len(X) // 2, np.arange(X.shape[1]) == 0)


def _labels(n_rows: int) -> Array:
    return np.arange(n_rows) % _CLASSES


def _sample(n_rows: int, width: int) -> Array:
    """Draw classes that overlap."""
    return np.random.default_rng(0).normal(size=(n_rows, width)) + _labels(n_rows)[:, None] * 2 / width**0.5


def _run(X: Rows, n_classes: Any = _CLASSES, n_rows: Any = 2000, **options: Any) -> None:
    """Fit, and predict one row, a few and many, which take different routes."""
    model = make(**options)
    if (components := components_of(model)).takes_objects:
        examples = components.kernel.examples() or ("one text", "another text", "and a third")
        X = np.fromiter(itertools.islice(itertools.cycle(examples), X.shape[0]), object)
    model.fit(X, np.arange(X.shape[0]) % n_classes)
    for count in (1, 20, n_rows):
        rows = X[np.arange(count) % X.shape[0]]
        for method in (model.predict, model.decision_function, model.cost):
            method(rows)
