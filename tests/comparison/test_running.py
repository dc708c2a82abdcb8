import re
import sys
import threading
import time
import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mcframe.comparison import memory as estimates
from mcframe.comparison import scheduler as local
from mcframe.comparison import tasks
from mcframe.comparison.tasks import Task
from mcframe.runtime import memory
from mcframe.runtime.errors import InputError
from mcframe.runtime.threads import background_is_busy
from mcframe_strategies import ADAG
from running_parts import (
    Clock,
    Logging,
    Native,
    Overrunning,
    Raising,
    Spinning,
    Warner,
    answers,
    blobs,
    causes,
    eventually,
    plan_of,
    ran,
    stopped_clock,
)


def test_scores_are_the_same_on_any_number_of_threads():
    plan = plan_of(["one-vs-rest", "adag", "ddag", "kernel-density"], data=[blobs(0), blobs(1, rows=1000)])
    alone = answers(ran(plan, n_jobs=1))
    assert len(alone) == 2 * 2 * 4
    assert answers(ran(plan, n_jobs=4)) == alone


@pytest.fixture
def overlaps(monkeypatch):
    """For each task, its stage and the stages of all that were running as it began."""
    seen, running, perform = [], {}, Task.perform

    def watched(task, plan, progress):
        running[task] = task.stage
        seen.append((task.stage, list(running.values())))
        try:
            time.sleep(0.1)
            return perform(task, plan, progress)
        finally:
            del running[task]

    monkeypatch.setattr(Task, "perform", watched)
    monkeypatch.setattr(local, "_REFIT_INTERVAL", 0)
    return seen


def test_small_searches_run_side_by_side_and_refits_alone(overlaps):
    ran(plan_of(data=[blobs(rows=660)], folds=3), n_jobs=2)
    assert max(len(others) for _, others in overlaps) == 2
    assert all(others == ["refit"] for _, others in overlaps if "refit" in others)
    stages = [stage for stage, _ in overlaps]
    assert "search" in stages[stages.index("refit") :], "the first row was not finished early"


def test_searches_that_would_compete_for_memory_take_turns(overlaps):
    ran(plan_of(["adag"], data=[blobs(rows=900)], cache_mb=1), n_jobs=2)
    assert max(len(others) for _, others in overlaps) == 1


def test_a_shared_fit_is_charged_in_full_to_each(monkeypatch):
    class Slow(LogisticRegression):
        def fit(self, X, y):
            time.sleep(0.05)
            return super().fit(X, y)

    plan = plan_of(["adag", "ddag"], params={})
    for candidate in plan.candidates:
        candidate.estimator.set_params(classifier=Slow())
    assert all(m.fit_seconds >= 3 * 0.05 for m in ran(plan, n_jobs=1).measurements.values())


@pytest.mark.parametrize("params", [{"C": [1, 10], "gamma": 1}, {"C": 1, "gamma": 1}], ids=["search", "refit"])
def test_one_failing_rule_does_not_take_its_family_with_it(params):
    outcomes = ran(plan_of(["adag", "ddag", Raising()], params=params))
    assert list(causes(outcomes)) == [2]
    assert re.fullmatch(
        r"ZeroDivisionError: no luck \(at line \d+ of running_parts.py, in decide\)", causes(outcomes)[2]
    )
    assert set(outcomes.failures) == {(0, 0, 2), (0, 1, 2)}
    assert answers(outcomes) == answers(ran(plan_of(["adag", "ddag"], params=params)))


def test_a_plugin_that_exits_is_a_failure():
    class Leaving(ADAG):
        def decide(self, matches):
            sys.exit(3)

    found = causes(ran(plan_of([Leaving(), "ddag"])))
    assert {candidate: cause.partition(" (")[0] for candidate, cause in found.items()} == {0: "SystemExit: 3"}


def test_a_metric_that_is_not_a_number_is_a_failure():
    outcomes = ran(plan_of(["adag"], params={"C": 1, "gamma": 1}, metric=lambda model, X, y: np.nan))
    assert "The metric gave nan" in causes(outcomes)[0]


@stopped_clock()
def test_the_time_limit_ends_python_code_and_the_rest_go_on():
    outcomes = ran(plan_of([Overrunning(), "adag"], folds=3), timeout=1, n_jobs=1)
    assert causes(outcomes) == {0: "Its search passed the time limit of 1 s: give a higher timeout."}
    assert len(answers(outcomes)) == 3
    assert not outcomes.notes
    eventually(lambda: not background_is_busy())


