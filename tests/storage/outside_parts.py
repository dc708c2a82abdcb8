"""A third party's plugin, with no code for saving."""

import numpy as np

import mcframe


class Projected(mcframe.Kernel):
    """Fitted state in a kernel, and another component as a parameter."""

    def __init__(self, inner=None):
        self.inner = inner

    def resolve(self, X, weights):
        fitted = Projected(self.inner and self.inner.resolve(X, weights))
        fitted._spread = X.std(axis=0) + 1
        return fitted

    def __call__(self, X, Y):
        X, Y = X / self._spread, Y / self._spread
        return X @ Y.T + (self.inner(X, Y) if self.inner else 0)


class Centroids(mcframe.BinaryClassifier):
    __slots__ = ("means_",)
    uses_kernel = False

    def fit(self, task):
        self.means_ = {sign: task.X[task.signs == sign].mean(axis=0) for sign in (1, -1)}
        return self

    def decision_function(self, X):
        return np.linalg.norm(X - self.means_[-1], axis=1) - np.linalg.norm(X - self.means_[1], axis=1)


class Hoarder(mcframe.MulticlassStrategy):
    """Holds machines in containers, twice over, and whatever else it is told to."""

    def __init__(self, hoard=None):
        self.hoard = hoard

    def fit(self, workspace):
        classes = range(workspace.n_classes)
        self.each_ = [(c, workspace.train([([c], [o for o in classes if o != c])])) for c in classes]
        self.first_ = self.each_[0][1]
        self.kept_ = {"generator": np.random.default_rng(0)} if self.hoard == "generator" else None

    def scores(self, batch):
        return np.hstack([batch.decisions(machines) for _, machines in self.each_])


PARTS = {"kernel": ("projected", Projected), "classifier": ("centroids", Centroids), "strategy": ("hoarder", Hoarder)}


@mcframe.hookimpl
def mcframe_kernels():
    return dict([PARTS["kernel"]])


@mcframe.hookimpl
def mcframe_classifiers():
    return dict([PARTS["classifier"]])


@mcframe.hookimpl
def mcframe_strategies():
    return dict([PARTS["strategy"]])
