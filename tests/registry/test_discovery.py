"""One bad plugin harms nobody else."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mcframe
from installing import installed
from mcframe.plugin.registry import BLOCK_VARIABLE, registry

X, y = load_iris(return_X_y=True)

HEAD = '''
import numpy as np
import mcframe

class Bell(mcframe.DistanceKernel):
    """A bell."""
    def __init__(self, gamma=1.0):
        self.gamma = gamma
    def search_space(self, context):
        return {"gamma": [1e4, 0.25]}
    def profile(self, values):
        return np.exp(-self.gamma * values)
'''


def announcing(table, hook="mcframe_kernels", extra=""):
    return f"{HEAD}\n{extra}\n@mcframe.hookimpl\ndef {hook}():\n    return {table}\n"


GOOD = announcing("{'bell': Bell, 'gong': Bell}")
FAULTS = {
    "missing import": ("import no_such_module", "No module named 'no_such_module'"),
    "syntax": ("def (", "SyntaxError"),
    "exit": ("raise SystemExit(3)", "SystemExit: 3"),
    "misspelt hook": (announcing("{'b': Bell}", "mcframe_kernel"), "did you mean 'mcframe_kernels'"),
    "no hook": (HEAD, "It has no hook"),
    "unmarked hook": (announcing("{}", extra="def mcframe_solvers(): ..."), "mcframe_solvers is not marked"),
    "hook with an argument": (f"{HEAD}\n@mcframe.hookimpl\ndef mcframe_kernels(name): ...", "name"),
    "raising hook": (announcing("1 / 0"), "ZeroDivisionError"),
    "list": (announcing("[Bell]"), "must return a dict"),
    "wrong kind": (announcing("{'b': Bell}", "mcframe_solvers"), "not a subclass of mcframe.Solver"),
    "instance": (announcing("{'b': Bell()}"), "is Bell(), not a subclass"),
    "abstract": (announcing("{'b': mcframe.DotKernel}"), "does not implement profile"),
    "no default": (announcing("{'b': B}", extra="class B(Bell):\n    def __init__(self, k): ..."), "a default for k"),
    "comma": (announcing("{'a,b': Bell}"), "needs a name without"),
    "number": (announcing("{3: Bell}"), "needs a name without"),
    "built-in's name": (announcing("{'rbf': Bell}"), "'rbf' is already provided by mcframe"),
}


@pytest.mark.parametrize(("source", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_listed_with_its_cause_and_everything_else_works(tmp_path, cli, source, cause):
    before = {kind: dict(named) for kind, named in registry().entries.items()}
    # "a_bad" sorts before every other distribution, and "z_good" after.
    with installed(tmp_path, {"a_bad": source, "z_good": GOOD}):
        listed = cli("plugins", "list", "--format", "json")
        (fault,) = json.loads(listed.stdout)["faults"]
        assert (listed.returncode, fault["plugin"], fault["distribution"]) == (0, "a_bad", "a_bad-dist")
        assert cause in fault["cause"]
        after = {k: {n: e for n, e in named.items() if e.plugin != "z_good"} for k, named in registry().entries.items()}
        assert after == before
        assert mcframe.make(kernel="bell").fit(X, y).score(X, y) > 0.95
        with pytest.raises(mcframe.InputError, match=r"did not load \(a_bad\)"):
            mcframe.make(kernel="b")


def test_one_bad_component_leaves_the_others_of_its_plugin(tmp_path):
    with installed(tmp_path, {"mixed": announcing("{'bad': int, 'bell': Bell}")}):
        assert registry().find("kernel", "bell").version == "1.2"
        assert len(registry().faults) == 1


def test_of_two_strangers_the_first_distribution_keeps_a_name(tmp_path):
    with installed(tmp_path, {"second": GOOD, "first": GOOD}):
        assert registry().find("kernel", "bell").distribution == "first-dist"
        assert {fault.plugin for fault in registry().faults} == {"second"}


def test_an_entry_point_named_as_a_built_in_one_displaces_nothing(tmp_path):
    (tmp_path / "impostor.py").write_text(GOOD)
    with installed(tmp_path, entry_points={"mcframe_kernels": "impostor"}):
        assert registry().find("kernel", "rbf").distribution == "mcframe"
        assert registry().find("kernel", "bell").distribution == "mcframe_kernels-dist"


def test_a_distribution_without_metadata_still_loads(tmp_path):
    with installed(tmp_path, {"bare": GOOD}):
        (tmp_path / "bare_dist-1.2.dist-info" / "METADATA").unlink()
        assert registry().find("kernel", "bell").distribution == ""
        assert registry().find("kernel", "rbf").distribution == "mcframe"


def test_what_a_plugin_prints_on_import_stays_out_of_results(tmp_path, cli):
    with installed(tmp_path, {"chatty": f"print('hello')\n{GOOD}"}):
        listed = cli("plugins", "list", "--format", "json")
    assert json.loads(listed.stdout)["faults"] == []
    assert "hello" in listed.stderr


@pytest.mark.parametrize("blocked", ["risky", "other, Risky_Dist"])
def test_a_blocked_plugin_is_never_imported(tmp_path, monkeypatch, blocked):
    monkeypatch.setenv(BLOCK_VARIABLE, blocked)
    with installed(tmp_path, {"risky": f"open({str(tmp_path / 'ran')!r}, 'w').close()", "z_good": GOOD}):
        assert [(fault.plugin, fault.blocked) for fault in registry().faults] == [("risky", True)]
        assert registry().find("kernel", "gong").name == "bell"
    assert not (tmp_path / "ran").exists()


SHARING = announcing(
    "{'soft': Soft}",
    "mcframe_strategies",
    extra="""
