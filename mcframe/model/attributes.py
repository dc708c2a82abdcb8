"""The attributes of scikit-learn's SVMs that have a meaning for any strategy, worked out from a fit on demand."""

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines, LinearMachines
from mcframe.engine.training.fit import Fit
from mcframe.plugin.strategy import formula_of
from mcframe.runtime.arrays import Array, Rows, as_given


class SvmAttributes:
    """A mixin for an estimator with a ``fit_``. An attribute that its model lacks raises ``AttributeError``."""

    fit_: Fit

    @property
    def fit_status_(self) -> int:
        """0 if every problem converged, and else 1."""
        return int(self.fit_.status == "not converged")

    @property
    def n_iter_(self) -> Array:
        """The iterations of each binary machine; or one number, for a joint problem or a model that was loaded."""
        each = self.fit_.machine_iterations
        return np.array([self.fit_.iterations]) if each is None else each

    @property
    def n_support_(self) -> Array:
        """The number of support vectors in each class."""
        machines, counts = self._expansion("n_support_"), np.zeros(self.fit_.classes.size, np.int32)
        counts[self.fit_.trained_classes] = np.diff(np.asarray(machines.class_starts))
        return counts

    @property
    def support_vectors_(self) -> Rows:
        """The training rows at ``support_``, but for rounding."""
        machines = self._expansion("support_vectors_")
        if machines.kernel.precomputed or machines.support is None:
            raise AttributeError("support_vectors_ needs training rows, and this model was given none.")
        return as_given(machines.uncentred_vectors()[np.argsort(machines.support)])

    @property
    def coef_(self) -> Rows:
        """For linear machines, the weights of the features: one row per machine."""
        weights = self._linear("coef_").weights
        return weights.tocsr() if sparse.issparse(weights) else weights

    @property
    def intercept_(self) -> Array:
        """The biases that go with `coef_`."""
        return self._linear("intercept_").biases

    def _expansion(self, name: str) -> KernelMachines:
        machines = self.fit_.machines
        if len(machines) != 1 or not isinstance(machines[0], KernelMachines) or machines[0].class_starts is None:
            raise AttributeError(f"{name} needs one set of machines whose vectors are training rows.")
        return machines[0]

    def _linear(self, name: str) -> LinearMachines:
        """Return the machines; with two classes, one that is positive for the second, as `decision_function` is."""
        machines = (formula_of(self.fit_.strategy) or ("", {}))[1].get("machines")
        linear = machines.as_linear() if isinstance(machines, KernelMachines) else machines
        if not isinstance(linear, LinearMachines):
            raise AttributeError(f"{name} needs linear-svm or the linear kernel, and a strategy that has a formula.")
        if self.fit_.classes.size > 2:
            return linear
        signs = sparse.csr_array([[-1.0, 1.0][: len(linear)]])
        return LinearMachines(signs @ linear.weights, signs @ linear.biases)
