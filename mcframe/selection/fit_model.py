"""`fit`, the twin of the command of that name."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mcframe.data.dataset import Dataset
from mcframe.data.read import read
from mcframe.errors import InputError
from mcframe.model import Model
from mcframe.printable import printable
from mcframe.runtime.progress import reporting
from mcframe.selection.candidates import Candidate
from mcframe.selection.duplicates import groups_duplicates, with_copies_grouped
from mcframe.selection.final import customary_notes, duplicate_notes, fit_final
from mcframe.selection.methods import MAX_WINS, RBF, SMO, SVM, Methods
from mcframe.selection.metrics import resolve_metric
from mcframe.selection.row_forms import as_objects, with_encoding_notes
from mcframe.selection.sources import as_dataset
from mcframe.selection.splits import EvaluationSettings


def fit(
    X: Any,
    y: Any = None,
    *,
    target: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    text: Sequence[str] = (),
    reading: Mapping[str, Any] | None = None,
    groups: Any = None,
    duplicates: str = "keep",
    strategy: Any = MAX_WINS,
    kernel: Any = RBF,
    classifier: Any = SVM,
    solver: Any = SMO,
    params: Mapping[str, Any] | None = None,
    scale: str = "standard",
    metric: Any = "accuracy",
    sample: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    cache_mb: float | None = None,
    progress: bool | Callable[[float, str], None] | None = None,
) -> Model:
    """Search one strategy's parameters and fit it, with imputation, categories and scaling, as ``mcframe fit`` does.

    X is rows, such as a data frame, with their labels y; or without y a path, a bundled name or what `mcframe.read`
    returns. ``target``, ``ignore``, ``use`` and ``reading`` are for a file, as in `mcframe.read`. ``text`` names
    columns of text, and ``sample`` limits only the search. The other arguments are those of `mcframe.compare`. The
    command's notes are warnings here.

    >>> fit("iris", params={"C": 10, "gamma": 0.1}).predict([[5.1, 3.5, 1.4, 0.2]]).tolist()
    ['setosa']
    """
    evaluation = EvaluationSettings(seed=seed, scale=scale, metric=resolve_metric(metric), sample=sample)
    group_copies = groups_duplicates(duplicates)
    if isinstance(strategy, list | tuple | None) or isinstance(kernel, list | tuple):
        raise InputError("fit takes one strategy and one kernel: `mcframe.compare(...).refit()` picks among several.")
    methods = Methods(strategy, kernel, classifier, solver, params or {}, (), cache_mb)
    given = X if y is None else as_objects((X, y), methods.before_reading())
    data = _dataset(given, groups, text, {"target": target, "ignore": ignore, "use": use, "reading": reading})
    candidate, data = prepare(methods, data, scale, group_copies)
    with reporting(progress) as report:
        model, choice = fit_final(candidate, data, evaluation, n_jobs, report)
    notes = customary_notes(data, evaluation), choice.notes, duplicate_notes(candidate, data, evaluation, choice)
    for note in (*data.notes, *(note for some in notes for note in some)):
        warnings.warn(printable(note), stacklevel=2)
    return model


def prepare(methods: Methods, data: Dataset, scale: str, group_copies: bool) -> tuple[Candidate, Dataset]:
    """Return the candidate that suits the data, and the data with its groups and all its notes."""
    methods, notes = methods.suited_to([data])
    candidate = methods.only_candidate()
    data = with_encoding_notes(replace(data, notes=(*data.notes, *notes)), [candidate], scale)
    return candidate, with_copies_grouped(data, candidate.precomputed) if group_copies else data


def _dataset(given: Any, groups: Any, text: Sequence[str], for_a_file: dict[str, Any]) -> Dataset:
    if isinstance(given, str | os.PathLike):
        column, groups = (groups, None) if isinstance(groups, str) else (None, groups)
        return as_dataset(read(given, groups=column, text=text, **for_a_file), groups)
    is_pair = isinstance(given, tuple) and len(given) == 2
    if is_pair and isinstance(given[0], str | os.PathLike):
        raise InputError("A file holds its own labels: leave y out, and name their column with target=.")
    if named := [name for name, value in for_a_file.items() if value]:
        raise InputError(f"{named[0]}= is for a file: with rows in memory, give the features as X and the labels as y.")
    return as_dataset(Dataset.of(*given, text=text) if is_pair else given, groups)
