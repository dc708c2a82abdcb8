"""`Fold`, which fits and scores several models on one split, and lets them share kernel values and machines."""

import contextlib
import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from mcframe.arrays import Array
from mcframe.engine.training.fit import Fit, fit, predict_together
from mcframe.engine.training.training_set import TrainingSet
from mcframe.errors import InputError, UnsupportedError, argument
from mcframe.estimator import inputs
from mcframe.estimator.classifier import MulticlassClassifier, set_fit
from mcframe.estimator.components import components_of
from mcframe.interfaces.component import cache_key
from mcframe.registry.adapters import seed_unseeded
from mcframe.runtime.memory import cache_bytes
from mcframe.selection.metrics import needs_probabilities, score_labels
from mcframe.selection.splits import EvaluationSettings, Split, SplitDataset


class Fold:
    """The encoded rows of one split, and the training set whose cache all fits on them share.

    ``will_refit`` says that many fits will follow, as in a search, so that kernel values are worth keeping.
    """

    def __init__(
        self,
        dataset: SplitDataset,
        split: Split,
        evaluation: EvaluationSettings,
        precomputed: bool,
        will_refit: bool = False,
    ) -> None:
        self.dataset, self.split, self.metric, self.seed = dataset, split, evaluation.metric, evaluation.seed
        train, test, self.preprocessor = dataset.encode(split, evaluation.scale, precomputed)
        self.X_train, self.X_test = inputs.require_finite(train), inputs.require_finite(test)
        self._will_refit = will_refit
        self._training: TrainingSet | None = None
        #: Stands for the class weights and the cache size that the training set was built with.
        self._training_key: Hashable = None

    def training_set(self, model: MulticlassClassifier) -> TrainingSet:
        """Return the shared training set, built anew if the model has other class weights or another cache size."""
        key = cache_key((model.class_weight, model.cache_mb))
        if self._training is None or self._training_key != key:
            rows, budget = self.split.train, cache_bytes(model.cache_mb)
            self._training = inputs.training_set(
                self.X_train,
                self.dataset.classes,
                self.dataset.labels[rows],
                None,
                model.class_weight,
                budget,
                self.dataset.groups_of(rows),
                self.seed,
                self._will_refit,
            )
            self._training_key = key
        return self._training

    def fit(self, model: MulticlassClassifier) -> Fit:
        """Fit a model in place, reusing the kernel values, machines and warm starts of earlier fits."""
        return set_fit(model, fit(self.training_set(model), components_of(model))).fit_

    def fit_external(self, estimator: Any) -> None:
        """Fit another library's classifier in place, with the seed of the run unless it has its own."""
        seed_unseeded(estimator, self.seed)
        estimator.fit(self.X_train, self.dataset.data.y[self.split.train])

    def clear_cache(self) -> None:
        """Free all that the fits computed, so that the next one starts cold."""
        self._training = None

    def clear_warm_starts(self) -> None:
        """Drop the machines and the warm starts, and keep the kernel values."""
        if self._training is not None:
            self._training.clear_cache()

    def with_empty_cache(self) -> "Fold":
        """Return a fold of the same rows that shares no fit with this one."""
        fold = copy.copy(self)
        fold.clear_cache()
        return fold

    def scores(self, models: Sequence[MulticlassClassifier]) -> list[float | InputError]:
        """Score models that share their machines on the test rows. A model that fails gets its error instead."""
        scores: dict[int, float | InputError] = {}
        if len(models) > 1 and not callable(self.metric):
            with contextlib.suppress(InputError):  # Whose error it is shows when each predicts alone.
                scores.update(enumerate(self._scores_together(models)))
        for number, model in enumerate(models):
            try:
                if number not in scores:
                    (scores[number],) = self._scores_together([model])
            except InputError as error:
                scores[number] = error
        return [scores[number] for number in range(len(models))]

    def _scores_together(self, models: Sequence[MulticlassClassifier]) -> list[float]:
        if callable(self.metric):
            return [self.score(model, np.empty(0)) for model in models]
        predicted = predict_together([model.fit_ for model in models], self.X_test)
        return [self.score(model, column) for model, column in zip(models, predicted.T, strict=True)]

    def score(self, model: Any, predicted: Array) -> float:
        """Return the test score of a fitted model that predicted these class numbers."""
        truth = self.dataset.labels[self.split.test]
        if needs_probabilities(self.metric) and not hasattr(model, "predict_proba"):
            raise UnsupportedError(
                f"The metric needs probabilities: set {argument('params', {'probability': True})}, "
                "on a strategy that has it."
            )
        if callable(self.metric):
            return float(self.metric(model, self.X_test, self.dataset.classes[truth]))
        return score_labels(self.metric, truth, predicted, self.dataset.classes.size)
