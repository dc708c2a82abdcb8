"""Reading a model file, as far as that needs no scikit-learn. The format is described in docs/model-files.md."""

import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from mcframe.model.model_columns import ModelColumns
from mcframe.plugin.registry import KINDS, Entry, normal_name, registry
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError
from mcframe.storage.archive import read_archive
from mcframe.storage.columns import read_columns
from mcframe.storage.components import ComponentReader
from mcframe.storage.estimator import StoredEstimator, read_estimator
from mcframe.storage.libsvm_model import is_libsvm_model, read_libsvm_model
from mcframe.storage.values import MalformedError, field, require

#: The newest format, in which every model is written.
FORMAT = 4
KIND = "model"
#: The distribution of the built-in components, whose stored form the format's version covers.
OWN = "mcframe"

Built = TypeVar("Built")
#: Makes something of a stored estimator and, unless it was saved alone, of its columns.
Builder = Callable[[StoredEstimator, ModelColumns | None], Built]


def read_model_file(path: str | os.PathLike[str], build: Builder[Built]) -> Built:
    """Read a file, and return what ``build`` makes of it. `mcframe.load` says what is refused."""
    if is_libsvm_model(path):
        return build(*read_libsvm_model(path))
    _, header, arrays = read_archive(path, KIND, FORMAT)
    name = repr(os.fspath(path))
    try:
        plugins, changes = _installed(header, name)
    except MalformedError as error:
        raise InputError(f"{name} is not a valid model: {error}. Save the model again.") from None
    try:
        model = read_model(header, arrays, plugins, build)
    except MalformedError as error:
        advice = f"It was saved with {'; '.join(changes)}: install that version" if changes else "Save the model again"
        raise InputError(f"{name} is not a valid model: {error}. {advice}.") from error.__cause__
    for change in changes:
        warnings.warn(f"{name} was saved with {change}, so check its predictions.", stacklevel=3)
    return model


def read_model(
    header: dict[str, Any], arrays: Mapping[str, Array], plugins: Mapping[tuple[str, str], Entry], build: Builder[Built]
) -> Built:
    """Read the contents of a file, or raise `MalformedError`."""
    reader = ComponentReader(arrays, plugins)
    try:
        estimator, columns = read_estimator(field(header, "estimator"), reader), field(header, "columns")
        return build(estimator, None if columns is None else read_columns(columns, estimator.fit, reader))
    except MalformedError:
        raise
    except Exception as error:  # Components get values of any type, and fail in their own ways.
        raise MalformedError(f"{type(error).__name__}: {str(error).rstrip('.')}") from error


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
        if source != OWN and entry.version != version:
            changes[source] = f"{source} {version}, and {entry.version} is installed"
        found[kind, component] = entry
    return found, list(changes.values())


def _absence(distribution: str, namesake: Entry | None) -> str:
    if namesake:
        return f"but that name belongs to {namesake.distribution} here: install {distribution} in its place"
    if faults := [fault for fault in registry().faults if normal_name(fault.distribution) == normal_name(distribution)]:
        return f"whose plugin did not load ({faults[0].cause}): see `mcframe plugins list`"
    return f"which is not installed: {'upgrade' if distribution == OWN else 'install the plugin'} {distribution}"
