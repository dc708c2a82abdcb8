"""Machines are public data: a plugin can read them, build its own, evaluate a part of them, and save them."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import RidgeClassifier

import mcframe
from mcframe.engine.prediction.batch import Batch
from mcframe_kernels import RBF
from oracles import blobs, kernel_matrix
from storage.outside_parts import Ridge, SharedVectors

X, y = blobs(4, rows=40)
NEW = blobs(4, rows=30, spread=2)[0]


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "tanh"])
def test_the_public_fields_and_the_formula_give_the_decision_values(kernel):
    model = mcframe.make("one-vs-rest", kernel=kernel).fit(X + 0.5, y)
    machines = model.strategy_.machines_
    name, numbers = machines.kernel.formula()
    values = kernel_matrix(name, NEW - machines.centre, machines.vectors, **numbers) @ machines.coefficients.T
    np.testing.assert_allclose(values + machines.biases, model.decision_function(NEW), atol=1e-9)
    np.testing.assert_allclose(machines.vectors + machines.centre, X[machines.support] + 0.5, atol=1e-12)
    assert np.repeat(np.arange(4), np.diff(machines.class_starts)).tolist() == y[machines.support].tolist()
    assert type("Mine", (type(machines.kernel),), {})(**machines.kernel.get_params()).formula() is None


def test_machines_are_read_only_also_after_pickling():
    fitted = mcframe.make().fit(X, y).strategy_.machines_
    for machines in fitted, pickle.loads(pickle.dumps(fitted)):
        for array in machines.vectors, machines.coefficients.data, machines.biases, machines.centre, machines.support:
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 0


@given(
    st.integers(0, 2**31),
    st.sampled_from([2, 70, 400]),
    st.sampled_from([1, 5, 60]),
    st.sampled_from(["rbf", "function", "linear machines"]),
    st.booleans(),
)
def test_any_machines_give_their_values_at_chosen_rows(seed, width, n_rows, kind, thin):
    rng = np.random.default_rng(seed)
    rows, vectors = (rng.normal(size=(n, width)) * (rng.random((n, width)) < 0.5) for n in (n_rows, 9))
    coefficients, biases = rng.normal(size=(6, 9)) * (rng.random((6, 9)) < 0.7), rng.normal(size=6)
    form = sparse.csr_array if thin else np.asarray
    if kind == "linear machines":
        machines, expected = mcframe.LinearMachines(form(vectors[:6]), biases), rows @ vectors[:6].T + biases
    else:
        gaussian = mcframe.make(kernel=lambda A, B: kernel_matrix("rbf", A, B, 1 / width)).fit(X, y).kernel_
        machines = mcframe.KernelMachines(
            RBF(1 / width) if kind == "rbf" else gaussian, form(vectors), coefficients, biases
        )
        expected = kernel_matrix("rbf", rows, vectors, 1 / width) @ coefficients.T + biases
    given, which = (sparse.csr_array if seed % 2 else np.asarray)(rows), rng.integers(6, size=3)
    mask = rng.random(n_rows) < 0.6
    np.testing.assert_allclose(Batch(given).decisions(machines), expected, atol=1e-10)
    np.testing.assert_allclose(Batch(given).decisions(machines, mask, which), expected[mask][:, which], atol=1e-10)
    np.testing.assert_allclose(Batch(given).decisions(machines, which=which), expected[:, which], atol=1e-10)


class Tree(mcframe.MulticlassStrategy):
    """Four classes by a tree of three machines, of which a row needs two. The leaves are trained apart."""

    def fit(self, workspace):
        self.root_ = workspace.train([([0, 1], [2, 3])])
        self.leaves_ = workspace.train([([0], [1]), ([2], [3])])

    def scores(self, batch):
        left = batch.decisions(self.root_, which=[0])[:, 0] > 0
        scores = np.zeros((batch.n_rows, 4))
        for leaf, rows in enumerate([left, ~left]):
            scores[rows, 2 * leaf + (batch.decisions(self.leaves_, rows, [leaf])[:, 0] <= 0)] = 1
        return scores

    def sensitivity(self):
        return 0.0


@pytest.mark.parametrize("width", [3, 100])
def test_a_tree_is_charged_for_its_path_alone_and_is_right_at_its_boundaries(width):
    rows = np.pad(X, [(0, 0), (0, width - 3)])
    model = mcframe.make(Tree, C=10).fit(rows, y)
    root, leaves = model.strategy_.root_, model.strategy_.leaves_
    inside, outside = rows[y == 0], rows[y == 3]
    for _ in range(30):  # Halving leaves pairs of rows a hair's breadth either side of the root's boundary.
        middle = (inside + outside) / 2
        left = Batch(middle).decisions(root) > 0
        inside, outside = np.where(left, middle, inside), np.where(left, outside, middle)
    new = np.vstack([rows, inside, outside])
    leaf = (Batch(new).decisions(root)[:, 0] <= 0).astype(int)
    expected = 2 * leaf + (Batch(new).decisions(leaves)[np.arange(leaf.size), leaf] <= 0)
    np.testing.assert_array_equal(model.predict(new), expected)
    cost = model.cost(new)
    assert cost.machines_per_row == 2
    assert cost.kernel_values_per_row == pytest.approx(
        len(root.vectors) + np.diff(leaves.coefficients.indptr)[leaf].mean()
    )


@pytest.mark.parametrize(("rows", "which"), [([0, 120], None), (None, [6]), (np.ones(3, bool), None), ([0.5], None)])
def test_rows_or_machines_that_do_not_exist_are_refused(rows, which):
    with pytest.raises(mcframe.InputError, match="choose among them"):
        Batch(NEW).decisions(mcframe.make().fit(X, y).strategy_.machines_, rows, which)


@pytest.mark.parametrize(
    "build",
    [
        lambda: mcframe.KernelMachines(RBF(1), np.eye(3), np.ones((2, 4)), np.ones(2)),
        lambda: mcframe.KernelMachines(RBF(1), np.eye(3), np.ones((2, 3)), np.ones(3)),
        lambda: mcframe.KernelMachines(RBF(1), np.eye(3), np.ones((2, 3)), np.ones(2), np.ones(2)),
        lambda: mcframe.KernelMachines(RBF(1), np.eye(3), np.ones((2, 3)), np.ones(2), class_starts=[0, 4, 3]),
        lambda: mcframe.LinearMachines(np.eye(3), np.ones(2)),
        lambda: Batch(X).decisions(mcframe.KernelMachines(RBF(1), np.eye(2), np.eye(2), np.ones(2))),
        lambda: Batch(X).decisions(mcframe.LinearMachines(np.eye(2), np.ones(2))),
    ],
)
def test_shapes_that_do_not_fit_are_refused(build):
    with pytest.raises(mcframe.InputError):
        build()


def test_linear_machines_from_a_classifier_are_scikit_learns():
    model = mcframe.make("one-vs-rest", classifier=Ridge).fit(X, y)
    np.testing.assert_allclose(model.decision_function(NEW), RidgeClassifier().fit(X, y).decision_function(NEW))
    assert (model.kernel_, model.cost(NEW).kernel_values_per_row) == (None, 0)


@pytest.mark.parametrize("strategy", ["max-wins", "lazy-wins", "adag", "ecoc"])
@pytest.mark.parametrize("classifier", [Ridge, SharedVectors])
def test_a_classifiers_own_machines_serve_any_strategy(strategy, classifier):
    model = mcframe.make(strategy, classifier=classifier).fit(X, y)
    assert model.score(X, y) > 0.8
    assert model.predict(NEW).tolist() == [model.predict(row[None])[0] for row in NEW]
    assert not hasattr(model, "support_")


def test_a_comparison_counts_shared_vectors_once():
    (row,) = mcframe.compare(X, y, strategies="adag", classifier=SharedVectors, params={"gamma": 0.2}, folds=2).results
    assert (row.status, row.support_vectors, row.kernel_values_per_row) == ("ok", 8, 8)
