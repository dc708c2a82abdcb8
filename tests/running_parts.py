"""Small plans, and components that misbehave, for the tests of running. Dask workers import this module too."""

import contextlib
import hashlib
import os
import signal
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

import mcframe
from given import dataset
from mcframe.comparison import tasks as running_task
from mcframe.comparison.scheduler import execute
from mcframe.comparison.tasks import Plan
from mcframe.search.request import ExecutionSettings, Methods
from mcframe.search.splits import EvaluationSettings, split_dataset
from mcframe_strategies import ADAG, OneVsRest

GRID = {"C": [1, 10], "gamma": [0.1, 1]}


def blobs(seed=0, rows=90, classes=3, features=4):
    y = np.arange(rows) % classes
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(classes, features))[y] + generator.normal(size=(rows, features))
    return replace(dataset(X, y), name=f"blobs {seed}")


def plan_of(strategies=("one-vs-rest", "adag", "ddag"), data=None, kernels="rbf", params=GRID, **options):
    solver, cache_mb = options.pop("solver", "smo"), options.pop("cache_mb", None)
    candidates = Methods(strategies, kernels, "svm", solver, params, options.pop("against", ()), cache_mb).candidates()
    evaluation = EvaluationSettings(**{"folds": 2} | options)
    return Plan(tuple(split_dataset(one, evaluation) for one in data or [blobs()]), tuple(candidates), evaluation)


def ran(plan, progress=lambda share, what: None, **execution):
    def watch(share, what):
        assert time.monotonic() < deadline, f"it hangs at {what!r}"
        progress(share, what)

    deadline = time.monotonic() + 600
    return execute(plan, ExecutionSettings(**execution), watch)


def answers(outcomes, candidates=None):
    """All of the outcomes but the times."""
    return {
        cell: (outcomes.choices[cell], m.score, m.predicted.tolist(), m.support_vectors, m.converged, m.notes)
        for cell, m in outcomes.measurements.items()
        if candidates is None or cell[2] in candidates
    }


def causes(outcomes):
    return {cell[2]: failure.cause for cell, failure in outcomes.failures.items()}


class Raising(ADAG):
    """A pairwise rule, so it shares its tasks with the others."""

    def decide(self, matches):
        raise ZeroDivisionError("no luck")


class Killing(ADAG):
    def decide(self, matches):
        os.kill(os.getpid(), signal.SIGKILL)


class Spinning(OneVsRest):
    """Python code that never looks up. It touches ``marker`` as long as it runs."""

    def __init__(self, marker=None):
        super().__init__()
        self.marker = marker

    def fit(self, workspace):
        while True:
            time.sleep(0.01)
            if self.marker:
                Path(self.marker).touch()


class Clock:
    """The time of the time limit, which stands still but for what a component spends. So real work takes none."""

    now = unspent = 0.0

    @classmethod
    def monotonic(cls):
        """Each look at a task lets a quarter of a second pass."""
        if cls.unspent > 0:
            cls.now, cls.unspent = cls.now + 0.25, cls.unspent - 0.25
        return cls.now


def use_clock(stopped):
    Clock.unspent, running_task.time = 0.0, Clock if stopped else time


@contextlib.contextmanager
def stopped_clock():
    use_clock(True)
    try:
        yield
    finally:
        use_clock(False)


class Overrunning(Spinning):
    """Spends enough of the `Clock` to be stopped by force after a limit of 1 s, and too little to be left behind."""

    def fit(self, workspace):
        Clock.unspent = 2.5
        try:
            super().fit(workspace)
        finally:
            Clock.unspent = 0.0


class Native(Spinning):
    """One call into C, of about ``rounds`` microseconds ÷ 4, that nothing can interrupt."""

    def __init__(self, marker=None, rounds=2**31 - 1):
        super().__init__(marker)
        self.rounds = rounds

    def fit(self, workspace):
        if self.marker:
            Path(self.marker).touch()
        hashlib.pbkdf2_hmac("sha256", b"", b"", self.rounds)


class Warner(OneVsRest):
    def fit(self, workspace):
        warnings.warn("mind the gap", stacklevel=1)
        super().fit(workspace)


class Logging(OneVsRest):
    """Appends a line to ``log`` for each fit."""

    def __init__(self, log=None, pause=0.0):
        super().__init__()
        self.log, self.pause = log, pause

    def fit(self, workspace):
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)
        time.sleep(self.pause)
        super().fit(workspace)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def fit_natively(marker):
    mcframe.make(Native(marker)).fit([[0.0], [1.0]], [0, 1])


class Odd(ADAG):
    """It searches values that have no stored form."""

    def __init__(self, flavour=None):
        super().__init__()
        self.flavour = flavour

    def search_space(self, context):
        return {"flavour": [1j, 2j]}
