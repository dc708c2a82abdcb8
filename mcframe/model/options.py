"""An estimator's components, and the component that each of its options belongs to."""

from typing import Any

from mcframe.engine.training.workspace import Components
from mcframe.plugin.component import Component, changed_params, parameter_defaults, unfitted_copy
from mcframe.plugin.registry import KINDS, registry
from mcframe.plugin.resolving import instantiate, name_of, resolve
from mcframe.runtime.errors import InputError, unknown


def _options_of(model: Any, kind: str) -> dict[str, Any]:
    component = instantiate(kind, getattr(model, kind))
    return component.get_params() if hasattr(component, "get_params") else {}


def option_names(model: Any, kinds: tuple[str, ...]) -> dict[str, list[str]]:
    """List each plain option of the estimator and of these components, with the parameters that it could mean."""
    names = {name: [name] for name in model.get_params(deep=False) if name not in KINDS}
    own = set(names)
    for kind in kinds:
        for name in _options_of(model, kind):
            if name not in own:
                names.setdefault(name, []).append(f"{kind}__{name}")
    return names


def parameter_path(model: Any, option: str, kinds: tuple[str, ...]) -> str | None:
    """Return the `set_params` name for ``gamma``, ``kernel__gamma`` or ``poly.gamma``, or None if it is unknown."""
    owner, _, name = option.replace("__", ".", 1).partition(".")
    for kind in kinds if name else ():
        if owner in (kind, _name(model, kind)) and name in _options_of(model, kind):
            return f"{kind}__{name}"
    paths = option_names(model, kinds).get(option, [])
    if len(paths) > 1:
        dotted = (f"{_name(model, path.partition('__')[0])}.{option}" for path in paths)
        raise InputError(
            f"Two components have a parameter {option!r}: write {' or '.join(paths)}, or {' or '.join(dotted)}."
        )
    return paths[0] if paths else None


def _name(model: Any, kind: str) -> str:
    return name_of(instantiate(kind, getattr(model, kind)))


def path_for(model: Any, option: str) -> str:
    """Return the nested name of a plain option. An unused component's counts, so that options suit any strategy."""
    path = parameter_path(model, option, components_of(model).in_use) or parameter_path(model, option, tuple(KINDS))
    if path is None:
        raise unknown("parameter", option, option_names(model, tuple(KINDS)))
    return path


def replacement(model: Any, kind: str, given: Any) -> Any:
    """Return what replaces a component. One given by name is built with the options that both of them have.

    A grid over ``kernel`` would otherwise silently drop the ``gamma`` that the estimator was made with.
    """
    entry = registry().entries[kind].get(given) if isinstance(given, str) else None
    if entry is None:
        return given
    # A strategy that brings its own optimiser takes over options from the components that it leaves unused.
    idled = ("classifier", "solver") if kind == "strategy" and not getattr(entry.cls, "uses_solver", True) else ()
    known, inherited = parameter_defaults(entry.cls), dict[str, Any]()
    for component in (getattr(model, other) for other in (*idled, kind)):
        if isinstance(component, Component):
            inherited |= {name: value for name, value in changed_params(component).items() if name in known}
    return entry.cls(**inherited) if inherited else given


def components_of(estimator: Any) -> Components:
    """Return unfitted copies of an estimator's components."""
    return Components(**{kind: unfitted_copy(resolve(kind, getattr(estimator, kind))) for kind in KINDS})
