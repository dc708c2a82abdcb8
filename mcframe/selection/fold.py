"""One split, encoded, on which several candidates are fitted and scored with their work shared."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcframe.arrays import Array
from mcframe.engine.training.fit import fit, predict_together
from mcframe.engine.training.training_set import TrainingSet
from mcframe.errors import InputError, UnsupportedError
from mcframe.estimator import inputs
from mcframe.estimator.classifier import MulticlassClassifier, set_fit
from mcframe.estimator.components import components_of
from mcframe.runtime.memory import cache_bytes
from mcframe.selection.metrics import needs_probabilities, score_labels
from mcframe.selection.splits import EvaluationSettings, Split, SplitDataset


class Fold:
    """The training and test rows of one split."""

    def __init__(
        self, trial: SplitDataset, split: Split, protocol: EvaluationSettings, precomputed: bool, searched: bool = False
    ) -> None:
        self.searched = searched
        self.trial, self.split, self.metric, self.seed = trial, split, protocol.metric, protocol.seed
        self.X_train, self.X_test = map(inputs.require_finite, trial.encode(split, protocol.scale, precomputed))
        self._training: TrainingSet | None = None
        self._weighting: Any = None

    def fit(self, model: MulticlassClassifier) -> float:
        """Fit a model, reusing what earlier ones computed. Gives the seconds it would have taken alone."""
        if self._training is None or self._weighting != (model.class_weight, model.cache_mb):
            self._weighting = model.class_weight, model.cache_mb
            labels, budget = self.trial.labels[self.split.train], cache_bytes(model.cache_mb)
            groups = self.trial.groups_of(self.split.train)
            self._training = inputs.training_set(
                self.X_train,
                self.trial.classes,
                labels,
                None,
                model.class_weight,
                budget,
                groups,
                self.seed,
                self.searched,
            )
        return set_fit(model, fit(self._training, components_of(model))).fit_.seconds

    def forget(self) -> None:
        """Free what the fits computed, so that the next one starts cold."""
        self._training = None

    def forget_solutions(self) -> None:
        """Keep only the kernel values, so that the next fit has no warm start."""
        if self._training is not None:
            self._training.clear_cache()

    def scores(self, models: Sequence[MulticlassClassifier]) -> list[float | InputError]:
        """For each of these models, fitted on the same machines, its test score or the error that it gave instead."""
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
        """The test score of a fitted model that predicted these class numbers."""
        truth = self.trial.labels[self.split.test]
        if needs_probabilities(self.metric) and not hasattr(model, "predict_proba"):
            raise UnsupportedError("The metric needs probabilities: set probability=True, on a strategy that has it.")
        if callable(self.metric):
            return float(self.metric(model, self.X_test, self.trial.classes[truth]))
        return score_labels(self.metric, truth, predicted, self.trial.classes.size)
