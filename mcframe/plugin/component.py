"""What all four kinds of component have in common: parameters, values worth searching, copies and cache keys."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, unknown


@dataclass(frozen=True)
class Ladder:
    """Values to search, in geometric steps, which a search extends when the best lies at an end.

    List the smoothest or cheapest model first: values are tried in this order, each starting
    from the solution before it, and the first of equally good ones wins.
    """

    values: Sequence[float]
    #: The most values that a search may add at each end.
    reach: int = 2

    @classmethod
    def around(cls, centre: float, factors: Sequence[float], reach: int = 2) -> "Ladder":
        """Return multiples of the power of two nearest to ``centre``, so that folds agree and values read well."""
        base = 2.0 ** round(math.log2(centre))
        return cls([base * factor for factor in factors], reach)


@dataclass(frozen=True)
class SearchContext:
    """What a component may know when it proposes values to search."""

    #: The training rows, encoded and scaled. Never a test row.
    X: Rows
    #: True when the strategy estimates densities, and so needs a far narrower kernel than an SVM.
    narrow: bool = False
    #: For a strategy: True when the default search is already choosing a parameter of another component.
    is_searching: bool = True
    #: For a classifier: True when the kernel learns its own width, so that the search has room for finer steps.
    has_learnt_width: bool = False
    #: The rows that the chosen setting may be fitted on, of which `X` may be a sample. 0 if that is not known.
    n_rows: int = 0
    #: The class number of each row of `X`, if that is known.
    labels: Array | None = None


def parameter_defaults(cls: Any) -> dict[str, Any]:
    """Return the named arguments of a class's constructor, with their defaults."""
    return _signature_defaults(cls)


@functools.cache
def _signature_defaults(cls: Any) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


class Component:
    """A kernel, solver, classifier or strategy, with its parameters.

    ``__init__`` only stores each argument under its own name, and every argument has a default.
    Cloning, nested parameters and saving all follow from that.
    """

    #: Parameters that buy accuracy with size. Each value that a user lists is a candidate of its own in a comparison.
    size_params: tuple[str, ...] = ()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments, as scikit-learn asks for them."""
        return {name: getattr(self, name) for name in parameter_defaults(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change parameters in place."""
        known = parameter_defaults(type(self))
        for name, value in params.items():
            if name not in known:
                raise unknown(f"{type(self).__name__} parameter", name, known)
            setattr(self, name, value)
        return self

    def validate(self) -> None:
        """Raise `InputError` if a parameter is out of range. Called before any training."""

    def search_space(self, context: SearchContext) -> Mapping[str, Sequence[Any] | Ladder]:
        """Return the values that `compare` tries for each parameter that the user did not name."""
        return {}

    def require_number(
        self, name: str, *, above: float = -math.inf, whole: bool = False, infinite: bool = False
    ) -> None:
        """For `validate`: insist that a parameter is a number greater than ``above``."""
        value = getattr(self, name)
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        in_range = real and value > above and (infinite or math.isfinite(value))
        if not in_range or (whole and value != int(value)):
            kind = "a whole number" if whole else "a number" if infinite else "a finite number"
            limit = f" above {above:g}" if above > -math.inf else ""
            raise InputError(f"{name} must be {kind}{limit}, not {value!r}.")

    def __repr__(self) -> str:
        changed = (f"{name}={value!r}" for name, value in changed_params(self).items())
        return f"{type(self).__name__}({', '.join(changed)})"


def changed_params(component: Component) -> dict[str, Any]:
    """Return the parameters that are not at their defaults."""
    defaults, params = parameter_defaults(type(component)), component.get_params(deep=False)
    return {name: value for name, value in params.items() if repr(value) != repr(defaults[name])}


def unfitted_copy(given: Any) -> Any:
    """Build a component or a scikit-learn estimator anew from its parameters. Anything else is returned as it is.

    scikit-learn's `clone` would deep-copy a function's or an array's contents, so that the copy had another cache key.
    """
    if isinstance(given, Component):
        params = given.get_params(deep=False)
        return type(given)(**{name: unfitted_copy(v) if hasattr(v, "fit") else v for name, v in params.items()})
    if hasattr(given, "get_params") and not isinstance(given, type):
        from sklearn.base import clone

        return clone(given)
    return given


class _ByIdentity:
    """Equal only to a wrapper of the very same object, which it keeps alive."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


def cache_key(value: Any) -> Any:
    """Return a key that is equal for components of one class with the same parameters, and for equal parameters."""
    if value is None or isinstance(value, str | int | float):
        return type(value), value  # 1 equals 1.0 and True, but a parameter may give them different meanings.
    if type(value) in (list, tuple):
        return type(value), tuple(map(cache_key, value))
    if type(value) is dict:
        return dict, tuple((cache_key(name), cache_key(item)) for name, item in value.items())
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value), cache_key(dict(value.get_params(deep=False)))
    return _ByIdentity(value)


def is_in_force(component: Component, method: str, *simpler: str) -> bool:
    """Say whether a method that does the work of some simpler ones, such as ``solve_all`` of ``solve``, may be used.

    A subclass that overrides only a simpler one expects it to be called, so it does not inherit its parent's method.
    """
    return method in next(vars(cls) for cls in type(component).__mro__ if vars(cls).keys() & {method, *simpler})


def batch_method(component: Component, interface: type, single: str, batch: str) -> Callable[[Any], Any]:
    """Return the component's method for a batch, such as ``solve_all``; or the interface's loop over ``single``."""
    if is_in_force(component, batch, single):
        return getattr(component, batch)
    return functools.partial(getattr(interface, batch), component)
