"""The default kernel, which takes the form that suits the shape of the rows."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe
from mcframe_kernels.adaptive import Adaptive
from mcframe_kernels.rbf import RBF
from mcframe_kernels.whitened import Whitened

_FORMS: dict[str, Any] = {"adaptive": Adaptive, "rbf": RBF, "whitened": Whitened}
#: Beyond so many rows, or rows² × columns, the adaptive kernel costs several times as much as the Gaussian one.
_MOST_ROWS, _MOST_WORK = 12_000, 2e10
#: Spectra have at least so many columns, and the median correlation of neighbouring ones is at least this.
_SPECTRAL_COLUMNS, _SMOOTH = 30, 0.95
#: From so many columns on, rows of length 1 are embeddings or the terms of texts.
_EMBEDDING_COLUMNS = 16
_SAMPLE_ROWS = 300


def forms_for(X: Any, n_rows: int) -> list[str]:
    """Return the forms that are worth trying for so many rows like these, the likeliest first."""
    sample, width = X[:: 1 + X.shape[0] // _SAMPLE_ROWS], X.shape[1]
    squares = np.ravel((sample.multiply(sample) if sparse.issparse(X) else np.square(sample)).sum(axis=1))
    if width >= _EMBEDDING_COLUMNS and np.median(abs(squares - 1)) < 0.02 and not _are_flags(sample):
        return ["rbf"]  # Their own geometry is what they were made for.
    if sparse.issparse(X):
        # A table's categories cost one coordinate each, however many columns they have.
        is_table = width < 10 * n_rows and _are_flags(sample[:, np.flatnonzero(2 * (sample != 0).mean(axis=0) < 1)])
        return ["adaptive" if is_table and n_rows <= _MOST_ROWS else "rbf"]
    forms = ["adaptive" if n_rows <= _MOST_ROWS and n_rows**2 * width <= _MOST_WORK else "rbf"]
    if width >= _SPECTRAL_COLUMNS:
        centred = sample - sample.mean(axis=0)
        centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
        forms += ["whitened"] * bool(np.median((centred[:, 1:] * centred[:, :-1]).sum(axis=0)) >= _SMOOTH)
    return forms


def _are_flags(X: Any) -> bool:
    return bool(np.isin(X.data if sparse.issparse(X) else X, (0, 1)).all())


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

    def _forms(self, X: Any, n_rows: int) -> list[str]:
        return [self.form] if self.form else ["rbf"] if self.gamma else forms_for(X, max(n_rows, X.shape[0]))

    def search_space(self, context: mcframe.SearchContext) -> dict[str, Any]:
        forms = self._forms(context.X, context.n_rows)[: 1 if context.narrow else None]
        return {"form": forms, **_FORMS[forms[0]]().search_space(context)}

    def learn(self, examples: mcframe.Examples) -> mcframe.Kernel:
        kernel = _FORMS[self._forms(examples.X, 0)[0]]()
        if self.gamma and "gamma" in kernel.get_params():
            kernel.set_params(gamma=self.gamma)
        return kernel.learn(examples)

    def resolve(self, X: Any, weights: np.ndarray) -> Any:
        return self.learn(mcframe.Examples.unlabelled(X)).resolve(X, weights)

    def __call__(self, X: Any, Y: Any) -> np.ndarray:
        raise mcframe.InputError("The kernel auto depends on training rows: use a fitted model's kernel_.")
