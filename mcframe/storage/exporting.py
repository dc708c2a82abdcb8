"""Exporting a model: its plain description, and the writing of an exporter's files."""

import contextlib
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcframe.engine.prediction.machines import KernelMachines, LinearMachines
from mcframe.engine.training.fit import Fit
from mcframe.model.encoding.text import folded, words_of
from mcframe.model.model_columns import ModelColumns
from mcframe.model.preprocessing import Preprocessor
from mcframe.plugin.exporter import Exporter, ModelDescription, TextDescription
from mcframe.plugin.registry import registry
from mcframe.plugin.resolving import name_of, resolve
from mcframe.plugin.strategy import formula_of
from mcframe.reading.cells import Notation, text_of
from mcframe.reading.coding import spellings_of
from mcframe.reading.features import are_named, categorical_columns, columns_of_kind, feature_names, indices_of
from mcframe.runtime.atomic import require_writable, write_whole
from mcframe.runtime.errors import InputError, UnsupportedError, argument, listing
from mcframe.storage.files import parts_of


def describe(fit: Fit, columns: ModelColumns) -> ModelDescription:
    """Describe a fit, with the columns that it takes."""
    (rule, values), features, reading = _formula(fit), columns.features, columns.reading
    if isinstance(machines := values["machines"], KernelMachines) and machines.kernel.takes_objects:
        raise UnsupportedError("This model cannot be exported, since its kernel takes objects: serve it with mcframe.")
    if reading.get("is_open_ended"):
        values["machines"] = _without_last_column(values["machines"])
    encoding = columns.encoding or Preprocessor.without_imputation(np.zeros(len(features)), np.ones(len(features)))
    is_libsvm = reading.get("format") == "libsvm"
    categories, marks = {}, Notation(reading.get("decimal") or ".", tuple(reading.get("missing", ()))).missing_numbers()
    for column in categorical_columns(features):
        (own,) = np.nonzero(encoding.indicator_columns == column)
        encoded = dict(zip(encoding.indicator_codes[own].tolist(), (encoding.numeric.size + own).tolist(), strict=True))
        # A runtime is sent the text of a typed cell, such as −999.0 or None.
        codes = spellings_of(
            features[column], (*reading.get("missing", ()), *map(str, marks), *map(text_of, marks), "None")
        )
        categories[column] = {text: encoded[code] for text, code in codes.items() if code in encoded}
    return ModelDescription(
        classes=fit.classes[fit.trained_classes],
        names=feature_names(features),
        is_named=not is_libsvm and are_named(features),
        indices=indices_of(features) if is_libsvm else np.arange(1, len(features) + 1),
        numeric=encoding.numeric,
        fill=encoding.fill,
        shift=encoding.shift,
        factor=encoding.factor,
        categories=categories,
        width=encoding.width,
        strategy=name_of(fit.strategy),
        rule=rule,
        values=values,
        squashing=np.array(list(vars(encoding.squashing).values())) if encoding.squashing else None,
        metric=encoding.metric,
        missing=marks,
        dates={j: (features[j].date_order, features[j].first_year) for j in columns_of_kind(features, "date")},
        cycles=list(zip(encoding.cycle_columns.tolist(), encoding.cycle_periods, encoding.cycle_days, strict=True)),
        texts=[
            TextDescription(one.column, one.terms, one.idf, one.weight / 2**0.5, one.scores, folded, words_of)
            for one in encoding.texts
        ],
        costs=None if columns.costs is None else columns.costs.among(fit.classes[fit.trained_classes]),
    )


def _formula(fit: Fit) -> tuple[str, dict[str, Any]]:
    if (formula := formula_of(fit.strategy)) is None:
        raise UnsupportedError(
            f"The strategy {name_of(fit.strategy)} cannot be exported, since no format has its decision rule: "
            "train with another, such as max-wins, adag or one-vs-rest, or serve the model with mcframe."
        )
    rule, values = formula[0], dict(formula[1])
    machines = values.get("machines")
    if not isinstance(machines, KernelMachines | LinearMachines):
        raise UnsupportedError(
            "This model cannot be exported, since its binary classifier gives machines of its own: "
            "train with a built-in classifier, such as svm."
        )
    if isinstance(machines, KernelMachines) and not machines.kernel.precomputed and not machines.kernel.formula():
        raise UnsupportedError(
            f"The kernel {name_of(machines.kernel)} cannot be exported, since no format has its formula: "
            "use rbf, laplace, poly, tanh or linear, or serve the model with mcframe."
        )
    if len(machines) == 1 and rule in ("ddag", "adag", "highest", "tree"):  # With one machine, these are all one vote.
        temperature = values.get("temperature")
        sigmoids = None if temperature is None else np.array([[1 / temperature], [0.0]])
        return "votes", {
            "machines": machines,
            "order": np.arange(2),
            "ties": "margin",
            "sigmoids": sigmoids,
            "calibration": values.get("calibration"),
        }
    return rule, values


def _without_last_column(machines: KernelMachines) -> KernelMachines:
    """Drop the column that stands for the indices which a LIBSVM model lacks."""
    if machines.kernel.precomputed or machines.centre is None:
        return machines
    return replace(machines, vectors=machines.vectors[:, :-1], centre=machines.centre[:-1])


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
    special = [
        *description.dates,
        *(one[0] for one in description.cycles),
        *(one.position for one in description.texts),
    ]
    if (special or description.costs is not None) and not exporter.takes_any_model:
        what = f"the date or text in {description.names[special[0]]!r}" if special else "a choice by costs"
        raise UnsupportedError(
            f"The format {name_of(exporter)} cannot express {what}: fit without that, or export to onnx."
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
