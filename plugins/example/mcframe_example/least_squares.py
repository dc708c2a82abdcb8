import numpy as np

import mcframe


class LeastSquares(mcframe.BinaryClassifier):
    """The least-squares SVM: one linear system in place of the dual problem."""

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def validate(self) -> None:
        self.require_number("C", above=0)

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"C": mcframe.Ladder([1, 10, 100])}

    def fit(self, task: mcframe.BinaryTask) -> mcframe.Expansion:
        # (K + diag(1 / C w)) coefficients + bias = signs, and the coefficients sum to 0.
        n = len(task.gram)
        system = np.ones((n + 1, n + 1))
        system[:n, :n] = task.gram.block() + np.diag(1 / (self.C * task.weights))
        system[n, n] = 0
        answer = np.linalg.solve(system, np.append(task.signs, 0))
        return mcframe.Expansion(answer[:n], answer[n])
