"""The checks of a kernel."""

import copy
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from mcframe.engine.kernels.profiles import evaluator_for
from mcframe.plugin.component import SearchContext
from mcframe.plugin.kernel import DistanceKernel, Kernel, ProfileKernel
from mcframe.runtime.arrays import Array, dense, holds_objects
from mcframe.runtime.jit import address_of
from mcframe.testing.subject import ComponentUnderTest, Rules, require, require_close

RULES = Rules()


def _has_formula(kernel: Kernel) -> bool:
    return not kernel.precomputed


def _prepared(
    subject: ComponentUnderTest, n_rows: int = 24, n_features: int = 5, scale: float = 1.0
) -> tuple[Any, Array]:
    """Return the kernel with its defaults fixed, and rows of the given scale.

    Some cells are 0, and one row is repeated.
    """
    random = np.random.default_rng(n_features)
    X = random.normal(size=(n_rows, n_features))
    X[:, 1:] *= random.random((n_rows, n_features - 1)) < 0.8
    X[-1] = X[0]
    X = subject.rows(X)
    return subject.fresh().resolve(X, np.ones(n_rows)), X if holds_objects(X) else scale * X


@RULES.add(
    "resolve",
    "resolve() returns a kernel and leaves self as it was",
    "Return `copy.copy(self).set_params(...)`: one kernel serves many training sets.",
)
def _resolve(subject: ComponentUnderTest) -> None:
    kernel, X = subject.fresh(), subject.sample().X
    resolved = kernel.resolve(X, np.ones(len(X)))
    require(isinstance(resolved, Kernel), f"resolve() returned {resolved!r}")
    for name, value in vars(kernel).items():
        require(value is vars(subject.original).get(name), f"resolve() set self.{name} to {value!r}")


@RULES.add(
    "shape",
    "kernel(X, Y) has a finite value for each row of X (down) and each row of Y (across)",
    "Return an array of shape (len(X), len(Y)), also for one row, for equal rows and for cells that are 0. "
    "If the kernel is only for non-negative rows, raise mcframe.InputError for others.",
    _has_formula,
)
def _shape(subject: ComponentUnderTest) -> None:
    for n_features in (5, 1):
        kernel, X = _prepared(subject, n_features=n_features)
        for shape in ((7, 3), (1, 4), (4, 1), (1, 1), (len(X), len(X))):
            values = kernel(X[: shape[0]], X[: shape[1]])
            require(np.shape(values) == shape, f"shape {np.shape(values)} for {shape[0]} and {shape[1]} rows")
            require(np.isfinite(values).all(), "a value that is NaN or infinite")


@RULES.add(
    "rows-untouched",
    "kernel(X, Y) leaves X and Y as they were",
    "Write `X = X * 2`, not `X *= 2`: these are the training rows themselves.",
    _has_formula,
)
def _rows_untouched(subject: ComponentUnderTest) -> None:
    kernel, X = _prepared(subject)
    left, right = copy.deepcopy(X), copy.deepcopy(X)
    before = joblib.hash([left, right])
    kernel(left, right)
    if holds_objects(X):
        require(joblib.hash([left, right]) == before, "other objects after the call than before")
        return
    require_close([left, right], [X, X], "in a row after the call", "before", 0)


@RULES.add(
    "symmetry",
    "k(x, y) = k(y, x)",
    "Treat X and Y alike, or return the mean of both directions.",
    _has_formula,
)
def _symmetry(subject: ComponentUnderTest) -> None:
    kernel, X = _prepared(subject)
    first, second = X[:9], X[9:]
    require_close(kernel(first.copy(), second.copy()), kernel(second, first).T, "for k(x, y)", "for k(y, x)")


@RULES.add(
    "blocking",
    "a value depends on its two rows alone, whatever block they come in",
    "Take no statistic from X or Y in __call__. Fix a default that depends on the data in resolve().",
    _has_formula,
)
def _blocking(subject: ComponentUnderTest) -> None:
    kernel, X = _prepared(subject)
    whole = kernel(X, X)
    for height, width in ((len(X), len(X)), (7, 5), (1, len(X)), (len(X), 1)):
        pieces = [
            [kernel(X[i : i + height], X[j : j + width]) for j in range(0, len(X), width)]
            for i in range(0, len(X), height)
        ]
        require_close(np.block(pieces), whole, f"in a block of {height} × {width}", "in the whole matrix")


@RULES.add(
    "diagonal",
    "diagonal(X) is k(x, x) for each row",
    "Correct diagonal(), or delete it: the default is always right.",
    lambda kernel: _has_formula(kernel) and type(kernel).diagonal is not Kernel.diagonal,
)
def _diagonal(subject: ComponentUnderTest) -> None:
    kernel, X = _prepared(subject)
    require_close(kernel.diagonal(X), np.diagonal(kernel(X, X)), "from diagonal()", "from kernel(X, X)")


@RULES.add(
    "positive-definite",
    "no Gram matrix has a negative eigenvalue, as positive_definite = True declares",
    "Set positive_definite = False. Solvers still work, and report a stationary point instead of an optimum.",
    lambda kernel: _has_formula(kernel) and kernel.positive_definite,
)
def _positive_definite(subject: ComponentUnderTest) -> None:
    for n_features in (1, 3, 10):
        for scale in (0.1, 1, 3):
            kernel, X = _prepared(subject, 60, n_features, scale)
            eigenvalues = np.linalg.eigvalsh(kernel(X, X))
            require(
                eigenvalues[0] >= -1e-6 * np.abs(eigenvalues).max(),
                f"an eigenvalue of {eigenvalues[0]:.3g} on 60 random rows of {n_features} features",
            )


