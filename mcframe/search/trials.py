"""Trying a path of settings on one inner fold: they share a kernel, and are fitted and predicted together."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcframe.engine.training.fit import Fit, fit_path, predict_together
from mcframe.model.classifier import set_fit
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError
from mcframe.search.candidates import Candidate
from mcframe.search.fold import Fold
from mcframe.search.kept import KeptFits
from mcframe.search.metrics import score_labels
from mcframe.search.race import Trial


def try_path(fold: Fold, path: Sequence[tuple[Candidate, Mapping[str, Any]]], kept: KeptFits | None) -> list[Trial]:
    """Fit and score each candidate with its parameters. A setting that fails or is declined harms no other."""
    settings = [candidate.setting(params) for candidate, params in path]
    fits = fit_path(fold.training_set(settings[0]), [setting.components for setting in settings])
    predicted = _predicted(fold, [one for one in fits if isinstance(one, Fit)])
    trials = []
    for (candidate, params), one in zip(path, fits, strict=True):
        try:
            if isinstance(one, InputError):
                raise one
            if callable(fold.metric):  # Only a scorer needs an estimator.
                score, credits = fold.score(set_fit(candidate.build(params), one), np.empty(0)), None
            else:
                score, credits = _scored(fold, fold.metric, predicted[one] if predicted else one.predict(fold.X_test))
            trials.append(Trial(score if math.isfinite(score) else -math.inf, credits, one.status != "not converged"))
            if kept is not None:
                kept.offer(fold, params, trials[-1].score, one)
        except InputError as error:
            trials.append(Trial(-math.inf, error=error))
    return trials


def _predicted(fold: Fold, fits: list[Fit]) -> dict[Fit, Array]:
    """Predict with all the fits at once. If that fails, whose error it is shows when each predicts alone."""
    if len(fits) > 1 and not callable(fold.metric):
        with contextlib.suppress(InputError):
            return dict(zip(fits, predict_together(fits, fold.X_test).T, strict=True))
    return {}


def _scored(fold: Fold, metric: str, predicted: Array) -> tuple[float, Array]:
    """Return the score, and the credit of each row or group.

    The credits sum to the accuracy, or else to the balanced accuracy, whose noise stands in for the metric's own.
    """
    truth, groups = fold.truth, fold.test_groups
    weights = 1 / truth.size if metric == "accuracy" else fold.balanced_weights
    credits = (predicted == truth) * weights
    score = score_labels(metric, truth, predicted, fold.dataset.classes.size)
    return score, credits if groups is None else np.bincount(groups, credits)
