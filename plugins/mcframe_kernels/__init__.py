"""The built-in kernels."""

import mcframe
from mcframe_kernels.dot import Linear, Polynomial, Precomputed, Tanh
from mcframe_kernels.rbf import RBF, Laplace
from mcframe_kernels.spectrum import Spectrum

__all__ = ["RBF", "Laplace", "Linear", "Polynomial", "Precomputed", "Spectrum", "Tanh"]


@mcframe.hookimpl
def mcframe_kernels() -> dict[str, type]:
    return {
        "rbf": RBF,
        "poly": Polynomial,
        "tanh": Tanh,
        "linear": Linear,
        "laplace": Laplace,
        "spectrum": Spectrum,
        "precomputed": Precomputed,
    }
