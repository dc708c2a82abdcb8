"""Only the class order of a pairwise strategy is a list. Any other parameter may have that name."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mcframe
from mcframe.cli.options import parameters
from mcframe.plugin.registry import Entry, registry
from mcframe.search.candidates import plan_candidates
from mcframe_strategies import OneVsRest

X, y = load_iris(return_X_y=True)


class Power(mcframe.DistanceKernel):
    def __init__(self, order=2, border=1.0):
        self.order, self.border = order, border

    def validate(self):
        self.require_number("order", whole=True)
        self.require_number("border")

    def profile(self, values):
        return (self.border + np.maximum(values, 0) / 8) ** -float(self.order)


class Ordered(OneVsRest):
    def __init__(self, order=1):
        super().__init__()
        self.order = order


def listed(strategy, kernel, params):
    return plan_candidates(strategy, kernel, "svm", "smo", params, (), None)[0].listed


@pytest.mark.parametrize(
    ("strategy", "kernel", "text", "given", "expected"),
    [
        ("max-wins", Power, "order=3", 3, {"kernel__order": [3]}),
        ("max-wins", Power, "order=1,3", [1, 3], {"kernel__order": [1, 3]}),
        ("adag", Power, "kernel.order=1,3", [1, 3], {"kernel__order": [1, 3]}),
        ("max-wins", Power, "border=0.5", 0.5, {"kernel__border": [0.5]}),
        (Ordered, "rbf", "order=2,none", [2, None], {"strategy__order": [2, None]}),
        ("adag", "rbf", "order=01,1.50,true", ["01", "1.50", "true"], {"strategy__order": [["01", "1.50", "true"]]}),
        ("adag", Power, "adag.order=2,1", ["2", "1"], {"strategy__order": [["2", "1"]]}),
    ],
)
def test_values_mean_the_same_in_python_and_with_p(strategy, kernel, text, given, expected):
    for params in (parameters([text]), {text.partition("=")[0]: given}):
        assert repr(listed(strategy, kernel, params)) == repr(expected)


def test_several_class_orders_are_searched():
    orders = [None, [2, 1, 0]]
    assert listed("adag", "rbf", {"order": orders}) == {"strategy__order": orders}


def test_every_command_gives_a_kernel_its_order(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(registry().entries["kernel"], "power", Entry("kernel", "power", Power, "tests", "1"))
    options = ["iris", "-s", "max-wins", "-k", "power", "-p", "order=3", "-p", "C=1"]
    compared = json.loads(cli("compare", *options, "--folds", 2, "--format", "json").stdout)
    assert compared["results"][0]["params"] == {"order": 3, "C": 1}
    assert compared["settings"]["params"] == {"order": [3], "C": [1]}
    studied = json.loads(cli("orders", *options, "--folds", 2, "--format", "json").stdout)
    assert studied["results"][0]["params"][0]["order"] == 3
    assert cli("fit", *options, "-o", tmp_path / "m").returncode == 0
    assert mcframe.load(tmp_path / "m").estimator.kernel_.order == 3
    assert cli("plot", *options, "-o", tmp_path / "p.png").returncode == 0


def test_a_class_order_is_recorded_as_written(cli):
    options = ["-s", "adag", "-p", "C=1", "-p", "gamma=1", "--folds", 2, "--format", "json"]
    result = json.loads(cli("compare", "glass", *options, "-p", "order=7,6,5,3,2,1").stdout)
    assert result["settings"]["params"]["order"] == result["results"][0]["params"]["order"] == list("765321")
