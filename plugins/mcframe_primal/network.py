"""Training a network of Gaussian units by Adam on mini-batches: scores = exp(−gamma ‖x − Z‖²) B + b, with softmax loss.

Rows are measured in units of the first gamma's width, so that the same rates suit any data.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

import mcframe

_BATCH_ROWS = 256
#: The rows that are seen in all, within these limits on the epochs; and the fewest steps, for small data.
_ROWS_SEEN, _EPOCHS, _FEWEST_STEPS = 4.5e6, (3, 30), 300
#: The rates suit this many rows. With more there is less to overfit and more steps to take, so they and the noise fall.
_USUAL_ROWS = 16_000
#: The held-out rows are scored this many times. After so many checks without a better loss, training winds down.
_CHECKS, _PATIENCE = 30, 10
#: A smaller unit would be subnormal in the products, which is a hundred times slower.
_LEAST_EXPONENT = -30

#: Takes row numbers, and gives those rows in single precision and in the network's units.
RowReader = Callable[[np.ndarray], np.ndarray]


class Network(NamedTuple):
    """Views of one flat array of parameters, or of their gradient."""

    vectors: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    log_gamma: np.ndarray
    flat: np.ndarray

    @classmethod
    def zeros(cls, shape: tuple[int, ...], n_classes: int) -> "Network":
        """Allocate a network whose vectors have this shape."""
        n_vectors, n_features = shape
        ends = np.cumsum([n_vectors * n_features, n_vectors * n_classes, n_classes, 1])
        flat = np.zeros(ends[-1], np.float32)
        vectors, weights, biases, log_gamma = np.split(flat, ends[:-1])
        return cls(vectors.reshape(n_vectors, -1), weights.reshape(n_vectors, -1), biases, log_gamma, flat)

    def exponents(self, X: np.ndarray) -> np.ndarray:
        """Return −gamma ‖x − z‖² for each row and vector."""
        gamma, Z = math.exp(self.log_gamma[0]), self.vectors
        values = X @ (2 * gamma * Z).T
        _finish_exponents(values, gamma * np.einsum("ij,ij->i", X, X), gamma * np.einsum("ij,ij->i", Z, Z))
        return values

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Return the logits."""
        return np.exp(self.exponents(X)) @ self.weights + self.biases


@mcframe.compiled
def _finish_exponents(values: np.ndarray, by_row: np.ndarray, by_vector: np.ndarray) -> None:
    least, zero = np.float32(_LEAST_EXPONENT), np.float32(0)
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            value = values[i, j] - by_row[i] - by_vector[j]
            value = value if value > least else least
            values[i, j] = value if value < zero else zero


def gradient_of(network: Network, X: np.ndarray, labels: np.ndarray, shares: np.ndarray, out: Network) -> None:
    """Write the gradient of the log loss, in which each row has its share."""
    exponents = network.exponents(X)
    units = np.exp(exponents)
    errors = scipy.special.softmax(units @ network.weights + network.biases, axis=1)
    errors[np.arange(labels.size), labels] -= 1
    errors *= shares[:, None]
    errors[np.abs(errors) < 1e-12] = 0
    out.weights[:], out.biases[:] = units.T @ errors, errors.sum(axis=0)
    units *= errors @ network.weights.T
    out.log_gamma[0] = np.vdot(units, exponents)
    out.vectors[:] = 2 * math.exp(network.log_gamma[0]) * (units.T @ X - units.sum(axis=0)[:, None] * network.vectors)


@mcframe.compiled
def _adam_step(flat: np.ndarray, gradient: np.ndarray, moments: np.ndarray, rates: np.ndarray, factor: float) -> None:
    real = np.float32
    for j in range(flat.size):
        slope = gradient[j] if abs(gradient[j]) > real(1e-15) else real(0)
        moments[0, j] = real(0.9) * moments[0, j] + real(0.1) * slope + real(1e-30)
        moments[1, j] = real(0.99) * moments[1, j] + real(0.01) * slope * slope + real(1e-30)
        flat[j] -= real(factor) * rates[j] * moments[0, j] / (math.sqrt(moments[1, j]) + real(1e-8))


