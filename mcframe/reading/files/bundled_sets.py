"""Listing and opening the data sets that have a name in place of a path."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

from mcframe.reading.files.source import Source


@dataclass(frozen=True)
class Bundled:
    """How a bundled set is customarily used: its label, the columns to leave out, and its training rows."""

    target: str
    #: Columns that are no features, with the reason.
    ignored: tuple[tuple[str, str], ...] = ()
    train_rows: int | None = None


_FROM_SCIKIT_LEARN = ("iris", "wine", "digits")
BUNDLED = {
    **dict.fromkeys(_FROM_SCIKIT_LEARN, Bundled("target")),
    "letter": Bundled("lettr", train_rows=16000),
    "vowel": Bundled("Class", (("V1", "the speaker, for --groups V1"),), 528),
    "glass": Bundled("Type"),
    "vehicle": Bundled("Class"),
}


def bundled_source(name: str) -> Source:
    """Return a set as a CSV file, so that every option works on it as on any other."""
    if name not in _FROM_SCIKIT_LEARN:
        return Source(name, (Path(__file__).parents[1] / "bundled" / f"{name}.csv.gz").read_bytes())
    from sklearn import datasets

    bunch, text = getattr(datasets, f"load_{name}")(), io.StringIO()
    rows = ([*row, label] for row, label in zip(bunch.data.tolist(), bunch.target_names[bunch.target], strict=True))
    csv.writer(text).writerows([[*bunch.feature_names, "target"], *rows])
    return Source(name, text.getvalue().encode())
