"""`fit`, the twin of the command of that name."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mcframe.model.model import Model
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import are_named
from mcframe.reading.inspection import leak_notes
from mcframe.runtime.errors import printable
from mcframe.runtime.progress import reporting
from mcframe.search.candidates import Candidate
from mcframe.search.final import customary_notes, fit_final
from mcframe.search.request import Request, with_encoding_notes
from mcframe.search.splits import with_sound_split

USUAL_STRATEGY = "max-wins"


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
    time: Any = None,
    duplicates: str = "auto",
    strategy: Any = None,
    kernel: Any = None,
    classifier: Any = None,
    solver: Any = None,
    params: Mapping[str, Any] | None = None,
    scale: str | None = None,
    metric: Any = "accuracy",
    sample: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    cache_mb: float | None = None,
    progress: bool | Callable[[float, str], None] | None = None,
) -> Model:
    """Search one strategy's parameters and fit it, with imputation, categories and scaling, as ``mcframe fit`` does.

    X is rows, such as a data frame, with their labels y; or without y a path, a bundled name or what `mcframe.read`
    returns. ``ignore``, ``use`` and ``text`` name columns as in `mcframe.read`, and ``target`` and ``reading`` are for
    a file. The strategy is max-wins unless it is given, and ``sample`` limits only the search.
    The other arguments are those of `mcframe.compare`. The model has
    probabilities if its strategy can have any. The command's notes are warnings here.

    >>> fit("iris", params={"C": 10, "gamma": 0.1}).predict([[5.1, 3.5, 1.4, 0.2]]).tolist()
    ['setosa']
    """
    request = Request.of(locals(), usual=[USUAL_STRATEGY])
    request.methods.before_reading()
    candidate, data = prepare(request, request.dataset(X, y))
    with reporting(progress) as report:
        model, choice, _ = fit_final(candidate, data, request.evaluation, n_jobs, report)
    for note in (*data.notes, *choice.notes):
        warnings.warn(printable(note), stacklevel=2)
    return model


def prepare(request: Request, data: Dataset) -> tuple[Candidate, Dataset]:
    """Return the candidate that suits the data, and the data with all its notes."""
    (methods, notes), evaluation = request.methods.suited_to([data]), request.evaluation
    candidate, data = methods.only_candidate(), with_sound_split(data, evaluation)
    notes += leak_notes(data.X, data.features, data.y) if candidate.takes_numbers and are_named(data.features) else []
    data = replace(data, notes=(*data.notes, *notes, *customary_notes(data)))
    return candidate, with_encoding_notes(data, [candidate], evaluation.scale)
