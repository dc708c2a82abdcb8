"""Probabilities for any strategy: a softmax of some evidence, fitted to held-out rows by the least log loss."""

import copy
import inspect
from abc import abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
import scipy  # It loads a subpackage on first use, and predicting needs no optimiser.

from mcframe.engine.prediction.batch import Batch
from mcframe.engine.training.workspace import Workspace
from mcframe.plugin.component import is_in_force, parameter_defaults, unfitted_copy
from mcframe.plugin.strategy import MulticlassStrategy
from mcframe.runtime.errors import InputError, UnsupportedError

#: The fit sees about this many values of each kind at most, of at least so many rows.
_MOST_CELLS, _FEWEST_ROWS = 2**18, 1000
#: So many held-out cases settle the few weights, so no further fold is trained.
_ENOUGH = 3000
#: The coefficients of further inputs are shrunk to 0 with this strength, against a loss that is summed over cases.
_RIDGE = 5.0
#: The predicted class's logit is at least this far above every other.
_LEAD = 1e-6


class HeldOut(NamedTuple):
    """Rows that the machines which gave their evidence did not train on. There may be none."""

    #: The evidence is rows × classes × kinds.
    evidence: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    #: How many of the rows are independent: those of one group and one class are a single case.
    cases: int


def fit_softmax(held_out: HeldOut, inputs: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return w > 0 and B for the logits ``evidence @ w + inputs @ B``. The inputs are a matrix with a row for each."""
    evidence, labels, weights, cases = held_out
    if not np.isfinite(evidence).all():
        raise InputError(
            "The strategy gave a score that is not finite, to which no probabilities can be fitted: give an "
            "eliminated class a low score, not -inf."
        )
    n_rows, n_classes, n_kinds = evidence.shape
    inputs = np.empty((n_rows, 0)) if inputs is None else inputs
    if not n_rows:  # Nothing is known of new rows, so the first kind is taken as it is.
        return np.eye(n_kinds)[0], np.zeros((inputs.shape[1], n_classes))
    rows = np.random.default_rng(0).permutation(n_rows)[: max(_FEWEST_ROWS, _MOST_CELLS // n_classes)]
    values, inputs = np.ascontiguousarray(evidence[rows].T, dtype=float), inputs[rows]
    values -= values.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.square(values).mean(axis=1)).mean(axis=1)
    spread[spread == 0] = 1
    flat, shares = (values / spread[:, None, None]).reshape(n_kinds, -1), weights[rows] / weights[rows].sum()
    # One case's worth of doubt is spread over all classes, or faultless held-out rows would give certainty.
    doubt, ridge = 1 / (cases + 1), _RIDGE / min(cases, rows.size)
    targets = shares * ((1 - doubt) * (labels[rows] == np.arange(n_classes)[:, None]) + doubt / n_classes)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        B = point[n_kinds:].reshape(n_classes, -1)
        logits = (point[:n_kinds] @ flat).reshape(n_classes, -1) + B @ inputs.T
        logits -= logits.max(axis=0)
        powers = np.exp(logits)
        totals = powers.sum(axis=0)
        errors = powers * (shares / totals) - targets
        value = shares @ np.log(totals) - np.vdot(targets, logits) + ridge / 2 * np.vdot(B, B)
        return value, np.concatenate([flat @ errors.ravel(), (errors @ inputs + ridge * B).ravel()])

    is_weight = np.arange(n_kinds + n_classes * inputs.shape[1]) < n_kinds
    bounds = scipy.optimize.Bounds(np.where(is_weight, 1e-4, -np.inf), np.where(is_weight, 1e4, np.inf))
    found = scipy.optimize.minimize(loss, is_weight / n_kinds, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
    return found[:n_kinds] / spread, found[n_kinds:].reshape(n_classes, -1).T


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

    The weights, ``calibration_``, are fitted on held-out rows: by `fit` on folds of its own, and by `mcframe.fit`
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
            rows, evidence = workspace.held_out(trained, lambda twin, batch, labels: twin.evidence(batch), _ENOUGH)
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
