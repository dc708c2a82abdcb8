"""one-vs-rest, ecoc and crammer-singer, against scikit-learn."""

import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

import mcframe
from oracles import blobs, kernel_matrix


def test_one_vs_rest_matches_scikit_learns():
    X, y = blobs(spread=2)
    options = {"C": 4, "gamma": 0.3, "tol": 1e-7}
    expected = OneVsRestClassifier(SVC(**options)).fit(X, y).decision_function(X)
    np.testing.assert_allclose(mcframe.make("1-v-r", **options).fit(X, y).decision_function(X), expected, atol=1e-4)


@pytest.mark.parametrize(("code", "n_classes", "columns"), [("auto", 4, 7), ("auto", 8, 30), ("sparse", 8, 45)])
def test_ecoc_decodes_the_hinge_loss_of_libsvms_machines(code, n_classes, columns):
    X, y = blobs(n_classes, rows=12, spread=2)
    model = mcframe.make("ecoc", code=code, gamma=0.3, tol=1e-7).fit(X, y)
    words = model.strategy_.code_
    assert words.shape == (n_classes, columns)
    assert len({tuple(side * column) for column in words.T for side in (1, -1)}) == 2 * columns
    machines = [SVC(gamma=0.3, tol=1e-7).fit(X[side != 0], side[side != 0]) for side in words[y].T]
    outputs = np.array([machine.decision_function(X) for machine in machines]).T
    losses = [np.maximum(1 - outputs * word, 0)[:, word != 0].mean(axis=1) for word in words]
    np.testing.assert_allclose(model.decision_function(X), -np.array(losses).T, atol=1e-4)


def test_a_random_code_follows_its_seed():
    X, y = blobs(9, rows=3)
    first, again, other = (mcframe.make("ecoc", seed=seed).fit(X, y).strategy_.code_ for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("options", "cause"), [({"columns": 2}, "raise columns"), ({"code": "exhaustive"}, "dense")])
def test_impossible_codes_are_refused(options, cause):
    with pytest.raises(mcframe.InputError, match=cause):
        mcframe.make("ecoc", **options).fit(*blobs(13, rows=3))


@pytest.mark.filterwarnings("ignore:Liblinear failed")
@pytest.mark.parametrize(("rows", "C"), [(20, 10), (100, 0.01), (500, 0.3)])
def test_crammer_singer_reaches_liblinears_objective(rows, C):
    X, y = blobs(rows=rows, features=6, spread=2.5)
    X -= X.mean(axis=0)

    def objective(W):
        scores = X @ W.T + (y[:, None] != np.arange(4))
        return (W**2).sum() / 2 + C * (scores.max(axis=1) - scores[np.arange(y.size), y]).sum()

    peer = LinearSVC(multi_class="crammer_singer", fit_intercept=False, C=C, tol=1e-6, random_state=0).fit(X, y)
    model = mcframe.make("crammer-singer", kernel="linear", C=C, tol=1e-5).fit(X, y)
    assert model.objective_ == pytest.approx(objective(model.decision_function(np.eye(6)).T), rel=1e-9)
    assert model.objective_ == pytest.approx(objective(peer.coef_), rel=1e-5)


@pytest.mark.parametrize(
    ("n_classes", "gamma", "cache_mb"), [(3, 0.3, None), (12, 0.3, None), (12, 30, None), (5, 1, 1)]
)
def test_crammer_singer_by_working_sets_closes_the_duality_gap(n_classes, gamma, cache_mb):
    X, y = blobs(n_classes, rows=900 // n_classes, spread=2)
    model = mcframe.make("crammer-singer", C=2, gamma=gamma, tol=1e-5, cache_mb=cache_mb).fit(X, y)
    machines, alpha, own = model.strategy_.machines_, np.zeros((y.size, n_classes)), y[:, None] == np.arange(n_classes)
    alpha[machines.support] = machines.coefficients.toarray().T
    np.testing.assert_allclose(alpha.sum(axis=1), 0, atol=1e-9)
    assert (alpha <= 2 * own).all()
    scores = kernel_matrix("rbf", X, X, gamma) @ alpha
    primal = np.vdot(alpha, scores) / 2 + 2 * ((scores + ~own).max(axis=1) - scores[own]).sum()
    assert primal == pytest.approx(alpha[own].sum() - np.vdot(alpha, scores) / 2, rel=1e-4)
