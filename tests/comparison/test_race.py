"""Which settings a search drops, skips and keeps, on made-up trials whose true order is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcframe.search.grid import Axis, from_the_middle
from mcframe.search.race import Race, Trial

ROWS, FOLDS = 1000, 3


def run(axes, wrong_rows):
    """Race to the end, where ``wrong_rows(point)`` are those that a point gets wrong. Give each point's folds."""
    race = Race(axes, [ROWS] * FOLDS, by_rows=True)
    for fold in range(FOLDS):
        kernels = {point[: race.n_leading] for point in race.waiting(fold)}
        for leading in sorted(kernels, key=lambda leading: from_the_middle(race.axes, leading)):
            for point in race.path(leading, fold):
                credits = ~np.isin(np.arange(ROWS), wrong_rows(point)) / ROWS
                race.record(point, Trial(credits.sum(), credits))
        race.narrow(fold + 1)
    choice = race.choice()
    return {tuple(one["params"].values()): one["folds"] for one in choice.surface}, tuple(choice.params.values())


def c_axis(listed=False):
    return (Axis("classifier__C", (1, 10), listed),)


def test_the_same_gap_drops_a_setting_only_where_the_rows_show_it():
    nested = {(0,): range(100), (1,): range(110)}  # The second is never right where the first is wrong.
    apart = {(0,): range(100), (1,): range(500, 610)}
    assert run(c_axis(), nested.get) == ({(1,): 1, (10,): 1}, (1,))
    assert run(c_axis(), apart.get) == ({(1,): 3, (10,): 3}, (1,))


def test_listed_values_run_on_every_fold_however_bad():
    assert run(c_axis(listed=True), {(0,): range(900), (1,): range(10)}.get) == ({(1,): 3, (10,): 3}, (10,))


@pytest.mark.parametrize(("listed", "tried"), [(False, [2, 4, 8]), (True, [1, 2, 4, 8, 16])])
def test_a_ladder_is_not_followed_beyond_a_hopeless_kernel(listed, tried):
    axes = (Axis("kernel__gamma", (1, 2, 4, 8, 16), listed, reach=0 if listed else 2),)
    folds, best = run(axes, lambda point: range(50 + 200 * abs(point[0] - 2)))
    assert ([gamma for (gamma,) in folds], best) == (tried, (4,))


@given(st.lists(st.integers(0, 400), min_size=2, max_size=6), st.integers(0, 2**31))
def test_a_setting_that_is_best_on_every_fold_wins(errors, seed):
    random = np.random.default_rng(seed)
    wrong = [random.choice(ROWS, count, replace=False) for count in errors]
    _, (best,) = run((Axis("classifier__C", tuple(range(len(errors))), False),), lambda point: wrong[point[0]])
    assert errors[best] == min(errors)
