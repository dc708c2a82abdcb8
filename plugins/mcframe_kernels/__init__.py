"""The built-in kernels."""

import mcframe
from mcframe_kernels.dot import Linear, Polynomial, Tanh
from mcframe_kernels.precomputed import Precomputed
from mcframe_kernels.rbf import RBF

__all__ = ["RBF", "Linear", "Polynomial", "Precomputed", "Tanh"]


@mcframe.hookimpl
def mcframe_kernels() -> dict[str, type]:
    return {"rbf": RBF, "poly": Polynomial, "tanh": Tanh, "linear": Linear, "precomputed": Precomputed}
