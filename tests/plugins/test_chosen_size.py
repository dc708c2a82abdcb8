"""reduced-svm, rbf-network and best-subset: models with a chosen number of vectors."""

import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import sqrtm
from sklearn.svm import LinearSVC

import mcframe
from mcframe_primal.network import Network, gradient_of
from oracles import blobs, kernel_matrix, letter

METHODS = {
    "reduced-svm": {"classifier": "reduced-svm"},
    "rbf-network": {"strategy": "rbf-network"},
    "best-subset": {"strategy": "best-subset"},
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def test_with_every_row_as_a_vector_reduced_svm_is_liblinear_on_the_kernels_own_features():
    X, y = blobs(3, rows=15, spread=2)
    features = sqrtm(kernel_matrix("rbf", X, X, 0.3)).real
    theirs = LinearSVC(C=2, tol=1e-9, max_iter=100_000).fit(features, y)
    ours = mcframe.make("one-vs-rest", classifier="reduced-svm", C=2, gamma=0.3, vectors=45, tol=1e-7).fit(X, y)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(features), abs=0.01)


def test_the_networks_gradient_is_that_of_its_loss():
    rng, network, gradient = np.random.default_rng(0), Network.zeros((4, 3), 3), Network.zeros((4, 3), 3)
    network.flat[:] = rng.normal(0, 0.5, network.flat.size)
    X, labels = rng.normal(0, 0.5, (9, 3)).astype(np.float32), np.arange(9) % 3

    def loss(flat):
        Z, B, b, log_gamma = np.split(flat, [12, 24, 27])
        scores = kernel_matrix("rbf", X, Z.reshape(4, 3), np.exp(log_gamma[0])) @ B.reshape(4, 3) + b
        return np.mean(np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(9), labels])

    gradient_of(network, X, labels, np.full(9, 1 / 9, np.float32), gradient)
    slopes = [(loss(network.flat + step) - loss(network.flat - step)) / 2e-5 for step in 1e-5 * np.eye(28)]
    assert gradient.flat == pytest.approx(slopes, abs=1e-5)


def test_best_subset_mostly_finds_brute_forces_optimum():
    iris, found = mcframe.read("iris"), 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        rows = np.concatenate([50 * c + rng.choice(50, 10, replace=False) for c in range(3)])
        X, y = iris.X[rows], np.arange(30) // 10
        K = kernel_matrix("rbf", X, X, np.pi) * (1 - np.eye(30))
        sums = [K[:, list(itertools.combinations(range(10 * c, 10 * c + 10), 2))].sum(axis=2) for c in range(3)]
        first, second, third = sums[0][:, :, None, None], sums[1][:, None, :, None], sums[2][:, None, None, :]
        own = np.choose(y[:, None, None, None], [first, second, third])
        optimum = (own / (first + second + third)).mean(axis=0).max()
        objective = mcframe.make("best-subset", vectors=6, gamma=np.pi).fit(X, y).strategy_.objective_
        assert objective <= optimum + 1e-6
        found += objective >= optimum - 1e-6
    assert found >= 25


@each_method
def test_a_prediction_costs_the_chosen_number_of_kernel_values(method):
    X, y = blobs(4, rows=60)
    model = mcframe.make(**method, vectors=12, gamma=0.5).fit(X, y)
    assert model.cost(X).kernel_values_per_row == 12
    assert model.score(X, y) > mcframe.make(gamma=0.5).fit(X, y).score(X, y) - 0.06


@each_method
def test_a_class_of_one_row_and_more_vectors_than_rows(method):
    X, y = blobs(3, rows=10, spread=0.3)
    X, y = np.vstack([X, [[9, 9, 9]]]), np.append(y, 3)
    model = mcframe.make(**method, vectors=1000, gamma=0.5).fit(X, y)
    assert (model.predict(X) == y).all()
    assert model.cost(X).kernel_values_per_row <= 31


@each_method
def test_too_few_vectors_and_an_unsuitable_kernel_are_refused(method):
    with pytest.raises(mcframe.InputError, match="vectors must be at least 4, not 3"):
        mcframe.make(**method, vectors=3).fit(*blobs(4))
    with pytest.raises(mcframe.UnsupportedError, match="use rbf"):
        mcframe.make(**method, kernel="tanh").fit(*blobs(4))


@each_method
def test_the_model_is_the_same_on_any_number_of_threads_and_for_sparse_rows(method):
    X, y = blobs(5, rows=500, features=20, spread=4)
    one, two = (mcframe.make(**method, vectors=60, n_jobs=n).fit(X, y).decision_function(X) for n in (1, 2))
    assert np.array_equal(one, two)
    from_sparse = mcframe.make(**method, vectors=60).fit(sparse.csr_array(X), y)
    assert from_sparse.score(X, y) == pytest.approx(np.mean(one.argmax(axis=1) == y), abs=0.02)


@each_method
def test_weights_count(method):
    X, y = blobs(2, rows=200, spread=4)
    plain, tilted = (mcframe.make(**method, vectors=20, class_weight=w).fit(X, y) for w in (None, {1: 20}))
    assert tilted.predict(X).mean() > plain.predict(X).mean() + 0.1


def test_each_size_is_a_candidate_and_the_report_draws_them(tmp_path):
    params = {"vectors": [4, 40], "C": 4, "gamma": 0.3}
    result = mcframe.compare(*blobs(4, spread=2), strategies="max-wins", classifier="reduced-svm", params=params)
    assert [row.kernel_values_per_row for row in result.results] == [4, 40]
    assert result.results[0].file_bytes < result.results[1].file_bytes
    assert any("size" in path.name for path in result.write_figures(tmp_path))
    with pytest.raises(mcframe.InputError, match="one value of vectors"):
        mcframe.fit(*blobs(4), classifier="reduced-svm", params=params)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({"classifier": "reduced-svm", "vectors": 250, "C": 32, "gamma": 0.5}, 0.96),
        ({"strategy": "rbf-network", "vectors": 250, "gamma": 1}, 0.96),
        ({"strategy": "best-subset", "vectors": 260, "gamma": 32}, 0.77),
    ],
)
def test_letter(options, least):
    X, y, X_test, y_test = letter()
    assert mcframe.make(**options).fit(X, y).score(X_test, y_test) >= least
