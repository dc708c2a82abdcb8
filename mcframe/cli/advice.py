"""Commands that the user is advised to run, written from the options of the command that is running."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mcframe.cli import options

if TYPE_CHECKING:
    from mcframe.reading.dataset import Dataset
    from mcframe.search.candidates import Candidate

#: The options that say how the data is read and judged, which every advised command repeats.
_CARRIED = (*options.COLUMNS, *options.LINKS, "scale", "metric", "seed")
#: From so many training rows on, an exact fit takes minutes or hours, and the first sign of that would come too late.
_VERY_MANY_ROWS = 200_000


def _fit_command(context: Any, method: Sequence[str], carried: Sequence[str] = _CARRIED) -> str:
    given, words = context.params, []
    for name in (name for name in carried if context.get_parameter_source(name).name != "DEFAULT"):
        values = given[name] if isinstance(given[name], list | tuple) else [given[name]]
        words += [word for value in values[: 1 if name == "labels" else None] for word in (f"--{name}", str(value))]
    data = given["data"] if isinstance(given["data"], str) else given["data"][0]
    return shlex.join(["mcframe", "fit", data, *words, *method, "-o", given.get("path") or "model.mcframe"])


def saving_command(context: Any, candidate: Candidate) -> str:
    """Return the command that fits a candidate of a comparison."""
    from mcframe.model.components import components_of
    from mcframe.plugin.registry.components import name_of
    from mcframe.report.summary import value_text
    from mcframe.search.naming import short_names

    components, words = components_of(candidate.estimator), ["-s", candidate.strategy]
    for kind, flag in ("kernel", "-k"), ("classifier", "--classifier"), ("solver", "--solver"):
        is_typed = context.get_parameter_source("kernels" if kind == "kernel" else kind).name != "DEFAULT"
        words += [flag, name_of(getattr(components, kind))] if is_typed and kind in components.in_use else []
    for name, values in short_names(candidate.listed).items():
        words += ["-p", f"{name}={value_text(values)}"]
    return _fit_command(context, words, (*_CARRIED, "sample"))


def smaller_model_advice(context: Any, candidates: Sequence[Candidate], data: Dataset) -> str:
    """Return a sentence on the route for very many rows, or "" if these candidates are not exact kernel machines."""
    from scipy import sparse

    from mcframe.model.components import components_of
    from mcframe.reading.features import columns_of_kind

    exact = [components_of(one.estimator) for one in candidates if one.kernel and one.takes_numbers and not one.skipped]
    if all(one.strategy.size_params or ("classifier" in one.in_use and one.classifier.size_params) for one in exact):
        return ""
    if sparse.issparse(data.X) or columns_of_kind(data.features, "text"):
        command = _fit_command(context, ["-s", "one-vs-rest", "--classifier", "linear-svm"])
        return f"Linear machines are far quicker: {command}"
    return f"A model of a chosen size is far quicker: {_fit_command(context, ['-s', 'rbf-network'])}"


def notes_on_size(advice: str, rows: int) -> list[str]:
    """Return that advice at once, where there are very many rows."""
    return [f"An exact fit of {rows:,} rows may take hours. {advice}"] if advice and rows >= _VERY_MANY_ROWS else []
