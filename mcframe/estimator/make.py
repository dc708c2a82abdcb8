"""`make`: an estimator from names and plain options."""

import copy
from typing import Any

from sklearn.base import clone

from mcframe.errors import InputError, unknown
from mcframe.estimator.classifier import MulticlassClassifier
from mcframe.estimator.parts import Parts
from mcframe.registry.discovery import KINDS
from mcframe.registry.parts import instantiate, name_of


def make(
    strategy: Any = "max-wins",
    *,
    kernel: Any = "rbf",
    classifier: Any = "svm",
    solver: Any = "smo",
    **options: Any,
) -> MulticlassClassifier:
    """A scikit-learn classifier. It does not scale the features.

    Each part is a name, a class or an instance. Every other option goes to the part that has it;
    where two have, say which, as in ``kernel__gamma``.

    >>> make("ddag", kernel="poly", degree=2, C=10)
    MulticlassClassifier(classifier=SVM(C=10), kernel=Polynomial(degree=2),
                         solver=SMO(), strategy=DDAG())
    """
    given = {"strategy": strategy, "kernel": kernel, "classifier": classifier, "solver": solver}
    parts = {kind: instantiate(kind, part) for kind, part in given.items()}
    model = MulticlassClassifier(
        **{k: clone(p) if hasattr(p, "__sklearn_tags__") else copy.copy(p) for k, p in parts.items()}
    )
    in_use = Parts.of(model).in_use
    for option, value in options.items():
        # Options of an idle part are accepted, so that one set of options can build every strategy.
        path = parameter_path(model, option, in_use) or parameter_path(model, option, tuple(KINDS))
        if path is None:
            raise unknown("parameter", option, option_names(model, tuple(KINDS)))
        model.set_params(**{path: value})
    return model


def option_names(model: MulticlassClassifier, kinds: tuple[str, ...]) -> dict[str, list[str]]:
    """Each plain option of the estimator and of these parts, with the parameters that it could mean."""
    names = {name: [name] for name in model.get_params(deep=False) if name not in KINDS}
    own = set(names)
    for kind in kinds:
        part = getattr(model, kind)
        for name in part.get_params() if hasattr(part, "get_params") else ():
            if name not in own:
                names.setdefault(name, []).append(f"{kind}__{name}")
    return names


def parameter_path(model: MulticlassClassifier, option: str, kinds: tuple[str, ...]) -> str | None:
    """The `set_params` name for ``gamma``, ``kernel__gamma`` or ``poly.gamma``; None if these parts lack it."""
    owner, _, name = option.replace("__", ".", 1).partition(".")
    for kind in kinds if name else ():
        part = getattr(model, kind)
        if owner in (kind, name_of(part)) and hasattr(part, "get_params") and name in part.get_params():
            return f"{kind}__{name}"
    paths = option_names(model, kinds).get(option, [])
    if len(paths) > 1:
        dotted = (f"{name_of(getattr(model, path.partition('__')[0]))}.{option}" for path in paths)
        raise InputError(
            f"Two parts have a parameter {option!r}: write {' or '.join(paths)} (with -p, {' or '.join(dotted)})."
        )
    return paths[0] if paths else None
