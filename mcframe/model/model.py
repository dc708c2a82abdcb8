"""A classifier of rows as the user has them: an estimator together with its preprocessing."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from mcframe.model.classifier import MulticlassClassifier, fit_estimator
from mcframe.model.decisions import Decider
from mcframe.model.encoding.screening import Labelled
from mcframe.model.explanation import explain
from mcframe.model.held_out import HeldOutValues, Landmarks
from mcframe.model.inputs import require_finite
from mcframe.model.linking.decide import decide_links
from mcframe.model.model_columns import ModelColumns
from mcframe.model.preprocessing import Preprocessor
from mcframe.model.spare import with_spare
from mcframe.reading.coding import class_numbers
from mcframe.reading.costs import Costs, least_costly
from mcframe.reading.features import Feature, are_named, columns_of_kind, feature_names
from mcframe.reading.options import DataOptions
from mcframe.reading.read import by_index, relearnt_dataset
from mcframe.reading.stream import Chunk, stream
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, Note, counted, quoted
from mcframe.runtime.threads import thread_budget

_AS_IN_TRAINING = DataOptions()


@dataclass(eq=False, repr=False)
class Model(ClassifierMixin, BaseEstimator):
    """An estimator with its encoding, as a scikit-learn classifier. `mcframe.fit` and the commands make one.

    Its methods take rows as they were in the training file, neither scaled nor encoded: a path, a data frame, a dict
    or a list of dicts, whose columns are matched by name, or an array with one column for each of `features`.
    A category that training never saw gives a warning.
    """

    #: The fitted estimator, which takes encoded rows.
    estimator: MulticlassClassifier
    #: Imputation, categories and scaling. None where the estimator takes the rows as they are.
    encoding: Preprocessor | None
    #: The source columns, each with its ``name`` and its ``categories``.
    features: tuple[Feature, ...]
    #: The name of the label's column; empty if it had none.
    target: str = ""
    #: What a later file needs to be read as the training file was.
    reading: Mapping[str, Any] = field(default_factory=dict)
    #: Whether to predict even if a column is wholly empty, or seems to be in another unit than in training.
    trust_columns: bool = False
    #: What held-out rows showed, for `decide`; and some training rows, where the machines keep no vectors.
    held_out: HeldOutValues | None = None
    landmarks: Landmarks | None = None
    #: If it was chosen by costs: their table, by which it then predicts.
    costs: Costs | None = None

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `decision_function` and `predict_proba`."""
        return self.estimator.classes_

    @property
    def n_features_in_(self) -> int:
        """The number of source columns."""
        return len(self._columns.features)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the source columns, if they have any."""
        if not are_named(self._columns.features):
            raise AttributeError("The columns of this model have no names.")
        return np.array(list(feature_names(self.features)), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self.estimator, "fit_")

    def __sklearn_clone__(self) -> Self:
        return replace(self, estimator=clone(self.estimator))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self.estimator.__sklearn_tags__().input_tags.pairwise
        tags.input_tags.allow_nan = tags.input_tags.string = self.encoding is not None
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train anew, with the same parameters and kind of scaling. All that depends on rows is learnt from these.

        If X has all of `features`, only they are used, each as numbers or categories as before. Nothing is searched.
        """
        if isinstance(X, str | os.PathLike):
            raise InputError("Model.fit takes rows in memory: to train on a file, use mcframe.fit.")
        data = relearnt_dataset(X, y, self)
        data = with_spare(data) if data.spare and any(one.is_optional for one in self.features) else data
        estimator, labelled, encoding, X = clone(self.estimator), Labelled.of(data.y), None, data.X
        if hasattr(estimator, "predict_proba"):  # Calibration must hold out linked rows together.
            labelled = labelled._replace(links=decide_links(data, labelled.labels, "auto").links)
        if self.encoding:
            encoding = Preprocessor.fit(data.X, data.features, self.encoding.scale, labelled)
            X, encoding = encoding.transform(data.X, is_training=True), encoding.with_usual(X, data.features, data.y)
        fit_estimator(estimator, X, data.y, sample_weight, labelled.links)
        if self.costs:
            self.costs.among(estimator.classes_)
        self.estimator, self.held_out, self.landmarks = estimator, None, None
        has_same_columns = list(feature_names(data.features)) == list(feature_names(self.features))
        self.reading = self.reading if has_same_columns and not self.reading.get("is_open_ended") else {}
        self.encoding, self.features = encoding, data.features
        for note in data.notes:
            warnings.warn(note, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Predict the label of each row. A model that was chosen by `costs` gives that of least expected cost."""
        if self.costs is None:
            return self._apply(self.estimator.predict, X)
        return self.classes_[least_costly(self.predict_proba(X), self.costs.among(self.classes_))]

    def decide(
        self,
        X: Any,
        *,
        top: int | None = None,
        coverage: float | None = None,
        reject: float | None = None,
        costs: Any = None,
    ) -> dict[str, Array]:
        """Return the columns that ``mcframe predict`` writes with these flags, by name.

        ``top`` adds the likeliest classes as ``top_1`` and so on. ``coverage`` adds ``set``, a tuple of classes that
        holds the true one in that share of rows. With ``reject``, ``predicted`` is None for rows unlike every known
        class, and for that share of ordinary ones. With ``costs`` it is the class of least expected cost: give a file,
        a data frame of true × predicted classes, or a dict such as ``{true: {predicted: cost}}``.
        """
        columns, fit = self._columns, self.estimator.fit_
        decider = Decider(fit, columns, top, coverage, reject, costs)
        if not decider.is_asked:
            return {"predicted": self.predict(X)}
        if not fit.strategy.has_probabilities:
            raise InputError("This model gives no probabilities: fit it again with mcframe.fit.", "no-probabilities")

        def answers(chunk: Chunk) -> Array:
            found = decider.columns(decider.decide(require_finite(chunk.X), chunk.known))
            return np.rec.fromarrays(list(found.values()), dtype=[(name, own.dtype) for name, own in found.items()])

        with thread_budget(self.estimator.n_jobs):
            records = self._over_chunks(answers, X, rejects=reject is not None)
        return {name: np.ascontiguousarray(records[name]) for name in decider.names}

    def explain(self, X: Any) -> list[dict[str, Any]]:
        """Say why each row got its class: what decided between it and its rival, and the nearest training rows.

        Each dict is as ``mcframe explain --format json`` writes it.
        """
        columns = self._columns
        self._require_rows(X)
        with thread_budget(self.estimator.n_jobs):
            chunks = stream(X, columns, _AS_IN_TRAINING, self.classes_, every_row=True)
            return [one for chunk in chunks for one in explain(self.estimator.fit_, columns, chunk.X)]

    def decision_function(self, X: Any) -> Array:
        """Return one score for each row and class. With two classes it is one value per row, above 0 for the second."""
        return self._apply(self.estimator.decision_function, X)

    @available_if(lambda model: model.estimator.predict_proba)
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, for an estimator that has them."""
        return self._apply(self.estimator.predict_proba, X)

    @available_if(lambda model: model.estimator.predict_proba)
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`."""
        return self._apply(self.estimator.predict_log_proba, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. A file's labels are text, so the number 1 in y counts as the label "1"."""
        predicted = self.classes_.searchsorted(self.predict(X))
        truth = class_numbers(np.ravel(by_index(X, "y", y)), self.classes_)
        if truth.shape != predicted.shape:
            raise InputError(f"There are {predicted.size:,} rows and {truth.size:,} labels: give one for each row.")
        if (truth < 0).all():
            warnings.warn("None of these labels is one of the model's: check how they are written.", stacklevel=2)
        return float(np.average(predicted == truth, weights=sample_weight))

    @property
    def _columns(self) -> ModelColumns:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Model is not fitted yet: call fit first.")
        return ModelColumns.of(self)

    def _apply(self, method: Callable[[Rows], Array], X: Any) -> Array:
        return self._over_chunks(lambda chunk: self._call(method, chunk.X), X, stacklevel=4)

    def _over_chunks(
        self, answer: Callable[[Chunk], Array], X: Any, stacklevel: int = 3, rejects: bool = False
    ) -> Array:
        """Answer every row, and give each note as a warning."""
        columns = self._columns
        self._require_rows(X)
        values, notes = [], list[Note]()
        try:
            for chunk, _ in columns.read(X, _AS_IN_TRAINING, self.classes_, self.trust_columns, rejects):
                notes += chunk.notes
                values += [answer(chunk)] if chunk.X.shape[0] else []
        except InputError:  # Wrappers such as MAPIE try one row of zeros, to see whether a model is fitted.
            if not (isinstance(X, np.ndarray) and np.array_equal(X, np.zeros((1, len(self.features))))):
                raise
            return answer(Chunk(columns.encode(self._blank_row())))
        for note in notes:
            warnings.warn(note, stacklevel=stacklevel)
        return np.concatenate(values) if values else answer(Chunk(columns.encode(self._blank_row())))[:0]

    def _require_rows(self, X: Any) -> None:
        if isinstance(X, str) and columns_of_kind(self.features, "text") and X != "-" and not os.path.exists(X):
            raise InputError(
                f"There is no file {quoted(X)}. If that is a text to classify, put it in a list.", "no-file"
            )

    def _blank_row(self) -> Array:
        worded = columns_of_kind(self.features, "text", "object")
        row = np.zeros((1, len(self.features)), object if worded else float)
        if worded:
            row[0, worded] = ""
        return row

    def _call(self, method: Callable[[Rows], Array], encoded: Rows) -> Array:
        if not hasattr(self.estimator, "feature_names_in_"):
            return method(encoded)
        with warnings.catch_warnings():  # The columns were matched by name as they were read.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return method(encoded)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        features = counted(len(self.features), "feature")
        if not self.__sklearn_is_fitted__():
            return f"<Model of {features}, not fitted>"
        parts = ", ".join(repr(part) for part in (self.estimator.strategy_, self.estimator.kernel_) if part is not None)
        return f"<Model of {features} and {self.classes_.size:,} classes: {parts}>"
