"""The commands that mcframe advises, which repeat the options that the user typed."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mcframe.cli.options import COLUMNS, LINKS

if TYPE_CHECKING:
    from mcframe.reading.dataset import Dataset
    from mcframe.search.candidates import Candidate


#: The options that say how the data is read and judged, which every advised command repeats.
_CARRIED = (*COLUMNS, *LINKS, "scale", "metric", "costs", "seed")


def _fit_command(context: Any, method: Sequence[str], carried: Sequence[str] = _CARRIED) -> str:
    given, words = context.params, []
    for name in (name for name in carried if context.get_parameter_source(name).name != "DEFAULT"):
        values = given[name] if isinstance(given[name], list | tuple) else [given[name]]
        words += [word for value in values[: 1 if name == "labels" else None] for word in (f"--{name}", str(value))]
    data = given["data"] if isinstance(given["data"], str) else given["data"][0]
    return shlex.join(["mcframe", "fit", data, *words, *method, "-o", given.get("path") or "model.mcframe"])


def saving_command(context: Any, candidate: Candidate) -> str:
    """Return the command that fits a candidate of a comparison."""
    from mcframe.model.options import components_of
    from mcframe.plugin.resolving import name_of
    from mcframe.report.summary import value_text
    from mcframe.search.candidates import short_names

    components, words = components_of(candidate.estimator), ["-s", candidate.strategy]
    for kind, flag in ("kernel", "-k"), ("classifier", "--classifier"), ("solver", "--solver"):
        is_typed = context.get_parameter_source("kernels" if kind == "kernel" else kind).name != "DEFAULT"
        words += [flag, name_of(getattr(components, kind))] if is_typed and kind in components.in_use else []
    for name, values in short_names(candidate.listed).items():
        words += ["-p", f"{name}={value_text(values)}"]
    return _fit_command(context, words, (*_CARRIED, "sample"))


def smaller_model_advice(context: Any, candidates: Sequence[Candidate], data: Dataset) -> str:
    """Return a sentence on the route for very many rows, or "" if these candidates are not exact kernel machines."""
    from mcframe.model.options import components_of
    from mcframe.search.sizing import is_sparse

    exact = [components_of(one.estimator) for one in candidates if one.kernel and one.takes_numbers and not one.skipped]
    if all(one.strategy.size_params or ("classifier" in one.in_use and one.classifier.size_params) for one in exact):
        return ""
    if is_sparse(data):
        command = _fit_command(context, ["-s", "one-vs-rest", "--classifier", "linear-svm"])
        return f"Linear machines are far quicker: {command}"
    return f"A model of a chosen size is far quicker: {_fit_command(context, ['-s', 'rbf-network'])}"
