"""Which part of an estimator an option belongs to, and what a part inherits from the one that it replaces."""

from typing import Any

from mcframe.errors import InputError, unknown
from mcframe.estimator.parts import Parts
from mcframe.interfaces.component import Component, changed_params, parameter_defaults
from mcframe.registry.discovery import KINDS, registry
from mcframe.registry.parts import instantiate, name_of


def _options_of(model: Any, kind: str) -> dict[str, Any]:
    part = instantiate(kind, getattr(model, kind))
    return part.get_params() if hasattr(part, "get_params") else {}


def option_names(model: Any, kinds: tuple[str, ...]) -> dict[str, list[str]]:
    """Each plain option of the estimator and of these parts, with the parameters that it could mean."""
    names = {name: [name] for name in model.get_params(deep=False) if name not in KINDS}
    own = set(names)
    for kind in kinds:
        for name in _options_of(model, kind):
            if name not in own:
                names.setdefault(name, []).append(f"{kind}__{name}")
    return names


def parameter_path(model: Any, option: str, kinds: tuple[str, ...]) -> str | None:
    """The `set_params` name for ``gamma``, ``kernel__gamma`` or ``poly.gamma``; None if these parts lack it."""
    owner, _, name = option.replace("__", ".", 1).partition(".")
    for kind in kinds if name else ():
        if owner in (kind, _name(model, kind)) and name in _options_of(model, kind):
            return f"{kind}__{name}"
    paths = option_names(model, kinds).get(option, [])
    if len(paths) > 1:
        dotted = (f"{_name(model, path.partition('__')[0])}.{option}" for path in paths)
        raise InputError(
            f"Two parts have a parameter {option!r}: write {' or '.join(paths)} (with -p, {' or '.join(dotted)})."
        )
    return paths[0] if paths else None


def _name(model: Any, kind: str) -> str:
    return name_of(instantiate(kind, getattr(model, kind)))


def path_for(model: Any, option: str) -> str:
    """The nested name of a plain option. An idle part's is accepted, so that the same options suit any strategy."""
    path = parameter_path(model, option, Parts.of(model).in_use) or parameter_path(model, option, tuple(KINDS))
    if path is None:
        raise unknown("parameter", option, option_names(model, tuple(KINDS)))
    return path


def successor(model: Any, kind: str, given: Any) -> Any:
    """What replaces a part: as it is given, but a name keeps those of the options set so far that it has too.

    A grid over ``kernel`` would otherwise silently drop the ``gamma`` that the estimator was made with.
    """
    entry = registry().entries[kind].get(given) if isinstance(given, str) else None
    if entry is None:
        return given
    # A strategy that brings its own optimiser takes over C and tol from the parts that it idles.
    idled = ("classifier", "solver") if kind == "strategy" and not getattr(entry.cls, "uses_solver", True) else ()
    known, inherited = parameter_defaults(entry.cls), dict[str, Any]()
    for part in (getattr(model, other) for other in (*idled, kind)):
        inherited |= (
            {n: v for n, v in changed_params(part).items() if n in known} if isinstance(part, Component) else {}
        )
    return entry.cls(**inherited) if inherited else given
