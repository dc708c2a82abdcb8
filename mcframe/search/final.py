"""`fit`, and the model to take away: one candidate, searched as a comparison searches it, and fitted on all rows."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mcframe.calibration import Calibrated
from mcframe.model.held_out import Landmarks
from mcframe.model.inputs import require_square
from mcframe.model.model import Model
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import are_named
from mcframe.reading.inspection import leak_notes
from mcframe.runtime.caught_warnings import warnings_as_notes
from mcframe.runtime.errors import InputError, printable
from mcframe.runtime.progress import reporting
from mcframe.runtime.threads import thread_budget
from mcframe.search.candidates import Candidate
from mcframe.search.fold import Fold, KeptFits, fit_chosen
from mcframe.search.held_out import TestedFold, calibrate, held_out_values, kept_rows, tested_folds
from mcframe.search.metrics import CostScorer, needs_probabilities
from mcframe.search.race import Choice
from mcframe.search.request import USUAL_STRATEGY, Request, with_encoding_notes
from mcframe.search.run import search
from mcframe.search.splits import EvaluationSettings, Split, SplitDataset, with_sound_split

#: The fraction of the progress bar that the search takes.
_SEARCH_FRACTION = 0.85
_PROBABILITY = "strategy__probability"


class FinalModel(NamedTuple):
    """A model, with what the search chose and the rows that trained. The choice's notes include any warning."""

    model: Model
    choice: Choice
    training: SplitDataset


def customary_notes(dataset: Dataset) -> list[str]:
    """Return a note if some rows will not train."""
    rows = dataset.train_rows
    return [f"Only the first {rows:,} rows of {dataset.name} train, as is customary for it."] if rows else []


def fit_final(
    candidate: Candidate,
    dataset: Dataset,
    evaluation: EvaluationSettings,
    n_jobs: int | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> FinalModel:
    """Search the candidate's parameters, fit it on all training rows, and give it probabilities if it can have any.

    A sample limits only the search.
    """
    if candidate.is_external:
        raise InputError(f"{candidate.strategy} is not an mcframe classifier, so it cannot be made a model.")
    if candidate.skipped:
        raise InputError(candidate.skipped)
    if needs_probabilities(evaluation.metric):
        candidate = candidate.calibrated() or candidate
    report, kept = progress or (lambda fraction, what: None), KeptFits()
    with thread_budget(n_jobs):
        training = SplitDataset.unsplit(_training_data(dataset, candidate.precomputed), evaluation)
        training = training.with_spare(only_helpful=True) if candidate.is_automatic else training
        data, rows = training.data, training.sampled(evaluation.sample)
        (choice,) = search(
            [candidate],
            training,
            rows,
            evaluation,
            lambda fraction: report(_SEARCH_FRACTION * fraction, f"searching {candidate.strategy}"),
            kept,
        )
        report(_SEARCH_FRACTION, f"fitting {candidate.strategy} on {data.y.size:,} rows")
        with warnings_as_notes() as warned:
            whole = Fold.of(training, Split.training_only(np.arange(data.y.size)), evaluation, candidate)
            estimator, tested = fit_calibrated(candidate, choice.params, whole, evaluation, kept)
        with warnings_as_notes():  # The fit on all rows has given them.
            if tested is None and isinstance(estimator.strategy_, Calibrated) and estimator.strategy_.probability:
                tested = tested_folds(
                    estimator.fit_, whole, candidate, _with_probabilities(candidate, choice.params), evaluation, kept
                )
            vectors = Landmarks.of(estimator.fit_)
            landmarks = None if vectors else kept_rows(whole)
            held_out = held_out_values(tested or [], whole, vectors or landmarks)
    report(1.0, "")
    notes = [*choice.notes, *warned, *(warning.message for warning in estimator.fit_.warnings)]
    notes += training.notes[len(dataset.notes) :]
    encoding = whole.preprocessor and whole.preprocessor.with_usual(data.X, data.features, training.labels)
    model = Model(estimator, encoding, data.features, data.target, data.reading, held_out=held_out, landmarks=landmarks)
    if isinstance(evaluation.metric, CostScorer):
        model.costs = evaluation.metric.costs
    return FinalModel(model, replace(choice, notes=notes), training)


def fit_calibrated(
    candidate: Candidate, chosen: dict[str, Any], whole: Fold, evaluation: EvaluationSettings, kept: KeptFits
) -> tuple[Any, list[TestedFold] | None]:
    """Fit a candidate on the training rows of a fold, with probabilities if it can have any.

    It also returns the inner folds that calibrated it, unless the strategy did that itself.
    """
    is_wanted, tested = chosen.get(_PROBABILITY, candidate.calibrated() is not None), None
    # A strategy with a `fit` of its own may keep more for its probabilities, so it calibrates itself.
    is_free = is_wanted and type(candidate.estimator.strategy).fit is Calibrated.fit
    params = chosen | ({_PROBABILITY: not is_free} if is_wanted else {})
    estimator = fit_chosen([candidate], [params], whole)[0].model
    if is_free:
        try:
            with warnings_as_notes():  # The fit on all rows has given them.
                tested = tested_folds(
                    estimator.fit_, whole, candidate, params if _PROBABILITY in chosen else chosen, evaluation, kept
                )
                calibrate(estimator.fit_, whole, candidate.setting(params).class_weight, tested)
            estimator.strategy.probability = estimator.strategy_.probability = True
        except InputError as error:
            if _PROBABILITY in chosen:
                raise
            warnings.warn(f"The model has no probabilities. {error}", stacklevel=2)
            tested = []
    return estimator, tested


def _with_probabilities(candidate: Candidate, chosen: dict[str, Any]) -> dict[str, Any]:
    return chosen | ({_PROBABILITY: True} if candidate.calibrated() else {})


def _training_data(dataset: Dataset, precomputed: bool) -> Dataset:
    """Leave out the test rows, if there are any."""
    n_rows = dataset.train_rows or dataset.y.size
    data = dataset.take(np.arange(n_rows)) if dataset.train_rows else dataset
    if precomputed:
        if data.X.shape[1] != dataset.y.size:  # It may have columns for the test rows too, which a fold drops.
            require_square(data.X.shape)
        data = replace(data, features=data.features[:n_rows])
    return data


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
    scale: str | None = "auto",
    metric: Any = "accuracy",
    costs: Any = None,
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
    (request, notes), evaluation = request.suited_to([data]), request.evaluation
    candidate, data = request.methods.only_candidate(), with_sound_split(data, evaluation)
    notes += leak_notes(data.X, data.features, data.y) if candidate.takes_numbers and are_named(data.features) else []
    data = replace(data, notes=(*data.notes, *notes, *customary_notes(data)))
    return candidate, with_encoding_notes(data, [candidate], evaluation.scale)
