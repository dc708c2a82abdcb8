"""Running the tasks of a plan."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from mcframe.comparison.plan import Plan
from mcframe.comparison.search import Choice
from mcframe.comparison.tasks import Failure, Measurement, Task, run_refit, run_search, tasks_of
from mcframe.engine.threads import thread_budget

#: A trial, a split and a candidate, by their positions in the plan.
Cell = tuple[int, int, int]


@dataclass(frozen=True)
class Execution:
    """How a plan is run. None of it changes a score."""

    n_jobs: int | None = None
    #: A folder that keeps finished tasks.
    checkpoint: Any = None
    #: Seconds that one task may take.
    timeout: float | None = None
    #: A Dask scheduler's address, or a client.
    scheduler: Any = None


@dataclass
class Outcomes:
    """What running a plan gave. A cell in neither `measurements` nor `failures` did not finish."""

    choices: dict[Cell, Choice] = field(default_factory=dict)
    measurements: dict[Cell, Measurement] = field(default_factory=dict)
    failures: dict[Cell, Failure] = field(default_factory=dict)
    #: Ctrl-C ended the run.
    interrupted: bool = False
    notes: list[str] = field(default_factory=list)


def run(plan: Plan, execution: Execution, progress: Callable[[float, str], None]) -> Outcomes:
    """Search and refit everything. ``progress`` gets the share that is done, and what is under way."""
    outcomes, tasks = Outcomes(), tasks_of(plan)

    def attempt(task: Task, done: int) -> None:
        cells = [(task.trial, task.split, c) for c in task.candidates]
        what = ", ".join(plan.candidates[c].strategy for c in task.candidates)
        try:
            choices = run_search(plan, task, lambda share: progress((done + 0.9 * share) / len(tasks), what))
            outcomes.choices.update(zip(cells, choices, strict=True))
            outcomes.measurements.update(zip(cells, run_refit(plan, task, choices), strict=True))
        except Exception as error:
            if len(cells) == 1:
                outcomes.failures[cells[0]] = Failure.of(error)
                return
            for candidate in task.candidates:
                attempt(Task(task.trial, task.split, (candidate,)), done)

    with thread_budget(execution.n_jobs):
        for done, task in enumerate(tasks):
            attempt(task, done)
            progress((done + 1) / len(tasks), "")
    return outcomes
