"""The scalings of ``--scale``, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mcframe.model.encoding.columns import has_unit_rows
from mcframe.model.encoding.screening import Labelled
from mcframe.model.inputs import as_input_errors, encode_labels
from mcframe.model.preprocessing import SCALES, Preprocessor, scale_that_applies
from mcframe.model.scale_choice import default_scale
from mcframe.reading.features import numbered_features
from mcframe.runtime.arrays import Rows
from mcframe.runtime.errors import unknown

_CHECKS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}


class FeatureScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Imputes and scales numeric columns as `mcframe.fit` does, as a step of a ``Pipeline``.

    ``scale`` is "standard", "minmax", "none", "robust", "learned" or "auto". The last two need the labels, and "auto"
    is "learned" wherever that applies. Once it is fitted, ``scale_`` is the scaling in use.

    >>> from sklearn.datasets import load_wine
    >>> FeatureScaler("learned").fit_transform(*load_wine(return_X_y=True)).shape
    (178, 13)
    """

    def __init__(self, scale: str = "auto", *, seed: int = 0) -> None:
        self.scale = scale
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.target_tags.required = self.scale in ("learned", "auto")
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the scaling from training rows."""
        if self.scale not in SCALES:
            raise unknown("scale", self.scale, SCALES)
        scale, labels = self.scale, np.empty(0)
        with as_input_errors():
            if scale in ("learned", "auto"):
                X, y = validate_data(self, X, y, **_CHECKS)
                labels = encode_labels(y)[1]
            else:
                X = validate_data(self, X, **_CHECKS)
        features = numbered_features(np.arange(X.shape[1]))
        if scale == "auto":  # The kernel that follows is not known, so the metric has to weigh the columns.
            can_learn = scale_that_applies(_as_rows(X), features, "learned") == "learned" and not has_unit_rows(X)
            scale = "learned" if can_learn else default_scale(_as_rows(X), features)
        self.encoding_ = Preprocessor.fit(_as_rows(X), features, scale, Labelled.of(labels, seed=self.seed))
        self.scale_ = self.encoding_.scale
        return self

    def transform(self, X: Any) -> Rows:
        """Scale any rows."""
        check_is_fitted(self)
        with as_input_errors():
            return self.encoding_.transform(_as_rows(validate_data(self, X, reset=False, **_CHECKS)))


def _as_rows(X: Any) -> Rows:
    return sparse.csr_array(X) if sparse.issparse(X) else X