class Soft(mcframe.PairwiseStrategy):
    def __init__(self, gamma=1.0):
        self.gamma = gamma
    def decide(self, matches):
        first, second, margins = matches.play_all()
        seats = np.eye(matches.n_classes)
        return np.tanh(self.gamma * margins).T @ (seats[first] - seats[second])
""",
)


def test_a_plugins_parameters_are_searched_and_fixed(tmp_path, cli):
    def score(*options):
        done = cli("compare", "iris", "-s", "max-wins", "-k", "bell", "-p", "C=1", "--format", "json", *options)
        return json.loads(done.stdout)["results"][0]["score"]

    with installed(tmp_path, {"z_good": GOOD}):
        assert score() > 0.9
        assert score("-p", "gamma=1e4") < 0.6


def test_a_name_that_two_parts_share_must_be_qualified(tmp_path, cli):
    command = ("compare", "iris", "-s", "soft", "-k", "poly", "-p", "C=1", "--format", "json")
    with installed(tmp_path, {"sharing": SHARING}):
        refused = cli(*command, "-p", "gamma=1")
        # A negative gamma, which poly would refuse, turns the strategy's votes round.
        right, wrong = (cli(*command, "-p", "poly.gamma=0.25", "-p", f"soft.gamma={gamma}") for gamma in (2, -2))
    assert refused.returncode == 2
    assert "soft.gamma or poly.gamma" in refused.stderr
    assert json.loads(right.stdout)["results"][0]["score"] > 0.9
    assert json.loads(wrong.stdout)["results"][0]["score"] < 0.1


def test_a_class_or_an_instance_needs_no_packaging():
    class Bell(mcframe.Kernel):
        def __init__(self, gamma=0.5):
            self.gamma = gamma

        def __call__(self, X, Y):
            return np.exp(-self.gamma * ((X[:, None] - Y) ** 2).sum(axis=2))

    wanted = mcframe.make(gamma=0.5, tol=1e-8).fit(X, y).margins(X)
    np.testing.assert_allclose(mcframe.make(kernel=Bell, tol=1e-8).fit(X, y).margins(X), wanted, atol=1e-5)
    result = mcframe.compare(X, y, strategies="adag", kernels=["rbf", Bell()], params={"C": 1, "gamma": 0.5})
    built_in, own = result.to_dict()["results"]
    assert {built_in["kernel"], own["kernel"]} == {"rbf", "Bell"}
    assert own["score"] == built_in["score"]
