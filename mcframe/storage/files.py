"""Model files: `save` and `load`. The format is described in docs/models.md."""

import contextlib
import json
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

import mcframe
from mcframe.arrays import Array
from mcframe.errors import InputError
from mcframe.estimator.classifier import MulticlassClassifier
from mcframe.estimator.components import components_of
from mcframe.interfaces.strategy import PairwiseStrategy
from mcframe.model import Model
from mcframe.registry.discovery import KINDS, Entry, normal_name, registry
from mcframe.storage.archive import read_archive, write_archive
from mcframe.storage.columns import read_model, write_columns
from mcframe.storage.components import ComponentReader, ComponentWriter, UnregisteredError
from mcframe.storage.estimator import read_estimator, write_estimator, write_params
from mcframe.storage.values import MalformedError, UnstorableError, field, require

#: The newest format. A model is written in the oldest that holds it.
FORMAT = 2
_KIND = "model"
#: The distribution of the built-in components, whose stored form the format's version covers.
_OWN = "mcframe"


def save(model: MulticlassClassifier | Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a `Model`, to one file of arrays and JSON, whole or not at all.

    Every component must come from an installed plugin, and hold only arrays, plain values, containers of them
    and trained machines. Anything else raises `InputError`, which names it, and ``path`` is untouched.
    """
    write_archive(path, _KIND, *_described(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote: a `MulticlassClassifier`, or a `Model` if that is what was saved.

    Only components of installed plugins are built, and nothing from the file is run. A file that is truncated,
    damaged, malformed or in a newer format raises `InputError`, as does one whose plugin is missing.
    A third-party plugin at another version than the one that saved the file gives a warning.
    """
    _, header, arrays = read_archive(path, _KIND, FORMAT)
    name = repr(os.fspath(path))
    try:
        plugins, changes = _installed(header, name)
    except MalformedError as error:
        raise InputError(f"{name} is not a valid model: {error}. Save the model again.") from None
    try:
        model = _built(header, arrays, plugins)
    except MalformedError as error:
        advice = f"It was saved with {'; '.join(changes)}: install that version" if changes else "Save the model again"
        raise InputError(f"{name} is not a valid model: {error}. {advice}.") from error.__cause__
    for change in changes:
        warnings.warn(f"{name} was saved with {change}, so check its predictions.", stacklevel=2)
    return model


def require_saveable(estimator: Any) -> None:
    """Refuse an unfitted estimator that `save` would refuse once fitted, as far as a fit of a few rows shows."""
    _require_ours(estimator)
    writer = ComponentWriter()
    with _refusals():
        write_params(estimator, writer)
    if any(entry.distribution != _OWN for entry in writer.plugins) and (trial := _fitted_on_a_few_rows(estimator)):
        _described(trial)


def _fitted_on_a_few_rows(estimator: MulticlassClassifier) -> MulticlassClassifier | None:
    y = np.repeat([0, 1, 2], 10)
    X = np.eye(3)[y] + np.random.default_rng(0).uniform(0, 0.5, (y.size, 3))
    # A component may need the real data, as one with a weight for each feature does. `save` then has the last word.
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        trial = clone(estimator).set_params(class_weight=None)
        components = components_of(trial)
        if isinstance(components.strategy, PairwiseStrategy) and components.strategy.order is not None:
            trial.set_params(strategy__order=None)
        return trial.fit(X @ X.T if components.kernel.precomputed else X, y)
    return None


def _require_ours(estimator: Any) -> None:
    if type(estimator) is not MulticlassClassifier:
        raise InputError(
            f"A {type(estimator).__name__} cannot be saved: a model file holds a classifier from mcframe.make, or a "
            "mcframe.Model. `mcframe fit` makes one that includes scaling; of a search, save its best_estimator_."
        )


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except UnregisteredError as error:
        raise InputError(
            f"This model cannot be saved: {error}, which no installed plugin registers, and loading builds only "
            "registered components. Put it in a plugin; `mcframe plugins new` starts one."
        ) from None
    except UnstorableError as error:
        raise InputError(
            f"This model cannot be saved: {error}. A model file holds arrays, plain values, containers of them and "
            "trained machines, so keep the state in that form."
        ) from None
    except MalformedError as error:
        raise InputError(f"This model cannot be saved, since it would not load: {error}.") from error.__cause__


def _described(model: MulticlassClassifier | Model) -> tuple[int, dict[str, Any], dict[str, Array]]:
    """Return the format, header and arrays of a model's file, once they are known to load."""
    estimator = model.estimator if isinstance(model, Model) else model
    _require_ours(estimator)
    if not hasattr(estimator, "fit_"):
        raise InputError("This estimator is not fitted, so there is nothing to save: call fit first.")
    writer = ComponentWriter()
    with _refusals():
        content = {
            "estimator": write_estimator(estimator, writer),
            "columns": write_columns(model, writer) if isinstance(model, Model) else None,
        }
        plugins = [
            {"kind": entry.kind, "name": entry.name, "distribution": entry.distribution, "version": entry.version}
            for entry in writer.plugins
        ]
        header = json.loads(json.dumps({"mcframe": mcframe.__version__, "plugins": plugins, **content}))
        _built(header, writer.arrays, {(entry.kind, entry.name): entry for entry in writer.plugins})
    return writer.format, header, writer.arrays


def _installed(header: dict[str, Any], name: str) -> tuple[dict[tuple[str, str], Entry], list[str]]:
    """Return the installed component for each that a file lists, and the plugins that have changed since."""
    found, changes = {}, {}
    for record in field(header, "plugins", list):
        kind, component, source, version = (
            field(record, key, str) for key in ("kind", "name", "distribution", "version")
        )
        require(kind in KINDS, f"there is no kind of component called {kind!r}")
        entry = registry().entries[kind].get(component)
        if entry is None or normal_name(entry.distribution) != normal_name(source):
            raise InputError(f"{name} needs the {kind} {component!r} of {source} {version}, {_absence(source, entry)}.")
        if source != _OWN and entry.version != version:
            changes[source] = f"{source} {version}, and {entry.version} is installed"
        found[kind, component] = entry
    return found, list(changes.values())


def _absence(distribution: str, namesake: Entry | None) -> str:
    if namesake:
        return f"but that name belongs to {namesake.distribution} here: install {distribution} in its place"
    if faults := [fault for fault in registry().faults if normal_name(fault.distribution) == normal_name(distribution)]:
        return f"whose plugin did not load ({faults[0].cause}): see `mcframe plugins list`"
    return f"which is not installed: {'upgrade' if distribution == _OWN else 'install the plugin'} {distribution}"


def _built(header: dict[str, Any], arrays: Mapping[str, Array], plugins: Mapping[tuple[str, str], Entry]) -> Any:
    reader = ComponentReader(arrays, plugins)
    try:
        estimator = read_estimator(field(header, "estimator"), reader)
        columns = field(header, "columns")
        return estimator if columns is None else read_model(columns, estimator, reader)
    except MalformedError:
        raise
    except Exception as error:  # Components get values of any type, and fail in their own ways.
        raise MalformedError(f"{type(error).__name__}: {str(error).rstrip('.')}") from error
