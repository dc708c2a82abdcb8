"""Fast multiclass support vector machines, built from plugins, and an honest comparison of them.

>>> import mcframe
>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True)
>>> mcframe.make("adag", kernel="rbf", C=16).fit(X, y).predict(X[:2])
array([0, 0])
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use: scikit-learn and numba take over a second to load,
# and `mcframe --help` needs neither.
_HOMES = {
    "Batch": "engine.batch",
    "BinaryClassifier": "interfaces.classifier",
    "BinaryTask": "engine.task",
    "DistanceKernel": "interfaces.kernel",
    "DotKernel": "interfaces.kernel",
    "DualProblem": "engine.problem",
    "Expansion": "interfaces.classifier",
    "Gram": "engine.gram",
    "InputError": "errors",
    "Kernel": "interfaces.kernel",
    "Ladder": "interfaces.component",
    "Matches": "engine.matches",
    "Model": "storage.model",
    "MulticlassClassifier": "estimator.classifier",
    "MulticlassStrategy": "interfaces.strategy",
    "PairwiseStrategy": "interfaces.strategy",
    "Result": "comparison.result",
    "SearchContext": "interfaces.component",
    "Solution": "interfaces.solver",
    "Solver": "interfaces.solver",
    "UnsupportedError": "errors",
    "Workspace": "engine.workspace",
    "adag_accuracy": "papers.theory",
    "compare": "comparison.compare",
    "compiled": "engine.jit",
    "ddag_accuracy": "papers.theory",
    "exp": "engine.jit",
    "fill_row": "engine.loops",
    "hookimpl": "registry.hooks",
    "load": "storage.files",
    "make": "estimator.make",
    "orders": "comparison.orders.study",
    "plot": "report.regions",
    "read": "data.read",
    "save": "storage.files",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from mcframe.comparison.compare import compare as compare
    from mcframe.comparison.orders.study import orders as orders
    from mcframe.comparison.result import Result as Result
    from mcframe.data.read import read as read
    from mcframe.engine.batch import Batch as Batch
    from mcframe.engine.gram import Gram as Gram
    from mcframe.engine.jit import compiled as compiled
    from mcframe.engine.jit import exp as exp
    from mcframe.engine.loops import fill_row as fill_row
    from mcframe.engine.matches import Matches as Matches
    from mcframe.engine.problem import DualProblem as DualProblem
    from mcframe.engine.task import BinaryTask as BinaryTask
    from mcframe.engine.workspace import Workspace as Workspace
    from mcframe.errors import InputError as InputError
    from mcframe.errors import UnsupportedError as UnsupportedError
    from mcframe.estimator.classifier import MulticlassClassifier as MulticlassClassifier
    from mcframe.estimator.make import make as make
    from mcframe.interfaces.classifier import BinaryClassifier as BinaryClassifier
    from mcframe.interfaces.classifier import Expansion as Expansion
    from mcframe.interfaces.component import Ladder as Ladder
    from mcframe.interfaces.component import SearchContext as SearchContext
    from mcframe.interfaces.kernel import DistanceKernel as DistanceKernel
    from mcframe.interfaces.kernel import DotKernel as DotKernel
    from mcframe.interfaces.kernel import Kernel as Kernel
    from mcframe.interfaces.solver import Solution as Solution
    from mcframe.interfaces.solver import Solver as Solver
    from mcframe.interfaces.strategy import MulticlassStrategy as MulticlassStrategy
    from mcframe.interfaces.strategy import PairwiseStrategy as PairwiseStrategy
    from mcframe.papers.theory import adag_accuracy as adag_accuracy
    from mcframe.papers.theory import ddag_accuracy as ddag_accuracy
    from mcframe.registry.hooks import hookimpl as hookimpl
    from mcframe.report.regions import plot as plot
    from mcframe.storage.files import load as load
    from mcframe.storage.files import save as save
    from mcframe.storage.model import Model as Model
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'mcframe' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"mcframe.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
