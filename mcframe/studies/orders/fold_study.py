"""One split of a study of class orders: count each strategy's answers under every order."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from mcframe.engine.training.fit import fit
from mcframe.model.components import components_of
from mcframe.plugin.registry.components import name_of
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError
from mcframe.search.fitting import FittedCandidate
from mcframe.search.fold import Fold
from mcframe.studies.orders.replay import Tally, among, decided_classes, replay, some_of, takes_order, unbeaten

#: The most margins that are held at a time.
_MARGINS_PER_BLOCK = 2**22
#: A replay is checked against real predictions on this many rows with an unbeaten class, and as many without.
_CHECKED_ROWS = 30
#: The orders under which a replay is checked.
_CHECKED_ORDERS = 4
#: A margin this small may change its sign with the order of summation.
_ROUNDING = 1e-9
#: The most orders for a strategy that must be fitted anew for each.
_MOST_ORDERS_BY_FITTING = 1000
#: Such a strategy with no parameter ``order`` is believed to ignore the order after this many.
_ORDERS_TO_TRUST = 10


class FoldStudy:
    """The test rows of one fold, and the class orders under which they are predicted."""

    def __init__(self, fold: Fold, orders: Array) -> None:
        self.X_test, self.truth, self.classes = fold.X_test, fold.dataset.labels[fold.split.test], fold.dataset.classes
        self.orders = orders

    def run(
        self, fitted: Sequence[FittedCandidate], tallies: Sequence[Tally], progress: Callable[[float], None]
    ) -> int:
        """Add the test rows to each candidate's tally, and count the rows on which no class is unbeaten."""
        present = fitted[0].model.fit_.trained_classes
        orders = among(self.orders, present)
        step = max(1, _MARGINS_PER_BLOCK // self.classes.size**2)
        starts, contested = range(0, self.truth.size, step), 0
        by_fitting: set[int] = set()
        for block, start in enumerate(starts):
            X, truth = self.X_test[start : start + step], self.truth[start : start + step]
            tables: dict[int, Array] = {}
            for number, (candidate, tally) in enumerate(zip(fitted, tallies, strict=True)):
                progress((block + number / len(fitted)) / len(starts))
                rule = candidate.model.strategy_
                assert isinstance(rule, PairwiseStrategy)
                if id(rule.machines_) not in tables:
                    table = candidate.model.margins(X)
                    whole = present.size == self.classes.size
                    tables[id(rule.machines_)] = table if whole else table[:, present[:, None], present]
                margins = tables[id(rule.machines_)]
                if number == 0:
                    contested += int((unbeaten(margins) < 0).sum())
                if number not in by_fitting and self._replays(candidate, rule, X, margins):
                    replay(rule, margins, truth, orders, present, tally)
                else:
                    by_fitting.add(number)
                    self._fit_each_order(candidate, X, truth, tally)
        return contested

    def _predict(self, candidate: FittedCandidate, order: Array, X: Rows) -> Array:
        """Predict with a strategy that is fitted with this order. Its machines come from the fold's cache."""
        components = components_of(candidate.model)
        cast(PairwiseStrategy, components.strategy).order = self.classes[order].tolist()
        return fit(candidate.fold.training_set(candidate.model), components).predict(X)

    def _replays(self, candidate: FittedCandidate, rule: PairwiseStrategy, X: Rows, margins: Array) -> bool:
        """Return whether a replay gives what the model predicts.

        It does not if the rule keeps something by position when it is fitted, overrides `scores`, or is
        wrong to declare that an unbeaten class wins.
        """
        present, clear = candidate.model.fit_.trained_classes, unbeaten(margins)
        decided = (np.abs(margins) <= _ROUNDING).sum(axis=(1, 2)) == present.size
        few = np.concatenate([np.flatnonzero(decided & kind)[:_CHECKED_ROWS] for kind in (clear < 0, clear >= 0)])
        own_scores = type(rule).scores is not PairwiseStrategy.scores
        for number, order in enumerate(some_of(self.orders, _CHECKED_ORDERS) if few.size else ()):
            rows = np.flatnonzero(decided) if own_scores and number == 0 else few
            won = decided_classes(rule, margins[rows], among(order[None], present))[0]
            if rule.unbeaten_wins:
                won = np.where(clear[rows] >= 0, clear[rows], won)
            if not np.array_equal(present[won], self._predict(candidate, order, X[rows])):
                return False
        return True

    def _fit_each_order(self, candidate: FittedCandidate, X: Rows, truth: Array, tally: Tally) -> None:
        rule = candidate.model.strategy_
        if not takes_order(rule):
            won = np.array([self._predict(candidate, order, X) for order in some_of(self.orders, _ORDERS_TO_TRUST)])
            if (won == won[0]).all():
                tally.add_to_all(won[0], truth)
                return
        if len(self.orders) > _MOST_ORDERS_BY_FITTING:
            raise InputError(
                f"The predictions of {name_of(rule)} do not follow from its matches and its unbeaten_wins "
                f"alone, so it must predict again under each order: ask for at most {_MOST_ORDERS_BY_FITTING:,} orders."
            )
        for number, order in enumerate(self.orders):
            tally.add(self._predict(candidate, order, X)[None], truth, number)
