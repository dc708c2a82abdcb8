"""Fitting a softmax of some kinds of evidence to held-out rows, by the least log loss."""

from typing import NamedTuple

import numpy as np
import scipy  # It loads a subpackage on first use, and predicting needs no optimiser.

from mcframe.runtime.errors import InputError

#: The fit sees about this many values of each kind at most, of at least so many rows.
_MOST_CELLS, _FEWEST_ROWS = 2**18, 1000
#: The coefficients of further inputs are shrunk to 0 with this strength, against a loss that is summed over cases.
_RIDGE = 5.0


class HeldOut(NamedTuple):
    """Rows that the machines which gave their evidence did not train on. There may be none."""

    #: Rows × classes × kinds.
    evidence: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    #: How many of the rows are independent: those of one group and one class are a single case.
    cases: int


def fit_softmax(held_out: HeldOut, inputs: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return w > 0 and B for the logits ``evidence @ w + inputs @ B``. The inputs are a matrix with a row for each."""
    evidence, labels, weights, cases = held_out
    if not np.isfinite(evidence).all():
        raise InputError(
            "The strategy gave a score that is not finite, to which no probabilities can be fitted: give an "
            "eliminated class a low score, not -inf."
        )
    n_rows, n_classes, n_kinds = evidence.shape
    inputs = np.empty((n_rows, 0)) if inputs is None else inputs
    if not n_rows:  # Nothing is known of new rows, so the first kind is taken as it is.
        return np.eye(n_kinds)[0], np.zeros((inputs.shape[1], n_classes))
    rows = np.random.default_rng(0).permutation(n_rows)[: max(_FEWEST_ROWS, _MOST_CELLS // n_classes)]
    values, inputs = np.ascontiguousarray(evidence[rows].T, dtype=float), inputs[rows]
    values -= values.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.square(values).mean(axis=1)).mean(axis=1)
    spread[spread == 0] = 1
    flat, shares = (values / spread[:, None, None]).reshape(n_kinds, -1), weights[rows] / weights[rows].sum()
    # One case's worth of doubt is spread over all classes, or faultless held-out rows would give certainty.
    doubt, ridge = 1 / (cases + 1), _RIDGE / min(cases, rows.size)
    targets = shares * ((1 - doubt) * (labels[rows] == np.arange(n_classes)[:, None]) + doubt / n_classes)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        B = point[n_kinds:].reshape(n_classes, -1)
        logits = (point[:n_kinds] @ flat).reshape(n_classes, -1) + B @ inputs.T
        logits -= logits.max(axis=0)
        powers = np.exp(logits)
        totals = powers.sum(axis=0)
        errors = powers * (shares / totals) - targets
        value = shares @ np.log(totals) - np.vdot(targets, logits) + ridge / 2 * np.vdot(B, B)
        return value, np.concatenate([flat @ errors.ravel(), (errors @ inputs + ridge * B).ravel()])

    is_weight = np.arange(n_kinds + n_classes * inputs.shape[1]) < n_kinds
    bounds = scipy.optimize.Bounds(np.where(is_weight, 1e-4, -np.inf), np.where(is_weight, 1e4, np.inf))
    found = scipy.optimize.minimize(loss, is_weight / n_kinds, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
    return found[:n_kinds] / spread, found[n_kinds:].reshape(n_classes, -1).T
