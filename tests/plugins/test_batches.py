"""Solving all of a strategy's problems at once gives what solving them one by one does, and kinds are kept apart."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss

import mcframe
from mcframe.calibration import TemperatureScaled
from mcframe.engine.training.fit import fit, fit_path
from mcframe.model import inputs
from mcframe.model.options import components_of
from mcframe.testing import check_component
from mcframe_smo import SMO
from mcframe_strategies import OneVsRest
from mcframe_strategies.joint.problem import JointProblem
from mcframe_svm import SVM
from oracles import blobs, kernel_matrix, quadratic_term, violation


class OneByOne(SVM):
    """It overrides `fit` alone, as a plugin that knows nothing of batches would."""

    calls = 0

    def fit(self, task):
        OneByOne.calls += 1
        return super().fit(task)


class Looping(SMO):
    calls = 0

    def solve(self, problem, start=None):
        Looping.calls += 1
        return super().solve(problem, start)


@given(st.integers(0, 2**31), st.sampled_from([3, 80]), st.sampled_from([4, 40, 130]), st.sampled_from([0.1, 1, 300]))
def test_a_batch_gives_the_machines_of_a_loop(seed, width, rows, C):
    X, y = blobs(4, rows=rows, features=width, spread=1.5 * width**0.5, seed=seed)
    weights, OneByOne.calls, Looping.calls = np.random.default_rng(seed).uniform(0.5, 2, y.size), 0, 0
    expected = mcframe.make(C=C, tol=1e-7, classifier=OneByOne).fit(X, y, weights).margins(X)
    for options in {}, {"solver": Looping}:
        model = mcframe.make(C=C, tol=1e-7, **options).fit(X, y, weights)
        np.testing.assert_allclose(model.margins(X), expected, atol=1e-4)
    assert OneByOne.calls == Looping.calls == 6


def shared_fits(X, y, models):
    training = inputs.training_set(X, *inputs.encode_labels(y), None, None, 2**30, will_refit=True)
    return [fit(training, components_of(model)) for model in models]


@pytest.mark.parametrize("solver", ["smo", Looping, "cvxopt"])
@pytest.mark.parametrize("width", [3, 80])
def test_warm_starts_in_any_order_of_c_end_at_the_optimum(solver, width):
    X, y = blobs(4, rows=70, features=width, spread=width**0.5)
    bounds, K = [0.1, 1, 0.3, 1e6, 2e6], kernel_matrix("rbf", X, X, 1 / width)
    training = inputs.training_set(X, *inputs.encode_labels(y), None, None, 2**30, will_refit=True)
    fits = fit_path(training, [components_of(mcframe.make(C=C, gamma=1 / width, solver=solver)) for C in bounds])
    for C, one in zip(bounds, fits, strict=True):
        machines = one.strategy.machines_
        for coefficients, pair in zip(
            machines.coefficients.toarray(), zip(*np.triu_indices(4, 1), strict=True), strict=True
        ):
            alpha, rows = np.zeros(y.size), np.flatnonzero(np.isin(y, pair))
            alpha[machines.support], groups = np.abs(coefficients), (y[rows] == pair[1]).astype(int)
            Q = quadratic_term(K[np.ix_(rows, rows)], groups, -1)
            assert violation(Q, groups, np.full(rows.size, C), alpha[rows]) <= 1e-3
    # No bound holds at the last C but one. Only `smo` works on: it mends its single precision for each C anew.
    cold = mcframe.make(C=bounds[-1], gamma=1 / width).fit(X, y).fit_.iterations
    assert fits[-1].iterations <= (cold / 10 if solver == "smo" else 0) < fits[-2].iterations


def test_crammer_singer_starts_from_the_last_c():
    X, y = blobs(4, rows=50, spread=1.5)
    models = [mcframe.make("crammer-singer", gamma=0.5, C=C, tol=1e-6) for C in (10, 11, 1)]
    warm, cold = shared_fits(X, y, models), [model.fit(X, y) for model in models]
    assert [one.strategy.objective_ for one in warm] == pytest.approx([model.objective_ for model in cold], rel=1e-5)
    assert warm[1].iterations < cold[1].iterations_


class Favouring(OneVsRest):
    def __init__(self, factor=1.0, probability=False):
        self.factor, self.probability = factor, probability

    def train(self, workspace):
        workspace.weights = workspace.weights * np.where(workspace.labels == 1, self.factor, 1)
        super().train(workspace)


def test_weights_that_a_strategy_puts_in_the_workspace_are_trained_with():
    X, y = blobs(spread=2)
    fits = shared_fits(X, y, [mcframe.make(Favouring(factor), tol=1e-7) for factor in (1, 5)])
    for factor, one in zip((1, 5), fits, strict=True):
        expected = mcframe.make("one-vs-rest", tol=1e-7, class_weight={1: factor}).fit(X, y).decision_function(X)
        np.testing.assert_allclose(one.scores(X), expected, atol=1e-5)


class Joint(mcframe.MulticlassStrategy):
    """It poses Crammer and Singer's problem to the user's solver."""

    uses_classifier = False

    def fit(self, workspace):
        workspace.solve(JointProblem(workspace.gram, workspace.labels, workspace.weights))

    def scores(self, batch):
        raise AssertionError


@pytest.mark.parametrize("solver", ["smo", "cvxopt"])
def test_a_solver_is_never_given_a_kind_that_it_does_not_list(solver):
    with pytest.raises(
        mcframe.UnsupportedError, match="kind 'dual' or 'nu', and this one is of the kind 'crammer-singer'"
    ):
        mcframe.make(Joint, solver=solver).fit(*blobs())


class Elsewhere(SMO):
    """Works from the rows and the kernel's formula alone, as a solver on another device would."""

    def solve_all(self, problems):
        formula = problems.gram.kernel.formula()
        if formula is None:
            raise mcframe.UnsupportedError("This solver needs a standard kernel.")
        K = kernel_matrix(formula[0], problems.gram.X, problems.gram.X, **formula[1])
        alpha, gradient = np.zeros((2, problems.rows.size))
        for span in map(slice, problems.starts[:-1], problems.starts[1:]):
            rows = problems.rows[span]
            gram = mcframe.Gram.of(mcframe.make(kernel="precomputed").kernel, K[np.ix_(rows, rows)])
            solution = self.solve(mcframe.DualProblem(gram, problems.groups[span], problems.upper[span]))
            alpha[span], gradient[span] = solution.alpha, solution.gradient
        return problems.solutions(alpha, np.ones(len(problems), int), self.tol, gradient)


