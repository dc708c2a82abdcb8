"""The candidates of a comparison, each a strategy with a kernel or another library's classifier."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from mcframe.calibration import OptionalProbabilities
from mcframe.engine.training.workspace import Components
from mcframe.model.classifier import MulticlassClassifier, make
from mcframe.model.options import components_of, option_names, parameter_path
from mcframe.plugin.component import cache_key, parameter_defaults, unfitted_copy
from mcframe.plugin.registry import KINDS, registry
from mcframe.plugin.resolving import instantiate, name_of, resolve
from mcframe.runtime.arrays import to_plain
from mcframe.runtime.errors import InputError, UnsupportedError, argument, unknown
from mcframe.search.external import external_estimator, external_name

_AUTOMATIC_KERNEL, _PLAIN_KERNEL = "auto", "rbf"
DEFAULT_STRATEGIES = ("one-vs-rest", "max-wins", "ddag", "adag", "kernel-density")


class Written(str):
    """One value of ``-p``. In a class order ``01`` is that label, and for any other parameter the number 1."""

    @property
    def value(self) -> Any:
        """The value that the text means where it is not a label."""
        return parse_value(str(self))


def parse_value(text: str) -> Any:
    """Return a number, True, False or None where the text spells one, and else the text."""
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


class Setting(NamedTuple):
    """What the engine needs for one fit. A search makes thousands, and they are much lighter than estimators."""

    components: Components
    class_weight: Any
    cache_mb: float | None


@dataclass(frozen=True, eq=False)
class Candidate:
    """A method to evaluate: a strategy with a kernel, or a classifier from another library."""

    strategy: str
    #: None where no kernel is used.
    kernel: str | None
    #: Unfitted: a `MulticlassClassifier`, or else any scikit-learn classifier.
    estimator: Any
    #: The values that the user gave, by `set_params` name. One value fixes a parameter.
    listed: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: An external estimator is fitted as it is, with no search and no counting of cost.
    is_external: bool = False
    #: Why it cannot run, if it cannot.
    skipped: str | None = None
    #: Where several sizes of one method are compared, which this is: such as "vectors=250".
    size: str = ""
    #: The user left the kernel to mcframe, and so the columns of dates and text too.
    is_automatic: bool = False

    @property
    def takes_objects(self) -> bool:
        """Whether its kernel takes each row as one object, with no encoding."""
        return not self.is_external and components_of(self.estimator).takes_objects

    @property
    def takes_numbers(self) -> bool:
        """Whether its rows are encoded and scaled."""
        return not (self.takes_objects or self.precomputed)

    @property
    def offers_probabilities(self) -> bool:
        """Whether it gives probabilities, or would with ``probability=True``."""
        return hasattr(self.build(self.first_params), "predict_proba") or self.calibrated() is not None

    def calibrated(self) -> "Candidate | None":
        """Return it with probabilities turned on, or None unless they are off and can be."""
        if self.is_external or not isinstance(self.estimator.strategy, OptionalProbabilities):
            return None
        if "strategy__probability" in self.listed or "probability" not in self.estimator.strategy.get_params():
            return None
        changed = _checked(replace(self, listed={**self.listed, "strategy__probability": [True]}))
        return None if changed.skipped or self.estimator.strategy.probability else changed

    @property
    def needs_order(self) -> bool:
        """Whether its answers depend on an order of the classes."""
        strategy = None if self.is_external else self.estimator.strategy
        return strategy is not None and strategy.takes_class_order and "order" in strategy.get_params()

    @property
    def takes_sparse(self) -> bool:
        """Whether it says that it takes sparse rows."""
        return hasattr(self.estimator, "__sklearn_tags__") and get_tags(self.estimator).input_tags.sparse

    @property
    def precomputed(self) -> bool:
        """Whether its rows are kernel values, so that a fold must cut the columns too."""
        if self.is_external:
            return hasattr(self.estimator, "__sklearn_tags__") and get_tags(self.estimator).input_tags.pairwise
        return components_of(self.estimator).kernel.precomputed

    @property
    def first_params(self) -> dict[str, Any]:
        """The first listed value of each parameter."""
        return {path: values[0] for path, values in self.listed.items()}

    def build(self, params: Mapping[str, Any]) -> Any:
        """Build an unfitted estimator with these parameters."""
        if self.is_external:
            return clone(self.estimator)
        own = self.estimator.get_params(deep=False)
        components = {kind: unfitted_copy(own[kind]) for kind in KINDS}
        return MulticlassClassifier(**(own | components)).set_params(**params)

    def setting(self, params: Mapping[str, Any]) -> Setting:
        """Return the setting of the estimator that `build` would give."""
        own, given = self.estimator, {kind: unfitted_copy(getattr(self.estimator, kind)) for kind in KINDS}
        for path, value in params.items():
            kind, _, name = path.partition("__")
            if name:
                given[kind].set_params(**{name: value})
        components = Components(**{kind: resolve(kind, one) for kind, one in given.items()})
        return Setting(components, params.get("class_weight", own.class_weight), params.get("cache_mb", own.cache_mb))


def takes_kernel_values(candidates: Sequence[Candidate]) -> bool:
    """Return whether the rows given to these candidates are precomputed kernel values."""
    return any(candidate.precomputed and not candidate.skipped for candidate in candidates)


def families(candidates: Sequence[Candidate]) -> list[tuple[int, ...]]:
    """Group the positions of the runnable candidates into families: those that can share their trained machines.

    Sharing saves time, and never changes a candidate's result.
    """
    groups: dict[Any, list[int]] = {}
    for number, candidate in enumerate(candidates):
        key: Any = number
        if not candidate.is_external and (shared := candidate.estimator.strategy.training_key()) is not None:
            key = shared, cache_key(candidate.estimator.kernel) if candidate.kernel else None, candidate.size
        if not candidate.skipped:
            groups.setdefault(key, []).append(number)
    return [tuple(members) for members in groups.values()]


def as_list(given: Any) -> list[Any]:
    """Turn one thing or several into a list."""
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
    """Build a candidate for every strategy with every kernel, and then one for each external estimator."""
    if not isinstance(params, Mapping) or not all(isinstance(option, str) for option in params):
        raise InputError(
            f"{argument('params')} must be a dict of names and values, such as {{'C': [1, 10]}}, not {params!r}."
        )
    given = [instantiate("strategy", strategy) for strategy in as_list(strategies)]
    externals = [(None, estimator) for estimator in given if hasattr(estimator, "predict")]
    against = () if against is None else against
    externals += against.items() if isinstance(against, Mapping) else [(None, one) for one in as_list(against)]
    candidates: list[Candidate] = []
    seen, used, known = set(), set(), set()
    kernels = [_default_kernel(params)] if (is_default := kernels is None) else as_list(kernels)
    for strategy, kernel in itertools.product([s for s in given if not hasattr(s, "predict")], kernels):
        model = make(strategy, kernel=kernel, classifier=classifier, solver=solver, cache_mb=cache_mb)
        if is_default and not _takes_its_kernel(model):
            model = make(strategy, kernel=_PLAIN_KERNEL, classifier=classifier, solver=solver, cache_mb=cache_mb)
        components = components_of(model)
        key = tuple(cache_key(getattr(model, kind)) for kind in components.in_use if kind != "classifier")
        if key in seen:
            continue
        seen.add(key)
        known |= set(option_names(model, components.in_use))
        listed = {}
        for option in sorted(params, key=lambda name: "." in name or "__" in name):  # A qualified name wins.
            if path := parameter_path(model, option, components.in_use):
                used.add(option)
                listed[path] = _values(option, params[option], _is_class_order(model.strategy, path))
        kernel_name = name_of(components.kernel) if "kernel" in components.in_use else None
        is_automatic = bool(kernel_name) and kernels == [_AUTOMATIC_KERNEL]
        candidate = Candidate(name_of(components.strategy), kernel_name, model, listed, is_automatic=is_automatic)
        candidates += map(_checked, _each_size(candidate))
    for option in params:
        if option not in used:
            raise unknown("parameter", option, known)
    candidates += [_external_candidate(name, estimator) for name, estimator in externals]
    if all(candidate.skipped for candidate in candidates):
        raise InputError(
            candidates[0].skipped if candidates else "There is nothing to compare: name a strategy and a kernel."
        )
    if len({candidate.precomputed for candidate in candidates if not candidate.skipped}) > 1:
        raise InputError("X holds either kernel values or features: compare a precomputed kernel in a run of its own.")
    return _named_apart(candidates)


def _default_kernel(params: Mapping[str, Any]) -> str:
    """Return the automatic kernel, unless it is blocked or the user sets a parameter of the plain one."""
    entries = registry().entries["kernel"]
    own = parameter_defaults(entries[_PLAIN_KERNEL].cls) if _PLAIN_KERNEL in entries else ()
    is_plain = _AUTOMATIC_KERNEL not in entries or any(re.sub(r"^kernel(\.|__)", "", name) in own for name in params)
    return _PLAIN_KERNEL if is_plain else _AUTOMATIC_KERNEL


def _takes_its_kernel(model: MulticlassClassifier) -> bool:
    try:
        components_of(model).validate()
    except InputError:  # Any other fault shows again with the plain kernel.
        return False
    return True


def _each_size(candidate: Candidate) -> list[Candidate]:
    """Make a candidate of each listed size. A search among them would simply pick the largest."""
    components = components_of(candidate.estimator)
    paths = [f"{kind}__{name}" for kind in components.in_use for name in getattr(components, kind).size_params]
    paths = [path for path in paths if len(candidate.listed.get(path, ())) > 1]
    return [
        replace(
            candidate,
            listed={**candidate.listed, **{path: [value] for path, value in zip(paths, values, strict=True)}},
            size=" ".join(f"{path.partition('__')[2]}={value}" for path, value in zip(paths, values, strict=True)),
        )
        for values in itertools.product(*(candidate.listed[path] for path in paths))
    ]


def _is_class_order(strategy: Any, path: str | None) -> bool:
    return path == "strategy__order" and strategy.takes_class_order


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
    """Return the parameters as they were given, but with each `Written` value as the label or number that it means."""
    understood = dict(params)
    for option, given in params.items():
        if any(isinstance(value, Written) for value in as_list(given)):
            models = [candidate.estimator for candidate in candidates if not candidate.is_external]
            labels = any(
                _is_class_order(model.strategy, parameter_path(model, option, components_of(model).in_use))
                for model in models
            )
            understood[option] = [_plain(value, labels) for value in given]
    return understood


def _checked(candidate: Candidate) -> Candidate:
    """Refuse wrong values before any work, and mark a candidate whose components do not fit together."""
    try:
        for change in {}, *({path: value} for path, values in candidate.listed.items() for value in values[1:]):
            components_of(candidate.build(candidate.first_params | change)).validate()
    except UnsupportedError as error:
        return replace(candidate, skipped=str(error))
    return candidate


def _external_candidate(name: str | None, given: Any) -> Candidate:
    estimator = external_estimator(given)
    return Candidate(external_name(given, estimator) if name is None else str(name), None, estimator, is_external=True)


def _named_apart(candidates: list[Candidate]) -> list[Candidate]:
    """Number the candidates whose names would be the same."""
    counts: Counter[tuple[str, str | None, str]] = Counter()
    named = []
    for candidate in candidates:
        counts[candidate.strategy, candidate.kernel, candidate.size] += 1
        number = counts[candidate.strategy, candidate.kernel, candidate.size]
        named.append(candidate if number == 1 else replace(candidate, strategy=f"{candidate.strategy} #{number}"))
    return named


def names_of(candidates: Sequence[Candidate]) -> list[str]:
    """Give a different name to each candidate. The kernel is part of it only where there are several."""
    several = len({candidate.kernel for candidate in candidates} - {None}) > 1
    plain = Counter((candidate.strategy, candidate.size) for candidate in candidates)
    names = [
        f"{c.strategy}/{c.kernel}" if c.kernel and (several or plain[c.strategy, c.size] > 1) else c.strategy
        for c in candidates
    ]
    return [f"{name} {candidate.size}".strip() for name, candidate in zip(names, candidates, strict=True)]


def short_names(params: Mapping[str, Any]) -> dict[str, Any]:
    """Key parameters by the names that ``-p`` takes: bare, unless two components have the same one."""
    bare = Counter(path.split("__", 1)[-1] for path in params)
    return {
        name if bare[name := path.split("__", 1)[-1]] == 1 else path.replace("__", ".", 1): to_plain(value)
        for path, value in params.items()
    }
