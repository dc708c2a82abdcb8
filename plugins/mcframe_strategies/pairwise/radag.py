"""The reordering ADAG, after the abstract of Phetkaew, Kijsirikul and Rivepiboon, “Reordering adaptive directed
acyclic graphs: an improved algorithm for multiclass support vector machines” (2003).

Each round pairs the classes that are left so that the estimated errors of their machines sum to the least.

Pairing classes so that the sum of the pairs' costs is least: a minimum-weight perfect matching.

Of an odd number of classes one is left out, at no cost.
"""

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy
from scipy import sparse

import mcframe
from mcframe.calibration import CalibratedPairwise

#: Up to this many classes, dynamic programming finds the optimum for a row in microseconds.
MOST_EXACT = 20
#: Up to this many, integer programming finds one optimum within about a second.
_MOST_PROGRAMMED = 120


class RADAG(CalibratedPairwise):
    """A knock-out whose draw lets the most reliable machines play: N − 1 matches per row, and no class order.

    A machine's error is estimated by Σα over the weight of its rows. For an SVM, Σα is ‖w‖² + C Σξ, which grows as the
    margin narrows and as rows violate it. Linear machines have ‖w‖² in its place.
    """

    unbeaten_wins = True

    def __init__(self, probability: bool = False) -> None:
        self.probability = probability

    def training_key(self) -> Hashable:
        own = type(self)
        return "pairs" if (own.fit, own.train, own.scores) == (RADAG.fit, RADAG.train, RADAG.scores) else None

    def train(self, workspace: mcframe.Workspace) -> None:
        super().train(workspace)
        n, masses = workspace.n_classes, np.bincount(workspace.labels, workspace.weights)
        first, second = np.triu_indices(n, 1)
        errors = _complexities(self.machines_) / (masses[first] + masses[second])
        self.errors_ = np.zeros((n, n))
        # Equal errors are made exactly equal, so that rounding does not choose the draw.
        self.errors_[first, second] = self.errors_[second, first] = (errors / (errors.max() or 1)).round(7)
        self.first_round_ = pair_all(self.errors_)

    def decide(self, matches: mcframe.Matches) -> np.ndarray:
        """The score of a class is the number of rounds that it survived."""
        rounds, rows = (matches.n_classes - 1).bit_length(), np.arange(matches.n_rows)[:, None]
        survived = np.full((matches.n_rows, matches.n_classes), rounds, np.int32)
        field = np.tile(self.first_round_, (matches.n_rows, 1))
        for played in range(rounds):
            field = pair_up(self.errors_, field) if played else field
            first, second, bye = field[:, 0:-1:2], field[:, 1::2], field[:, field.shape[1] // 2 * 2 :]
            first_wins = matches.play(first, second) >= 0
            survived[rows, np.where(first_wins, second, first)] = played
            field = np.hstack([np.where(first_wins, first, second), bye])
        return survived


def _complexities(machines: Any) -> np.ndarray:
    if isinstance(machines, mcframe.KernelMachines):
        return abs(machines.coefficients).sum(axis=1)
    if isinstance(machines, mcframe.LinearMachines):
        return (machines.weights * machines.weights).sum(axis=1)
    raise mcframe.UnsupportedError("radag reads the coefficients of its machines, and these have none: use adag.")


def pair_up(costs: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Reorder each row of class numbers so that neighbours are paired, with any that is left out last.

    It is exact for small fields. A large one takes the cheapest pair that is left, again and again.
    """
    size = fields.shape[1]
    if size % 2:  # A stand-in, which costs nothing against anyone, takes the class that is left out.
        paired = pair_up(np.pad(costs, (0, 1)), np.pad(fields, ((0, 0), (0, 1)), constant_values=len(costs)))
        is_left_out = (paired.reshape(len(fields), -1, 2) == len(costs)).any(axis=2).repeat(2, axis=1)
        order = np.argsort(is_left_out + (paired == len(costs)) * 1, axis=1, kind="stable")
        return np.take_along_axis(paired, order, axis=1)[:, :-1]
    fields = np.ascontiguousarray(fields)
    if size <= MOST_EXACT:
        return _by_subsets(costs, fields, *_moves(size))
    return _greedily(costs, fields, np.argsort(costs, axis=None, kind="stable"))


def pair_all(costs: np.ndarray) -> np.ndarray:
    """As `pair_up`, for the one field of all the classes."""
    n = len(costs)
    if not MOST_EXACT < n <= _MOST_PROGRAMMED:
        return pair_up(costs, np.arange(n)[None])[0]
    first, second = np.triu_indices(n, 1)
    edges = np.arange(first.size)
    meets = sparse.csr_array((np.ones(2 * edges.size), (np.concatenate([first, second]), np.tile(edges, 2))))
    rules = [(meets, 0, 1), (np.ones((1, edges.size)), n // 2, n // 2)]
    scaled = costs[first, second] / (costs.max() or 1)
    taken = scipy.optimize.milp(scaled, integrality=1, constraints=rules, options={"mip_rel_gap": 0}).x > 0.5
    paired = np.column_stack([first[taken], second[taken]]).ravel()
    return np.concatenate([paired, np.setdiff1d(np.arange(n), paired)])


@functools.cache
def _moves(size: int) -> tuple[np.ndarray, np.ndarray]:
    """List, for each set of unpaired places, the ways to pair its first: as (first, partner, the set that is left).

    Set k has the moves from ``starts[k]`` on. The empty set comes first and the whole one last.
    """
    numbers: dict[tuple[int, ...], int] = {(): 0}
    moves, starts = list[tuple[int, int, int]](), [0, 0]

    def number_of(places: tuple[int, ...]) -> int:
        if places not in numbers:
            rests = [number_of(places[1:k] + places[k + 1 :]) for k in range(1, len(places))]
            moves.extend((places[0], partner, rest) for partner, rest in zip(places[1:], rests, strict=True))
            starts.append(len(moves))
            numbers[places] = len(numbers)
        return numbers[places]

    number_of(tuple(range(size)))
    return np.array(moves, np.uint32), np.array(starts, np.uint32)


@mcframe.compiled
def _by_subsets(costs: np.ndarray, fields: np.ndarray, moves: np.ndarray, starts: np.ndarray) -> np.ndarray:
    size, n_sets = fields.shape[1], starts.size - 1
    out = np.empty_like(fields)
    own = np.empty((size, size))
    least = np.zeros(n_sets)
    choice = np.zeros(n_sets, np.int64)
    for row in range(len(fields)):
        for a in range(size):
            for b in range(size):
                own[a, b] = costs[fields[row, a], fields[row, b]]
        for k in range(1, n_sets):
            best, taken = np.inf, starts[k]
            for move in range(starts[k], starts[k + 1]):
                total = own[moves[move, 0], moves[move, 1]] + least[moves[move, 2]]
                best, taken = (total, move) if total < best else (best, taken)
            least[k], choice[k] = best, taken
        left = n_sets - 1
        for place in range(0, size, 2):
            pair = choice[left]
            out[row, place], out[row, place + 1] = fields[row, moves[pair, 0]], fields[row, moves[pair, 1]]
            left = int(moves[pair, 2])
    return out


@mcframe.compiled
def _greedily(costs: np.ndarray, fields: np.ndarray, cheapest_first: np.ndarray) -> np.ndarray:
    n, out, is_waiting = len(costs), np.empty_like(fields), np.zeros(len(costs), np.bool_)
    for row in range(len(fields)):
        for c in fields[row]:
            is_waiting[c] = True
        place = 0
        for cell in cheapest_first:
            a, b = cell // n, cell % n
            if a < b and is_waiting[a] and is_waiting[b]:
                out[row, place], out[row, place + 1], is_waiting[a], is_waiting[b] = a, b, False, False
                place += 2
    return out
