"""Working set selection for the joint dual problem. ``alpha`` and ``gradient`` have one column for each class."""

import numpy as np

import mcframe


@mcframe.compiled
def kkt_violations(
    rows: np.ndarray, labels: np.ndarray, lower: np.ndarray, upper: np.ndarray, alpha: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """Return the KKT violation of each row. It is negative where a row satisfies its conditions by a margin."""
    out = np.empty(rows.size)
    for k, t in enumerate(rows):
        rising, highest = _rising(t, labels, upper, alpha, gradient), -np.inf
        for c in range(alpha.shape[1]):
            highest = max(highest, gradient[t, c] if c != rising and alpha[t, c] > lower[t] else -np.inf)
        out[k] = highest - gradient[t, rising]
    return out


@mcframe.compiled
def _rising(t: int, labels: np.ndarray, upper: np.ndarray, alpha: np.ndarray, gradient: np.ndarray) -> int:
    """Return, of the classes of row t that can rise, the one with the lowest gradient."""
    rising, lowest = labels[t], gradient[t, labels[t]] if alpha[t, labels[t]] < upper[t] else np.inf
    for c in range(alpha.shape[1]):
        if alpha[t, c] < 0 and gradient[t, c] < lowest:
            rising, lowest = c, gradient[t, c]
    return rising


@mcframe.compiled
def choose(
    rows: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    upper: np.ndarray,
    alpha: np.ndarray,
    gradient: np.ndarray,
    least: float,
    new_rows: int,
    room: int,
) -> np.ndarray:
    """Return a mask of variables, from the rows in this ``order``, whose blocks hold at most ``room`` kernel values.

    A row brings its free variables, and two new rivals for each that it has: classes at their bound, with a violation
    above ``least``. A lone row, which needs every class, so has them soon. At most ``new_rows`` rows are new.
    """
    n_classes = alpha.shape[1]
    chosen, sizes = np.zeros((rows.size, n_classes), np.bool_), np.zeros(n_classes, np.int64)
    for k in order:
        t, count = rows[k], 0
        label = labels[t]
        if alpha[t, label] == 0 and new_rows <= 0:
            continue
        for c in range(n_classes):
            chosen[k, c] = alpha[t, c] < (upper[t] if c == label else 0.0)
            count += chosen[k, c]
        floor = gradient[t, _rising(t, labels, upper, alpha, gradient)] + least
        for _ in range(2 * max(1, count - 1)):
            best, highest = -1, floor
            for turn in range(n_classes):  # Each row starts at another class, since at first all of them tie.
                c = (turn + t) % n_classes
                if gradient[t, c] > highest and not chosen[k, c]:
                    best, highest = c, gradient[t, c]
            if best < 0:
                break
            chosen[k, best] = True
        needed = count = 0
        for c in range(n_classes):
            count += chosen[k, c]
            needed += chosen[k, c] * (2 * sizes[c] + 1)
        taken = count > 1 and needed <= room
        for c in range(n_classes):
            chosen[k, c] &= taken
            sizes[c] += chosen[k, c]
        room, new_rows = room - taken * needed, new_rows - (taken and alpha[t, label] == 0)
    return chosen
