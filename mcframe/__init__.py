"""Fast multiclass support vector machines, built from plugins, and an honest comparison of them.

>>> import mcframe
>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True)
>>> mcframe.make("adag", kernel="rbf", C=16).fit(X, y).predict(X[:2])
array([0, 0])
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Each name is imported on first use: scikit-learn and numba take over a second to load,
# and `mcframe --help` needs neither.
_HOMES = {
    "Batch": "engine.prediction.batch",
    "BinaryClassifier": "interfaces.classifier",
    "BinaryTask": "engine.training.tasks",
    "DistanceKernel": "interfaces.kernel",
    "DotKernel": "interfaces.kernel",
    "DualProblem": "engine.problems.dual",
    "Expansion": "interfaces.classifier",
    "Exporter": "interfaces.exporter",
    "GammaKernel": "interfaces.gamma",
    "Gram": "engine.kernels.gram",
    "InputError": "errors",
    "Kernel": "interfaces.kernel",
    "KernelMachines": "engine.prediction.machines",
    "Ladder": "interfaces.component",
    "LinearMachines": "engine.prediction.machines",
    "Matches": "engine.prediction.matches",
    "Model": "model",
    "ModelDescription": "interfaces.exporter",
    "MulticlassClassifier": "estimator.classifier",
    "MulticlassStrategy": "interfaces.strategy",
    "NuProblem": "engine.problems.nu",
    "NuProblemSet": "engine.problems.nu",
    "NuSVC": "svc.estimators",
    "PairwiseStrategy": "interfaces.strategy",
    "Problem": "engine.problems.problem",
    "ProblemSet": "engine.problems.problem_set",
    "Result": "comparison.result",
    "SVC": "svc.estimators",
    "FeatureScaler": "scaler",
    "SearchContext": "interfaces.component",
    "Solution": "engine.problems.solution",
    "SolutionSet": "engine.problems.solution",
    "Solver": "interfaces.solver",
    "TaskSet": "engine.training.tasks",
    "UnsupportedError": "errors",
    "Workspace": "engine.training.workspace",
    "adag_accuracy": "order_study.theory",
    "compare": "comparison.compare",
    "compiled": "runtime.jit",
    "ddag_accuracy": "order_study.theory",
    "exp": "runtime.jit",
    "export": "exporting.files",
    "fill_row": "engine.kernels.compiled.loops",
    "fit": "selection.fit_model",
    "hookimpl": "registry.hooks",
    "load": "storage.files",
    "make": "estimator.make",
    "orders": "order_study.study",
    "parallel_map": "runtime.threads",
    "plot": "plotting.regions",
    "raise_if_cancelled": "runtime.cancellation",
    "read": "data.read",
    "save": "storage.files",
    "scale_gamma": "interfaces.gamma",
    "scratch": "runtime.memory",
    "select_rows": "engine.kernels.compiled.loops",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from mcframe.comparison.compare import compare as compare
    from mcframe.comparison.result import Result as Result
    from mcframe.data.read import read as read
    from mcframe.engine.kernels.compiled.loops import fill_row as fill_row
    from mcframe.engine.kernels.compiled.loops import select_rows as select_rows
    from mcframe.engine.kernels.gram import Gram as Gram
    from mcframe.engine.prediction.batch import Batch as Batch
    from mcframe.engine.prediction.machines import KernelMachines as KernelMachines
    from mcframe.engine.prediction.machines import LinearMachines as LinearMachines
    from mcframe.engine.prediction.matches import Matches as Matches
    from mcframe.engine.problems.dual import DualProblem as DualProblem
    from mcframe.engine.problems.nu import NuProblem as NuProblem
    from mcframe.engine.problems.nu import NuProblemSet as NuProblemSet
    from mcframe.engine.problems.problem import Problem as Problem
    from mcframe.engine.problems.problem_set import ProblemSet as ProblemSet
    from mcframe.engine.problems.solution import Solution as Solution
    from mcframe.engine.problems.solution import SolutionSet as SolutionSet
    from mcframe.engine.training.tasks import BinaryTask as BinaryTask
    from mcframe.engine.training.tasks import TaskSet as TaskSet
    from mcframe.engine.training.workspace import Workspace as Workspace
    from mcframe.errors import InputError as InputError
    from mcframe.errors import UnsupportedError as UnsupportedError
    from mcframe.estimator.classifier import MulticlassClassifier as MulticlassClassifier
    from mcframe.estimator.make import make as make
    from mcframe.exporting.files import export as export
    from mcframe.interfaces.classifier import BinaryClassifier as BinaryClassifier
    from mcframe.interfaces.classifier import Expansion as Expansion
    from mcframe.interfaces.component import Ladder as Ladder
    from mcframe.interfaces.component import SearchContext as SearchContext
    from mcframe.interfaces.exporter import Exporter as Exporter
    from mcframe.interfaces.exporter import ModelDescription as ModelDescription
    from mcframe.interfaces.gamma import GammaKernel as GammaKernel
    from mcframe.interfaces.gamma import scale_gamma as scale_gamma
    from mcframe.interfaces.kernel import DistanceKernel as DistanceKernel
    from mcframe.interfaces.kernel import DotKernel as DotKernel
    from mcframe.interfaces.kernel import Kernel as Kernel
    from mcframe.interfaces.solver import Solver as Solver
    from mcframe.interfaces.strategy import MulticlassStrategy as MulticlassStrategy
    from mcframe.interfaces.strategy import PairwiseStrategy as PairwiseStrategy
    from mcframe.model import Model as Model
    from mcframe.order_study.study import orders as orders
    from mcframe.order_study.theory import adag_accuracy as adag_accuracy
    from mcframe.order_study.theory import ddag_accuracy as ddag_accuracy
    from mcframe.plotting.regions import plot as plot
    from mcframe.registry.hooks import hookimpl as hookimpl
    from mcframe.runtime.cancellation import raise_if_cancelled as raise_if_cancelled
    from mcframe.runtime.jit import compiled as compiled
    from mcframe.runtime.jit import exp as exp
    from mcframe.runtime.memory import scratch as scratch
    from mcframe.runtime.threads import parallel_map as parallel_map
    from mcframe.scaler import FeatureScaler as FeatureScaler
    from mcframe.selection.fit_model import fit as fit
    from mcframe.storage.files import load as load
    from mcframe.storage.files import save as save
    from mcframe.svc.estimators import SVC as SVC
    from mcframe.svc.estimators import NuSVC as NuSVC
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'mcframe' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(f"mcframe.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
