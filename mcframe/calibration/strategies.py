"""Base classes for strategies that give probabilities when their parameter ``probability`` is true."""

import copy
import inspect
from abc import abstractmethod
from typing import Any, Self

import numpy as np
import scipy  # It loads a subpackage on first use, and most runs need none of them.

from mcframe.calibration.softmax import HeldOut, fit_softmax
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.training.workspace import Workspace
from mcframe.plugin.component import is_in_force, parameter_defaults, unfitted_copy
from mcframe.plugin.strategy import MulticlassStrategy
from mcframe.runtime.errors import InputError, UnsupportedError

#: The predicted class's logit is at least this far above every other.
_LEAD = 1e-6


class OptionalProbabilities(MulticlassStrategy):
    """A strategy that gives probabilities when its parameter ``probability`` is true."""

    probability: bool
    # Calibration multiplies the cost of every fit.
    final_params: tuple[str, ...] = ("probability",)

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


class Calibrated(OptionalProbabilities):
    """A strategy whose probabilities are the softmax of a weighted sum of its `evidence` for each class.

    The weights, ``calibration_``, are fitted on held-out rows: by `fit` on five folds of its own, and by `mcframe.fit`
    on those of its search, at no further cost. The predicted class is always the likeliest.
    """

    probability = False

    @abstractmethod
    def train(self, workspace: Workspace) -> None:
        """Train the machines that `scores` reads."""

    def evidence(self, batch: Batch) -> np.ndarray:
        """Return an array of rows × classes × kinds of evidence, each of which rises with the class's chance."""
        return np.asarray(self.scores(batch))[:, :, None]

    def calibrate(self, held_out: HeldOut) -> None:
        """Fit the probabilities to the evidence of some held-out rows."""
        self.calibration_ = fit_softmax(held_out)[0]

    def fit(self, workspace: Workspace) -> None:
        def trained(part: Workspace) -> Calibrated:
            twin = self._twin()
            twin.train(part)
            return twin

        self.train(workspace)
        if self.probability:
            rows, evidence = workspace.held_out(trained, lambda twin, batch, labels: twin.evidence(batch))
            evidence = evidence if rows.size else self.evidence(Batch(workspace.X[:1]))[:0]
            self.calibrate(HeldOut(evidence, workspace.labels[rows], workspace.weights[rows], workspace.cases(rows)))

    def logits(self, batch: Batch) -> np.ndarray:
        """Return the weighted sum of the evidence."""
        return self.evidence(batch) @ self.calibration_

    def probabilities(self, batch: Batch) -> np.ndarray:
        logits = self.logits(batch)
        logits[np.arange(batch.n_rows), np.argmax(self.scores(batch), axis=1)] = logits.max(axis=1) + _LEAD
        return scipy.special.softmax(logits, axis=1)

    def _twin(self) -> Self:
        """Return the copy that trains on a fold. It keeps whatever a subclass's own `fit` has prepared."""
        return copy.copy(self)


class TemperatureScaled(Calibrated):
    """A strategy whose probabilities are the softmax of its scores, divided by one fitted ``temperature_``."""

    def calibrate(self, held_out: HeldOut) -> None:
        self.temperature_ = 1 / float(fit_softmax(held_out)[0][0])

    def probabilities(self, batch: Batch) -> np.ndarray:
        return scipy.special.softmax(self.scores(batch) / self.temperature_, axis=1)


def with_probabilities(cls: type[MulticlassStrategy]) -> type[MulticlassStrategy]:
    """Decorate a strategy's class with the parameter ``probability`` and the probabilities of `TemperatureScaled`."""
    inherits = issubclass(cls, Calibrated) and "train" not in vars(cls)
    if inherits and "probability" in parameter_defaults(cls) and "__init__" not in vars(cls):
        return cls
    if hasattr(cls, "train") and not inherits:
        raise InputError(f"with_probabilities adds the method train: give {cls.__name__}.train another name.")
    own = [] if cls.__init__ is object.__init__ else list(inspect.signature(cls.__init__).parameters.values())[1:]
    if any(parameter.name == "probability" for parameter in own):
        raise InputError(f"with_probabilities adds the parameter probability: remove it from {cls.__name__}.")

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
    if inherits:
        return type(cls.__name__, (cls,), members | {"__init__": initialise})
    members |= {"__init__": initialise, "train": cls.fit, "_twin": unfitted_copy, "formula": formula}
    members["final_params"] = (*cls.final_params, *TemperatureScaled.final_params)
    return type(cls.__name__, (TemperatureScaled, cls), members)
