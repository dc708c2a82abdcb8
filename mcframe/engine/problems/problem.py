"""What all kinds of problem have in common, a solver's answer to one or to a set, and a summary of many answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self, TypeAlias

import numpy as np

from mcframe.runtime.arrays import Array

Status: TypeAlias = Literal["optimum", "stationary point", "not converged", "unbounded"]
#: A NumPy type that holds any status.
STATUS_TYPE = "U16"


@dataclass(frozen=True)
class Solution:
    """A solver's answer. `DualProblem.solution` builds one from α, with a status that it checks."""

    #: The variables, in the shape that the kind of problem has. A `DualProblem` has one for each row.
    alpha: Array
    #: The multipliers of the equality constraints. A `DualProblem` has one for each group, and they sum to 0:
    #: the gradient at that group's free rows, and minus its bias.
    multipliers: Array
    #: The value at α, and the work done.
    objective: float
    iterations: int
    #: "optimum" only where the problem is known to be convex; "unbounded" where no minimum exists.
    status: Status
    #: The gradient as the solver had it, which the next solve of a search gets from `DualProblem.known_gradient`.
    gradient: Array | None = field(default=None, repr=False)

    @property
    def converged(self) -> bool:
        """Whether α meets the KKT conditions."""
        return self.status in ("optimum", "stationary point")


class Problem:
    """An optimisation problem of some kind. Subclass it for one that is not a `DualProblem`.

    A solver is given only the kinds that it lists in ``problem_kinds``, so it can never mistake one for another.
    """

    #: The name by which solvers know problems of this class.
    kind: ClassVar[str]

    def start_from(self, earlier: Self, solution: Solution) -> Array | None:
        """Return a feasible warm start from the converged solution of the last problem of a search, or None.

        The earlier problem is of the same class, and was posed at the same place with the same kernel.
        """
        return None


@dataclass(frozen=True, eq=False)
class SolutionSet:
    """The solutions of a `ProblemSet`. `alpha` and `gradient` are flat like its rows; the rest have one row each."""

    alpha: Array
    multipliers: Array
    objectives: Array
    iterations: Array
    statuses: Array
    #: It is NaN throughout a problem whose gradient is not fit to start another solve from.
    gradient: Array

    @property
    def converged(self) -> Array:
        """Whether each solution meets the KKT conditions."""
        return (self.statuses == "optimum") | (self.statuses == "stationary point")

    def parts(self, count: int) -> list["SolutionSet"]:
        """Cut the solutions of a set with so many values of C into those for each."""
        arrays = [array.reshape(count, -1, *array.shape[1:]) for array in vars(self).values()]
        return [SolutionSet(*own) for own in zip(*arrays, strict=True)]


def join_solutions(solutions: Sequence[Solution]) -> SolutionSet:
    """Join the solutions of binary problems into a set."""
    gradients = [np.full(len(one.alpha), np.nan) if one.gradient is None else one.gradient for one in solutions]
    return SolutionSet(
        np.concatenate([one.alpha for one in solutions], dtype=float),
        np.array([one.multipliers for one in solutions], dtype=float),
        np.array([one.objective for one in solutions], dtype=float),
        np.array([one.iterations for one in solutions], dtype=np.int64),
        np.array([one.status for one in solutions], dtype=STATUS_TYPE),
        np.concatenate(gradients, dtype=float),
    )


def replace_solutions(solutions: SolutionSet, starts: Array, chosen: Array, new: SolutionSet) -> SolutionSet:
    """Return a set in which the solutions at the mask ``chosen`` are replaced, in order, by the ``new`` ones."""
    if chosen.all():
        return new
    entries, arrays = np.repeat(chosen, np.diff(starts)), {}
    for name, old in vars(solutions).items():
        arrays[name] = old.copy()
        arrays[name][entries if name in ("alpha", "gradient") else chosen] = getattr(new, name)
    return SolutionSet(**arrays)


@dataclass(frozen=True)
class Convergence:
    """How the solves of some problems ended. Adding two gives the summary of both."""

    problems: int = 0
    not_converged: int = 0
    #: The problems that ended at a stationary point which is not known to be an optimum.
    stationary: int = 0
    iterations: int = 0
    #: The iterations of the longest solve.
    most_iterations: int = 0

    @classmethod
    def of(cls, solved: Solution | SolutionSet) -> "Convergence":
        """Summarise a solution, or a set of them."""
        if isinstance(solved, Solution):
            steps = int(solved.iterations)
            return cls(1, int(not solved.converged), int(solved.status == "stationary point"), steps, steps)
        failed, stationary = int((~solved.converged).sum()), int((solved.statuses == "stationary point").sum())
        return cls(solved.statuses.size, failed, stationary, int(solved.iterations.sum()), int(solved.iterations.max()))

    def __add__(self, other: "Convergence") -> "Convergence":
        return Convergence(
            self.problems + other.problems,
            self.not_converged + other.not_converged,
            self.stationary + other.stationary,
            self.iterations + other.iterations,
            max(self.most_iterations, other.most_iterations),
        )

    @property
    def status(self) -> Status:
        """The weakest of the statuses."""
        return "not converged" if self.not_converged else "stationary point" if self.stationary else "optimum"
