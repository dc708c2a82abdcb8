"""The contenders of a comparison, and the parameters fixed or listed for each."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from mcframe.errors import InputError, UnsupportedError, argument, unknown
from mcframe.estimator.classifier import MulticlassClassifier
from mcframe.estimator.components import components_of
from mcframe.estimator.make import make
from mcframe.estimator.options import option_names, parameter_path
from mcframe.interfaces.component import cache_key, unfitted_copy
from mcframe.interfaces.strategy import PairwiseStrategy
from mcframe.registry.components import instantiate, name_of
from mcframe.registry.discovery import KINDS, registry
from mcframe.selection.external import outsider, outsider_name
from mcframe.selection.written import Written

DEFAULT_STRATEGIES = ("one-vs-rest", "max-wins", "lazy-wins", "ddag", "adag", "kernel-density", "scatter", "parzen")


@dataclass(frozen=True, eq=False)
class Candidate:
    """One row of a comparison."""

    strategy: str
    #: None where no kernel is used.
    kernel: str | None
    #: Unfitted: a `MulticlassClassifier`, or for an outsider any scikit-learn classifier.
    estimator: Any
    #: The values that the user gave, by `set_params` name. One value fixes a parameter.
    listed: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: An outsider is fitted as it is, with no search and no counting of cost.
    outsider: bool = False
    #: Why it cannot run, if it cannot.
    skipped: str | None = None

    @property
    def precomputed(self) -> bool:
        """Whether its rows are kernel values, so that a fold must cut the columns too."""
        if self.outsider:
            return hasattr(self.estimator, "__sklearn_tags__") and get_tags(self.estimator).input_tags.pairwise
        return components_of(self.estimator).kernel.precomputed

    @property
    def firsts(self) -> dict[str, Any]:
        """The first listed value of each parameter."""
        return {path: values[0] for path, values in self.listed.items()}

    def build(self, params: Mapping[str, Any]) -> Any:
        """A fresh estimator with these parameters."""
        if self.outsider:
            return clone(self.estimator)
        own = self.estimator.get_params(deep=False)
        parts = {kind: unfitted_copy(own[kind]) for kind in KINDS}
        return MulticlassClassifier(**(own | parts)).set_params(**params)


def takes_kernel_values(candidates: Sequence[Candidate]) -> bool:
    """Whether the rows given to these candidates are precomputed kernel values."""
    return any(candidate.precomputed and not candidate.skipped for candidate in candidates)


def as_list(given: Any) -> list[Any]:
    """One thing or several, as a list."""
    return list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]


def plan_candidates(
    strategies: Any,
    kernels: Any,
    classifier: Any,
    solver: Any,
    params: Mapping[str, Any],
    against: Any,
    cache_mb: float | None,
) -> list[Candidate]:
    """Every strategy with every kernel, and then the outsiders."""
    if not isinstance(params, Mapping) or not all(isinstance(option, str) for option in params):
        raise InputError(
            f"{argument('params')} must be a dict of names and values, such as {{'C': [1, 10]}}, not {params!r}."
        )
    if strategies is None:  # A blocked plugin takes its strategies out of the defaults.
        strategies = [name for name in DEFAULT_STRATEGIES if name in registry().entries["strategy"]]
    given = [instantiate("strategy", strategy) for strategy in as_list(strategies)]
    outsiders = [(None, estimator) for estimator in given if hasattr(estimator, "predict")]
    outsiders += (
        against.items() if isinstance(against, Mapping) else [(None, estimator) for estimator in _listed(against)]
    )
    candidates, seen, used, known = [], set(), set(), set()
    for strategy, kernel in itertools.product([s for s in given if not hasattr(s, "predict")], as_list(kernels)):
        model = make(strategy, kernel=kernel, classifier=classifier, solver=solver, cache_mb=cache_mb)
        parts = components_of(model)
        key = tuple(cache_key(getattr(model, kind)) for kind in parts.in_use if kind != "classifier")
        if key in seen:
            continue
        seen.add(key)
        known |= set(option_names(model, parts.in_use))
        listed = {}
        for option in sorted(params, key=lambda name: "." in name or "__" in name):  # A qualified name wins.
            if path := parameter_path(model, option, parts.in_use):
                used.add(option)
                listed[path] = _values(option, params[option], _is_class_order(model.strategy, path))
        kernel_name = name_of(parts.kernel) if "kernel" in parts.in_use else None
        candidates.append(_checked(Candidate(name_of(parts.strategy), kernel_name, model, listed)))
    for option in params:
        if option not in used:
            raise unknown("parameter", option, known)
    candidates += [_outsider(name, estimator) for name, estimator in outsiders]
    if all(candidate.skipped for candidate in candidates):
        raise InputError(
            candidates[0].skipped if candidates else "There is nothing to compare: name a strategy and a kernel."
        )
    if len({candidate.precomputed for candidate in candidates if not candidate.skipped}) > 1:
        raise InputError("X holds either kernel values or features: compare a precomputed kernel in a run of its own.")
    return _named_apart(candidates)


def _listed(against: Any) -> list[Any]:
    return [] if against is None else as_list(against)


def _is_class_order(strategy: Any, path: str | None) -> bool:
    return path == "strategy__order" and isinstance(strategy, PairwiseStrategy)


def _values(option: str, given: Any, class_order: bool) -> list[Any]:
    values = [_plain(value, class_order) for value in as_list(given)]
    if not values:
        raise InputError(f"The parameter {option!r} has an empty list of values.")
    # A class order is itself a list, so a flat one is a single value.
    return [values] if class_order and np.ndim(values[0]) == 0 and values[0] is not None else values


def _plain(value: Any, label: bool) -> Any:
    if isinstance(value, Written):
        return str(value) if label else value.value
    return value.item() if isinstance(value, np.generic) else value


def as_understood(params: Mapping[str, Any], candidates: Sequence[Candidate]) -> dict[str, Any]:
    """The parameters as they were given, but with each `Written` value as the label or number that it means."""
    understood = dict(params)
    for option, given in params.items():
        if any(isinstance(value, Written) for value in as_list(given)):
            models = [candidate.estimator for candidate in candidates if not candidate.outsider]
            labels = any(
                _is_class_order(model.strategy, parameter_path(model, option, components_of(model).in_use))
                for model in models
            )
            understood[option] = [_plain(value, labels) for value in given]
    return understood


def _checked(candidate: Candidate) -> Candidate:
    """Refuse wrong values before any work, and mark a pair of parts that do not fit."""
    try:
        for change in [
            {},
            *({path: value} for path, values in candidate.listed.items() for value in values[1:]),
        ]:
            components_of(candidate.build(candidate.firsts | change)).validate()
    except UnsupportedError as error:
        return replace(candidate, skipped=str(error))
    return candidate


def _outsider(name: str | None, given: Any) -> Candidate:
    estimator = outsider(given)
    return Candidate(outsider_name(given, estimator) if name is None else str(name), None, estimator, outsider=True)


def _named_apart(candidates: list[Candidate]) -> list[Candidate]:
    """Number the candidates whose names would be the same."""
    counts: Counter[tuple[str, str | None]] = Counter()
    named = []
    for candidate in candidates:
        counts[candidate.strategy, candidate.kernel] += 1
        number = counts[candidate.strategy, candidate.kernel]
        named.append(candidate if number == 1 else replace(candidate, strategy=f"{candidate.strategy} #{number}"))
    return named
