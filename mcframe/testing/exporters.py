"""The checks of an exporter. Whether its files give the right answers only the other program can tell."""

import tempfile
from pathlib import Path

from mcframe.model.make import make
from mcframe.runtime.errors import UnsupportedError
from mcframe.storage.exporting import export
from mcframe.testing.rules import Rules, require
from mcframe.testing.subject import ComponentUnderTest, blobs

RULES = Rules()
#: Between them they have every standard rule but "coupling".
_STRATEGIES = ("max-wins", "ddag", "adag", "one-vs-rest", "ecoc", "parzen")


@RULES.add(
    "files",
    "each standard rule is written or refused, and different models give different files",
    "Raise mcframe.UnsupportedError for a rule or a kernel that the format lacks, and write every number of the rest.",
)
def _files(subject: ComponentUnderTest) -> None:
    written = []
    for strategy in _STRATEGIES:
        for kernel in ("rbf", "linear")[: 1 if strategy == "parzen" else 2]:
            try:
                first, again, other = (_exported(subject, strategy, kernel, spread) for spread in (1, 1, 0.5))
            except UnsupportedError:
                continue
            require(first == again, f"one model of {strategy} gave other files the second time")
            require(first != other, f"two different models of {strategy} gave the same files")
            written.append(first)
    require(written, "every model was refused")


def _exported(subject: ComponentUnderTest, strategy: str, kernel: str, spread: float) -> list[bytes]:
    data = blobs(3, spread)
    model = make(strategy, kernel=kernel, n_jobs=1).fit(data.X, data.y)
    with tempfile.TemporaryDirectory() as folder:
        return [Path(path).read_bytes() for path in export(model, Path(folder) / "model", subject.fresh())]
