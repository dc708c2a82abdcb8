"""What a user asks for, as one record: how to read the data, what to train, how to score it and where to run."""

import contextlib
import math
import numbers
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from mcframe.model.inputs import require_square
from mcframe.model.scale_choice import scale_notes
from mcframe.model.spare import may_add_to_text
from mcframe.plugin.registry import registry
from mcframe.reading.costs import Costs
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import columns_of_kind
from mcframe.reading.options import DataOptions
from mcframe.reading.read import load_dataset, of_objects
from mcframe.runtime.errors import InputError, argument, share_of_rows
from mcframe.runtime.progress import duration
from mcframe.runtime.threads import thread_budget, thread_count
from mcframe.search.candidates import DEFAULT_STRATEGIES, Candidate, plan_candidates, takes_kernel_values
from mcframe.search.metrics import CostScorer, resolve_metric
from mcframe.search.sizing import FIT_SECONDS, is_sparse, piloted, worst_effort
from mcframe.search.splits import EvaluationSettings, SplitDataset, split_dataset

_TEXT_CLASSIFIER, _TEXT_STRATEGIES = "linear-svm", ("one-vs-rest", "max-wins", "adag")
#: The strategy of a fit, and the one for more rows or classes than exact machines can take in time.
USUAL_STRATEGY, _QUICK_STRATEGY = "max-wins", "rbf-network"
#: Fewer rows cannot show which of several texts and dates help.
_FEWEST_TO_SCREEN = 200


@dataclass(frozen=True)
class Methods:
    """The arguments of `mcframe.compare` that say what is trained. None is a component that the user did not choose."""

    strategies: Any = None
    kernels: Any = None
    classifier: Any = None
    solver: Any = None
    params: Mapping[str, Any] | None = None
    against: Any = ()
    cache_mb: float | None = None
    #: The strategies of the command at hand, where none is chosen.
    usual: Sequence[str] = DEFAULT_STRATEGIES

    def candidates(self) -> list[Candidate]:
        """Build the candidates. A blocked plugin takes its strategies out of the usual ones."""
        known = [name for name in self.usual if name in registry().entries["strategy"]] or self.usual
        strategies, params = known if self.strategies is None else self.strategies, self.params or {}
        return plan_candidates(strategies, self.kernels, *self.trained_by, params, self.against, self.cache_mb)

    @property
    def trained_by(self) -> tuple[Any, Any]:
        """The binary classifier and the solver."""
        return self.classifier or "svm", self.solver or "smo"

    def before_reading(self) -> list[Candidate]:
        """Return the candidates as far as they are known without the data, so that a wrong name is refused at once."""
        try:
            return self.candidates()
        except InputError:
            if suited := self._for_text():
                return suited.candidates()
            raise

    def suited_to(self, datasets: Sequence[Dataset]) -> "Methods":
        """Return the methods for these data sets, which for text are linear machines."""
        return (all(map(self._is_text, datasets)) and self._for_text()) or self

    def _is_text(self, data: Dataset) -> bool:
        """Say whether linear machines suit a data set: text is all that it has, or a parameter asks for them."""
        texts = columns_of_kind(data.features, "text")
        try:
            self.candidates()
        except InputError:
            return bool(texts)
        return len(texts) == len(data.features) and (data.y.size < _FEWEST_TO_SCREEN or not may_add_to_text(data))

    def _for_text(self) -> "Methods | None":
        """Return the methods for text, unless the user's choices or parameters rule them out."""
        if not (self.kernels in (None, "auto", ["auto"]) and self.classifier is None and self.solver is None):
            return None
        suited = replace(self, classifier=_TEXT_CLASSIFIER, usual=_TEXT_STRATEGIES[: len(self.usual)])
        with contextlib.suppress(InputError):
            if any(not one.is_external and one.kernel is None for one in suited.candidates()):
                return suited
        return None

    def only_candidate(self) -> Candidate:
        """Return the one candidate of a fit."""
        first, *others = self.candidates()
        if others:
            name = first.size.partition("=")[0]
            raise InputError(
                f"fit makes one model, so it takes one value of {name}: compare shows what each size gives."
            )
        return first


@dataclass(frozen=True)
class ExecutionSettings:
    """How a plan is run. None of it changes a score."""

    #: Threads in all; on a cluster, threads for each task, and then None is one.
    n_jobs: int | None = None
    #: A folder that keeps finished tasks.
    checkpoint: Any = None
    #: Seconds that one task may take.
    timeout: float | None = None
    #: A Dask scheduler's address, or a client.
    scheduler: Any = None

    def __post_init__(self) -> None:
        thread_count(self.n_jobs)
        if self.timeout is not None and not (isinstance(self.timeout, numbers.Real) and 0 < self.timeout <= math.inf):
            raise InputError(f"{argument('timeout')} must be a number of seconds above 0, not {self.timeout!r}.")


