"""One split's encoded rows, the fitting of candidates on them, and the best fits that a search keeps."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines, LinearMachines
from mcframe.engine.training.fit import Fit, fit
from mcframe.engine.training.training_set import TrainingSet
from mcframe.model import inputs
from mcframe.model.classifier import MulticlassClassifier, set_fit
from mcframe.model.options import components_of
from mcframe.plugin.component import cache_key
from mcframe.plugin.resolving import seed_unseeded
from mcframe.runtime.arrays import Array, dense
from mcframe.runtime.errors import UnsupportedError, argument
from mcframe.runtime.memory import cache_bytes, require_memory
from mcframe.search.candidates import Candidate, Setting, families
from mcframe.search.metrics import CostScorer, needs_probabilities, score_labels
from mcframe.search.splits import EvaluationSettings, Split, SplitDataset

#: The value of each parameter, by its `set_params` name.
Params = Mapping[str, Any]
#: Each fold keeps its best fits within about so many bytes, and always the very best.
_BYTES = 2**25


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
        takes_objects: bool = False,
    ) -> None:
        self.dataset, self.split, self.metric, self.seed = dataset, split, evaluation.metric, evaluation.seed
        train, test, self.preprocessor = dataset.encode(split, evaluation.scale, precomputed, takes_objects)
        #: The class number of each test row.
        self.truth = dataset.labels[split.test]
        self.X_train, self.X_test = inputs.require_finite(train), inputs.require_finite(test)
        self._will_refit = will_refit
        self._training: TrainingSet | None = None
        #: Stands for the class weights and the cache size that the training set was built with.
        self._training_key: Hashable = None

    @classmethod
    def of(
        cls,
        dataset: SplitDataset,
        split: Split,
        evaluation: EvaluationSettings,
        user: Candidate,
        will_refit: bool = False,
    ) -> "Fold":
        """Build a fold whose rows are in the form that this candidate takes."""
        fold = cls(dataset, split, evaluation, user.precomputed, will_refit, user.takes_objects)
        if user.is_external and not user.takes_sparse and not sparse.issparse(dataset.data.X):
            # Its rows were dense, and only their many categories or their text made them sparse.
            cells = (split.train.size + split.test.size) * fold.X_train.shape[1]
            require_memory(16 * cells, f"{user.strategy}, which takes only dense rows,", "choose another estimator")
            fold.X_train, fold.X_test = (dense(X) for X in (fold.X_train, fold.X_test))
        return fold

    @cached_property
    def test_groups(self) -> Array | None:
        """The group of each test row, numbered from 0; or None."""
        groups = self.dataset.links.take(self.split.test).groups
        return None if groups is None else np.unique(groups, return_inverse=True)[1]

    @cached_property
    def balanced_weights(self) -> Array:
        """A weight for each test row. They sum to 1, and every class has the same share."""
        counts = np.bincount(self.truth)
        return 1 / (np.count_nonzero(counts) * counts[self.truth])

    def training_set(self, model: MulticlassClassifier | Setting) -> TrainingSet:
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
                self.dataset.links.take(rows),
                self.seed,
                self._will_refit,
            )
            self._training_key = key
            if self.preprocessor:
                self._training.memo = self.dataset.memo_of(rows[self._training.input_rows], self.preprocessor.scale)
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

    def with_empty_cache(self) -> "Fold":
        """Return a fold of the same rows that shares no fit with this one."""
        fold = copy.copy(self)
        fold.clear_cache()
        return fold

    def score(self, model: Any, predicted: Array) -> float:
        """Return the test score of a fitted model that predicted these class numbers."""
        has_probabilities = isinstance(self.metric, CostScorer) or hasattr(model, "predict_proba")
        if needs_probabilities(self.metric) and not has_probabilities:
            raise UnsupportedError(
                f"The metric needs probabilities: set {argument('params', {'probability': True})}, "
                "on a strategy that has it."
            )
        if callable(self.metric):
            return float(self.metric(model, self.X_test, self.dataset.classes[self.truth]))
        return score_labels(self.metric, self.truth, predicted, self.dataset.classes.size)


class FittedCandidate(NamedTuple):
    """A fitted estimator, and the fold whose cache holds its machines."""

    model: Any
    fold: Fold


def training_params(params: Params) -> dict[str, Any]:
    """Return the parameters that shape the machines: all but those of the strategy."""
    return {path: value for path, value in params.items() if not path.startswith("strategy")}


def same_machines(candidates: Sequence[Candidate], chosen: Sequence[Params]) -> list[list[int]]:
    """Group the positions of the candidates that, with these parameters, train the very same machines."""
    groups: dict[Hashable, list[int]] = {}
    for family in families(candidates):
        for number in family:
            groups.setdefault((family, cache_key(training_params(chosen[number]))), []).append(number)
    return list(groups.values())


def fit_chosen(candidates: Sequence[Candidate], chosen: Sequence[Params], fold: Fold) -> list[FittedCandidate]:
    """Fit each candidate with its parameters, and get the model that a user's own fit would give.

    Equal machines are trained once. Nothing else is shared, since a warm start would change a solution slightly.
    """
    fitted = {}
    for numbers in same_machines(candidates, chosen):
        cold = fold.with_empty_cache()
        for number in numbers:
            model = candidates[number].build(chosen[number])
            if candidates[number].is_external:
                cold.fit_external(model)
            else:
                cold.fit(model)
            fitted[number] = FittedCandidate(model, cold)
    return [fitted[number] for number in range(len(candidates))]


class KeptFits:
    """The best fits of one candidate on each inner fold."""

    def __init__(self) -> None:
        self._folds: dict[Fold, dict[Hashable, tuple[float, int, Fit]]] = {}

    def offer(self, fold: Fold, params: Mapping[str, Any], score: float, fit: Fit) -> None:
        """Keep a fit, unless there is no room for it beside the better ones."""
        fits = self._folds.setdefault(fold, {})
        fits[_key(params)] = score, _size(fit), fit
        while len(fits) > 1 and sum(size for _, size, _ in fits.values()) > _BYTES:
            del fits[min(reversed(fits), key=lambda key: fits[key][0])]

    def find(self, train: Array, params: Mapping[str, Any]) -> tuple[Fold | None, Fit | None]:
        """Return the fold that trains on these rows and its fit with these parameters, as far as they are kept."""
        for fold, fits in self._folds.items():
            if fold.split.train.size == train.size and (fold.split.train == train).all():
                return fold, fits[_key(params)][2] if _key(params) in fits else None
        return None, None


def _key(params: Mapping[str, Any]) -> Hashable:
    return cache_key(dict(sorted(params.items())))


def _size(fit: Fit) -> int:
    parts = [
        part for one in fit.machines if isinstance(one, KernelMachines) for part in (one.vectors, one.coefficients)
    ]
    parts += [one.weights for one in fit.machines if isinstance(one, LinearMachines)]
    return sum(12 * part.nnz if sparse.issparse(part) else part.nbytes for part in parts) or _BYTES
