"""Each standard rule, from an encoded row to the number of its class and, if the rule has them, probabilities."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcframe_onnx.graph import DOUBLE, Graph
from mcframe_onnx.machines import antisymmetric, decisions, margins, shares

Values = Mapping[str, Any]
#: The probability of a match is kept this far from 0 and 1.
_LEAST_CHANCE = 1e-9
#: The predicted class's logit is this far above every other, and this is added to a share before its logarithm.
_LEAD, _LEAST_SHARE = 1e-6, 1e-9


class Answer(NamedTuple):
    """The class numbers, of shape (rows,), and the probabilities, of shape (rows, classes)."""

    best: str
    probabilities: str | None = None


def _best(graph: Graph, scores: str) -> str:
    return graph("ArgMax", scores, axis=1, keepdims=0)


def _tempered(graph: Graph, scores: str, values: Values) -> Answer:
    if values["temperature"] is None:
        return Answer(_best(graph, scores))
    return Answer(_best(graph, scores), graph("Softmax", graph("Div", scores, float(values["temperature"])), axis=1))


def _calibrated(graph: Graph, best: str, evidence: list[str], weights: Sequence[float], n: int) -> Answer:
    """The probabilities are the softmax of the weighted evidence, with the predicted class raised to the top."""
    logits = graph("Sum", *(graph("Mul", kind, float(weight)) for kind, weight in zip(evidence, weights, strict=True)))
    top = graph("Add", graph("ReduceMax", logits, [1]), _LEAD)
    is_best = graph("Equal", graph("Unsqueeze", best, [1]), np.arange(n))
    return Answer(best, graph("Softmax", graph("Where", is_best, top, logits), axis=1))


def _pairwise(graph: Graph, best: str, table: str, n: int, values: Values) -> Answer:
    """Give the winner of a pairwise rule its probabilities, from the table of all margins."""
    if not values.get("calibration"):
        return Answer(best, None if values.get("sigmoids") is None else _coupled(graph, table, values["sigmoids"], n))
    weights, sigmoids, regression = values["calibration"]
    worst = graph("ReduceMin", graph("Add", table, np.diag(np.full(n, np.inf))), [2], keepdims=0)
    evidence = [worst, graph.sum(graph("Min", table, 0.0), 2)]
    if sigmoids is not None:
        size, B = regression
        regressed = graph("Add", graph("MatMul", graph("Tanh", graph("Div", worst, size)), B[:-1]), B[-1])
        evidence, weights = [*evidence, graph("Log", _coupled(graph, table, sigmoids, n)), regressed], [*weights, 1]
    return _calibrated(graph, best, evidence, weights, n)


def _highest(graph: Graph, X: str, n: int, values: Values) -> Answer:
    scores = decisions(graph, values["machines"], X)
    if (weights := values.get("calibration")) is None:
        return _tempered(graph, scores, values)
    centred = graph("Sub", scores, graph("Div", graph.sum(scores, 1, keep=True), float(n)))
    spread = graph("Sqrt", graph("Div", graph.sum(graph("Mul", centred, centred), 1, keep=True), float(n)))
    z = graph("Div", graph("Mul", centred, 3.0), graph("Add", spread, 1e-9))
    # Runtimes have no Asinh of doubles.
    asinh = graph("Log", graph("Add", z, graph("Sqrt", graph("Add", graph("Mul", z, z), 1.0))))
    return _calibrated(graph, _best(graph, scores), [scores, asinh], weights, n)


def _code(graph: Graph, X: str, n: int, values: Values) -> Answer:
    """A class's score is minus its mean hinge loss."""
    outputs, code = decisions(graph, values["machines"], X), values["code"]
    share = code.T / np.count_nonzero(code, axis=1)
    losses = [
        graph("MatMul", graph("Max", graph(step, 1.0, outputs), 0.0), -np.maximum(side * share, 0))
        for step, side in (("Sub", 1), ("Add", -1))
    ]
    return _tempered(graph, graph("Add", *losses), values)


def _tree(graph: Graph, X: str, n: int, values: Values) -> Answer:
    """A class loses a point or two at the machine that leaves its group behind, and one at each later machine."""
    outputs = decisions(graph, values["machines"], X)
    scores = graph("Mul", graph.columns(outputs, 0, 1), np.zeros(n))
    for number, sides in enumerate(values["sides"]):
        output, first = graph.columns(outputs, number, number + 1), int((sides != 0).argmax())
        is_left = graph("Where", graph("GreaterOrEqual", output, 0.0), 1.0 * (sides < 0), 1.0 * (sides > 0))
        losses = graph("Mul", is_left, graph("Add", graph("Tanh", graph("Abs", output)), 1.0))
        lowered = graph("Sub", graph("Add", scores, graph("Sign", scores)), losses)
        scores = graph("Where", graph("Equal", graph.columns(scores, first, first + 1), 0.0), lowered, scores)
    return _tempered(graph, scores, values)


def _shares(graph: Graph, X: str, n: int, values: Values) -> Answer:
    fractions = shares(graph, values["machines"], X)
    if (weights := values.get("calibration")) is None:
        return Answer(_best(graph, fractions), fractions)
    evidence = [graph("Log", graph("Add", fractions, _LEAST_SHARE)), fractions]
    return _calibrated(graph, _best(graph, fractions), evidence, weights, n)


def _coupling(graph: Graph, X: str, n: int, values: Values) -> Answer:
    probabilities = _coupled(graph, margins(graph, values["machines"], X, n), values["sigmoids"], n)
    return Answer(_best(graph, probabilities), probabilities)


