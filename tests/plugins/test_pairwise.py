"""The pairwise rules, against their definitions played out one match at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier

import mcframe
from mcframe_strategies import ADAG, DDAG, LazyWins, MaxWins
from oracles import blobs, letter


@st.composite
def tables(draw):
    """Margins with no structure, so cycles abound; from few values, so ties and draws do too."""
    n, rng = draw(st.integers(2, 12)), np.random.default_rng(draw(st.integers(0, 10**6)))
    values = draw(st.sampled_from([[-1, 1], [-1, 0, 1], [0], [-0.3, -0.2, -0.1, 0.1, 0.2, 0.3], None]))
    upper = np.triu(rng.normal(size=(40, n, n)) if values is None else rng.choice(values, (40, n, n)), 1)
    return (upper - upper.transpose(0, 2, 1)).astype(float)


def decided(rule, table):
    return rule.decide(mcframe.Matches.from_table(table)).argmax(axis=1).tolist()


def by_list(margins, field):
    while len(field) > 1:
        field.pop(-1 if margins[field[0], field[-1]] >= 0 else 0)
    return field[0]


def by_knock_out(margins, field):
    while len(field) > 1:
        games = len(field) - 2 ** (len(field) - 1).bit_length() // 2
        pairs = zip(field[:games], field[::-1], strict=False)
        field = [a if margins[a, b] >= 0 else b for a, b in pairs] + field[games:-games]
    return field[0]


@settings(max_examples=200)
@given(tables())
def test_lazy_wins_is_max_wins(table):
    assert decided(LazyWins(), table) == decided(MaxWins(), table)


@given(tables())
def test_max_wins_takes_the_most_votes_and_then_the_largest_sum(table):
    votes, totals = np.sign(table).sum(axis=2), table.sum(axis=2)
    for row, winner in enumerate(decided(MaxWins(), table)):
        assert votes[row, winner] == votes[row].max()
        assert totals[row, winner] == pytest.approx(totals[row, votes[row] == votes[row].max()].max(), abs=1e-12)


@given(tables())
def test_the_dags_follow_the_slides(table):
    for rule, plain in ((DDAG(), by_list), (ADAG(), by_knock_out)):
        assert decided(rule, table) == [plain(margins, list(range(len(margins)))) for margins in table]


@pytest.mark.parametrize(("strategy", "plain"), [("ddag", by_list), ("adag", by_knock_out)])
def test_a_fitted_dag_follows_its_order_and_plays_n_minus_1_matches(strategy, plain):
    X, y = blobs(7, spread=3)
    order = [3, 6, 0, 5, 1, 2, 4]
    model = mcframe.make(strategy, kernel="linear", order=order).fit(X, y)
    assert model.predict(X).tolist() == [plain(margins, list(order)) for margins in model.margins(X)]
    assert (model.predict(X) != mcframe.make(strategy, kernel="linear").fit(X, y).predict(X)).any()
    assert model.cost(X).machines_per_row == 6
    played = model.matches(X[0])
    assert (len(played), played[0].first, played[0].second, played[-1].winner) == (6, 3, 4, model.predict(X[:1])[0])


@pytest.mark.parametrize(("strategy", "machines"), [("ddag", 5), ("adag", 5), ("max-wins", 15)])
def test_only_the_counted_machines_are_evaluated(strategy, machines):
    asked = []

    class Counting(LogisticRegression):
        def decision_function(self, X):
            asked.append(len(X))
            return super().decision_function(X)

    X, y = blobs(6)
    mcframe.make(strategy, classifier=Counting()).fit(X, y).predict(X)
    assert sum(asked) == machines * y.size


def test_any_scikit_learn_classifier_can_be_the_machine():
    X, y = blobs(5, spread=2)
    expected = OneVsOneClassifier(LogisticRegression(tol=1e-10)).fit(X, y).predict(X)
    assert (mcframe.make(classifier=LogisticRegression(tol=1e-10)).fit(X, y).predict(X) == expected).all()


@pytest.mark.slow
def test_lazy_wins_on_letter_needs_few_machines():
    X, y, X_test, _ = letter()
    lazy, full = (mcframe.make(s, C=16, gamma=2).fit(X, y) for s in ("lazy-wins", "max-wins"))
    assert (lazy.predict(X_test) == full.predict(X_test)).all()
    assert lazy.cost(X_test).machines_per_row <= 45
