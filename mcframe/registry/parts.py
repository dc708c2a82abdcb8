"""From whatever a user passes for a part (a name, a class, an instance) to the part itself."""

from typing import Any

from mcframe.errors import InputError
from mcframe.interfaces.component import Component
from mcframe.registry.adapters import FunctionKernel, ScikitLearnClassifier
from mcframe.registry.discovery import KINDS, registry


def instantiate(kind: str, given: Any) -> Any:
    """An instance for a name or a class; anything else as it is."""
    if isinstance(given, str):
        return registry().find(kind, given).cls()
    return given() if isinstance(given, type) else given


def resolve(kind: str, given: Any) -> Any:
    """A part of that kind, through an adapter where one is needed."""
    part, base = instantiate(kind, given), KINDS[kind][0]
    if isinstance(part, base):
        return part
    if kind == "kernel" and callable(part) and not isinstance(part, Component):
        return FunctionKernel(part)
    if (
        kind == "classifier"
        and not isinstance(part, Component)
        and hasattr(part, "fit")
        and hasattr(part, "get_params")
    ):
        return ScikitLearnClassifier(part)
    raise InputError(
        f"{given!r} cannot be the {kind}: give a name from `mcframe plugins list` or a mcframe.{base.__name__}."
    )


def name_of(part: Any) -> str:
    """The registered name of a part, or else the name of its class or function."""
    if isinstance(part, FunctionKernel):
        part = part.function
    elif isinstance(part, ScikitLearnClassifier):
        part = part.estimator
    entry = registry().entry_of(type(part))
    return entry.name if entry else getattr(part, "__name__", type(part).__name__)
