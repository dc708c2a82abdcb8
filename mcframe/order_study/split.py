"""One split of a study of class orders: train once, then count each strategy's answers under every order."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from mcframe.arrays import Array, Rows
from mcframe.engine.training.fit import fit
from mcframe.engine.training.training_set import TrainingSet
from mcframe.errors import InputError
from mcframe.estimator import inputs
from mcframe.estimator.classifier import MulticlassClassifier, set_fit
from mcframe.estimator.components import components_of
from mcframe.interfaces.strategy import PairwiseStrategy
from mcframe.order_study.replay import Tally, among, replay, some_of, takes_order, unbeaten, winners
from mcframe.registry.components import name_of
from mcframe.runtime.memory import cache_bytes
from mcframe.selection.splits import EvaluationSettings, Split, SplitDataset

#: The most margins that are held at a time.
_MARGINS_A_BLOCK = 2**22
#: A replay is checked against real predictions on this many rows of each kind, under this many orders.
_CHECKED_ROWS, _CHECKED_ORDERS = 30, 4
#: A margin this small may change its sign with the order of summation.
_ROUNDING = 1e-9
#: Where each order takes a fit: the most orders, and those after which a rule that takes no order is believed.
_MOST_ORDERS_BY_FITTING, _ORDERS_TO_TRUST = 1000, 10


class SplitStudy:
    """The training rows of one split, whose machines all its models share, and its test rows."""

    def __init__(
        self, trial: SplitDataset, split: Split, protocol: EvaluationSettings, precomputed: bool, orders: Array
    ) -> None:
        self.X, self.X_test = map(inputs.require_finite, trial.encode(split, protocol.scale, precomputed))
        self.labels, self.truth, self.classes = trial.labels[split.train], trial.labels[split.test], trial.classes
        self.groups, self.seed, self.orders = trial.groups_of(split.train), protocol.seed, orders
        #: By the rule that trains on its own, or under None for all the others.
        self._training: dict[int | None, TrainingSet] = {}

    def run(
        self, models: Sequence[MulticlassClassifier], tallies: Sequence[Tally], progress: Callable[[float], None]
    ) -> int:
        """Fit the models and add the test rows to their tallies. Gives the rows on which no class is unbeaten."""
        for model in models:
            self._fit(model)
        present = models[0].fit_.trained_classes
        orders = among(self.orders, present)
        step = max(1, _MARGINS_A_BLOCK // self.classes.size**2)
        starts, contested = range(0, self.truth.size, step), 0
        by_fitting: set[int] = set()
        for block, start in enumerate(starts):
            X, truth = self.X_test[start : start + step], self.truth[start : start + step]
            tables: dict[int, Array] = {}
            for number, (model, tally) in enumerate(zip(models, tallies, strict=True)):
                progress((block + number / len(models)) / len(starts))
                rule = model.strategy_
                assert isinstance(rule, PairwiseStrategy)
                if id(rule.machines_) not in tables:
                    table = model.margins(X)
                    whole = present.size == self.classes.size
                    tables[id(rule.machines_)] = table if whole else table[:, present[:, None], present]
                margins = tables[id(rule.machines_)]
                if number == 0:
                    contested += int((unbeaten(margins) < 0).sum())
                if number not in by_fitting and self._replays(model, rule, X, margins):
                    replay(rule, margins, truth, orders, present, tally)
                else:
                    by_fitting.add(number)
                    self._fit_each_order(model, X, truth, tally)
        return contested

    def _fit(self, model: MulticlassClassifier, order: Array | None = None) -> MulticlassClassifier:
        owner = None if model.strategy.training_key() is not None else id(model.strategy)
        if owner not in self._training:
            budget = cache_bytes(model.cache_mb)
            self._training[owner] = inputs.training_set(
                self.X, self.classes, self.labels, None, model.class_weight, budget, self.groups, self.seed
            )
        parts = components_of(model)
        if order is not None:
            assert isinstance(parts.strategy, PairwiseStrategy)
            parts.strategy.order = self.classes[order].tolist()
            model = MulticlassClassifier(**model.get_params(deep=False))
        set_fit(model, fit(self._training[owner], parts))
        return model

    def _predict(self, model: MulticlassClassifier, order: Array, X: Rows) -> Array:
        """The classes that a model fitted with this order gives. The machines are not trained again."""
        return np.searchsorted(self.classes, self._fit(model, order).predict(X))

    def _replays(self, model: MulticlassClassifier, rule: PairwiseStrategy, X: Rows, margins: Array) -> bool:
        """Whether a replay gives what the model predicts.

        It does not if the rule keeps something by seat when it is fitted, overrides `scores`, or is
        wrong to declare that an unbeaten class wins.
        """
        present, clear = model.fit_.trained_classes, unbeaten(margins)
        decided = (np.abs(margins) <= _ROUNDING).sum(axis=(1, 2)) == present.size
        few = np.concatenate([np.flatnonzero(decided & kind)[:_CHECKED_ROWS] for kind in (clear < 0, clear >= 0)])
        own_scores = type(rule).scores is not PairwiseStrategy.scores
        for number, order in enumerate(some_of(self.orders, _CHECKED_ORDERS) if few.size else ()):
            rows = np.flatnonzero(decided) if own_scores and number == 0 else few
            won = winners(rule, margins[rows], among(order[None], present))[0]
            if rule.unbeaten_wins:
                won = np.where(clear[rows] >= 0, clear[rows], won)
            if not np.array_equal(present[won], self._predict(model, order, X[rows])):
                return False
        return True

    def _fit_each_order(self, model: MulticlassClassifier, X: Rows, truth: Array, tally: Tally) -> None:
        if not takes_order(cast(PairwiseStrategy, model.strategy_)):
            won = np.array([self._predict(model, order, X) for order in some_of(self.orders, _ORDERS_TO_TRUST)])
            if (won == won[0]).all():
                tally.add_to_all(won[0], truth)
                return
        if len(self.orders) > _MOST_ORDERS_BY_FITTING:
            raise InputError(
                f"The predictions of {name_of(model.strategy_)} do not follow from its matches and its unbeaten_wins "
                f"alone, so it must predict anew under each order: ask for at most {_MOST_ORDERS_BY_FITTING:,} orders."
            )
        for number, order in enumerate(self.orders):
            tally.add(self._predict(model, order, X)[None], truth, number)
