"""An example plugin, with components of every kind."""

import mcframe
from mcframe_example.cauchy import Cauchy
from mcframe_example.laplacian import Laplacian
from mcframe_example.least_squares import LeastSquares
from mcframe_example.projected_gradient import ProjectedGradient
from mcframe_example.swiss import Swiss

__all__ = ["Cauchy", "Laplacian", "LeastSquares", "ProjectedGradient", "Swiss"]


@mcframe.hookimpl
def mcframe_kernels() -> dict[str, type]:
    return {"laplacian": Laplacian, "cauchy": Cauchy}


@mcframe.hookimpl
def mcframe_solvers() -> dict[str, type]:
    return {"projected-gradient": ProjectedGradient}


@mcframe.hookimpl
def mcframe_classifiers() -> dict[str, type]:
    return {"least-squares": LeastSquares}


@mcframe.hookimpl
def mcframe_strategies() -> dict[str, type]:
    return {"swiss": Swiss}
