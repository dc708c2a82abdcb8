"""Base classes for strategies that give probabilities when their parameter ``probability`` is true."""

import copy
import inspect
from abc import abstractmethod
from typing import Any, Self

import numpy as np
import scipy  # It loads a subpackage on first use, and most runs need none of them.

from mcframe.engine.prediction.batch import Batch
from mcframe.engine.training.workspace import Workspace
from mcframe.errors import InputError, UnsupportedError
from mcframe.interfaces.component import is_in_force, unfitted_copy
from mcframe.interfaces.strategy import MulticlassStrategy


class OptionalProbabilities(MulticlassStrategy):
    """A strategy that gives probabilities when its parameter ``probability`` is true."""

    probability: bool
    # Calibration multiplies the cost of every fit.
    final_params = ("probability",)

    def validate(self) -> None:
        super().validate()
        if not isinstance(self.probability, bool | np.bool_):
            raise InputError(f"probability must be True or False, not {self.probability!r}.")

    @property
    def has_probabilities(self) -> bool:
        return bool(self.probability)


def giving_probabilities(strategy: MulticlassStrategy) -> MulticlassStrategy | None:
    """Return the strategy, with its probabilities turned on if they are optional; or None if it can have none."""
    if isinstance(strategy, OptionalProbabilities):
        strategy = unfitted_copy(strategy)
        strategy.probability = True
        try:
            strategy.validate()
        except UnsupportedError:
            return None
    return strategy if strategy.has_probabilities else None


class TemperatureScaled(OptionalProbabilities):
    """A strategy whose probabilities are the softmax of its scores, at a temperature fitted on held-out rows.

    One positive factor cannot reorder the classes, so no prediction changes.
    """

    @abstractmethod
    def train(self, workspace: Workspace) -> None:
        """Train the machines that `scores` reads."""

    def fit(self, workspace: Workspace) -> None:
        def trained(part: Workspace) -> TemperatureScaled:
            twin = self._twin()
            twin.train(part)
            return twin

        self.train(workspace)
        if self.probability:
            rows, scores = workspace.held_out(trained, lambda twin, batch, labels: twin.scores(batch))
            if not np.isfinite(scores).all():
                raise InputError(
                    f"{self!r} gave a score that is not finite, to which no probabilities can be fitted: give an "
                    "eliminated class a low score, not -inf."
                )
            self.temperature_ = _temperature(scores, workspace.labels[rows], workspace.weights[rows])

    def probabilities(self, batch: Batch) -> np.ndarray:
        return scipy.special.softmax(self.scores(batch) / self.temperature_, axis=1)

    def _twin(self) -> Self:
        """Return the copy that trains on a fold. It keeps whatever a subclass's own `fit` has prepared."""
        return copy.copy(self)


def with_probabilities(cls: type[MulticlassStrategy]) -> type[MulticlassStrategy]:
    """Decorate a strategy's class with the parameter ``probability`` and the probabilities of `TemperatureScaled`."""
    own = [] if cls.__init__ is object.__init__ else list(inspect.signature(cls.__init__).parameters.values())[1:]
    if any(parameter.name == "probability" for parameter in own):
        raise InputError(f"with_probabilities adds the parameter probability: remove it from {cls.__name__}.")
    if hasattr(cls, "train"):
        raise InputError(f"with_probabilities adds the method train: give {cls.__name__}.train another name.")

    def initialise(self: Any, *arguments: Any, probability: bool = False, **options: Any) -> None:
        cls.__init__(self, *arguments, **options)
        self.probability = probability

    def formula(self: Any) -> tuple[str, dict[str, Any]] | None:
        found = cls.formula(self) if is_in_force(cls.__new__(cls), "formula", "scores", "decide") else None
        if found is None or not self.probability:
            return found
        return (found[0], found[1] | {"temperature": self.temperature_}) if "temperature" in found[1] else None

    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    last = inspect.Parameter("probability", inspect.Parameter.KEYWORD_ONLY, default=False)
    vars(initialise)["__signature__"] = inspect.Signature([first, *own, last])
    members = {name: getattr(cls, name) for name in ("__module__", "__qualname__", "__doc__")}
    members |= {"__init__": initialise, "train": cls.fit, "_twin": unfitted_copy, "formula": formula}
    members["final_params"] = (*cls.final_params, *TemperatureScaled.final_params)
    return type(cls.__name__, (TemperatureScaled, cls), members)


def _temperature(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """Return the divisor of the scores with the least log loss."""
    spread = float(scores.std(axis=1).mean()) if labels.size else 0.0
    if not spread > 0:
        return 1.0
    # One row's worth of doubt is spread over all classes, or faultless held-out rows would give certainty.
    doubt = 1 / (labels.size + 1)
    target = (1 - doubt) * scores[np.arange(labels.size), labels] + doubt * scores.mean(axis=1)

    def loss(logarithm: float) -> float:
        factor = np.exp(-logarithm) / spread
        return float(weights @ (scipy.special.logsumexp(factor * scores, axis=1) - factor * target))

    return spread * float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-8, 4), method="bounded").x))