@dataclass(frozen=True)
class Request:
    """All that a user asks for but the rows. The commands and the functions both fill one."""

    data: DataOptions
    methods: Methods
    evaluation: EvaluationSettings
    execution: ExecutionSettings

    @classmethod
    def of(cls, arguments: Mapping[str, Any], **others: Any) -> "Request":
        """Pick each record's fields out of a function's arguments, which are named as in `mcframe.compare`."""
        given = {**arguments, **others}
        for one, several in ("strategy", "strategies"), ("kernel", "kernels"):
            if isinstance(given.get(one), list | tuple):
                raise InputError("fit takes one strategy and one kernel: compare picks among several.", "option")
            given.setdefault(several, given.get(one))
        given["scale"] = given.get("scale") or "auto"
        given["metric"] = resolve_metric(given.get("metric", "accuracy"))
        if given.get("costs") is not None:
            if given["metric"] != "accuracy":
                raise InputError(f"{argument('costs')} takes the place of {argument('metric')}: give one.", "option")
            given["metric"] = CostScorer(Costs.of(given["costs"]))

        def own(record: Any) -> dict[str, Any]:
            return {one.name: given[one.name] for one in fields(record) if one.name in given}

        return cls(
            DataOptions.of(**own(DataOptions)),
            Methods(**own(Methods)),
            EvaluationSettings(**own(EvaluationSettings)),
            ExecutionSettings(**own(ExecutionSettings)),
        )

    def suited_to(self, datasets: Sequence[Dataset], n_splits: int = 0) -> tuple["Request", list[str]]:
        """Return the request with the defaults that suit these data sets, and notes. A fit has no splits."""
        methods = self.methods.suited_to(datasets)
        chosen = (methods.strategies, methods.kernels, methods.classifier, methods.solver)
        if methods.params or any(one is not None for one in chosen) or (n_splits and self.evaluation.sample):
            return replace(self, methods=methods), []
        effort, data = max(((worst_effort(one), one) for one in datasets), key=lambda both: both[0].fit_seconds)
        if effort.fit_seconds > FIT_SECONDS or (n_splits and effort.rows > effort.rows_to_compare(n_splits)):
            with thread_budget(self.execution.n_jobs):
                effort = piloted(
                    effort, data, replace(methods, usual=[USUAL_STRATEGY]).candidates()[0], self.evaluation
                )
        if effort.fit_seconds > FIT_SECONDS:
            quick = replace(methods, usual=[_QUICK_STRATEGY])
            if is_sparse(data):
                quick = replace(methods, usual=_TEXT_STRATEGIES[:1], classifier=_TEXT_CLASSIFIER)
            return replace(self, methods=quick), [
                f"An exact SVM of {effort.rows:,} rows and {effort.classes:,} classes would take about "
                f"{duration(effort.fit_seconds)} on two cores, so {quick.classifier or _QUICK_STRATEGY} is used. "
                f"To wait for it, give {argument('classifier', 'svm')}."
            ]
        if n_splits and effort.rows > (most := effort.rows_to_compare(n_splits)) and not self.evaluation.has_splitter:
            way = f"To wait for all, give {argument('sample', effort.rows)}"
            note = f"The comparison is on {share_of_rows(most, effort.rows)}, to end in minutes. {way}."
            return replace(self, evaluation=replace(self.evaluation, sample=most)), [note]
        return self, []

    def dataset(self, X: Any, y: Any = None) -> Dataset:
        """Read rows and labels, or a data set, in the form that the candidates take."""
        given = X if y is None else (X, y)
        if is_pair(given) and any(one.takes_objects for one in self.methods.before_reading()):
            X, y = given
            if not (hasattr(X, "columns") or isinstance(X, Dataset | str) or all(isinstance(item, str) for item in X)):
                given = of_objects(X, y)
        return load_dataset(given, self.data)

    def datasets(self, X: Any, y: Any = None) -> list[Dataset]:
        """Read one data set or several, each under a name of its own."""
        if y is None and isinstance(X, Mapping):
            datasets = [replace(self.dataset(one), name=str(name)) for name, one in X.items()]
        elif y is None and isinstance(X, list | tuple) and not is_pair(X):
            datasets = list(map(self.dataset, X))
        else:
            datasets = [self.dataset(X, y)]
        if not datasets:
            raise InputError("There is no data to compare on: give at least one data set.", "no-rows")
        names = [data.name for data in datasets]
        return [
            replace(data, name=f"{data.name} #{names[: n + 1].count(data.name)}") if data.name in names[:n] else data
            for n, data in enumerate(datasets)
        ]

    def split(self, data: Dataset, candidates: Sequence[Candidate], test: Any = None) -> SplitDataset:
        """Check that the candidates can take a data set, and split it, or put it before its ``test`` set."""
        if test is not None and (self.evaluation.folds is not None or self.evaluation.repeats != 1):
            raise InputError(f"A test set takes the place of {argument('folds')} and {argument('repeats')}.", "option")
        if takes_kernel_values(candidates):
            require_square(data.X.shape)
            if is_pair(test) and np.shape(test[0])[1:] != data.X.shape[1:]:
                shape = " × ".join(map(str, np.shape(test[0])))
                raise InputError(
                    f"The test set of a precomputed kernel must be test rows × training rows, not {shape}.", "shape"
                )
        test = None if test is None else load_dataset(test, DataOptions(), data)
        dataset = split_dataset(with_encoding_notes(data, candidates, self.evaluation.scale), self.evaluation, test)
        return dataset.with_spare() if any(one.is_automatic for one in candidates) else dataset


def is_pair(given: Any) -> bool:
    """Return whether this is ``(X, y)``, and not two data sets."""
    return (
        isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], Dataset | str | os.PathLike | tuple)
    )


def with_encoding_notes(data: Dataset, candidates: Sequence[Candidate], scale: str) -> Dataset:
    """Return the data set with the notes on its scaling, provided that each candidate can read it."""
    for candidate in (one for one in candidates if one.takes_objects and not one.skipped):
        if len(data.features) > 1 or not columns_of_kind(data.features, "text", "object"):
            raise InputError(
                f"The kernel {candidate.kernel} takes one column of text, and {data.name} has other features: name "
                f"that column with {argument('text', ...)}, and leave the others out."
            )
    if columns_of_kind(data.features, "object") or not any(one.takes_numbers for one in candidates):
        return data
    return replace(data, notes=(*data.notes, *scale_notes(data, scale)))
