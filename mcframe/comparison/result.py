"""`Result`: what a comparison found, with the methods that load it, check it, render it and refit a candidate."""

import json
import os
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mcframe.comparison.explaining import explain, prediction_columns
from mcframe.comparison.importance import importances
from mcframe.comparison.scheduler import Outcomes
from mcframe.comparison.tasks import Plan
from mcframe.model.model import Model
from mcframe.reading.dataset import Dataset
from mcframe.report import formats
from mcframe.report.records import SCHEMA, Comparison, Explanation, Importance, ResultData, Row, flat_rows
from mcframe.runtime.arrays import to_plain
from mcframe.runtime.atomic import write_whole
from mcframe.runtime.errors import InputError, printable, unknown
from mcframe.runtime.threads import thread_budget
from mcframe.search.candidates import Candidate, names_of
from mcframe.search.final import fit_final

#: No result has lists within lists to this depth, or a figure as large as this.
_DEEPEST, _LARGEST = 50, 1e300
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
        schema = data.get("schema") if isinstance(data, Mapping) else None
        if not isinstance(schema, int):
            raise invalid_result("it has no schema number")
        if schema > SCHEMA:
            raise InputError(f"This result has schema {schema}, and this mcframe reads up to {SCHEMA}: upgrade it.")
        if not _is_in_bounds(data, _DEEPEST):
            raise invalid_result("it is nested too deeply, or has a number that no comparison gives")
        try:
            found = {"importances": msgspec.convert(data.get("importances", []), list[Importance])}
            result = cls(**vars(msgspec.convert(data, ResultData)), _found=found)
        except msgspec.ValidationError as error:
            raise invalid_result(str(error)) from None
        if cause := next(contradictions(result), None):
            raise invalid_result(cause)
        return result

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Result":
        """Read the result in a JSON file, from `write` or ``--format json``."""
        try:
            with open(path, "rb") as file:
                start = file.read(4096)  # What does not open an object by then is no result, and may have no end.
                data = json.loads(start + file.read() if b"{" in start else start)
        except RecursionError:
            raise invalid_result(f"{str(path)!r} is nested too deeply") from None
        except OSError as error:
            raise InputError(f"{str(path)!r} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise InputError(
                f"{str(path)!r} is not JSON ({error}), so not a valid result: give a file from --format json."
            ) from None
        return cls.from_dict(data)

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


def contradictions(result: ResultData) -> Iterator[str]:
    """Yield each way in which the records contradict each other, as a clause for an error message."""
    rows, comparisons, recommendation = result.results, result.comparisons, result.recommendation
    datasets, ranking = result.datasets, result.ranking
    by_name = {data.name: data for data in datasets}
    if not datasets or len(by_name) < len(datasets):
        yield "it needs at least one data set, and a name for each that no other has"
    for name in (*(row.dataset for row in rows), *(pair.dataset for pair in comparisons)):
        if name not in by_name:
            yield f"it refers to the data set {name!r}, which is not among its datasets"
    for data in datasets:
        own = [row for row in rows if row.dataset == data.name]
        if not own or not data.classes:
            yield f"the data set {data.name!r} has no results or no classes"
        pairs = [pair for pair in comparisons if pair.dataset == data.name]
        yield from _unknown_candidates([data.best, data.recommendation and data.recommendation.name], pairs, own)
        for row in own:
            yield from _wrong_shapes(row, len(data.classes))
    across = ranking.comparisons if ranking else []
    yield from _unknown_candidates(
        [recommendation and recommendation.name, *(ranking.mean_ranks if ranking else ())], across, rows
    )
    baselines = [data.baseline for data in datasets if data.baseline]
    intervals = [entry.interval for entries in (rows, comparisons, across, baselines) for entry in entries]
    if any(interval is not None and len(interval) != 2 for interval in intervals):
        yield "an interval does not have two ends"
    if ranking and len(ranking.mean_ranks) < 2:
        yield "its ranking has fewer than two candidates"
    if ranking and not all(clique and set(clique) <= set(ranking.mean_ranks) for clique in ranking.cliques):
        yield "a clique is not made of ranked candidates"


def _unknown_candidates(names: Collection[object], pairs: Sequence[Comparison], rows: Sequence[Row]) -> Iterator[str]:
    known = {None, *(row.name for row in rows)}
    for name in (*names, *(name for pair in pairs for name in (pair.a, pair.b))):
        if name not in known:
            yield f"it refers to the candidate {name!r}, which is not among its results"


def _wrong_shapes(row: Row, classes: int) -> Iterator[str]:
    sizes = {len(row.recall), len(row.confusion), *map(len, row.confusion)}
    if row.score is not None and (sizes != {classes} or min(map(min, row.confusion)) < 0):
        yield f"the confusion or recall of {row.name!r} does not fit its {classes} classes"
    if row.search and not any(setting.params for setting in row.search):
        yield f"the search of {row.name!r} has no parameters"


def invalid_result(cause: str) -> InputError:
    """Return the error for JSON that no comparison wrote."""
    return InputError(
        f"This is not a valid result of mcframe compare: {cause}. Give the JSON as it was written.", "result"
    )


def _is_in_bounds(value: Any, levels: int) -> bool:
    if isinstance(value, Mapping | list):
        items = value.values() if isinstance(value, Mapping) else value
        return levels > 0 and all(_is_in_bounds(item, levels - 1) for item in items)
    return not isinstance(value, int | float) or abs(value) < _LARGEST
