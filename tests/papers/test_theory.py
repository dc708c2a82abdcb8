import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcframe
from mcframe.studies.papers import simulation

FORMULAS = {"adag": mcframe.adag_accuracy, "ddag": mcframe.ddag_accuracy}
CLASSES = np.arange(2, 34)


@pytest.mark.parametrize("formula", FORMULAS.values())
def test_the_ends_of_p(formula):
    assert (formula(CLASSES, 0) == 1).all()
    assert (formula(CLASSES, 1) == 0).all()
    assert formula(2, 0.25) == pytest.approx(0.75)
    assert isinstance(formula(5, 0), float)


@given(st.integers(2, 200), st.floats(1e-18, 1))
def test_ddag_is_the_slides_formula_in_exact_arithmetic(n, p):
    exact = Fraction(p)
    expected = ((1 - exact) / exact + (1 - exact) ** (n - 1) - (1 - exact) ** n / exact) / n
    assert mcframe.ddag_accuracy(n, p) == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("n", [3, 4, 5, 6])
def test_the_plugins_have_that_accuracy_over_every_table_of_outcomes(name, n):
    p, (first, second) = 0.2, np.triu_indices(n, 1)
    outcomes = np.array(list(itertools.product((1, -1), repeat=first.size)))
    margins = np.zeros((len(outcomes), n, n))
    margins[:, first, second], margins[:, second, first] = outcomes, -outcomes
    won = mcframe.make(name).strategy.decide(mcframe.Matches.from_table(margins)).argmax(axis=1)
    losses = (margins[np.arange(won.size), won] < 0).sum(axis=1)
    chance = p**losses * (1 - p) ** (n - 1 - losses) / 2 ** (first.size - n + 1)
    assert chance.sum() / n == pytest.approx(FORMULAS[name](n, p))


@pytest.mark.parametrize("formula", FORMULAS.values())
@pytest.mark.parametrize("wrong", [(1, 0.1), (2.5, 0.1), ("8", 0.1), (8, -0.1), (8, 1.1), (8, np.nan), (8, None)])
def test_wrong_arguments_are_refused(formula, wrong):
    with pytest.raises(mcframe.InputError, match="must be"):
        formula(*wrong)


def test_the_simulation_agrees_for_every_number_of_classes_and_notices_a_wrong_formula(monkeypatch):
    monkeypatch.setattr(simulation, "_TRIALS", 2000)
    outcome = simulation.theory()
    cells = outcome.numbers["results"]
    assert {cell["n_classes"] for cell in cells} == set(CLASSES)
    for cell in cells:
        assert abs(cell["simulated"] - cell["formula"]) < 4 * np.sqrt(cell["formula"] * (1 - cell["formula"]) / 2000)
    assert "64 of 64" in outcome.findings[0]
    assert [round(100 * one["worst_error"], 2) for one in outcome.numbers["example"]] == [2.97, 6.79]
    monkeypatch.setitem(simulation.FORMULAS, "ddag", mcframe.adag_accuracy)
    monkeypatch.setattr(simulation, "_TRIALS", 200)
    assert "64 of 64" not in simulation.theory().findings[0]
