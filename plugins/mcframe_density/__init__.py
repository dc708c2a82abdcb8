"""Strategies that decide by weighted kernel densities of the classes, after Jackson (2022)."""

import mcframe
from mcframe_density.best_subset import BestSubset
from mcframe_density.strategies import KernelDensity, Parzen, Scatter

__all__ = ["BestSubset", "KernelDensity", "Parzen", "Scatter"]


@mcframe.hookimpl
def mcframe_strategies() -> dict[str, type]:
    return {"kernel-density": KernelDensity, "parzen": Parzen, "scatter": Scatter, "best-subset": BestSubset}
