"""Why a row got its class: what each column or word adds to the margin between that class and its rival.

A column's effect is how far the margin falls when it alone takes the rival's mean value, and a word's when it is left
out. For linear machines the effects and the margin that is left without them all sum to the whole margin.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.gram import Gram
from mcframe.engine.kernels.transform import squared_norms
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.machines import KernelMachines, LinearMachines
from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.prediction.predict import over_blocks
from mcframe.engine.training.fit import Fit
from mcframe.model.decisions import landmarks_of
from mcframe.model.held_out import Landmarks
from mcframe.model.inputs import require_finite
from mcframe.model.model_columns import ModelColumns
from mcframe.model.preprocessing import Preprocessor
from mcframe.plugin.kernel import DistanceKernel, MappedKernel
from mcframe.plugin.strategy import PairwiseStrategy, formula_of
from mcframe.reading.costs import least_costly
from mcframe.reading.features import Feature
from mcframe.runtime.arrays import Array, Rows, dense
from mcframe.runtime.errors import UnsupportedError

_NEIGHBOURS = 3


def explain(fit: Fit, columns: ModelColumns, rows: Rows) -> Iterator[dict[str, Any]]:
    """Explain each of some rows, which are in the form of `Dataset.X`."""
    if fit.kernel and (fit.kernel.precomputed or fit.kernel.takes_objects):
        raise UnsupportedError("This model's kernel takes no columns of numbers, so none can be said to have decided.")
    if not rows.shape[0]:
        return
    X, landmarks, labels = require_finite(columns.encode(rows)), landmarks_of(fit, columns), fit.classes.tolist()
    ranks = fit.probabilities(X) if fit.strategy.has_probabilities else fit.scores(X)
    winners = fit.predict(X) if columns.costs is None else least_costly(ranks, columns.costs.among(fit.classes))
    for i, winner in enumerate(winners.tolist()):
        rival = int(max(fit.trained_classes[fit.trained_classes != winner], key=ranks[i].__getitem__))
        x, cells = X[i : i + 1], rows[[i]].toarray()[0] if sparse.issparse(rows) else rows[i]
        items, changes = _changes(columns, cells, x, _mean_of(landmarks, rival, columns.encoding, x))
        margin, base, effects = _effects(fit, winner, rival, x, changes)
        reasons = [items[k] | {"effect": float(effects[k])} for k in np.argsort(-effects, kind="stable") if effects[k]]
        chances = ranks[i, [winner, rival]].tolist() if fit.strategy.has_probabilities else [None, None]
        yield {
            "predicted": labels[winner],
            "probability": chances[0],
            "rival": labels[rival],
            "rival_probability": chances[1],
            "margin": margin,
            "base": base,
            "reasons": reasons,
            "nearest": _nearest(fit, landmarks, x),
        }


def _mean_of(landmarks: Landmarks | None, label: int, encoding: Preprocessor | None, x: Rows) -> Array:
    """Return the encoded row that columns are measured from. It has no terms of a text, nor of any sparse row."""
    mean = np.zeros(x.shape[1])
    width = mean.size - sum(text.width for text in encoding.texts) if encoding else mean.size
    is_table = not sparse.issparse(x) or (encoding and (encoding.texts or encoding.indicator_codes.size))
    if width and is_table and landmarks and landmarks.labels is not None and (landmarks.labels == label).any():
        mean[:width] = landmarks.X[landmarks.labels == label].mean(axis=0)[:width]
    return mean


def _changes(columns: ModelColumns, cells: Array, x: Rows, mean: Array) -> tuple[list[dict[str, Any]], Rows]:
    """List the columns and words of a row, and give a sparse row for each: what it adds to the encoded row."""
    own, features = columns.encoding, columns.features
    moves, metric = dense(x)[0] - mean, own.metric if own else None
    moves = moves if metric is None else np.linalg.lstsq(metric.T, moves)[0]
    sources = np.arange(len(features))
    if own:
        sources = np.concatenate([own.numeric, own.indicator_columns, own.cycle_columns, own.cycle_columns])
    (moved,) = moves[: sources.size].nonzero()
    listed, owners = np.unique(sources[moved], return_inverse=True)
    items = [{"column": features[j].name, "value": _value(features[j], cells[j])} for j in listed.tolist()]
    parts, start = [sparse.csr_array((moves[moved], (owners, moved)), (listed.size, moves.size))], sources.size
    for text in (text for text in (own.texts if own else ()) if text.width):
        words, shares = text.by_words(cells[text.column])
        items += [{"column": features[text.column].name, "word": word} for word in words]
        parts.append(sparse.csr_array((shares.data, shares.indices + start, shares.indptr), (len(words), moves.size)))
        start += text.width
    changes = sparse.vstack(parts, "csr")
    return items, changes if metric is None else sparse.csr_array(changes @ metric)


def _value(feature: Feature, cell: float) -> Any:
    """Write a cell as the user knows it. A missing one is None."""
    if np.isnan(cell):
        return None
    if feature.categories is not None:
        return (*feature.categories, "(unseen)")[int(cell)]
    if feature.kind == "date":
        day, _, time = str(np.datetime64(round(cell * 86_400), "s")).partition("T")
        return time if 0 <= cell < 1 else day if time == "00:00:00" else f"{day} {time}"
    return f"{cell * 100:g}%" if feature.unit == "%" else f"{cell:.12g} {feature.unit}" if feature.unit else float(cell)


def _contrast(fit: Fit, first: int, second: int) -> KernelMachines | LinearMachines | None:
    """Return the one machine that is positive where the first class beats the second, if the strategy has one."""
    strategy, (a, b) = fit.strategy, fit.trained_classes.searchsorted([first, second])
    rule, values = formula_of(strategy) or ("", {})
    machines = strategy.machines_ if isinstance(strategy, PairwiseStrategy) else values.get("machines")
    if not isinstance(machines, KernelMachines | LinearMachines):
        return None
    if isinstance(strategy, PairwiseStrategy) or (rule == "highest" and len(machines) == 1):
        low, high = pairs_of(fit.trained_classes.size)
        signs = 1.0 * ((low == a) & (high == b)) - ((low == b) & (high == a))
    elif rule == "highest":
        signs = 1.0 * (np.arange(len(machines)) == a) - (np.arange(len(machines)) == b)
    else:
        return None
    (own,), bias = signs.nonzero(), np.array([signs @ machines.biases])
    if isinstance(machines, LinearMachines):
        return LinearMachines((signs[own] @ machines.weights[own])[None], bias)
    (used,) = (coefficients := signs[own] @ machines.coefficients[own]).nonzero()
    return KernelMachines(machines.kernel, machines.vectors[used], coefficients[None, used], bias, machines.centre)


def _effects(fit: Fit, winner: int, rival: int, x: Rows, changes: Rows) -> tuple[float, float, Array]:
    """Return the margin, the margin without any of the changes, and what each of them adds to it."""
    machine = _contrast(fit, winner, rival)
    steps = sparse.vstack([sparse.csr_array(x.shape), changes.sum(axis=0)[None], changes], "csr")

    def margins(some: Rows) -> Array:
        rows = sparse.vstack([x] * some.shape[0], "csr") - some if sparse.issparse(x) else x - some.toarray()
        if machine:
            return Batch(rows).decisions(machine)[:, 0]
        scores = fit.scores(rows)
        return scores[:, winner] - scores[:, rival]

    if isinstance(machine, KernelMachines) and isinstance(machine.kernel, DistanceKernel) and isinstance(x, np.ndarray):
        # Each distance moves by a product with the change, which is far less work than all the distances anew.
        gaps = x - (0 if machine.centre is None else machine.centre) - machine.vectors
        distances = squared_norms(gaps) - 2 * (steps @ gaps.T) + squared_norms(steps)[:, None]
        found = machine.kernel.profile(np.abs(distances)) @ machine.coefficients.toarray()[0] + machine.biases
    else:
        found = over_blocks(margins, steps, 256)
    return float(found[0]), float(found[1]), found[0] - found[2:]


def _nearest(fit: Fit, landmarks: Landmarks | None, x: Rows) -> list[dict[str, Any]]:
    """List the nearest training rows that the model keeps. A kernel that has learnt what matters is the judge."""
    if not landmarks or landmarks.labels is None or landmarks.rows is None:
        return []
    distances, which = (own[0] for own in landmarks.squared_distances(x, _NEIGHBOURS))
    if isinstance(kernel := fit.kernel, MappedKernel) and not sparse.issparse(x):
        every = kernel.diagonal(x) + kernel.diagonal(landmarks.X) - 2 * Gram.between(kernel, x, landmarks.X)[0]
        distances = every[which := every.argsort(kind="stable")[:_NEIGHBOURS]].clip(0)
    return [
        {
            "row": int(landmarks.rows[k]) + 1,
            "label": fit.classes.tolist()[landmarks.labels[k]],
            "distance": float(own**0.5),
        }
        | ({"text": landmarks.texts[k]} if landmarks.texts else {})
        for k, own in zip(which, distances, strict=True)
    ]
