"""The default kernel, which takes the form that suits the shape of the rows."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe
from mcframe_kernels.adaptive import Adaptive
from mcframe_kernels.rbf import RBF
from mcframe_kernels.whitened import Whitened

_FORMS: dict[str, Any] = {"adaptive": Adaptive, "rbf": RBF, "whitened": Whitened}
#: From so many rows on, rbf is as accurate on a clean table and twice as fast, as it is on a wide one. Beyond the
#: second number it alone is quick.
_MANY_ROWS, _MOST_ROWS = 8000, 60_000
#: Beyond so many columns, and so many rows² × columns, the matrix products of rbf are several times as fast.
_WIDE, _MOST_WORK = 128, 2e10
#: A table is not clean if the first share of its columns says nothing of the class, or the second is of 0 and 1.
_IDLE_SHARE, _FEW_FLAGS = 0.25, 0.05
#: Spectra have at least so many columns, and the median correlation of neighbouring ones is at least this.
_SPECTRAL_COLUMNS, _SMOOTH = 30, 0.95
#: From so many columns on, rows of length 1 are embeddings or the terms of texts.
_EMBEDDING_COLUMNS = 16
#: Sparse rows of more columns than this are no table.
_MOST_CATEGORIES = 5000
_SAMPLE_ROWS = 2000


def forms_for(X: Any, labels: np.ndarray | None, n_rows: int) -> list[str]:
    """Return the forms that are worth trying for so many rows like these, the likeliest first."""
    rows, width = slice(None, None, 1 + X.shape[0] // _SAMPLE_ROWS), X.shape[1]
    if sparse.issparse(sample := X[rows]):
        # Rarely filled columns of 0 and 1 are a table's categories, and anything else is the terms of texts.
        rare = sample[:, np.flatnonzero(2 * (sample != 0).sum(axis=0) < sample.shape[0])]
        is_table = np.isin(rare.data, (0, 1)).all() and width <= _MOST_CATEGORIES
        return ["adaptive" if is_table and n_rows <= _MOST_ROWS else "rbf"]
    is_flag = ((sample == 0) | (sample == 1)).all(axis=0)
    if width >= _EMBEDDING_COLUMNS and not is_flag.all() and np.median(abs(np.square(sample).sum(axis=1) - 1)) < 0.02:
        return ["rbf"]  # Their own geometry is what they were made for.
    n_numbers = width - np.count_nonzero(is_flag)
    is_large = n_rows > _MOST_ROWS or (n_numbers > _WIDE and n_rows**2 * n_numbers > _MOST_WORK)
    is_spectral = n_numbers >= _SPECTRAL_COLUMNS and _smoothness(sample) >= _SMOOTH
    may_be_clean = n_rows >= _MANY_ROWS or (n_numbers > _WIDE and not is_spectral)
    if not is_large and may_be_clean and np.mean(is_flag & sample.any(axis=0)) < _FEW_FLAGS:
        is_large = labels is None or _idle_share(sample, labels[rows]) < _IDLE_SHARE
    return ["rbf" if is_large else "adaptive", *["whitened"] * bool(is_spectral)]


def _smoothness(X: np.ndarray) -> float:
    """Return the median correlation of neighbouring columns."""
    centred = X - X.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    return float(np.median((centred[:, 1:] * centred[:, :-1]).sum(axis=0)))


def _idle_share(X: np.ndarray, labels: np.ndarray) -> float:
    """Return the share of the columns in which the classes differ neither in their means nor in their spreads."""
    labels = np.unique(labels, return_inverse=True)[1]
    members, freedom = labels == np.arange(labels.max() + 1)[:, None], labels.max()
    differ = np.zeros(X.shape[1], bool)
    for values in X, abs(X - np.median(X, axis=0)):
        sums = members @ (values - values.mean(axis=0))
        between = (sums**2 / members.sum(axis=1, keepdims=True)).sum(axis=0)
        differ |= between > (freedom + 4 * (2 * freedom) ** 0.5) * values.var(axis=0)
    return float(np.mean(~differ))


class Auto(mcframe.Kernel):
    """The kernel that suits the rows: adaptive for tables, whitened for spectra, and rbf for embeddings or many rows.

    ``form`` names one of those, and ``gamma`` is that form's own. With a gamma and no form, it is rbf.
    """

    positive_definite = density = takes_sparse = True

    def __init__(self, form: str | None = None, gamma: float | None = None) -> None:
        self.form = form
        self.gamma = gamma

    def validate(self) -> None:
        if self.form not in (None, *_FORMS):
            raise mcframe.InputError(f"form must be one of {', '.join(_FORMS)}, not {self.form!r}.")
        if self.gamma is not None:
            self.require_number("gamma", above=0)

    def _forms(self, X: Any, labels: np.ndarray | None, n_rows: int = 0) -> list[str]:
        return [self.form] if self.form else ["rbf"] if self.gamma else forms_for(X, labels, max(n_rows, X.shape[0]))

    def search_space(self, context: mcframe.SearchContext) -> dict[str, Any]:
        forms = self._forms(context.X, context.labels, context.n_rows)[: 1 if context.narrow else None]
        return {"form": forms, **_FORMS[forms[0]]().search_space(context)}

    def learn(self, examples: mcframe.Examples) -> mcframe.Kernel:
        kernel = _FORMS[self._forms(examples.X, examples.labels)[0]]()
        if self.gamma and "gamma" in kernel.get_params():
            kernel.set_params(gamma=self.gamma)
        return kernel.learn(examples)

    def resolve(self, X: Any, weights: np.ndarray) -> Any:
        return self.learn(mcframe.Examples.unlabelled(X)).resolve(X, weights)

    def __call__(self, X: Any, Y: Any) -> np.ndarray:
        raise mcframe.InputError("The kernel auto depends on training rows: use a fitted model's kernel_.")
