import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.svm import SVC

import mcframe
from mcframe.calibration.pairwise import couple
from oracles import blobs, kernel_matrix

CALIBRATED = pytest.mark.parametrize(
    "strategy", ["max-wins", "one-vs-rest", "ecoc", "crammer-singer", "ddag", "radag", "tree"]
)


@CALIBRATED
@pytest.mark.parametrize("n_classes", [2, 5])
def test_they_sum_to_1_and_peak_at_the_prediction(strategy, n_classes):
    X, y = blobs(n_classes, spread=2.5)
    assert not hasattr(mcframe.make(strategy), "predict_proba")
    model = mcframe.make(strategy, probability=True).fit(X, y)
    probabilities = model.predict_proba(X)
    assert probabilities.min() >= 0
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert (probabilities.argmax(axis=1) == model.predict(X)).all()


@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest"])
def test_log_loss_is_no_worse_than_scikit_learns_calibration(strategy):
    X, y = load_digits(return_X_y=True)
    models = mcframe.make(strategy, probability=True), CalibratedClassifierCV(SVC(), ensemble=False)
    ours, theirs = (log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2])) for model in models)
    assert ours <= 1.05 * theirs


@CALIBRATED
def test_a_model_that_memorises_noise_is_not_confident(strategy):
    X, y = np.random.default_rng(0).normal(size=(300, 10)), np.arange(300) % 3
    model = mcframe.make(strategy, C=100, probability=True).fit(X[:240], y[:240])
    assert log_loss(y[240:], model.predict_proba(X[240:])) < 1.1 * np.log(3)


@CALIBRATED
def test_a_precomputed_kernel_is_cut_correctly_for_calibration(strategy):
    X, y = blobs(3, spread=2)
    K, weights = kernel_matrix("rbf", X, X, 0.3), np.arange(y.size) % 7 > 0
    given, computed = mcframe.make(strategy, kernel="precomputed"), mcframe.make(strategy, gamma=0.3)
    found, expected = (
        model.set_params(strategy__probability=True).fit(rows, y, weights).predict_proba(rows)
        for model, rows in ((given, K), (computed, X))
    )
    np.testing.assert_allclose(found, expected, atol=1e-3)


@given(st.lists(st.floats(-4, 4), min_size=2, max_size=9))
def test_coupling_recovers_probabilities_from_their_own_odds(logs):
    logs = np.array(logs)
    first, second = np.triu_indices(logs.size, 1)
    found = couple((logs[first] - logs[second])[None], np.array([[1.0], [0.0]]), logs.size)
    assert found[0] == pytest.approx(np.exp(logs) / np.exp(logs).sum(), rel=1e-6)
