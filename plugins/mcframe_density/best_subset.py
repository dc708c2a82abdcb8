"""The open problem in section 6 of Jackson (2022): the class-balanced support set S, of a given size, that maximises

    Σᵢ P_S(the class of row i | xᵢ),   where P_S(c | x) = Σ_{j ∈ S of class c} k(x, xⱼ) / Σ_{j ∈ S} k(x, xⱼ)

No row votes for itself. The search is greedy, with swaps, and on small problems with restarts: it proves no optimum.
"""

import numpy as np

import mcframe
from mcframe_density.strategies import DensityStrategy, by_class

#: A slot takes the best of so many random rows of its class.
_CANDIDATES = 32
#: After the slots are filled, each is emptied and filled again so many times.
_SWAP_ROUNDS = 2
#: A small problem is searched anew until about this many kernel values have been tried, and at most so many times.
_RESTART_VALUES, _MOST_RESTARTS = 2e5, 20
#: The objective is summed over a sample of the rows, if their values against the support would be more than this.
_MOST_VALUES = 2**25
#: Each class's sum has this added, so that a row which is far from all the support has even chances.
_FLOOR = 1e-100


class BestSubset(DensityStrategy):
    """The Bayes classifier on a chosen number of training rows, picked for their expected accuracy.

    Every class gets the same number, or all its rows if it has fewer. Once fitted, ``objective_`` is the mean
    probability of a row's own class.
    """

    uses_solver = False
    size_params = ("vectors",)

    def __init__(self, vectors: int = 100, probability: bool = False) -> None:
        self.vectors = vectors
        self.probability = probability

    def validate(self) -> None:
        super().validate()
        self.require_number("vectors", above=1, whole=True)

    def train(self, workspace: mcframe.Workspace) -> None:
        n, rng = workspace.n_classes, np.random.default_rng(workspace.seed)
        if self.vectors < n:
            raise mcframe.InputError(f"Each class needs a vector, so vectors must be at least {n}, not {self.vectors}.")
        search = _Search(workspace, int(self.vectors) // n, rng)
        restarts = int(np.clip(_RESTART_VALUES / (search.rows.size * search.size * _CANDIDATES), 1, _MOST_RESTARTS))
        self.objective_, support = max((search.run() for _ in range(restarts)), key=lambda found: found[0])
        alpha = np.zeros(workspace.labels.size)
        alpha[support] = workspace.weights[support]
        self.machines_ = workspace.expand(by_class(workspace, alpha))
        workspace.report(mcframe.Solution(alpha, np.empty(0), -self.objective_, restarts, "stationary point"))


class _Search:
    """Fills the slots of a support set. Kernel values have one column for each row in the objective's sum."""

    def __init__(self, workspace: mcframe.Workspace, each: int, rng: np.random.Generator) -> None:
        labels, self.gram, self.rng = workspace.labels, workspace.gram, rng
        self.members = np.split(np.arange(labels.size), np.bincount(labels).cumsum()[:-1])
        self.counts = [min(each, own.size) for own in self.members]
        self.size = sum(self.counts)
        self.rows = np.sort(rng.permutation(labels.size)[: max(1000, _MOST_VALUES // self.size)])
        self.labels, self.shares = labels[self.rows], workspace.weights[self.rows] / workspace.weights[self.rows].sum()

    def run(self) -> tuple[float, np.ndarray]:
        """Return the objective and the rows of one support set."""
        chosen = [np.full(count, -1) for count in self.counts]
        values = [np.zeros((count, self.rows.size)) for count in self.counts]
        sums = np.full((len(chosen), self.rows.size), _FLOOR)
        for round_ in range(1 + _SWAP_ROUNDS):
            for slot in range(max(self.counts)):
                for c in (c for c in self.rng.permutation(len(chosen)) if slot < self.counts[c]):
                    if round_ and self.counts[c] == self.members[c].size:
                        continue
                    mcframe.raise_if_cancelled()
                    # The sum is taken anew: subtracting a large value would leave nothing of the small ones.
                    values[c][slot] = 0
                    sums[c] = _FLOOR + values[c].sum(axis=0)
                    chosen[c][slot], values[c][slot] = self._best_row(c, chosen[c], slot, sums)
                    sums[c] += values[c][slot]
        return float(self.shares @ self._own_chances(sums)), np.concatenate(chosen)

    def _own_chances(self, sums: np.ndarray) -> np.ndarray:
        return sums[self.labels, np.arange(self.rows.size)] / sums.sum(axis=0)

    def _best_row(self, c: int, chosen: np.ndarray, slot: int, sums: np.ndarray) -> tuple[int, np.ndarray]:
        """Return the row for an empty slot, which may be the one that it had, and that row's kernel values."""
        free = self.rng.permutation(np.setdiff1d(self.members[c], chosen, assume_unique=True))[:_CANDIDATES]
        candidates = free if chosen[slot] < 0 else np.append(chosen[slot], free)
        values = self.gram.block(candidates, self.rows)
        own = np.minimum(self.rows.searchsorted(candidates), self.rows.size - 1)
        values[np.arange(candidates.size), own] *= self.rows[own] != candidates
        stakes = self.shares * ((self.labels == c) - self._own_chances(sums))
        best = _gains(values, stakes, sums.sum(axis=0)).argmax()
        return candidates[best], values[best]


@mcframe.compiled
def _gains(values: np.ndarray, stakes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return what each candidate adds to the objective: Σᵢ kᵢ (sameᵢ − pᵢ) / (totalᵢ + kᵢ)."""
    gains = np.empty(len(values))
    for j in range(len(values)):
        gain = 0.0
        for i in range(stakes.size):
            gain += stakes[i] * values[j, i] / (totals[i] + values[j, i])
        gains[j] = gain
    return gains
