"""The linear SVM, with the objective of LIBLINEAR and of scikit-learn's ``LinearSVC``."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe
from mcframe_primal.problems import Problems
from mcframe_primal.solving import WarmStart, solve

_LOSSES = {"squared-hinge": False, "squared_hinge": False, "hinge": True}


class PrimalClassifier(mcframe.BinaryClassifier):
    """What the classifiers that train linear machines have in common."""

    uses_solver = False
    C: float
    loss: str
    tol: float
    max_iter: int | None

    def validate(self) -> None:
        self.require_number("C", above=0)
        self.require_number("tol", above=0)
        if not isinstance(self.loss, str) or self.loss not in _LOSSES:
            raise mcframe.InputError(f"loss must be 'squared-hinge' or 'hinge', not {self.loss!r}.")
        if self.max_iter is not None:
            self.require_number("max_iter", above=0, whole=True)

    def fit(self, task: mcframe.BinaryTask) -> mcframe.Expansion:
        raise mcframe.UnsupportedError(f"{type(self).__name__} trains all its machines at once: call fit_all.")

    def train(self, X: Any, tasks: mcframe.TaskSet, start: WarmStart) -> tuple[Any, np.ndarray]:
        """Return the weights and the biases of the tasks' machines on these features of their rows."""
        return solve(X, tasks, Problems.of(tasks, self.C, _LOSSES[self.loss], self.tol), self.max_iter, start)


class LinearSVM(PrimalClassifier):
    """A linear machine trained without a kernel, for text, embeddings and very many rows.

    ``tol`` is the duality gap to stop at, as a fraction of the objective. ``max_iter`` limits Newton's steps and
    coordinate descent's passes over the rows.
    """

    uses_kernel = False

    def __init__(
        self, C: float = 1.0, loss: str = "squared-hinge", tol: float = 1e-4, max_iter: int | None = None
    ) -> None:
        self.C = C
        self.loss = loss
        self.tol = tol
        self.max_iter = max_iter

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        cells = context.X.data if sparse.issparse(context.X) else context.X
        squared_length = float(np.vdot(cells, cells)) / context.X.shape[0]
        centre = 1 / squared_length if 1e-100 < squared_length < 1e100 else 1.0
        return {"C": mcframe.Ladder.around(centre, [1 / 4, 1, 4], reach=4)}

    def fit_all(self, tasks: mcframe.TaskSet) -> mcframe.LinearMachines:
        return mcframe.LinearMachines(*self.train(tasks.X, tasks, tasks.warm_state.setdefault(type(self), WarmStart())))
