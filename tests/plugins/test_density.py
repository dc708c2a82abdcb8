"""The theorems of Jackson's paper, on the product's own output."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.neighbors import KernelDensity
from sklearn.svm import SVC

import mcframe
from oracles import DENSITY, blobs, kernel_matrix

SEEDS, GAMMAS = st.integers(0, 10**6), st.floats(0.2, 4)


@given(SEEDS, GAMMAS, st.floats(0.1, 10), st.sampled_from(["smo", "cvxopt"]))
def test_proposition_1_two_classes_give_the_svm(seed, gamma, theta, solver):
    X, y = blobs(2, rows=15, spread=2, seed=seed)
    kappa, options = 2 / theta, {"gamma": gamma, "solver": solver, "tol": 1e-8}
    paper = mcframe.make("kernel-density", theta=theta, **options).fit(X, y)
    machines = mcframe.make("max-wins", C=kappa, **options).fit(X, y).strategy_.machines_
    signed = np.zeros(y.size)
    signed[machines.support] = machines.coefficients.toarray()[0]
    np.testing.assert_allclose(np.abs(signed), kappa * paper.strategy_.alpha_, atol=1e-5)
    dual = np.abs(signed).sum() - signed @ kernel_matrix("rbf", X, X, gamma) @ signed / 2
    assert dual == pytest.approx(kappa**2 / 2 * paper.objective_, rel=1e-7)
    libsvm = SVC(C=kappa, gamma=gamma, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(np.abs(libsvm.dual_coef_[0]), kappa * paper.strategy_.alpha_[libsvm.support_], atol=1e-3)


@given(SEEDS, GAMMAS, st.integers(2, 5), st.integers(1, 6))
def test_lemma_1_the_risk_of_a_subset_is_the_quadratic_term(seed, gamma, n_classes, rows):
    X, y = blobs(n_classes, rows=8, spread=2, seed=seed)
    inside = np.concatenate([np.flatnonzero(y == c)[:rows] for c in range(n_classes)])
    X, y, theta = X[inside], y[inside], 1000
    right = mcframe.make("parzen", gamma=gamma).fit(X, y).predict_proba(X)[np.arange(y.size), y]
    risk = (1 - 2 * right) @ kernel_matrix("rbf", X, X, gamma).mean(axis=1)
    # So large a theta puts every α of a balanced subset at 1, which is the subset's indicator.
    model = mcframe.make("kernel-density", gamma=gamma, theta=theta).fit(X, y)
    assert model.strategy_.alpha_ == pytest.approx(1)
    assert risk * y.size == pytest.approx(model.objective_ - theta * y.size, abs=1e-7)


def test_parzen_is_the_bayes_classifier_on_kernel_densities():
    X, y = blobs(3, spread=2)
    X, y, new = X[:60], y[:60], X[60:]
    logs = [KernelDensity(bandwidth=0.8).fit(X[y == c]).score_samples(new) + np.log((y == c).sum()) for c in range(3)]
    found = mcframe.make("parzen", sigma=0.8).fit(X, y).predict_proba(new)
    np.testing.assert_allclose(found, special.softmax(np.array(logs).T, axis=1), atol=1e-9)


@pytest.mark.parametrize("strategy", DENSITY)
def test_far_from_all_rows_the_nearest_support_vector_decides(strategy):
    X, y = blobs()
    model, far = mcframe.make(strategy, gamma=5).fit(X, y), 1e3 * np.random.default_rng(1).normal(size=(80, 3))
    assert (model.predict(far) == y[model.support_][cdist(far, X[model.support_]).argmin(axis=1)]).all()
    assert model.predict_proba(far).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("strategy", DENSITY)
def test_a_class_weight_multiplies_the_score_of_its_class(strategy):
    X, y = blobs(3, spread=2)
    plain = mcframe.make(strategy).fit(X, y).predict_proba(X) * [1, 5, 9]
    weighted = mcframe.make(strategy, class_weight={1: 5, 2: 9}).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(weighted, plain / plain.sum(axis=1, keepdims=True), atol=2e-3)


def test_scatter_with_a_bias_is_the_svm_on_two_classes():
    X, y = blobs(2, spread=2)
    model = mcframe.make("scatter", theta=1, bias=True, gamma=0.4).fit(X, y)
    expected = SVC(C=2, gamma=0.4, tol=1e-8).fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-5)
    assert not hasattr(model, "predict_proba")


def test_scatter_is_convex_for_any_number_of_classes():
    X, y = blobs(5, spread=2)
    one, other = (mcframe.make("scatter", solver=s, gamma=0.1, tol=1e-7).fit(X, y) for s in ("smo", "cvxopt"))
    assert one.status_ == other.status_ == "optimum"
    np.testing.assert_allclose(one.predict_proba(X), other.predict_proba(X), atol=1e-4)
