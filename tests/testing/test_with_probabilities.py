"""`with_probabilities` adds calibrated probabilities to a strategy, and changes nothing else."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone

import mcframe
from mcframe.calibration import TemperatureScaled, with_probabilities
from mcframe.testing import checks_for
from mcframe_strategies import OneVsRest, Tree
from oracles import blobs

X, y = blobs(4, rows=30, spread=2)


@with_probabilities
class Rest(mcframe.MulticlassStrategy):
    final_params = ("unused",)

    def __init__(self, unused=1):
        self.unused = unused

    def validate(self):
        self.require_number("unused", above=0)

    def fit(self, workspace):
        classes = np.arange(workspace.n_classes)
        self.machines_ = workspace.train([([c], classes[classes != c]) for c in classes])

    def scores(self, batch):
        return batch.decisions(self.machines_)

    def formula(self):
        return "highest", {"machines": self.machines_, "temperature": None}


@with_probabilities
class LikelyTree(Tree):
    pass


@with_probabilities
class Sums(mcframe.PairwiseStrategy):
    def decide(self, matches):
        first, second, margins = matches.play_all()
        return margins.T @ (np.eye(matches.n_classes)[first] - np.eye(matches.n_classes)[second])


class Tempered(TemperatureScaled):
    def __init__(self, probability=False):
        self.probability = probability

    train, scores = OneVsRest.train, OneVsRest.scores


@with_probabilities
class DeepTree(Tree):
    def __init__(self, depth=1):
        self.depth = depth


def test_the_probabilities_are_those_of_the_base_class_with_the_same_scores():
    ours, wanted = (mcframe.make(strategy, probability=True).fit(X, y) for strategy in (Rest, Tempered))
    np.testing.assert_allclose(ours.predict_proba(X), wanted.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("cls", [Rest, LikelyTree, DeepTree, Sums])
def test_no_prediction_changes_and_the_model_clones_and_pickles(cls, n_classes):
    rows, labels = X[y < n_classes], y[y < n_classes]
    plain, model = (clone(mcframe.make(cls, probability=on)).fit(rows, labels) for on in (False, True))
    assert not hasattr(plain, "predict_proba")
    shares = pickle.loads(pickle.dumps(model)).predict_proba(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_array_equal(shares.argmax(axis=1), plain.predict(X))


def test_the_strategy_keeps_its_own_parameters():
    assert Rest(2, probability=True).get_params() == {"unused": 2, "probability": True}
    assert Rest.final_params == ("unused", "probability")
    for name, value in (("unused", 0), ("probability", "yes")):
        with pytest.raises(mcframe.InputError, match=name):
            Rest(**{name: value}).validate()


def test_the_formula_has_the_temperature():
    plain, calibrated = (mcframe.make(Rest, probability=on).fit(X, y).strategy_ for on in (False, True))
    assert plain.formula()[1]["temperature"] is None
    assert calibrated.formula()[1]["temperature"] == calibrated.temperature_


@pytest.mark.parametrize(
    ("members", "words"),
    [({"__init__": lambda self, probability=False: None}, "remove it"), ({"train": len}, "another name")],
)
def test_a_member_that_it_would_replace_is_refused(members, words):
    with pytest.raises(mcframe.InputError, match=words):
        with_probabilities(type("Own", (Tree,), members))


def test_the_kit_finds_a_misspelt_member_under_the_decorator():
    @with_probabilities
    class Misspelt(Tree):
        def searchspace(self, context):
            return {}

    with pytest.raises(AssertionError, match="but search_space is"):
        checks_for(Misspelt)[0]()
