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


def ridge_fits(tasks, features):
    """For each task, the weights and the bias of ridge regression from these features of the rows to the signs."""
    fits = []
    for span in map(slice, tasks.starts[:-1], tasks.starts[1:]):
        rows, signs = features[tasks.rows[span]], tasks.signs[span]
        centred = rows - rows.mean(axis=0)
        weights = np.linalg.solve(centred.T @ centred + np.eye(rows.shape[1]), centred.T @ signs)
        fits.append((weights, signs.mean() - rows.mean(axis=0) @ weights))
    return map(np.array, zip(*fits, strict=True))


class Ridge(mcframe.BinaryClassifier):
    """Trains all its machines at once, as weights."""

    uses_kernel = False

    def fit_all(self, tasks):
        return mcframe.LinearMachines(*ridge_fits(tasks, tasks.X))


class SharedVectors(mcframe.BinaryClassifier):
    """Chooses eight vectors once for all its machines. They are means of rows, and belong to no class."""

    def fit_all(self, tasks):
        vectors = np.array([part.mean(axis=0) for part in np.array_split(tasks.X, 8)])
        return mcframe.KernelMachines(tasks.kernel, vectors, *ridge_fits(tasks, tasks.kernel(tasks.X, vectors)))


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
