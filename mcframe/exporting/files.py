"""`export`: choosing the exporter, and writing all its files or none."""

import contextlib
import os
import warnings
from pathlib import Path
from typing import Any

from mcframe.atomic import require_writable, write_whole
from mcframe.data.model_columns import ModelColumns
from mcframe.errors import InputError, UnsupportedError, argument
from mcframe.exporting.description import describe
from mcframe.interfaces.exporter import Exporter
from mcframe.messages import listing
from mcframe.registry.components import name_of, resolve
from mcframe.registry.discovery import registry
from mcframe.storage.files import parts_of


def export(model: Any, path: str | os.PathLike[str], to: Any = None) -> list[str]:
    """Write a fitted model in another program's format, and return the paths of the files.

    ``model`` is a `Model`, or an estimator of `make`, `SVC` or `NuSVC`. ``to`` is "onnx", "libsvm" or another
    exporter; by default the ending of ``path`` chooses. A model that the format cannot express raises
    `UnsupportedError`, which names the part, and nothing is written.
    """
    path = os.fspath(path)
    exporter = exporter_for(path, to)
    require_writable(path)
    estimator, columns = parts_of(model, "exported")
    names = getattr(estimator, "feature_names_in_", None)
    description = describe(estimator.fit_, columns or ModelColumns.plain(names, estimator.n_features_in_))
    if description.squashing is not None and not exporter.takes_any_scaling:
        raise UnsupportedError(
            f"The format {name_of(exporter)} cannot express robust or learned scaling: train with "
            f"{argument('scale', 'standard')}, or export to onnx."
        )
    contents = exporter.files(description)
    if "" not in contents or not contents.keys() <= {"", *exporter.companions}:
        raise InputError(f'{exporter!r}.files must return the key "", and no others but those in its companions.')
    earlier = {path + ending: _content(path + ending) for ending in exporter.companions}
    try:
        _write_together({path + ending: contents.get(ending) for ending in ("", *exporter.companions)})
    except OSError:  # The model's own file is replaced last, so it is still the earlier one.
        _write_together({name: content for name, content in earlier.items() if _content(name) != content})
        raise
    features = columns.features if columns else ()
    if unclear := [feature.name for feature in features if {"None", "nan", "<NA>"} & {*(feature.categories or ())}]:
        warnings.warn(f"None or NaN spells a category of {listing(unclear)}: send '' for a missing cell.", stacklevel=2)
    if percentages := [feature.name for feature in features if feature.unit == "%"]:
        warnings.warn(f"The exported model takes fractions for {listing(percentages)}: send 5% as 0.05.", stacklevel=2)
    return [path + ending for ending in contents]


def _content(path: str) -> bytes | None:
    return Path(path).read_bytes() if os.path.isfile(path) else None


def _write_together(contents: dict[str, bytes | None]) -> None:
    """Replace the files, from the last to the first, once all are written. None removes a file."""
    with contextlib.ExitStack() as files:
        for path, content in contents.items():
            if content is not None:
                file = files.enter_context(write_whole(path))
                file.write(content)
                file.flush()
        for path, content in contents.items():
            if content is None and os.path.isfile(path):
                os.remove(path)


def exporter_for(path: str, to: Any) -> Exporter:
    """Return the exporter that is asked for, or else the one whose files end as this path does."""
    if to is None:
        entries = registry().entries["exporter"].values()
        endings = {ending: entry.name for entry in reversed(entries) for ending in getattr(entry.cls, "suffixes", ())}
        to = next((name for ending, name in endings.items() if path.lower().endswith(ending)), None)
        if to is None:
            raise InputError(
                f"The name {path!r} does not show the format: end it in {', '.join(sorted(endings))}, or choose from "
                f"{', '.join(dict.fromkeys(entry.name for entry in entries))} with {argument('to', ...)}."
            )
    exporter = resolve("exporter", to)
    exporter.validate()
    return exporter
