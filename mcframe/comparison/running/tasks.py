"""The tasks of a comparison, and how each is performed.

A *search* chooses parameters on the training rows of one split. A *refit* trains with them, and measures the score and
the costs on the test rows. A family of candidates, which can share their trained machines, is one task.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.measuring import Measurement, measure
from mcframe.comparison.running.spelling import placeholder
from mcframe.runtime.caught_warnings import caught_warnings
from mcframe.runtime.errors import InputError, arguments_spelt_by, place_in_plugin
from mcframe.search.candidates import families
from mcframe.search.fold import Fold
from mcframe.search.race import Choice
from mcframe.search.run import search

#: The key of one result: a data set, a split and a candidate, by their positions in the plan.
ResultKey = tuple[int, int, int]


@dataclass(frozen=True)
class Failure:
    """Why a candidate gave no result on a split."""

    cause: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """Describe an exception, with the line of the plugin's code that raised it."""
        if isinstance(error, InputError):
            return cls(str(error))
        place = place_in_plugin(error)
        return cls(": ".join(filter(None, [type(error).__name__, str(error)])) + (f" ({place})" if place else ""))


@dataclass(frozen=True, eq=False)
class Task:
    """The search, or the refit, of one family of candidates on one split. The numbers are positions in the `Plan`."""

    dataset: int
    split: int
    candidates: tuple[int, ...]
    #: For a refit, what the search chose for each candidate.
    choices: tuple[Choice, ...] | None = None

    @property
    def result_keys(self) -> list[ResultKey]:
        """The key of each candidate's result."""
        return [(self.dataset, self.split, candidate) for candidate in self.candidates]

    @property
    def stage(self) -> str:
        """Either "search" or "refit"."""
        return "search" if self.choices is None else "refit"

    def one_by_one(self) -> list["Task"]:
        """Divide the work into one task for each candidate."""
        return [
            Task(dataset, split, (candidate,), self.choices and (self.choices[number],))
            for number, (dataset, split, candidate) in enumerate(self.result_keys)
        ]

    def perform(self, plan: Plan, progress: Callable[[float], None]) -> list[Any]:
        """Return a `Choice` or a `Measurement` for each candidate."""
        # The warnings are dropped here: a search would repeat, for every setting, those that the refit reports.
        with caught_warnings(), arguments_spelt_by(placeholder):
            if self.choices is None:
                return run_search(plan, self, progress)
            return run_refit(plan, self, self.choices)


@dataclass(frozen=True)
class TaskResult:
    """How a task ended: with one result for each candidate, or with a failure."""

    results: Sequence[Any] = ()
    failure: Failure | None = None
    seconds: float = 0.0
    #: The threads that it could use.
    threads: int = 1
    notes: tuple[str, ...] = ()


def tasks_of(plan: Plan) -> list[Task]:
    """List the searches, in an order that finishes one row of the results after another."""
    groups = families(plan.candidates)
    return [
        Task(d, s, family)
        for d, dataset in enumerate(plan.datasets)
        for family in groups
        for s in range(len(dataset.splits))
    ]


def run_search(plan: Plan, task: Task, progress: Callable[[float], None] = lambda fraction: None) -> list[Choice]:
    """Choose each candidate's parameters from the split's training rows."""
    dataset = plan.datasets[task.dataset]
    return search(
        [plan.candidates[c] for c in task.candidates],
        dataset,
        dataset.splits[task.split].train,
        plan.evaluation,
        progress,
    )


def run_refit(plan: Plan, task: Task, choices: Sequence[Choice]) -> list[Measurement]:
    """Fit each candidate on all the split's training rows, and measure it on the test rows."""
    dataset, candidates = plan.datasets[task.dataset], [plan.candidates[c] for c in task.candidates]
    fold = Fold.of(dataset, dataset.splits[task.split], plan.evaluation, candidates[0])
    return measure(fold, candidates, choices, any(candidate.size for candidate in plan.candidates))