@pytest.mark.parametrize("solver", ["smo", "cvxopt"])
def test_the_time_limit_ends_a_solver(solver):
    data = blobs(rows=2400)
    data.y[:] = np.random.default_rng(0).permutation(data.y)
    params = {"C": 1e9, "gamma": 0.05, "max_iter": 10**12}
    outcomes = ran(plan_of(["one-vs-rest"], data=[data], params=params, solver=solver), timeout=0.2)
    assert "time limit of 0.2 s" in causes(outcomes)[0]
    eventually(lambda: not background_is_busy())


@stopped_clock()
def test_native_code_past_the_limit_is_left_behind_with_a_note():
    lock = threading.Lock()

    class Stuck(Native):
        def fit(self, workspace):
            Clock.unspent = 3.75
            with lock:
                pass

    with lock:
        outcomes = ran(plan_of([Stuck(), "adag"]), timeout=1, n_jobs=1)
    assert "time limit" in causes(outcomes)[0]
    assert len(answers(outcomes)) == 2
    assert "left running" in outcomes.notes[0]
    eventually(lambda: not background_is_busy())


@stopped_clock()
def test_compiling_does_not_count_against_the_time_limit():
    from numba.core.compiler_lock import global_compiler_lock

    class Compiling(ADAG):
        def fit(self, workspace):
            if not done:
                with global_compiler_lock:
                    Clock.unspent = 1.75
                    done.append(eventually(lambda: not Clock.unspent))
            super().fit(workspace)

    done = []
    assert not ran(plan_of([Compiling()]), timeout=1, n_jobs=1).failures


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "soon"])
def test_a_wrong_time_limit(timeout):
    with pytest.raises(InputError, match="timeout must be a number of seconds above 0"):
        ran(plan_of(), timeout=timeout)


def test_ctrl_c_keeps_the_finished_rows_and_ends_every_thread(tmp_path, monkeypatch):
    def press(share, what):
        if (tmp_path / "busy").exists():
            raise KeyboardInterrupt

    monkeypatch.setattr(local, "_REFIT_INTERVAL", 0)
    outcomes = ran(plan_of(["adag", Spinning(str(tmp_path / "busy"))]), press, n_jobs=1)
    assert outcomes.interrupted
    assert set(outcomes.measurements) == {(0, 0, 0), (0, 1, 0)}
    assert not outcomes.failures
    eventually(lambda: not background_is_busy())


def test_each_warning_reaches_its_own_row_and_the_filters_are_left_as_they_were(recwarn):
    data = blobs(rows=600)
    data.y[:3] = 7  # Inner folds warn of so small a class.
    plan = plan_of([Warner(), "adag"], data=[data], against=[LogisticRegression(max_iter=1)], folds=4)
    filters = list(warnings.filters)
    rows = ran(plan, n_jobs=4).measurements
    assert warnings.filters == filters
    assert not recwarn.list
    for split in range(4):
        assert [rows[0, split, c].notes for c in (0, 1)] == [["mind the gap"], []]
        assert [rows[0, split, c].converged for c in (0, 1, 2)] == [True, True, False]


@pytest.mark.parametrize(
    ("data", "cache_mb", "way_out"),
    [
        ({"rows": 4000, "features": 1000}, 1, "fewer rows with sample="),
        ({"rows": 4000, "classes": 400}, None, "some of the 400 classes"),
        ({"rows": 10_000, "features": 70}, 5000, "lower cache_mb"),
    ],
)
def test_work_that_cannot_fit_is_refused_before_it_starts(monkeypatch, tmp_path, data, cache_mb, way_out):
    for module in memory, estimates:
        monkeypatch.setattr(module, "machine_bytes", lambda: 64 * 2**20)
    plan = plan_of([Logging(str(tmp_path / "log")), "adag"], data=[blobs(**data)], cache_mb=cache_mb)
    with pytest.raises(InputError, match=rf"needs about \d+ MB, and this machine has 64 MB: .*{way_out}"):
        ran(plan)
    assert not (tmp_path / "log").exists()


def test_progress_rises_to_one_and_names_the_work():
    told = []
    ran(plan_of([Logging("/dev/null", pause=0.01), "adag"]), lambda *news: told.append(news))
    shares = [share for share, _ in told]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert "Logging (rbf), fold 1 of 2" in [what for _, what in told]


def test_every_result_is_in_one_task():
    plan = plan_of(["one-vs-rest", "adag", "ddag"], data=[blobs(0), blobs(1)], kernels=["rbf", "poly"])
    cells = [cell for task in tasks.tasks_of(plan) for cell in task.result_keys]
    assert sorted(cells) == [(t, s, c) for t in range(2) for s in range(2) for c in range(6)]
    assert {len(task.candidates) for task in tasks.tasks_of(plan)} == {1, 2}
