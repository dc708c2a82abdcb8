"""The model to take away: one candidate, searched as a comparison searches it, and fitted on all training rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mcframe.arrays import Array
from mcframe.data.dataset import Dataset
from mcframe.errors import InputError, argument
from mcframe.estimator.inputs import require_square
from mcframe.model import Model
from mcframe.runtime.caught_warnings import warnings_as_notes
from mcframe.runtime.threads import thread_budget
from mcframe.selection.candidates import Candidate
from mcframe.selection.duplicates import Overlap
from mcframe.selection.fitting import fit_chosen
from mcframe.selection.fold import Fold
from mcframe.selection.search.race import Choice
from mcframe.selection.search.run import search
from mcframe.selection.splits import EvaluationSettings, Split, SplitDataset, split_dataset

#: The fraction of the progress bar that the search takes.
_SEARCH_FRACTION = 0.85


def training_rows(dataset: Dataset, evaluation: EvaluationSettings) -> int:
    """Count the leading rows that train: all, unless a comparison with these settings holds a test set out."""
    held_out = evaluation.folds is None and evaluation.repeats == 1
    return dataset.train_rows if held_out and dataset.train_rows else dataset.y.size


def customary_notes(dataset: Dataset, evaluation: EvaluationSettings) -> list[str]:
    """Return a note if some rows will not train."""
    rows = training_rows(dataset, evaluation)
    note = f"Only the first {rows:,} rows of {dataset.name} train, as is customary for it."
    return [note] if rows < dataset.y.size else []


def fit_final(
    candidate: Candidate,
    dataset: Dataset,
    evaluation: EvaluationSettings,
    n_jobs: int | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> tuple[Model, Choice]:
    """Search the candidate's parameters and fit it on all training rows. A sample limits only the search.

    The choice's notes include any warning of the last fit.
    """
    if candidate.is_external:
        raise InputError(f"{candidate.strategy} is not a mcframe classifier, so it cannot be made a model.")
    if candidate.skipped:
        raise InputError(candidate.skipped)
    report = progress or (lambda fraction, what: None)
    training = _training_data(dataset, evaluation, candidate.precomputed)
    data, classes = training.data, training.classes
    if classes.size < 2:
        raise InputError(f"{data.name} has only one class ({classes.tolist()[0]!r}): a classifier needs at least two.")
    # A metric of labels has no use for what only the final model needs, such as calibration.
    final = (
        []
        if callable(evaluation.metric)
        else [f"strategy__{name}" for name in candidate.estimator.strategy.final_params]
    )
    postponed = {path: values[0] for path, values in candidate.listed.items() if path in final and len(values) == 1}
    searched = replace(candidate, listed={p: values for p, values in candidate.listed.items() if p not in postponed})
    with thread_budget(n_jobs):
        rows = _searched_rows(data, evaluation)
        (choice,) = search(
            [searched],
            training,
            rows,
            evaluation,
            lambda fraction: report(_SEARCH_FRACTION * fraction, f"searching {candidate.strategy}"),
        )
        report(_SEARCH_FRACTION, f"fitting {candidate.strategy} on {data.y.size:,} rows")
        params = choice.params | postponed
        if searched.takes_numbers:  # The scaling that the search had, though it may have seen only a sample.
            evaluation = replace(evaluation, scale=training.scale_for(rows, evaluation.scale))
        with warnings_as_notes() as warned:
            fold = Fold.of(training, Split.training_only(np.arange(data.y.size)), evaluation, candidate)
            estimator = fit_chosen([candidate], [params], fold)[0].model
    report(1.0, "")
    notes = [*choice.notes, *warned, *(warning.message for warning in estimator.fit_.warnings)]
    model = Model(estimator, fold.preprocessor, data.features, data.target, data.reading)
    return model, replace(choice, params=params, notes=notes)


def duplicate_notes(
    candidate: Candidate, dataset: Dataset, evaluation: EvaluationSettings, choice: Choice
) -> list[str]:
    """Return a note if the inner folds on which `fit_final` made this choice separated the copies of many rows."""
    if not choice.surface:
        return []
    training = _training_data(dataset, evaluation, candidate.precomputed)
    data = training.data
    splits = training.folds_of(_searched_rows(data, evaluation), evaluation.inner_folds, 1, evaluation.seed)
    overlap = Overlap.of(data, splits, candidate.precomputed)
    if overlap is None:
        return []
    return [
        f"{overlap.fraction:.1%} of the rows that the search tested have a copy among its training rows, which "
        "flatters its score and favours settings that memorise. "
        f"{argument('duplicates', 'group')} keeps copies in one fold."
    ]


def _training_data(dataset: Dataset, evaluation: EvaluationSettings, precomputed: bool) -> SplitDataset:
    """Leave out the customary test rows, if there are any."""
    n_rows = training_rows(dataset, evaluation)
    data = dataset.take(np.arange(n_rows)) if n_rows < dataset.y.size else replace(dataset, train_rows=None)
    if precomputed:
        if data.X.shape[1] != dataset.y.size:  # It may have columns for the test rows too, which a fold drops.
            require_square(data.X.shape)
        data = replace(data, features=data.features[:n_rows])
    return SplitDataset.unsplit(data, evaluation.seed)


def _searched_rows(data: Dataset, evaluation: EvaluationSettings) -> Array:
    """Return the rows that the search uses: all, or the sample that a comparison would draw."""
    if evaluation.sample is None:
        return np.arange(data.y.size)
    split = split_dataset(data, evaluation).splits[0]
    return np.union1d(split.train, split.test)
