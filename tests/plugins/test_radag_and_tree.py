"""The two strategies that choose their own structure: radag's matching, and the paths of the tree."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcframe
from mcframe_strategies.pairwise import radag as matching
from oracles import blobs, letter


def cost_of(costs, order):
    return sum(costs[a, b] for a, b in zip(order[::2], order[1::2], strict=False))


def random_costs(n, seed):
    costs = np.random.default_rng(seed).random((n, n))
    return costs + costs.T


@given(st.integers(2, 8), st.integers(0, 999))
def test_the_matching_is_brute_forces(size, seed):
    costs, field = random_costs(12, seed), np.random.default_rng(seed).permutation(12)[:size]
    (paired,) = matching.pair_up(costs, field[None])
    assert sorted(paired) == sorted(field)
    assert cost_of(costs, paired) == pytest.approx(min(cost_of(costs, o) for o in itertools.permutations(field)))


@pytest.mark.parametrize("n", [9, 14])
def test_integer_programming_finds_the_same_optimum(n, monkeypatch):
    costs = random_costs(n, n)
    exact = cost_of(costs, matching.pair_all(costs))
    monkeypatch.setattr(matching, "MOST_EXACT", 4)
    assert cost_of(costs, matching.pair_all(costs)) == pytest.approx(exact)


def test_a_large_field_is_paired_whole():
    (paired,) = matching.pair_up(random_costs(45, 0), np.arange(4, 45)[None])
    assert sorted(paired) == list(range(4, 45))


def test_radag_does_not_depend_on_the_names_of_the_classes():
    X, y = blobs(7, spread=2.5)
    names = np.random.default_rng(1).permutation(7)
    first, second = (mcframe.make("radag", tol=1e-6).fit(X, labels) for labels in (y, names[y]))
    assert (names[first.predict(X)] == second.predict(X)).all()
    assert first.cost(X).machines_per_row == 6


def test_the_tree_follows_one_path_and_is_charged_for_it():
    X, y = blobs(9, spread=2)
    model = mcframe.make("tree", gamma=0.5).fit(X, y)
    sides, coefficients = model.strategy_.sides_, model.strategy_.machines_.coefficients.toarray()
    paths = [np.flatnonzero(sides[:, c]) for c in model.predict(X)]
    cost = model.cost(X)
    assert len(sides) == 8
    assert cost.machines_per_row == pytest.approx(np.mean([path.size for path in paths]))
    assert cost.kernel_values_per_row == pytest.approx(
        np.mean([coefficients[path].any(axis=0).sum() for path in paths])
    )
    assert cost.kernel_values_per_row < model.support_.size


@pytest.mark.slow
def test_they_score_near_max_wins_on_letter():
    X, y, X_test, y_test = letter()
    names = "max-wins", "radag", "weston-watkins", "tree"
    models = {name: mcframe.make(name, C=16, gamma=2).fit(X, y) for name in names}
    gaps = {name: models["max-wins"].score(X_test, y_test) - own.score(X_test, y_test) for name, own in models.items()}
    assert max(gaps["radag"], gaps["weston-watkins"]) <= 0.005
    assert gaps["tree"] <= 0.01
    assert models["tree"].cost(X_test).machines_per_row <= 8