def test_a_solver_can_work_from_the_rows_and_the_formula_or_decline():
    X, y = blobs()
    for kernel in "rbf", "linear", "poly":
        ours, expected = (mcframe.make(kernel=kernel, solver=one, tol=1e-8).fit(X, y) for one in (Elsewhere, "smo"))
        assert ours.status_ == "optimum"
        np.testing.assert_allclose(ours.margins(X), expected.margins(X), atol=1e-5)
    with pytest.raises(mcframe.UnsupportedError, match="standard kernel"):
        mcframe.make(kernel=lambda A, B: A @ B.T, solver=Elsewhere).fit(X, y)


class Idle(SMO):
    def solve_all(self, problems):
        size = problems.rows.size
        return problems.solutions(np.zeros(size), np.zeros(len(problems), int), self.tol, -np.ones(size))


def test_a_batched_solvers_status_is_checked():
    with pytest.warns(UserWarning, match="6 of 6 problems had not converged"):
        assert mcframe.make(solver=Idle).fit(*blobs()).status_ == "not converged"


@pytest.mark.parametrize(
    ("kind", "base", "method"), [("solver", SMO, "solve_all"), ("classifier", SVM, "fit_all"), ("solver", SMO, "solve")]
)
def test_an_answer_of_the_wrong_type_is_refused(kind, base, method):
    with pytest.raises(mcframe.InputError, match="must return"):
        mcframe.make(**{kind: type("Wrong", (base,), {method: lambda *arguments: []})}).fit(*blobs())


class Exponential(mcframe.GammaKernel, mcframe.DistanceKernel):
    """A plugin's kernel with scikit-learn's defaults for gamma and the built-ins' search ladder."""

    def __init__(self, gamma="scale"):
        self.gamma = gamma

    def profile(self, values):
        return np.exp(-self.rate * values)

    def search_space(self, context):
        return {"gamma": mcframe.Ladder.around(mcframe.scale_gamma(context.X), [0.25, 1, 4])}


class Means(TemperatureScaled):
    """A plugin's strategy with calibration, threads, a buffer and cancellation from the public names."""

    uses_classifier = uses_solver = False

    def __init__(self, probability=False):
        self.probability = probability

    def train(self, workspace):
        def mean(label):
            mcframe.raise_if_cancelled()
            weights = mcframe.scratch("means", workspace.weights.shape, np.float64)
            return np.multiply(workspace.weights, workspace.labels == label, out=weights) / weights.sum()

        self.machines_ = workspace.expand(mcframe.parallel_map(mean, range(workspace.n_classes)))

    def scores(self, batch):
        return batch.decisions(self.machines_)


def test_a_plugin_gets_gamma_and_calibration_from_the_public_names():
    X, y = blobs(rows=60, spread=1.5)
    model = mcframe.make(Means, kernel=Exponential, probability=True).fit(X[::2], y[::2])
    assert model.kernel_.gamma == pytest.approx(1 / (3 * X[::2].var()))
    assert log_loss(y[1::2], model.predict_proba(X[1::2])) < 0.7 * np.log(4)
    check_component(Exponential)
