"""Jackson's iris protocol: the splits, and the classifiers fitted on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcframe
from mcframe.runtime.arrays import Array

_TRAINING_ROWS = 120
_VALIDATION_ROWS = 40


@dataclass(frozen=True, eq=False)
class IrisSplit:
    """Training and held-out flowers, on the two principal components of the training flowers."""

    X: Array
    y: Array
    X_test: Array
    y_test: Array
    #: The four measurements of the training flowers.
    measurements: Array

    def fit(self, theta: float | None, gamma: float) -> Any:
        """The multiclass SVM with kernel densities; or, with no theta, the Bayes classifier."""
        strategy, options = ("parzen", {}) if theta is None else ("kernel-density", {"theta": theta, "priors": False})
        return mcframe.make(strategy, gamma=gamma, n_jobs=1, **options).fit(self.X, self.y)

    def measure(self, theta: float | None, gamma: float) -> tuple[int, float, float]:
        """The support count, and the accuracies on the training and on the held-out flowers."""
        model = self.fit(theta, gamma)
        train, test = (np.mean(model.predict(X) == y) for X, y in ((self.X, self.y), (self.X_test, self.y_test)))
        return model.support_.size, float(train), float(test)

    def partitions(self, count: int, seed: int) -> list["IrisSplit"]:
        """Table 1's partitions of the training flowers: 80 to train and 40 to validate."""
        cuts = StratifiedShuffleSplit(count, test_size=_VALIDATION_ROWS, random_state=seed).split(self.X, self.y)
        return [IrisSplit(self.X[a], self.y[a], self.X[b], self.y[b], self.measurements[a]) for a, b in cuts]


def iris_splits(count: int, seed: int) -> list[IrisSplit]:
    """Random splits with 40 flowers of each species to train, and 10 to test."""
    data = mcframe.read("iris")
    splits = []
    for train, test in StratifiedShuffleSplit(count, train_size=_TRAINING_ROWS, random_state=seed).split(
        data.X, data.y
    ):
        projection = make_pipeline(StandardScaler(), PCA(2)).fit(data.X[train])
        X = projection.transform(data.X)
        splits.append(IrisSplit(X[train], data.y[train], X[test], data.y[test], data.X[train]))
    return splits