@RULES.add(
    "density",
    "values are never negative and fall with distance, as density = True declares",
    "Set density = False. The density strategies then refuse the kernel, and all others take it.",
    lambda kernel: _has_formula(kernel) and kernel.density and not kernel.takes_objects,
)
def _density(subject: ComponentUnderTest) -> None:
    kernel, X = _prepared(subject)
    steps = np.concatenate([[0], np.geomspace(0.01, 30, 60)])
    for origin, direction in zip(X[:8], X[8:16], strict=True):
        values = kernel(origin[None], origin + steps[:, None] * direction)[0]
        require(values.min() >= 0, f"the value {values.min():.3g}")
        worst = np.diff(values).argmax()
        near, far = values[worst : worst + 2]
        require(far <= near + 1e-7 * values[0], f"{near:.6g}, and then {far:.6g} further along the same line")
        require(values[-1] < values[0], f"{values[0]:.6g} both near and far")


@RULES.add(
    "log-form",
    "log(X, Y) is the logarithm of kernel(X, Y)",
    "Correct log(), or log_profile() in a DistanceKernel.",
    lambda kernel: _has_formula(kernel) and kernel.density,
)
def _log_form(subject: ComponentUnderTest) -> None:
    kernel, X = _prepared(subject)
    last = {name: values[-1] for name, values in subject.searched_values(SearchContext(X)).items()}
    for own in kernel, subject.fresh().set_params(**last).resolve(X, np.ones(len(X))):
        require_close(np.exp(own.log(X, X)), own(X, X), "from exp(log(X, Y))", "from kernel(X, Y)")


@RULES.add(
    "sparse-rows",
    "CSR rows give the same values as dense ones, as takes_sparse = True declares",
    "Set takes_sparse = False. Sparse rows then arrive in small dense blocks.",
    lambda kernel: _has_formula(kernel) and kernel.takes_sparse,
)
def _sparse_rows(subject: ComponentUnderTest) -> None:
    kernel, X = _prepared(subject)
    values = dense(kernel(sparse.csr_array(X[:9]), sparse.csr_array(X)))
    require_close(values, kernel(X[:9], X), "from sparse rows", "from dense rows")


@RULES.add(
    "objects",
    "a list of objects trains and predicts, as takes_objects = True declares, also with an empty string among strings",
    "X and Y are flat arrays of the objects. If they are not strings, let examples() return some. "
    "Do not divide by the length of an empty one.",
    lambda kernel: kernel.takes_objects,
)
def _objects(subject: ComponentUnderTest) -> None:
    data = subject.sample()
    items = [*data.X[:-1], "" if isinstance(data.X[0], str) else data.X[-1]]
    kernel = subject.fresh().resolve(data.X, np.ones(len(items)))
    values = kernel(*[np.fromiter(items, object, len(items))] * 2)
    require(np.isfinite(values).all(), "a value that is NaN or infinite")
    expected = subject.model(kernel).set_params(kernel="precomputed").fit(values, data.y).decision_function(values)
    scores = subject.model(kernel).fit(items, data.y).decision_function(items)
    require_close(scores, expected, "from the list", "from the matrix of its kernel values", 1e-2)


@RULES.add(
    "fast-path",
    "profile(), and compiled_profile() if there is one, give the values of kernel(X, Y) in both precisions",
    "Do not override __call__. Mark the compiled function with @mcframe.compiled, and let it overwrite "
    "each element of `values` with what profile() gives for it.",
    lambda kernel: isinstance(kernel, ProfileKernel),
)
def _fast_path(subject: ComponentUnderTest) -> None:
    _fast_path_as_set(subject)
    # A compiled profile that ignores a parameter is right at that parameter's default.
    for name, values in subject.searched_values(SearchContext(subject.sample().X)).items():
        _fast_path_as_set(ComponentUnderTest("kernel", subject.fresh().set_params(**{name: values[0]})))


def _fast_path_as_set(subject: ComponentUnderTest) -> None:
    for scale in (0.1, 1, 3):
        kernel, X = _prepared(subject, scale=scale)
        if compiled := kernel.compiled_profile():
            address_of(compiled[0], np.float64)
        evaluator, plain = evaluator_for(kernel), kernel(X, X)
        # Rounding leaves a squared distance near 0 inexact, and a square root in the profile would magnify that.
        apart = ~(X[:, None] == X).all(axis=2) if isinstance(kernel, DistanceKernel) else np.ones(plain.shape, bool)
        for dtype, tolerance in ((np.float64, 1e-6), (np.float32, 2e-3)):
            fast = evaluator.block(evaluator.left(X, dtype), evaluator.right(X, dtype), np.empty(plain.shape, dtype))
            fast_name = f"by the fast path in {np.dtype(dtype).name}"
            require_close(np.where(apart, fast, plain), plain, fast_name, "from kernel(X, Y)", tolerance)
        require_close(evaluator.diagonal(X), np.diagonal(plain), "by the fast path for k(x, x)", "from kernel(X, Y)")
