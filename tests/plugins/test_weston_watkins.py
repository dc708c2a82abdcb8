"""Weston and Watkins' machine against cvxopt, which is given the primal problem."""

import cvxopt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcframe
from oracles import blobs


def least(P, q, G, h):
    found = cvxopt.solvers.qp(*map(cvxopt.matrix, (P, q, G, h)), options={"show_progress": False})
    assert found["status"] == "optimal"
    return found["primal objective"], np.ravel(found["x"])


def hinge_optimum(differences, costs):
    """Minimise ½ ‖w‖² + Σ cost · ξ, where each row of differences times w is at least 1 − ξ."""
    n, width = differences.shape
    P, G = (
        np.diag(np.r_[np.ones(width), np.zeros(n)]),
        np.block([[-differences, -np.eye(n)], [0 * differences, -np.eye(n)]]),
    )
    objective, x = least(P, np.r_[np.zeros(width), costs], G, np.r_[-np.ones(n), np.zeros(n)])
    return objective, x[:width]


@given(st.integers(2, 5), st.sampled_from([0.1, 1.0, 20.0]), st.integers(0, 99))
def test_the_objective_and_the_scores_are_those_of_the_primal(n_classes, C, seed):
    X, y = blobs(n_classes, rows=6, spread=2, seed=seed)
    weights, one_hot = np.random.default_rng(seed).uniform(0.5, 2, y.size), np.eye(n_classes)
    X -= np.average(X, axis=0, weights=weights)  # The linear kernel measures rows from there.
    rivals = [(i, c) for i in range(y.size) for c in range(n_classes) if c != y[i]]
    differences = np.array([np.kron(one_hot[y[i]] - one_hot[c], X[i]) for i, c in rivals])
    objective, w = hinge_optimum(differences, C * weights[[i for i, _ in rivals]])
    model = mcframe.make("weston-watkins", kernel="linear", C=C, tol=1e-7).fit(X, y, sample_weight=weights)
    assert model.strategy_.objective_ == pytest.approx(objective, rel=1e-4)
    if n_classes > 2:
        assert model.decision_function(X) == pytest.approx(X @ w.reshape(n_classes, -1).T, abs=0.02)


@pytest.mark.parametrize("C", [0.05, 3.0])
def test_two_classes_give_the_svm_without_a_bias_at_twice_the_cost(C):
    X, y = blobs(2, rows=20, spread=3)
    X -= X.mean(axis=0)
    _, w = hinge_optimum(X * (2.0 * y - 1)[:, None], np.full(y.size, 2 * C))
    model = mcframe.make("weston-watkins", kernel="linear", C=C, tol=1e-7).fit(X, y)
    assert model.decision_function(X) == pytest.approx(X @ w, abs=1e-3)
