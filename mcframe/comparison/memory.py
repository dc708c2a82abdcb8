"""The memory that the tasks of a plan will take, judged before any of them runs."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.comparison.tasks import Plan, Task, tasks_of
from mcframe.engine.kernels.routes import choose_route
from mcframe.engine.training.workspace import training_bytes
from mcframe.model.encoding.columns import NARROW
from mcframe.model.options import components_of
from mcframe.plugin.kernel import ProfileKernel
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.reading.features import categorical_columns, columns_of_kind
from mcframe.runtime.errors import argument
from mcframe.runtime.memory import cache_bytes, machine_bytes, require_memory
from mcframe.search.candidates import Candidate
from mcframe.search.splits import SplitDataset

#: About the most rows that a solver works on at once.
_WORKING_SET_ROWS = 4096


@dataclass(frozen=True)
class Estimate:
    """The memory that one task needs, on any split of its data set."""

    #: Bytes that it cannot do without: for copies of the rows, for its machines, and for a stored kernel matrix.
    rows: float
    machines: float
    matrix: float
    #: The most bytes of kernel values that it may keep, and the budget for them.
    cache: float
    budget: int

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
    """Estimate a candidate's task from the size of the first split."""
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
        return Estimate(16 * width * (n + split.test.size), 0, 0, 0, cache_bytes(None))
    components, budget = components_of(candidate.estimator), cache_bytes(candidate.estimator.cache_mb)
    if isinstance(components.strategy, PairwiseStrategy):
        count, rows_each = classes * (classes - 1) / 2, 2 * n / classes
    else:
        count, rows_each = classes if components.strategy.uses_classifier else 1, n
    # A search holds each inner fold's rows at once. A fit adds a sorted copy and a transformed one for the kernel.
    folds = plan.evaluation.inner_folds
    route = choose_route((n, width), is_sparse, compiled=True, itemsize=4, budget=budget)
    stores = "kernel" in components.in_use and not components.kernel.precomputed and route == "stored"
    # A compiled kernel on few features stores nothing, and only the solver's working sets hold values.
    has_profile = getattr(type(components.kernel), "compiled_profile", None) not in (
        None,
        ProfileKernel.compiled_profile,
    )
    kept_rows = min(n, _WORKING_SET_ROWS) if has_profile and route == "on demand" else n
    kept_rows = kept_rows if "kernel" in components.in_use else 0

    return Estimate(
        rows=8 * width * ((3 + folds) * n + split.test.size),
        machines=training_bytes(count, rows_each),
        matrix=4 * n * n if stores else 0,
        cache=min(budget, 8 * kept_rows**2 * folds),
        budget=budget,
    )
