"""The estimate that a large comparison gives before it begins."""

import types

import pytest

from mcframe.comparison.running import pilot
from mcframe.comparison.running.scheduler import ExecutionSettings, Outcomes
from mcframe.runtime.progress import Forecast
from running_parts import Raising, blobs, plan_of, ran


def ahead(plan, **execution):
    return pilot.seconds_ahead(plan, ExecutionSettings(**execution), lambda fraction, what: None)


@pytest.fixture
def simulated(monkeypatch):
    """Make a run take ``seconds(rows)`` on a clock of its own. Gives the clock."""
    clock = types.SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    def execute(plan, execution, progress):
        for step in range(10):
            progress(step / 10, "")
            clock.now += clock.seconds(plan.datasets[0].splits[0].train.size) / 10
        return Outcomes(measurements={(0, 0, 0): None})

    monkeypatch.setattr(pilot, "time", clock)
    monkeypatch.setattr(pilot, "execute", execute)
    return clock


@pytest.mark.parametrize("power", [1.5, 1.8, 2])
@pytest.mark.parametrize("at_a_thousand", [0.01, 0.3, 5])
def test_the_range_holds_the_true_time_and_comes_within_seconds(simulated, power, at_a_thousand):
    simulated.seconds = lambda rows: at_a_thousand * (rows / 1000) ** power
    least, most = ahead(plan_of(data=[blobs(rows=100_000)], folds=5))
    assert 0.999 * least <= 5 * simulated.seconds(80_000) <= 1.001 * most
    assert simulated.now < 7


def test_samples_that_are_too_slow_are_given_up(simulated):
    simulated.seconds = lambda rows: 20
    assert ahead(plan_of(data=[blobs(rows=100_000)])) is None
    assert simulated.now < 7


def test_a_small_plan_a_failing_one_and_a_resumed_one_get_no_estimate(monkeypatch, tmp_path):
    data = [blobs(rows=1000)]
    assert ahead(plan_of(data=data)) is None
    monkeypatch.setattr(pilot, "_FROM_ROWS", 500)
    assert ahead(plan_of([Raising], data=data)) is None
    assert ahead(plan_of(data=data), checkpoint=tmp_path) is not None
    assert not list(tmp_path.glob("*.npz"))
    ran(plan_of(data=data), checkpoint=tmp_path)
    assert ahead(plan_of(data=data), checkpoint=tmp_path) is None


def test_the_command_gives_the_estimate_and_its_advice(cli, monkeypatch):
    monkeypatch.setattr("mcframe.comparison.compare.seconds_ahead", lambda *given: (600, 7200))
    done = cli("compare", "iris", "-s", "adag")
    assert "roughly 10 min to 2.0 h. For a quicker answer use --sample" in done.stderr
    assert Forecast("Try less.").first_note(5, 15) is None
