"""A real scheduler and two worker processes, on 127.0.0.1 only."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.linear_model import LogisticRegression

import running_parts
from mcframe.runtime.errors import InputError
from mcframe_strategies import ADAG
from running_parts import (
    Killing,
    Logging,
    Overrunning,
    Raising,
    Spinning,
    answers,
    blobs,
    causes,
    eventually,
    plan_of,
    ran,
    use_clock,
)

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Port 8787 is already in use")]


@contextlib.contextmanager
def cluster_of(workers, threads=1, **options):
    with (
        # By default a local cluster gives up on a worker that takes 15 s to come back.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1 hour"}),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            processes=True,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address=None,
            silence_logs=60,
            **options,
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def running():
    with cluster_of(2) as client:
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(2, timeout=120)
    return running


def test_the_cluster_of_these_tests_listens_only_on_loopback(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    assert {c.laddr.ip for process in processes for c in process.net_connections()} == {"127.0.0.1"}


def test_scores_equal_the_local_ones_and_either_resumes_the_other(client, tmp_path):
    plan = plan_of(data=[blobs(0), blobs(1)], kernels=["rbf", "poly"], against=[LogisticRegression()])
    shares = []
    remote = ran(plan, lambda share, what: shares.append(share), scheduler=client, checkpoint=tmp_path)
    assert len(remote.measurements) == 2 * 2 * 7
    assert answers(remote) == answers(ran(plan))
    assert shares == sorted(shares)
    assert "computed: 0." in ran(plan, checkpoint=tmp_path).notes[0]
    eventually(lambda: not client.cluster.scheduler.tasks)


def test_each_data_set_is_sent_once(client, monkeypatch):
    sent, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda *given, **how: sent.append(given) or submit(*given, **how))
    data = [blobs(0), blobs(1)]
    ran(plan_of(data=data), scheduler=client)
    payloads = [one for given in sent for one in (*given, getattr(given[1], "task", None)) if isinstance(one, bytes)]
    assert [sum(one.X.tobytes() in payload for payload in payloads) for one in data] == [1, 1]


def test_the_command_takes_an_address(client, cli):
    arguments = ("compare", "iris", "-s", "adag,parzen", "--folds", 2, "-p", "gamma=0.1,1", "--format", "json")
    remote, local = cli(*arguments, "--scheduler", client.scheduler.address), cli(*arguments)
    assert remote.returncode == 0
    scores = [[(row["score"], row["params"]) for row in json.loads(one.stdout)["results"]] for one in (remote, local)]
    assert scores[0] == scores[1]


def test_a_workers_advice_is_spelt_for_the_caller(client, cli):
    arguments = (
        "compare",
        "iris",
        "-s",
        "adag",
        "--folds",
        2,
        "-p",
        "C=1",
        "-p",
        "gamma=1",
        "--metric",
        "neg_log_loss",
        "-p",
        "probability=false",
    )
    assert "set -p probability=true" in " ".join(
        cli(*arguments, "--scheduler", client.scheduler.address).stdout.split()
    )


def test_an_exception_and_a_time_limit_become_failures(client):
    client.run(use_clock, True)
    try:
        outcomes = ran(plan_of(["adag", Raising(), Overrunning()]), scheduler=client, timeout=1)
    finally:
        client.run(use_clock, False)
    assert causes(outcomes)[1].startswith("ZeroDivisionError: no luck (at line")
    assert "time limit of 1 s" in causes(outcomes)[2]
    assert answers(outcomes) == answers(ran(plan_of(["adag"])))


def test_ctrl_c_frees_the_workers(client, tmp_path):
    def press(share, what):
        if (tmp_path / "busy").exists():
            raise KeyboardInterrupt

    assert ran(plan_of([Spinning(str(tmp_path / "busy"))]), press, scheduler=client).interrupted
    eventually(lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()))
    assert ran(plan_of(), scheduler=client).measurements


def test_a_class_of_a_notebook_is_refused(client):
    class Mine(ADAG):
        pass

    with pytest.raises(InputError, match=r"class .*Mine exists only in this notebook.*travels to workers by name"):
        ran(plan_of([Mine()]), scheduler=client)
    with pytest.raises(InputError, match=r"function .*lambda"):
        ran(plan_of(kernels=lambda X, Y: X @ Y.T, params={}), scheduler=client)


def test_a_module_that_workers_lack_or_have_in_another_state_is_refused(client, tmp_path, monkeypatch):
    source = "from mcframe_strategies import ADAG\nclass Own(ADAG):\n    pass\n"
    for folder, text in ("here", source), ("there", source + "# edited\n"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "own_rule.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "here")
    plan = plan_of([__import__("own_rule").Own()])
    with pytest.raises(InputError, match=r"worker tcp://127.0.0.1:\d+ cannot load .*No module named 'own_rule'"):
        ran(plan, scheduler=client)
    client.run(lambda folder: sys.path.insert(0, folder), str(tmp_path / "there"))
    with pytest.raises(InputError, match=r"has own_rule .*source \w+.*and this machine own_rule .*restart"):
        ran(plan, scheduler=client)


def test_a_worker_killed_halfway_changes_no_score(client, tmp_path):
    log, killed = tmp_path / "log", []
    plan = plan_of([Logging(str(log), pause=0.01), "adag", "ddag"], folds=4)
    own = set(client.run(os.getpid).values())

    def kill(share, what):
        if not killed and log.exists() and len(lines := log.read_text().split()) > 26:
            killed.append(int(lines[-1]))
            assert killed[0] in own
            os.kill(killed[0], signal.SIGKILL)

    remote = ran(plan, kill, scheduler=client)
    assert killed
    assert not remote.failures
    assert answers(remote) == answers(ran(plan))


@contextlib.contextmanager
def pausing(client):
    """Gives a function that makes workers find their memory too full, as Dask's own monitor does."""

    def set_fraction(fraction, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = fraction

    def pause(workers):
        client.run(set_fraction, 1e-9, workers=workers)
        eventually(lambda: set(workers).isdisjoint(one.address for one in list(client.cluster.scheduler.running)))

    try:
        yield pause
    finally:
        client.run(set_fraction, 0.8)
        eventually(lambda: len(client.cluster.scheduler.running) == 2)


def one_split(strategies):
    return plan_of(strategies, data=[blobs(0).with_test(blobs(0))], folds=None)


def test_a_candidate_that_kills_every_worker_is_a_failure_and_its_family_goes_on(client):
    outcomes = ran(one_split(["one-vs-rest", "adag", Killing()]), scheduler=client)
    assert list(causes(outcomes)) == [2]
    assert "Each worker that ran its search died" in causes(outcomes)[2]
    assert answers(outcomes) == answers(ran(one_split(["one-vs-rest", "adag"])))


def test_a_worker_without_the_plugin_or_the_memory_is_named_and_a_lost_scheduler_loses_no_row(tmp_path):
    with (
        contextlib.ExitStack() as afterwards,
        cluster_of(1, env={"MCFRAME_BLOCK_PLUGINS": "mcframe_density"}, memory_limit="2GB") as client,
    ):
        with pytest.raises(InputError, match=r"worker tcp://127.0.0.1:\d+ lacks the strategy 'parzen': install mcf"):
            ran(plan_of(["adag", "parzen"]), scheduler=client)
        large = plan_of(["adag"], data=[blobs(rows=60_000, features=70)], cache_mb=8000)
        with pytest.raises(InputError, match=r"needs about 3.\d GB, and the worker .* has 1.9 GB: lower cache_mb"):
            ran(large, scheduler=client)

        def close(share, what):
            if len(list((tmp_path / "kept").glob("refit-*"))) == 1 and (tmp_path / "busy").exists():
                scheduler = client.cluster.scheduler
                client.cluster.sync(scheduler.close)

        plan = one_split(["adag", Spinning(str(tmp_path / "busy"))])
        ran(one_split(["adag"]), checkpoint=tmp_path / "kept")
        outcomes = ran(plan, close, scheduler=client.scheduler.address, checkpoint=tmp_path / "kept")
        # Or closing the cluster would call its scheduler for 30 s.
        afterwards.enter_context(dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}))
    assert list(outcomes.measurements) == [(0, 0, 0)]
    assert "connection to the scheduler was lost" in causes(outcomes)[1]


def test_a_scheduler_that_is_not_there(cli):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
    done = cli("compare", "iris", "--scheduler", address)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"Error: No Dask scheduler answered at {address}" in done.stderr


@pytest.mark.parametrize("given", ["", 8786, "127.0.0.1", "tcp://127.0.0.1:port", "ftp://127.0.0.1:1"])
def test_what_is_no_address_is_refused_before_any_connection(given, monkeypatch):
    monkeypatch.setattr(distributed.Client, "__init__", lambda *given, **how: pytest.fail("It tried to connect."))
    with pytest.raises(InputError, match="address"):
        ran(plan_of(), scheduler=given)


def test_without_dask_the_error_names_the_extra():
    script = "import sys; sys.modules['distributed'] = None; import mcframe.comparison.cluster"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=Path(running_parts.__file__).parent
    )
    assert 'pip install ".[cluster]"' in done.stderr
