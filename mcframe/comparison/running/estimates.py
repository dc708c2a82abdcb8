"""What the tasks of a plan will take, judged before any of them runs: memory, and very roughly time."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.tasks import Task, tasks_of
from mcframe.engine.kernels.routes import choose_route
from mcframe.engine.training.workspace import training_bytes
from mcframe.model.components import components_of
from mcframe.model.encoding.scaling import NARROW
from mcframe.plugin.kernel import ProfileKernel
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.reading.features import categorical_columns, columns_of_kind
from mcframe.runtime.errors import argument
from mcframe.runtime.memory import cache_bytes, machine_bytes, require_memory
from mcframe.search.candidates import Candidate
from mcframe.search.run import grids_of
from mcframe.search.splits import SplitDataset

#: Seconds for a fit, however small.
_EACH_FIT = 1e-3
#: Seconds for each machine of a fit.
_EACH_MACHINE = 1e-5
#: Seconds for a machine's number of rows to the power 1.5.
_EACH_ROW = 4e-8
#: About the most rows that a solver works on at once.
_WORKING_SET_ROWS = 4096
#: A search on fewer rows spends its time in Python. Two of them compete for the GIL, and take a fifth longer.
_COMPILED_FROM_ROWS = 400
#: Up to this many rows, a search still spends so much time in Python that a process gains more than a thread.
_SMALL_ROWS = 2000


@dataclass(frozen=True)
class Estimate:
    """The memory and time that one task needs, on any split of its data set."""

    #: Bytes that it cannot do without: for copies of the rows, for its machines, and for a stored kernel matrix.
    rows: float
    machines: float
    matrix: float
    #: The most bytes of kernel values that it may keep, and the budget for them.
    cache: float
    budget: int
    #: The seconds of each stage, which are good only for weighing one task against another.
    search: float
    refit: float
    #: Whether its fits are so small that Python, and so the GIL, takes most of the time.
    in_python: bool = False
    #: Whether its search is worth a helper process.
    is_small: bool = False

    @property
    def least(self) -> float:
        """The bytes without which it cannot run."""
        return self.rows + self.machines + self.matrix

    @property
    def most(self) -> float:
        """The bytes that it takes with its cache full."""
        return self.rows + self.machines + max(self.cache, self.matrix)


class Estimates:
    """The estimate for each task of a plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._of = functools.cache(
            lambda dataset, first: _estimate(plan, plan.datasets[dataset], plan.candidates[first])
        )

    def __getitem__(self, task: Task) -> Estimate:
        return self._of(task.dataset, task.candidates[0])

    def fit_together(self, tasks: Iterable[Task]) -> bool:
        """Return whether these tasks, side by side, stay within the budget that each has alone."""
        each = [self[task] for task in tasks]
        return sum(one.most for one in each) <= min(machine_bytes() // 2, *(one.budget for one in each))

    def largest(self) -> Task:
        """Return the task that needs most memory."""
        return max(tasks_of(self._plan), key=lambda task: (self[task].least, self[task].most))

    def require_memory(self, has: int | None = None, holder: str = "this machine") -> None:
        """Refuse the plan if one of its tasks cannot fit."""
        task = self.largest()
        need, dataset = self[task], self._plan.datasets[task.dataset]
        sample = argument("sample", ...)
        ways_out = {
            need.rows: f"compare on fewer rows with {sample}, or read the data with {argument('ignore', ...)} "
            "to leave columns out",
            need.machines: f"merge or drop some of the {dataset.classes.size:,} classes, or use {sample}",
            need.matrix: f"lower {argument('cache_mb')}, so that kernel values are computed when needed and not stored",
        }
        what = f"Comparing {self._plan.candidates[task.candidates[0]].strategy} on {dataset.data.name}"
        require_memory(need.least, what, ways_out[max(ways_out)], has, holder)


def _estimate(plan: Plan, dataset: SplitDataset, candidate: Candidate) -> Estimate:
    """Estimate a candidate's task from the size of the first split and of the grid."""
    split, classes, X = dataset.splits[0], dataset.classes.size, dataset.data.X
    n = split.train.size
    features, categorical = dataset.data.features, categorical_columns(dataset.data.features)
    numeric = len(features) - len(categorical)
    indicators = sum(min(n, len(features[column].categories or ())) for column in categorical)
    # Many indicators stay sparse, and so does text, which has about four terms for each character.
    terms = sum(4 * np.mean([len(cell) for cell in X[:1000, j]]) for j in columns_of_kind(features, "text"))
    is_sparse = bool(sparse.issparse(X) or indicators > NARROW or terms > 0)
    cells = X.nnz / X.shape[0] if sparse.issparse(X) else numeric + len(categorical) + terms
    width = 1.5 * cells if is_sparse else numeric + indicators
    if candidate.is_external:
        seconds = _EACH_FIT + _EACH_ROW * n**1.5 * classes * (1 + width / 100)
        return Estimate(16 * width * (n + split.test.size), 0, 0, 0, cache_bytes(None), _EACH_FIT, seconds)
    components, budget = components_of(candidate.estimator), cache_bytes(candidate.estimator.cache_mb)
    if isinstance(components.strategy, PairwiseStrategy):
        count, rows_each = classes * (classes - 1) / 2, 2 * n / classes
    else:
        count, rows_each = classes if components.strategy.uses_classifier else 1, n
    grid_size, folds = _grid_size(plan, dataset, candidate), plan.evaluation.inner_folds
    # A search holds each inner fold's rows at once. A fit adds a sorted copy and a transformed one for the kernel.
    copies = 3 + (folds if grid_size > 1 else 0)
    route = choose_route((n, width), is_sparse, compiled=True, itemsize=4, budget=budget)
    stores = "kernel" in components.in_use and not components.kernel.precomputed and route == "stored"
    # A compiled kernel on few features stores nothing, and only the solver's working sets hold values.
    has_profile = getattr(type(components.kernel), "compiled_profile", None) not in (
        None,
        ProfileKernel.compiled_profile,
    )
    kept_rows = min(n, _WORKING_SET_ROWS) if has_profile and route == "on demand" else n
    kept_rows = kept_rows if "kernel" in components.in_use else 0

    def fit(fraction: float) -> float:
        """Estimate the seconds of one fit on this fraction of the training rows."""
        solving = (fraction * rows_each) ** 1.5 * (
            1 if components.strategy.uses_classifier else math.sqrt(fraction * n) / 4
        )
        return _EACH_FIT + count * (_EACH_MACHINE + _EACH_ROW * solving * (1 + width / 100))

    return Estimate(
        rows=8 * width * (copies * n + split.test.size),
        machines=training_bytes(count, rows_each),
        matrix=4 * n * n if stores else 0,
        cache=min(budget, 8 * kept_rows**2 * (folds if grid_size > 1 else 1)),
        budget=budget,
        # Poor settings are dropped after the first inner fold.
        search=_EACH_FIT + (grid_size * (1 + (folds - 1) / 2) * fit(1 - 1 / folds) if grid_size > 1 else 0),
        refit=2 * fit(1),
        in_python=n * (1 + width / 100) < _COMPILED_FROM_ROWS,
        is_small=grid_size > 1 and n * (1 + width / 100) < _SMALL_ROWS,
    )


def _grid_size(plan: Plan, dataset: SplitDataset, candidate: Candidate) -> int:
    """Count the settings that a search starts with, judging from a few rows."""
    train, scale = dataset.splits[0].train, plan.evaluation.scale
    rows = train[:: max(1, train.size // 50)]
    try:
        with np.errstate(all="ignore"):
            (grid,) = grids_of([candidate], dataset, rows, "standard" if scale in (None, "auto", "learned") else scale)
            return math.prod(len(axis.values) for axis in grid)
    except Exception:  # The task meets the same fault, and reports it.
        return 1
