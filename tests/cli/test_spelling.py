"""A message names an argument as its reader would write it: in Python, or as a flag."""

import pytest

import mcframe
from mcframe.cli.options import as_flag
from mcframe.runtime import memory
from mcframe.runtime.errors import arguments_spelt_by
from running_parts import Spinning, blobs, causes, plan_of, ran


@pytest.mark.parametrize(
    ("command", "name", "value", "message"),
    [
        ("compare", "folds", 1, "{} must be a whole number"),
        ("compare", "repeats", 0, "{} must be a whole number"),
        ("compare", "sample", 2, "{} must be a whole number"),
        ("compare", "seed", -1, "{} must be a whole number"),
        ("compare", "margin", -1, "{} must be a difference"),
        ("compare", "margin", 5, "{} is on the scale"),
        ("compare", "timeout", 0, "{} must be a number of seconds"),
        ("compare", "checkpoint", "", "{} must be the path"),
        ("compare", "duplicates", "drop", "Unknown choice for {} "),
        ("orders", "orders", 0, "{} must be a whole number"),
    ],
)
def test_a_wrong_value(cli, command, name, value, message):
    with pytest.raises(mcframe.InputError, match=f"^{message.format(name)}"):
        getattr(mcframe, command)("iris", **{name: value})
    assert f"Error: {message.format(f'--{name}')}" in cli(command, "iris", f"--{name}", value).stderr


def test_the_advice_on_time_and_memory(monkeypatch):
    with arguments_spelt_by(as_flag):
        assert causes(ran(plan_of([Spinning()]), timeout=0.01))[0].endswith("give a higher --timeout.")
        monkeypatch.setattr(memory, "machine_bytes", lambda: 64 * 2**20)
        with pytest.raises(mcframe.InputError, match=r"fewer rows with --sample, .* with --ignore"):
            ran(plan_of(["adag"], data=[blobs(rows=4000, features=1000)], cache_mb=1))
        with pytest.raises(mcframe.InputError, match="lower --cache-mb"):
            ran(plan_of(["adag"], data=[blobs(rows=10_000, features=70)], cache_mb=5000))
