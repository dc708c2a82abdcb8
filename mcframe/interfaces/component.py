"""What all four kinds of part have in common: parameters, and values worth searching."""

import functools
import inspect
import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mcframe.arrays import Rows
from mcframe.errors import InputError, unknown


@dataclass(frozen=True)
class Ladder:
    """Values to search, in geometric steps, which a search extends when the best lies at an end.

    List the smoothest or cheapest model first: values are tried in this order, each starting
    from the solution before it, and the first of equally good ones wins.
    """

    values: Sequence[float]
    #: The most values that a search may add at each end.
    reach: int = 2


@dataclass(frozen=True)
class SearchContext:
    """What a part may know when it proposes values to search."""

    #: The training rows, encoded and scaled. Never a test row.
    X: Rows
    #: True when the strategy estimates densities, and so needs a far narrower kernel than an SVM.
    narrow: bool = False


def parameter_defaults(cls: Any) -> dict[str, Any]:
    """The named arguments of a class's constructor, with their defaults."""
    return _signature_defaults(cls)


@functools.cache
def _signature_defaults(cls: Any) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


class Component:
    """A part with parameters.

    ``__init__`` only stores each argument under its own name, and every argument has a default.
    Cloning, nested parameters and saving all follow from that.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn asks for them."""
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
        """The values that `compare` tries for each parameter that the user did not name."""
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


def changed_params(part: Component) -> dict[str, Any]:
    """The parameters that are not at their defaults."""
    defaults = parameter_defaults(type(part))
    return {name: value for name, value in part.get_params(deep=False).items() if repr(value) != repr(defaults[name])}
