"""The record of how a file was read, from which later files are read in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

_OF_TABLES = ("header", "columns", "target", "missing", "numeric")
#: The fields that apply to each format, in the order in which model files store them.
FIELDS = {
    "text": ("encoding", "delimiter", "decimal", *_OF_TABLES),
    "orange": ("encoding", "delimiter", "decimal", *_OF_TABLES),
    "workbook": ("sheet", "decimal", *_OF_TABLES),
    "arff": ("encoding", *_OF_TABLES),
    "keel": ("encoding", *_OF_TABLES),
    "parquet": _OF_TABLES,
    "jsonl": ("encoding", *_OF_TABLES),
    "lines": ("encoding", *_OF_TABLES),
    "labelled lines": ("encoding", *_OF_TABLES),
    "npy": _OF_TABLES,
    "npz": _OF_TABLES,
    "sparse": ("header", "width", "labels"),
    "libsvm": ("encoding", "header", "index_base", "width", "labels"),
}


@dataclass(frozen=True)
class Reading:
    """How a file was read. `Dataset.reading` and `Model.reading` hold this record as a plain mapping."""

    #: Empty for rows that came from memory.
    format: str = ""
    #: Whether the columns had names. None for rows that came from memory.
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    #: None if no number showed the decimal mark.
    decimal: str | None = None
    #: The names of all columns, whether they were used or not.
    columns: Sequence[str] = ()
    #: The name of the label's column.
    target: str = ""
    #: The user's own words for "missing".
    missing: Sequence[str] = ()
    #: The columns in which any word counts as a missing number.
    numeric: Sequence[str] = ()
    #: LIBSVM: the index of the first feature.
    index_base: int = 1
    #: LIBSVM: the number of indices.
    width: int | None = None
    #: LIBSVM: the spelling of each class.
    labels: Sequence[str] = ()
    #: A model from LIBSVM knows only the indices that its support vectors have. Others still count in a distance, so
    #: its estimator takes one more column, which holds their norm.
    is_open_ended: bool = False

    @property
    def is_sparse(self) -> bool:
        """Whether the features are numbered entries: those of a LIBSVM file or of a sparse matrix."""
        return self.format in ("libsvm", "sparse")

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> "Reading":
        """Build the record from its plain mapping, which may be empty."""
        return cls(**{field.name: plain[field.name] for field in fields(cls) if field.name in plain})

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that apply to the format, as JSON values."""
        values = {name: getattr(self, name) for name in ("format", *FIELDS[self.format])}
        values |= {"is_open_ended": True} if self.is_open_ended else {}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}