def _votes(graph: Graph, X: str, n: int, values: Values) -> Answer:
    table, position = margins(graph, values["machines"], X, n), np.argsort(values["order"])
    if values["ties"] == "first":  # A margin of exactly 0 is then a vote for the later class.
        drawn = graph("And", graph("Equal", table, 0.0), position[:, None] > position)
        wins = graph("Cast", graph("Or", graph("Greater", table, 0.0), drawn), to=DOUBLE)
        scores = graph("Sub", graph.sum(wins, 2), position / (2 * n))
    else:
        totals = graph.sum(graph("Min", table, 0.0) if values["ties"] == "lost" else table, 2)
        tiebreak = graph("Div", totals, graph("Mul", graph("Add", graph("Abs", totals), 1.0), 5.0))
        scores = graph("Add", graph("Mul", graph.sum(graph("Sign", table), 2), 0.5), tiebreak)
    return _pairwise(graph, _best(graph, scores), table, n, values)


def _coupled(graph: Graph, table: str, sigmoids: np.ndarray, n: int) -> str:
    """Couple the pairs as `mcframe.calibration.couple` does: p is proportional to (Q + 11ᵀ)⁻¹ 1."""
    slopes = antisymmetric(sigmoids[0], n) * antisymmetric(np.ones(sigmoids.shape[1]), n)
    logits = graph("Add", graph("Mul", table, slopes), antisymmetric(sigmoids[1], n))
    chances = graph("Div", 1.0, graph("Add", graph("Exp", graph("Neg", logits)), 1.0))
    wins = graph("Mul", graph("Min", graph("Max", chances, _LEAST_CHANCE), 1 - _LEAST_CHANCE), 1 - np.eye(n))
    losses = graph("Transpose", wins, perm=[0, 2, 1])
    diagonal = graph("Mul", graph.sum(graph("Mul", losses, losses), 2, keep=True), np.eye(n))
    Q = graph("Sub", diagonal, graph("Mul", wins, losses))
    # ONNX has no solver of linear systems. This matrix is positive definite, so elimination needs no pivoting.
    system = graph("Add", graph("Concat", Q, graph("Mul", graph.columns(Q, 0, 1, axis=2), 0.0), axis=2), 1.0)
    for step in range(n):
        column, rest = graph.columns(system, 0, 1, axis=2), graph.columns(system, 1, n + 1, axis=2)
        row = graph("Div", graph.columns(rest, step, step + 1), graph.columns(column, step, step + 1))
        system = graph("Sub", rest, graph("Mul", graph("Sub", column, np.eye(n)[:, [step]]), row))
    p = graph("Max", graph("Squeeze", system, [2]), 1e-15)
    return graph("Div", p, graph.sum(p, 1, keep=True))


class _Matches:
    """Plays matches between positions in the class order, given as arrays of shape (rows, matches)."""

    def __init__(self, graph: Graph, X: str, n: int, values: Values) -> None:
        self.graph, self.n, self.order = graph, n, np.asarray(values["order"])
        self.values, self.margins = values, margins(graph, values["machines"], X, n)
        table = graph("Flatten", self.margins, axis=1)
        self.table = graph("Gather", table, np.ravel(self.order[:, None] * n + self.order), axis=1)

    def each_row(self, positions: Any) -> str:
        """Repeat some positions for every row."""
        return self.graph("Expand", [positions], self.graph("Shape", self.graph.columns(self.table, 0, 1)))

    def first_wins(self, first: str, second: str) -> str:
        """Return where the first side wins, as it does at a margin of 0."""
        cells = self.graph("Add", self.graph("Mul", first, self.n), second)
        return self.graph("GreaterOrEqual", self.graph("GatherElements", self.table, cells, axis=1), 0.0)

    def answer(self, winner: str) -> Answer:
        """Turn one position a row into the class."""
        best = self.graph("Gather", self.order, self.graph("Squeeze", winner, [1]))
        return _pairwise(self.graph, best, self.margins, self.n, self.values)


def _ddag(graph: Graph, X: str, n: int, values: Values) -> Answer:
    """The first class of a list plays the last, and the loser leaves."""
    matches = _Matches(graph, X, n, values)
    first = matches.each_row([0])
    for length in range(n - 1, 0, -1):
        first = graph("Where", matches.first_wins(first, graph("Add", first, length)), first, graph("Add", first, 1))
    return matches.answer(first)


def _adag(graph: Graph, X: str, n: int, values: Values) -> Answer:
    """A knock-out, first against last, with all the byes in the first round and for the middle of the list."""
    matches = _Matches(graph, X, n, values)
    field, size = matches.each_row(range(n)), n
    for going_on in 2 ** np.arange((n - 1).bit_length())[::-1]:
        games = np.arange(size - going_on)
        first, last = (graph("Gather", field, side, axis=1) for side in (games, size - 1 - games))
        winners = graph("Where", matches.first_wins(first, last), first, last)
        field, size = graph("Concat", winners, graph.columns(field, games.size, going_on), axis=1), going_on
    return matches.answer(field)


RULES: dict[str, Callable[[Graph, str, int, Values], Answer]] = {
    "highest": _highest,
    "code": _code,
    "tree": _tree,
    "shares": _shares,
    "votes": _votes,
    "coupling": _coupling,
    "ddag": _ddag,
    "adag": _adag,
}
