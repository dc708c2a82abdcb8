"""The five hooks. Each only announces classes by name; behaviour lives in the abstract classes."""

import pluggy

#: The entry-point group, and pluggy's project name.
GROUP = "mcframe"

hookspec = pluggy.HookspecMarker(GROUP)
#: Marks a plugin's function, such as ``mcframe_kernels``, as one of the hooks below.
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def mcframe_kernels() -> dict[str, type] | None:
    """Subclasses of `Kernel` by name. A class under several names is listed by the first."""


@hookspec
def mcframe_solvers() -> dict[str, type] | None:
    """Subclasses of `Solver` by name."""


@hookspec
def mcframe_classifiers() -> dict[str, type] | None:
    """Subclasses of `BinaryClassifier` by name."""


@hookspec
def mcframe_strategies() -> dict[str, type] | None:
    """Subclasses of `MulticlassStrategy` by name."""


@hookspec
def mcframe_exporters() -> dict[str, type] | None:
    """Subclasses of `Exporter` by name."""