class Training:
    """One run, which changes the network in place."""

    def __init__(
        self, network: Network, read: RowReader, labels: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.network, self.read, self.labels, self.rng = network, read, labels, rng
        self.weights = (weights / weights.mean()).astype(np.float32)

    def run(self, rows: np.ndarray, held_out: np.ndarray, epochs: int | None) -> int:
        """Train on some rows, keep the network that did best on the others, and return the steps taken."""
        network, each_epoch = self.network, -(-rows.size // _BATCH_ROWS)
        usual = max(_FEWEST_STEPS, round(np.clip(_ROWS_SEEN / rows.size, *_EPOCHS)) * each_epoch)
        planned = end = usual if epochs is None else epochs * each_epoch
        gradient, rates = (Network.zeros(network.vectors.shape, network.biases.size) for _ in range(2))
        moments, noise = np.zeros((2, network.flat.size), np.float32), self._set_rates(rates, rows)
        best, least_loss, stale, level, step = (-1.0, network.flat.copy()), np.inf, 0, 1.0, 0
        while step < end:
            mcframe.raise_if_cancelled()
            if step % each_epoch == 0:
                batches = np.array_split(self.rng.permutation(rows), each_epoch)
            batch, step = batches[step % each_epoch], step + 1
            X = self.read(batch)
            X += noise * math.exp(-network.log_gamma[0] / 2) * self.rng.standard_normal(X.shape, np.float32)
            gradient_of(network, X, self.labels[batch], self.weights[batch] / batch.size, gradient)
            # The rate warms up over the first twentieth, and then falls in a straight line to 0 at the end.
            level -= level / (end - step + 2)
            factor = min(1, 20 * step / planned) * level * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            _adam_step(network.flat, gradient.flat, moments, rates.flat, factor)
            if held_out.size and (step == end or step % -(-planned // _CHECKS) == 0):
                accuracy, loss = self._judge(held_out)
                # A later network has seen more, so it must be clearly worse to lose.
                if accuracy >= best[0] - math.sqrt(accuracy * (1 - accuracy) / held_out.size):
                    best = max(accuracy, best[0]), network.flat.copy()
                stale, least_loss = 0 if loss < least_loss else stale + 1, min(loss, least_loss)
                end = min(end, step + planned // 5) if stale == _PATIENCE else end
        if held_out.size:
            network.flat[:] = best[1]
        return step

    def _set_rates(self, rates: Network, rows: np.ndarray) -> float:
        """Fill in each parameter's rate, and return the noise that is added to the rows, in kernel widths."""
        plenty, unit = max(1.0, rows.size / _USUAL_ROWS), 1 / math.sqrt(rates.vectors.shape[1])
        # A score moves by the rate times the sum of the units, which is large where the kernel is wide.
        activity = float(np.exp(self.network.exponents(self.read(self.rng.choice(rows, 256)))).sum(axis=1).mean())
        rates.weights[:] = min(3.0, 60 / activity) * min(1.0, rows.size / _USUAL_ROWS) ** 0.5 / plenty**0.25
        rates.vectors[:], rates.biases[:], rates.log_gamma[:] = 0.05 * unit, 0.3, 0.01
        return 0.2 * unit / plenty

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Return the logits of these rows."""
        parts = np.array_split(rows, -(-rows.size // 1024))
        return np.vstack([self.network.scores(self.read(part)) for part in parts], dtype=float)

    def _judge(self, rows: np.ndarray) -> tuple[float, float]:
        """Return the accuracy and the log loss."""
        scores, labels, weights = self.scores(rows), self.labels[rows], self.weights[rows].astype(float)
        losses = scipy.special.logsumexp(scores, axis=1) - scores[np.arange(rows.size), labels]
        accuracy = np.average(scores.argmax(axis=1) == labels, weights=weights)
        return min(1.0, float(accuracy)), float(np.average(losses, weights=weights))
