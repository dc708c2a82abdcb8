import numpy as np
from scipy.spatial.distance import cdist

import mcframe


class Laplacian(mcframe.Kernel):
    """exp(−gamma ‖x − y‖₁)."""

    positive_definite = density = True

    def __init__(self, gamma: float = 0.25) -> None:
        self.gamma = gamma

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return np.exp(self.log(X, Y))

    def log(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return -self.gamma * cdist(X, Y, "cityblock")
