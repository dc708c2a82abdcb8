"""Helper processes change no result, and none outlives its run."""

import os
import signal
import sys

import psutil
import pytest

from mcframe.comparison.running import helper, local
from mcframe.comparison.running.tasks import tasks_of
from mcframe.runtime import threads
from running_parts import Warner, answers, blobs, plan_of, ran

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or threads.thread_count(2) < 2, reason="Helpers need Linux and two cores."
)
PLAN = plan_of(["one-vs-rest", "adag", "kernel-density"], data=[blobs(rows=300)], folds=4)


@pytest.fixture
def answered(monkeypatch):
    """The tasks that helpers have answered. At the end, no process may be left."""
    tasks, ask, before = [], helper.Helper._ask, set(psutil.Process().children())

    def recording(self, task, progress):
        results = ask(self, task, progress)
        tasks.append(task)
        return results

    monkeypatch.setattr(local, "_SECONDS_PER_PROCESS", 1e-6)
    monkeypatch.setattr(local, "background_is_busy", lambda: False)
    monkeypatch.setattr(helper.Helper, "_ask", recording)
    yield tasks
    assert set(psutil.Process().children()) <= before


def test_a_helper_gives_the_results_of_this_process(answered):
    alone = answers(ran(PLAN, n_jobs=1))
    assert not answered
    assert answers(ran(PLAN, n_jobs=2)) == alone
    assert answered


def refuse():
    raise BlockingIOError


@pytest.mark.parametrize("fault", ["killed", "silent", "refused"])
def test_a_search_that_no_helper_delivers_runs_here(answered, monkeypatch, fault):
    if fault == "refused":
        monkeypatch.setattr(os, "fork", refuse)
    else:
        number = signal.SIGKILL if fault == "killed" else signal.SIGSTOP
        monkeypatch.setattr(helper, "_serve", lambda plan, connection: os.kill(os.getpid(), number))
        monkeypatch.setattr(helper, "_PATIENCE", 0.2)
    assert answers(ran(PLAN, n_jobs=2)) == answers(ran(PLAN, n_jobs=1))
    assert not answered


def test_ctrl_c_ends_the_helpers(answered):
    def press(fraction, what):
        if answered:
            raise KeyboardInterrupt

    assert ran(PLAN, press, n_jobs=2).interrupted


def test_only_built_in_components_run_in_a_fork():
    plan = plan_of(["adag", Warner])
    assert {task.candidates: helper.is_safe_in_a_fork(plan, task) for task in tasks_of(plan)} == {
        (0,): True,
        (1,): False,
    }
