"""A candidate's result is the same alone and beside any other."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mcframe
from mcframe_kernels import RBF
from mcframe_strategies import ADAG, DDAG

X, y = load_iris(return_X_y=True)
HALVES = {"X": X[::2], "y": y[::2], "test": (X[1::2], y[1::2])}
GRID = {"C": [0.01, 10], "gamma": 0.1}


class RefusesToFit(DDAG):
    """Refuses the better setting, which has fewer support vectors."""

    def fit(self, workspace):
        super().fit(workspace)
        if self.machines_.support.size < 0.8 * workspace.labels.size:
            raise mcframe.InputError("Too few support vectors.")


class RefusesToDecide(DDAG):
    def decide(self, matches):
        if np.abs(matches.play(0, 2)).max() > 1.15:
            raise mcframe.InputError("Too wide a margin.")
        return super().decide(matches)


class Reweighs(DDAG):
    def fit(self, workspace):
        workspace.weights[workspace.labels == 1] = 1e-3
        super().fit(workspace)


class TurnsMargins(mcframe.PairwiseStrategy):
    def decide(self, matches):
        first, second, margins = matches.play_all()
        margins *= -1
        seats = np.eye(matches.n_classes)
        return (margins < 0).T @ seats[first] + (margins > 0).T @ seats[second]


class Warns(DDAG):
    def fit(self, workspace):
        warnings.warn("mind the gap", stacklevel=1)
        super().fit(workspace)


class Guesses(DDAG):
    """Scores the same with every setting, and so drops none from its search."""

    def decide(self, matches):
        return np.zeros((matches.n_rows, matches.n_classes))


class Crashes(DDAG):
    def decide(self, matches):
        raise ZeroDivisionError


def untimed(row):
    return replace(row, fit_seconds=None, predict_seconds=None, predict_timings=[])


def assert_same_alone(strategies, **options):
    """Gives the result of the run with them all."""
    together = mcframe.compare(strategies=strategies, **options)
    for strategy, row in zip(strategies, together.results, strict=True):
        assert untimed(row) == untimed(mcframe.compare(strategies=strategy, **options).results[0])
    return together


@pytest.mark.parametrize("rule", [RefusesToFit, RefusesToDecide, Reweighs, TurnsMargins, Warns, Crashes])
@pytest.mark.parametrize("step", [1, -1], ids=["before", "after"])
def test_no_rule_changes_the_result_of_another(rule, step):
    result = assert_same_alone([rule, "adag"][::step], **HALVES, params=GRID)
    adag = result.results[::step][1]
    assert (adag.status, adag.params["C"]) == ("ok", 10)
    assert adag.score > 0.9
    assert not [note for note in result.notes if "adag" in note]


@pytest.mark.slow
def test_a_search_is_not_warm_started_from_settings_that_only_its_company_tries():
    # A loose tolerance lets the starting point show in the predictions.
    assert_same_alone(["adag", Guesses], X="vehicle", folds=2, params={"tol": 0.5})


def test_a_bootstrap_interval_is_the_same_beside_others():
    # Its rare classes make the bootstrap's interval wider than Wilson's, which would otherwise hide it.
    glass = mcframe.read("glass")
    halves = {"X": glass.X[::2], "y": glass.y[::2], "test": (glass.X[1::2], glass.y[1::2])}
    assert_same_alone(["adag", "parzen"], **halves, params={"gamma": 0.5}, metric="macro-f1")


def test_a_study_of_orders_gives_a_rule_the_same_scores_beside_others():
    def scores(*strategies):
        study = mcframe.orders(**HALVES, strategies=strategies, params={"C": 10, "gamma": 0.1})
        return [row.scores.tolist() for row in study.results]

    assert scores(Reweighs, ADAG) == scores(Reweighs) + scores(ADAG) == scores(ADAG, Reweighs)[::-1]
    assert scores(Reweighs) != scores(ADAG)


def test_a_panel_of_a_plot_is_the_same_beside_others():
    def title(*strategies):
        return mcframe.plot(X, y, strategies=strategies, params=GRID).axes[0].get_title()

    assert title("adag", RefusesToDecide) == title("adag")
    assert "C=10" in title("adag")


def test_kernels_that_print_alike_do_not_share_a_study_of_orders():
    class Terse(RBF):
        def __repr__(self):
            return "Terse"

    def scores(*gammas):
        study = mcframe.orders(**HALVES, strategies="adag", kernels=[Terse(gamma) for gamma in gammas], params={"C": 1})
        return [row.mean for row in study.results]

    assert scores(0.1, 100) == scores(0.1) + scores(100)
    assert scores(0.1) != scores(100)
