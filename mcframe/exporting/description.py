"""From a model to its `ModelDescription`. What no description can hold is refused here, for every format."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcframe.data.align import are_named, spellings_of
from mcframe.data.model_columns import ModelColumns
from mcframe.data.preprocessing import Preprocessor
from mcframe.data.table.cells import Notation, text_of
from mcframe.data.table.numbered import categorical_columns, columns_of_kind, feature_names, indices_of
from mcframe.data.table.reading import Reading
from mcframe.engine.prediction.machines import KernelMachines, LinearMachines
from mcframe.engine.training.fit import Fit
from mcframe.errors import UnsupportedError
from mcframe.interfaces.exporter import ModelDescription
from mcframe.interfaces.strategy import formula_of
from mcframe.registry.components import name_of


def describe(fit: Fit, columns: ModelColumns) -> ModelDescription:
    """Describe a fit, with the columns that it takes."""
    (rule, values), features, reading = _formula(fit), columns.features, Reading.from_dict(columns.reading)
    for column in columns_of_kind(features, "text", "object", "date"):
        raise UnsupportedError(
            f"This model cannot be exported, since no format holds the encoding of the {features[column].kind} in "
            f"{features[column].name!r}: fit it again without that column, or serve it with mcframe."
        )
    if reading.is_open_ended:
        values["machines"] = _without_last_column(values["machines"])
    encoding = columns.encoding or Preprocessor.without_imputation(np.zeros(len(features)), np.ones(len(features)))
    is_libsvm = reading.format == "libsvm"
    categories, marks = {}, Notation(reading.decimal or ".", tuple(reading.missing)).missing_numbers()
    for column in categorical_columns(features):
        (own,) = np.nonzero(encoding.indicator_columns == column)
        encoded = dict(zip(encoding.indicator_codes[own].tolist(), (encoding.numeric.size + own).tolist(), strict=True))
        # A runtime is sent the text of a typed cell, such as −999.0 or None.
        codes = spellings_of(features[column], (*reading.missing, *map(str, marks), *map(text_of, marks), "None"))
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
    if len(machines) == 1 and rule in ("ddag", "adag", "highest"):  # With one machine, these are all one vote.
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
