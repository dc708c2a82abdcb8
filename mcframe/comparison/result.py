"""`Result`: what a comparison found, with the methods that load it, check it, render it and refit a candidate."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from mcframe.comparison.explaining import explain, prediction_columns
from mcframe.comparison.importance import importances
from mcframe.comparison.scheduler import Outcomes
from mcframe.comparison.stored import read_json, read_result
from mcframe.comparison.tasks import Plan
from mcframe.model.model import Model
from mcframe.reading.dataset import Dataset
from mcframe.report import formats
from mcframe.report.records import Explanation, Importance, ResultData, flat_rows
from mcframe.runtime.arrays import to_plain
from mcframe.runtime.atomic import write_whole
from mcframe.runtime.errors import InputError, printable, unknown
from mcframe.runtime.threads import thread_budget
from mcframe.search.candidates import Candidate, names_of
from mcframe.search.final import fit_final

Found = TypeVar("Found")
_SUFFIXES = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html", ".txt": "table"}


@dataclass(frozen=True, eq=False)
class RunData:
    """The data, candidates and predictions behind a result, which its JSON does not hold."""

    plan: Plan
    outcomes: Outcomes
    #: The data sets that a model to save is fitted on.
    sources: Sequence[Dataset]
    n_jobs: int | None = None
    #: Where a separate test set begins among the rows.
    first_test_row: int = 0

    def for_each_choice(self, result: ResultData, work: Callable[[int, int], Found]) -> list[Found | None]:
        """Call a function with each data set and its recommended candidate. Its warnings are known already."""
        names = names_of(self.plan.candidates)
        with thread_budget(self.n_jobs), warnings.catch_warnings(action="ignore"):
            chosen = [data.recommendation for data in result.datasets]
            return [work(d, names.index(best.name)) if best else None for d, best in enumerate(chosen)]


@dataclass(frozen=True, repr=False)
class Result(ResultData):
    """What `mcframe.compare` found. Printing it gives the table, and a notebook shows it by itself.

    Attributes
    ----------
    results
        One row for each data set and candidate: its status, score, interval, parameters and costs.
    comparisons
        The verdict on each pair of candidates, on each data set.
    recommendation
        The candidate to use, with the reason; None if no candidate finished without a fault.
    datasets
        For each data set: its size, how it was split, its baseline and its own recommendation.
    ranking
        With several data sets, the mean ranks and the tests across them.
    settings, versions, command
        What it takes to repeat the run. ``command`` is None for a run from Python.
    notes
        What a reader should know beside the figures.
    interrupted
        Whether Ctrl-C ended the run.
    """

    _run: RunData | None = field(default=None, compare=False)
    #: What takes a fit for each fold, and so is found when it is first asked for.
    _found: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def importances(self) -> list[Importance]:
        """What each recommended candidate's held-out score loses when a column is shuffled, the largest first."""
        if "importances" not in self._found and (run := self._run) and not self.interrupted:
            found = run.for_each_choice(self, partial(importances, run.plan, run.outcomes))
            self._found["importances"] = [one for own in found for one in own or ()]
        return self._found.get("importances", [])

    def _explanations(self) -> list[Explanation | None]:
        own = [[one for one in self.importances if one.dataset == data.name] for data in self.datasets]
        if (run := self._run) is None:
            chosen = [data.recommendation for data in self.datasets]
            return [
                Explanation(best.name, found, [], []) if best else None for best, found in zip(chosen, own, strict=True)
            ]
        if "explanations" not in self._found:
            self._found["explanations"] = run.for_each_choice(
                self, lambda d, c: explain(run.plan, run.outcomes, d, c, run.first_test_row, own[d])
            )
        return self._found["explanations"]

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--format json`` prints."""
        return super().to_dict() | {"importances": to_plain(self.importances)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Result":
        """Rebuild the result that `to_dict` came from."""
        fields, found = read_result(data)
        return cls(**vars(fields), _found={"importances": found})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Read the result in a JSON file, from `write` or ``--format json``."""
        return cls.from_dict(read_json(path))

    def render(self, format: str = "table") -> str:
        """Write the result as "table", "json", "csv", "markdown", "latex", or "html" for the whole report."""
        return formats.as_page(self, self._explanations()) if format == "html" else formats.render(self, format)

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write `render` to a file. The format follows from .json, .csv, .md, .tex, .html or .txt unless given."""
        suffix = Path(path).suffix.lower()
        if format is None and suffix not in _SUFFIXES:
            raise unknown("file ending", suffix, _SUFFIXES)
        text = self.render(format or _SUFFIXES[suffix])
        with write_whole(path) as file:
            file.write(text.encode(errors="backslashreplace"))

    def write_figures(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write every figure of the report as SVG and PDF, and return the paths. The folder is created if need be."""
        from mcframe.report.figures import write_figures  # matplotlib takes half a second to load.

        return write_figures(self, folder, self._explanations())

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with one row for each data set and candidate, and the columns of the CSV."""
        try:
            import pandas
        except ImportError:
            raise ImportError("to_frame needs pandas: install it, or use to_dict.") from None
        return pandas.DataFrame(flat_rows(self))

    def predictions(self, *, confidence: bool = False) -> dict[str, list[Any]]:
        """Return each row's held-out predictions, as columns that ``pandas.DataFrame`` takes.

        They are dataset, row (from 1), repeat, fold, label, and then one for each candidate. With ``confidence``,
        a column for each candidate follows: its probability, or else its lead over the nearest rival. Any columns
        that `mcframe.read` was asked to keep come last.
        """
        run = self._require_run("predictions")
        return prediction_columns(run.plan, run.outcomes, run.first_test_row, confidence)

    def refit(
        self,
        name: str | None = None,
        *,
        dataset: str | None = None,
        probability: bool = False,
        progress: Callable[..., None] | None = None,
    ) -> Model:
        """Search and fit a candidate on all the training rows: the model that ``--save`` writes.

        ``name`` is the recommended candidate's unless given. ``dataset`` is needed if there are several.
        The model has probabilities if its strategy can have any; ``probability`` makes it an error if it cannot.
        ``progress`` is called with the fraction that is done and what is under way.
        """
        run, datasets = self._require_run("data"), [data.name for data in self.datasets]
        if dataset is None and len(datasets) > 1:
            raise InputError(f"Say which data set to fit on, with dataset=: {', '.join(datasets)}.")
        if dataset is not None and dataset not in datasets:
            raise unknown("data set", dataset, datasets)
        d = 0 if dataset is None else datasets.index(dataset)
        names, recommended = [r.name for r in self.results if r.dataset == datasets[d]], self.datasets[d].recommendation
        if name is None and recommended is None:
            raise InputError(
                "No candidate is recommended, since none finished without a fault: name one to fit it anyway."
            )
        name = recommended.name if name is None and recommended else name
        if name not in names:
            raise unknown("candidate", name, names)
        candidate = run.plan.candidates[names.index(name)]
        if candidate.is_external:
            raise InputError(f"{name} is not an mcframe model: fit it with its own library, or name a strategy.")
        if candidate.skipped:
            raise InputError(candidate.skipped)
        if probability and not candidate.offers_probabilities:
            raise InputError(f"{name} gives no probabilities: refit max-wins or one-vs-rest.")
        model, choice, _ = fit_final(candidate, run.sources[d], run.plan.evaluation, run.n_jobs, progress)
        for note in choice.notes:
            warnings.warn(printable(note), stacklevel=2)
        return model

    def _require_run(self, what: str) -> RunData:
        if self._run is None:
            raise InputError(f"A result that was loaded from JSON holds no {what}: run the comparison again.")
        return self._run

    def __repr__(self) -> str:
        return "\n".join([self.render().rstrip(), *(f"Note: {printable(note)}" for note in self.notes)])

    def _repr_html_(self) -> str:
        return formats.as_fragment(self)


def with_command(result: Result, write: Callable[[Candidate], str | None]) -> Result:
    """Return the result with the command that saves the recommended model, if there is one model to save."""
    chosen, run = result.recommendation, vars(result)["_run"]
    if chosen is None or len(result.datasets) > 1:
        return result
    candidate = run.plan.candidates[[row.name for row in result.results].index(chosen.name)]
    chosen = replace(chosen, command=None if candidate.is_external else write(candidate))
    return replace(result, recommendation=chosen, datasets=[replace(result.datasets[0], recommendation=chosen)])
