"""The routes that `smo` takes only on many rows: pools, and many large problems."""

import numpy as np
import pytest
from sklearn.svm import SVC

import mcframe
from mcframe_kernels import RBF
from mcframe_smo import SMO, working_sets
from oracles import blobs, kernel_matrix, quadratic_term, violation


def gaussian(X, Y):
    return kernel_matrix("rbf", X, Y, 0.5)


@pytest.mark.parametrize("rare", [3, 300, 1400])
def test_pools_end_at_the_optimum(rare, monkeypatch):
    monkeypatch.setattr(working_sets, "MIN_POOL_ROWS", 600)
    pools, choose = [], working_sets.RowChoice.pool
    monkeypatch.setattr(working_sets.RowChoice, "pool", lambda *given: pools.append(choose(*given)) or pools[-1])
    rng, y = np.random.default_rng(rare), (np.arange(2800) < rare).astype(int)
    X, upper = rng.normal(size=(y.size, 3)) + 1.5 * y[:, None], rng.uniform(1, 4, y.size)
    solution = SMO().solve(mcframe.DualProblem(mcframe.Gram.of(RBF(0.5), X, 4), y, upper))
    assert any(pools)
    assert violation(quadratic_term(gaussian(X, X), y, -1), y, upper, solution.alpha) < 1.25e-3


@pytest.mark.parametrize(("code", "kernel"), [("dense", RBF(0.5)), ("sparse", RBF(0.5)), ("dense", gaussian)])
def test_the_machines_of_a_code_match_libsvm(code, kernel):
    X, y = blobs(20, rows=40, spread=1.5)
    weights = np.random.default_rng(0).uniform(0.5, 2, y.size)
    model = mcframe.make("ecoc", kernel=kernel, code=code, columns=32, C=3, cache_mb=1, seed=1)
    code_words = model.fit(X, y, sample_weight=weights).strategy_.code_

    losses = np.zeros((y.size, 20))
    for column in code_words.T:
        used = column[y] != 0
        machine = SVC(C=3, gamma=0.5, tol=1e-6).fit(X[used], column[y[used]], sample_weight=weights[used])
        losses += np.maximum(1 - np.outer(machine.decision_function(X), column), 0) * (column != 0)
    np.testing.assert_allclose(model.decision_function(X), -losses / np.count_nonzero(code_words, axis=1), atol=3e-3)


def test_a_large_block_of_a_python_kernel_is_mirrored_rightly():
    X, y = blobs(2, rows=650, spread=2)
    ours = mcframe.make(kernel=gaussian, cache_mb=110).fit(np.tile(X, (4, 1))[:4700], np.tile(y, 4)[:4700])
    theirs = SVC(gamma=0.5, tol=1e-6).fit(np.tile(X, (4, 1))[:4700], np.tile(y, 4)[:4700])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)
