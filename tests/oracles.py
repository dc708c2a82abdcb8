"""What tests compare against, written from the definitions and sharing no code with the product."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import MinMaxScaler

import mcframe
from mcframe.plugin.registry import registry

STRATEGIES = sorted({entry.name for entry in registry().entries["strategy"].values()})
DENSITY = ["kernel-density", "parzen", "scatter"]
#: These draw random rows, take only rbf, and solve no dual problem.
CHOSEN_SIZE = ["best-subset", "rbf-network"]
EXACT = [name for name in STRATEGIES if name not in CHOSEN_SIZE]
MARGIN = [name for name in EXACT if name not in DENSITY]
JOINT = ["crammer-singer", "weston-watkins"]


def blobs(n_classes=4, rows=25, features=3, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(n_classes), rows))
    return 2 * rng.normal(size=(n_classes, features))[y] + spread * rng.normal(size=(y.size, features)), y


def letter():
    """The customary split, in [−1, 1] by the training rows: X, y, and then the test set's."""
    data = mcframe.read("letter")
    X = MinMaxScaler((-1, 1)).fit(data.X[:16000]).transform(data.X)
    return X[:16000], data.y[:16000], X[16000:], data.y[16000:]


def kernel_matrix(name, X, Y, gamma=1.0, degree=3, coef0=None):
    if name == "rbf":
        return np.exp(-gamma * cdist(X, Y, "sqeuclidean"))
    if name == "linear":
        return X @ Y.T
    if name == "poly":
        return (gamma * X @ Y.T + (1 if coef0 is None else coef0)) ** degree
    return np.tanh(gamma * X @ Y.T + (coef0 or 0))


def quadratic_term(K, groups, coupling):
    return K * np.where(groups[:, None] == groups, 1.0, coupling)


def violation(Q, groups, upper, alpha):
    """The steepest descent of any feasible move: a pair in one group, or a row of every group up or down."""
    sums = np.bincount(groups, alpha)
    assert ((alpha >= 0) & (alpha <= upper)).all()
    assert np.ptp(sums) <= 1e-7 * sums.max()
    slope = Q @ alpha - 1
    lowest = np.array([slope[(groups == g) & (alpha < upper)].min(initial=np.inf) for g in range(sums.size)])
    highest = np.array([slope[(groups == g) & (alpha > 0)].max(initial=-np.inf) for g in range(sums.size)])
    return max((highest - lowest).max(), -2 * lowest.mean(), 2 * highest.mean())
