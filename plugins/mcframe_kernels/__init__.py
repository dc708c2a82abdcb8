"""The built-in kernels."""

import mcframe
from mcframe_kernels.adaptive import Adaptive
from mcframe_kernels.auto import Auto
from mcframe_kernels.dot import Linear, Polynomial, Precomputed, Tanh
from mcframe_kernels.rbf import RBF, Laplace
from mcframe_kernels.spectrum import Spectrum
from mcframe_kernels.whitened import Whitened

__all__ = ["RBF", "Adaptive", "Auto", "Laplace", "Linear", "Polynomial", "Precomputed", "Spectrum", "Tanh", "Whitened"]


@mcframe.hookimpl
def mcframe_kernels() -> dict[str, type]:
    return {
        "auto": Auto,
        "adaptive": Adaptive,
        "whitened": Whitened,
        "rbf": RBF,
        "poly": Polynomial,
        "tanh": Tanh,
        "linear": Linear,
        "laplace": Laplace,
        "spectrum": Spectrum,
        "precomputed": Precomputed,
    }
