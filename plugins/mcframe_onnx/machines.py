"""The decision values of a model's machines. Kernel values are taken a block of vectors at a time, to bound memory."""

import functools
import itertools
from typing import Any

import numpy as np
from scipy import sparse

import mcframe
from mcframe_onnx.graph import Graph

#: The vectors of one block.
_BLOCK = 1024
#: The most relative error of a Gaussian kernel value, whose distance is taken as ‖x‖² + ‖y‖² − 2 x·y.
_ALLOWED_ERROR = 1e-7
_OF_DISTANCE = ("rbf", "laplace")
#: An ONNX file is one protocol buffer, which holds under 2 GB.
MOST_BYTES = 2 * 10**9


def refusal(what: str) -> mcframe.UnsupportedError:
    """Build the error for something that a graph cannot hold."""
    return mcframe.UnsupportedError(f"An ONNX graph cannot express {what}.")


def decisions(graph: Graph, machines: Any, X: str) -> str:
    """Return every machine's value, of shape (rows, machines)."""
    if (linear := _as_weights(machines)) is not None:
        # Rows far from 0 are centred first, so that the product does not cancel against the bias.
        centre = None if linear is machines else machines.centre
        X = X if centre is None else graph("Sub", X, centre)
        return graph("Add", graph("MatMul", X, _dense(linear.weights).T), machines.biases)
    kernel, coefficients = _Kernel(graph, machines, X), machines.coefficients.tocsc()
    sums = (graph("MatMul", kernel.values(block), _dense(coefficients[:, block]).T) for block in _blocks(machines))
    return functools.reduce(functools.partial(graph, "Add"), sums, graph("Add", _zeros(graph, X), machines.biases))


def margins(graph: Graph, machines: Any, X: str, n: int) -> str:
    """Return the values of pair machines, of shape (rows, n, n): above 0 where class i beats class j."""
    if _as_weights(machines) is not None or (table := machines.pair_coefficients()) is None:
        pairs = antisymmetric(np.arange(1, len(machines) + 1), n)
        values = graph("Gather", decisions(graph, machines, X), np.maximum(np.abs(pairs) - 1, 0).astype(int), axis=1)
        return graph("Mul", values, np.sign(pairs))
    # A class's vectors are in n − 1 machines only, so each class gives one row of a table of its parts in them.
    kernel, parts = _Kernel(graph, machines, X), []
    for own, (start, end) in enumerate(itertools.pairwise(machines.class_starts)):
        weights = np.insert(table[:, start:end], own, 0, axis=0).T * np.sign(np.arange(n) - own)
        part = graph("MatMul", kernel.values(slice(start, end)), weights) if end > start else None
        parts.append(graph("Unsqueeze", part or graph("Add", _zeros(graph, X), np.zeros(n)), [1]))
    joined = graph("Concat", *parts, axis=1)
    sums = graph("Sub", joined, graph("Transpose", joined, perm=[0, 2, 1]))
    return graph("Add", sums, antisymmetric(machines.biases, n))


def shares(graph: Graph, machines: Any, X: str) -> str:
    """Return each machine's fraction of the sum of all. Logarithms keep it exact far from every vector."""
    formula = machines.kernel.formula() if isinstance(machines, mcframe.KernelMachines) else None
    if not formula or formula[0] not in (*_OF_DISTANCE, "adaptive"):
        raise refusal("a density strategy with this kernel: use rbf or laplace")
    kernel, coefficients, peaks, sums = _Kernel(graph, machines, X), machines.coefficients.tocsc(), [], []
    if not coefficients.nnz:
        raise refusal("a model without support vectors: train it until it converges")
    for block in _blocks(machines):
        logarithms = kernel.logarithms(block)
        peaks.append(graph("ReduceMax", logarithms, [1]))
        values = graph("Exp", graph("Sub", logarithms, peaks[-1]))
        sums.append(graph("MatMul", values, _dense(coefficients[:, block]).T))
    highest = graph("Max", *peaks)
    parts = (
        graph("Mul", one, graph("Exp", graph("Sub", peak, highest))) for one, peak in zip(sums, peaks, strict=True)
    )
    total = functools.reduce(functools.partial(graph, "Add"), parts)
    return graph("Div", total, graph.sum(total, 1, keep=True))


def antisymmetric(by_pair: np.ndarray, n: int) -> np.ndarray:
    """Return the table that has each pair's number at [i, j] for i < j, and its negative at [j, i]."""
    table = np.zeros((n, n))
    table[np.triu_indices(n, 1)] = by_pair
    return table - table.T


def _as_weights(machines: Any) -> Any:
    """Return linear machines as weights, unless those would outnumber the vectors, as the pairs of many classes can."""
    if isinstance(machines, mcframe.LinearMachines):
        return machines
    return machines.as_linear() if len(machines) <= machines.vectors.shape[0] else None


