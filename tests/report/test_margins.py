"""A picture with no options is of sparse models, and its dashed lines are their margins."""

import re

import numpy as np
import pytest
from matplotlib.contour import ContourSet
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import mcframe
from mcframe.studies.plots.panel import margins_of

X, y = load_iris(return_X_y=True)
FIXED = {"C": 10, "gamma": 0.5}


def dashed(ax):
    return [own for own in ax.collections if isinstance(own, ContourSet) and list(own.levels) == [1]]


def vectors(ax):
    return int(re.search(r"(\d+) support vectors", ax.get_title())[1])


def test_with_no_options_few_rows_are_support_vectors_and_two_class_machines_have_margins():
    figure = mcframe.plot("iris")
    assert max(map(vectors, figure.axes)) <= 50
    assert [len(dashed(ax)) for ax in figure.axes] == [3, 3, 0]
    assert "margin" in [text.get_text() for text in figure.legends[0].get_texts()]


def test_of_settings_that_score_alike_the_sparsest_is_drawn():
    def drawn(C):
        return mcframe.plot(X[:100], y[:100], strategies="max-wins", params={"C": C, "gamma": 0.1}).axes[0]

    assert "C=100\n" in drawn([0.1, 1, 100]).get_title()
    assert vectors(drawn(100)) < vectors(drawn(1)) < vectors(drawn(0.1))


def test_a_sparser_setting_that_scores_clearly_worse_is_not_drawn():
    def drawn(theta):
        return mcframe.plot("wine", strategies="kernel-density", params={"gamma": 0.5, "theta": theta}).axes[0]

    assert vectors(drawn(0.125)) < vectors(drawn(8))
    assert "theta=8\n" in drawn([0.125, 8]).get_title()


def test_with_two_classes_the_dashed_lines_are_libsvms_margins_in_the_features_own_units():
    points, labels = X[50:, [0, 3]], y[50:]
    lines = dashed(mcframe.plot(points, labels, strategies="max-wins", params=FIXED).axes[0])
    peer = make_pipeline(StandardScaler(), SVC(**FIXED)).fit(points, labels)
    for line, side in zip(lines, (-1, 1), strict=True):
        np.testing.assert_allclose(peer.decision_function(line.get_paths()[0].vertices), side, atol=0.02)


@pytest.mark.parametrize(
    ("strategy", "options"), [("one-vs-rest", {}), ("adag", {}), ("ecoc", {}), ("max-wins", {"probability": True})]
)
def test_the_margin_of_a_class_parts_its_support_vectors_from_its_other_rows(strategy, options):
    order = np.random.default_rng(0).permutation(150)
    points, labels = X[order, :2], np.array(["c", "a", "b"])[y[order]]
    model = mcframe.make(strategy, **FIXED, **options).fit(points, labels)
    own = margins_of(model, labels).least(points)[np.arange(150), np.searchsorted(model.classes_, labels)]
    is_support = np.isin(np.arange(150), model.support_)
    assert own[is_support].max() < 1.01
    assert own[~is_support].min() > 0.99


@pytest.mark.parametrize(
    "options",
    [
        {"strategies": "crammer-singer", "params": FIXED},
        {"strategies": [DecisionTreeClassifier()]},
        {"strategies": "max-wins", "classifier": DecisionTreeClassifier()},
    ],
)
def test_a_model_without_two_class_svms_has_no_margin(options):
    figure = mcframe.plot(X, y, **options)
    assert not dashed(figure.axes[0])
    assert "margin" not in [text.get_text() for text in figure.legends[0].get_texts()]
