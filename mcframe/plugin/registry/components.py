"""From whatever a user passes for a component (a name, a class, an instance) to the component itself."""

from typing import Any

from mcframe.plugin.component import Component
from mcframe.plugin.registry.adapters import FunctionKernel, ScikitLearnClassifier
from mcframe.plugin.registry.discovery import ALL_KINDS, registry
from mcframe.runtime.errors import InputError


def instantiate(kind: str, given: Any) -> Any:
    """Return an instance for a name or a class; anything else as it is."""
    if isinstance(given, str):
        return registry().find(kind, given).cls()
    return given() if isinstance(given, type) else given


def resolve(kind: str, given: Any) -> Any:
    """Return a component of that kind, through an adapter where one is needed."""
    component, base = instantiate(kind, given), ALL_KINDS[kind][0]
    if isinstance(component, base):
        return component
    if kind == "kernel" and callable(component) and not isinstance(component, Component):
        return FunctionKernel(component)
    if (
        kind == "classifier"
        and not isinstance(component, Component)
        and hasattr(component, "fit")
        and hasattr(component, "get_params")
    ):
        return ScikitLearnClassifier(component)
    raise InputError(
        f"{given!r} cannot be the {kind}: give a name from `mcframe plugins list` or a mcframe.{base.__name__}."
    )


def name_of(component: Any) -> str:
    """Return the registered name of a component, or else the name of its class or function."""
    if isinstance(component, FunctionKernel):
        component = component.function
    elif isinstance(component, ScikitLearnClassifier):
        component = component.estimator
    entry = registry().entry_of(type(component))
    return entry.name if entry else getattr(component, "__name__", type(component).__name__)