def _blocks(machines: mcframe.KernelMachines) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, machines.vectors.shape[0], _BLOCK)]


def _zeros(graph: Graph, X: str) -> str:
    """Return one column of zeros, with the rows of X."""
    return graph("Mul", graph.columns(X, 0, 1), 0.0)


def _dense(matrix: Any) -> np.ndarray:
    _require_room(matrix.shape)
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _require_room(shape: tuple[int, ...]) -> None:
    if 8 * shape[0] * shape[1] > MOST_BYTES:
        raise refusal(f"a matrix of {shape[0]:,} × {shape[1]:,} numbers, which is over 2 GB: train a smaller model")


class _Kernel:
    """The kernel values between the rows and any block of the machines' vectors."""

    def __init__(self, graph: Graph, machines: mcframe.KernelMachines, X: str) -> None:
        self.graph, self.vectors = graph, machines.vectors
        self.name, self.numbers = machines.kernel.formula() or ("precomputed", {})
        if self.name not in ("precomputed", "linear", "poly", "tanh", "whitened", "adaptive", *_OF_DISTANCE):
            raise refusal(f"the kernel {self.name}: use a built-in kernel")
        _require_room(self.vectors.shape)
        is_centred = machines.centre is not None and machines.centre.any()
        self.X = graph("Sub", X, machines.centre) if is_centred else X
        if self.name == "adaptive":
            low, high = self.numbers["bounds"]
            self.X, self.vectors = graph("Min", graph("Max", self.X, low), high), _dense(self.vectors)
            near = graph("Transpose", graph("MatMul", self.X, _dense(self.numbers["coordinates"])))
            #: The city-block coordinates, of the rows as (coordinates, rows, 1) and of the vectors.
            self.near = graph("Unsqueeze", near, [2]), (self.vectors @ self.numbers["coordinates"]).T
        if "matrix" in self.numbers:
            matrix, centre = self.numbers["matrix"], _dense(self.vectors).mean(axis=0) * (self.name == "adaptive")
            self.X = graph("MatMul", graph("Sub", self.X, centre), matrix)
            self.vectors = (_dense(self.vectors) - centre) @ matrix
        if self.name in (*_OF_DISTANCE, "adaptive"):
            #: What multiplies the squared distance.
            self.rate = self.numbers.get("gamma", 1.0) ** (2 if self.name == "laplace" else 1)
            self.exponent = graph("Mul", graph.sum(graph("Mul", self.X, self.X), 1, keep=True), -self.rate)

    def values(self, block: slice) -> str:
        """Return the values, of shape (rows, vectors)."""
        graph, vectors = self.graph, _dense(self.vectors[block])
        if self.name == "precomputed":
            return graph("Gather", self.X, vectors[:, 0].astype(int), axis=1)
        if self.name in _OF_DISTANCE:
            return graph("Exp", self.logarithms(block))
        if self.name == "adaptive":
            return graph("Add", *(graph("Exp", term) for term in self._terms(block)))
        if self.name in ("linear", "whitened"):
            return graph("MatMul", self.X, vectors.T)
        inner = graph("Add", graph("MatMul", self.X, self.numbers["gamma"] * vectors.T), float(self.numbers["coef0"]))
        return graph("Tanh", inner) if self.name == "tanh" else graph("Pow", inner, float(self.numbers["degree"]))

    def logarithms(self, block: slice) -> str:
        """Return the logarithms of the values of a kernel of the distance."""
        if self.name != "adaptive":
            return self._of_distance(block)
        graph, terms = self.graph, self._terms(block)
        peak = graph("Max", *terms)
        return graph("Add", peak, graph("Log", graph("Add", *(graph("Exp", graph("Sub", one, peak)) for one in terms))))

    def _terms(self, block: slice) -> tuple[str, str]:
        """Return the logarithms of the adaptive kernel's two terms."""
        graph, share, far = self.graph, self.numbers["share"], self._of_distance(block)
        near = graph.city_block(self.near[0], self.near[1][:, block], self.numbers["caps"], graph("Mul", far, 0.0))
        return graph("Sub", np.log(share), near), graph("Add", np.log1p(-share), far)

    def _of_distance(self, block: slice) -> str:
        graph, vectors, gamma = self.graph, _dense(self.vectors[block]), self.rate
        own = -gamma * np.square(vectors).sum(axis=1)
        if 2.0**-52 * np.abs(own).max() > (1e-10 if self.name == "laplace" else _ALLOWED_ERROR):
            raise refusal(
                f"the kernel {self.name} on rows so far apart for its gamma, since their distances would be lost in "
                "rounding: scale the features, or remove the outliers"
            )
        squared = graph("Add", graph("Add", graph("MatMul", self.X, 2 * gamma * vectors.T), own), self.exponent)
        return graph("Neg", graph("Sqrt", graph("Abs", squared))) if self.name == "laplace" else squared
