"""The option ``probability``: who has it, who refuses it, and calibration by one temperature."""

import copy
from abc import abstractmethod

import numpy as np
from scipy import optimize, special

import mcframe


class OptionalProbabilities(mcframe.MulticlassStrategy):
    """A strategy that gives probabilities when its parameter ``probability`` is true."""

    probability: bool

    def validate(self) -> None:
        if not isinstance(self.probability, bool | np.bool_):
            raise mcframe.InputError(f"probability must be True or False, not {self.probability!r}.")

    @property
    def has_probabilities(self) -> bool:
        return bool(self.probability)


class FewMatches(OptionalProbabilities, mcframe.PairwiseStrategy):
    """A rule that leaves most matches unplayed, and so can give no probabilities."""

    unbeaten_wins = True

    def validate(self) -> None:
        super().validate()
        if self.probability:
            raise mcframe.UnsupportedError(
                f"{type(self).__name__} gives no probabilities, since coupling needs every pair and it plays few: "
                "use max-wins."
            )


class Tempered(OptionalProbabilities):
    """A strategy whose probabilities are the softmax of its scores, at a temperature fitted on held-out rows.

    One positive factor cannot reorder the classes, so no prediction changes.
    """

    @abstractmethod
    def train(self, workspace: mcframe.Workspace) -> None:
        """Train the machines that `scores` reads."""

    def fit(self, workspace: mcframe.Workspace) -> None:
        def trained(part: mcframe.Workspace) -> Tempered:
            twin = copy.copy(self)
            twin.train(part)
            return twin

        self.train(workspace)
        if self.probability:
            rows, scores = workspace.held_out(trained, lambda twin, batch, labels: twin.scores(batch))
            self.temperature_ = _temperature(scores, workspace.labels[rows], workspace.weights[rows])

    def probabilities(self, batch: mcframe.Batch) -> np.ndarray:
        return special.softmax(self.scores(batch) / self.temperature_, axis=1)


def _temperature(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The divisor of the scores with the least log loss."""
    spread = float(scores.std(axis=1).mean()) if labels.size else 0.0
    if not spread > 0:
        return 1.0
    # One row's worth of doubt is spread over all classes, or faultless held-out rows would give certainty.
    doubt = 1 / (labels.size + 1)
    target = (1 - doubt) * scores[np.arange(labels.size), labels] + doubt * scores.mean(axis=1)

    def loss(logarithm: float) -> float:
        factor = np.exp(-logarithm) / spread
        return float(weights @ (special.logsumexp(factor * scores, axis=1) - factor * target))

    return spread * float(np.exp(optimize.minimize_scalar(loss, bounds=(-8, 4), method="bounded").x))
