"""The score of predictions that arrive a chunk at a time, kept as three counts a class."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mcframe.reading.coding import ClassFinder
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import listing, unknown
from mcframe.search.metrics import METRICS, resolve_metric

#: The class number of a row that is given no class.
UNANSWERED = -1
#: Beyond this many labels that a model lacks, further ones count as one class, so that memory stays flat.
_MOST_UNKNOWN_LABELS = 10_000


class Scorecard:
    """Compares a model's predictions with labels as a file wrote them. An empty label is not scored."""

    def __init__(self, classes: Array, metric: str) -> None:
        resolved = resolve_metric(metric)
        if not isinstance(resolved, str):
            raise unknown("metric", metric, METRICS)
        self.metric, self.n_classes = resolved, classes.size
        self._finder = ClassFinder(classes)
        self._unknown_labels: dict[str, int] = {}
        #: The correct, true and predicted rows of each class, the unknown labels last.
        self._counts = np.zeros((3, classes.size + _MOST_UNKNOWN_LABELS + 1), np.int64)
        self._unlabelled = 0
        #: All the rows so far, and those that were given a class.
        self.offered, self.answered = 0, 0

    @property
    def rows(self) -> int:
        """The rows that had a label and an answer."""
        return int(self._counts[1].sum())

    def add(self, labels: Sequence[str] | None, predicted: Array) -> None:
        """Count some rows, given their labels if they have any, and the class number that each was given."""
        self.offered += predicted.size
        self.answered += int(np.count_nonzero(predicted != UNANSWERED))
        if labels is None:
            return
        for (label, guess), count in Counter(zip(labels, predicted.tolist(), strict=True)).items():
            if guess == UNANSWERED:
                continue
            if not label:
                self._unlabelled += count
                continue
            truth = self._number(label)
            self._counts[(0, 1, 2), (truth, truth, guess)] += (count * (truth == guess), count, count)

    def _number(self, label: str) -> int:
        """Return the class number of a label. One that the model lacks gets a number after the last class."""
        if (number := self._finder.number(label)) >= 0:
            return number
        if len(self._unknown_labels) < _MOST_UNKNOWN_LABELS:
            self._unknown_labels.setdefault(label, len(self._unknown_labels))
        return self.n_classes + self._unknown_labels.get(label, _MOST_UNKNOWN_LABELS)

    def score(self) -> float:
        """Return the metric over all the labelled rows so far."""
        return float(METRICS[self.metric](*self._counts))

    def notes(self) -> list[str]:
        """Return notes on the labels that were unknown or missing."""
        notes = []
        if self._unknown_labels:
            shown = listing(self._unknown_labels, 5) + (
                ", at least" if len(self._unknown_labels) == _MOST_UNKNOWN_LABELS else ""
            )
            count = self._counts[1, self.n_classes :].sum()
            notes.append(f"Labels that the model never saw ({shown}) count as errors, in {count:,} of the rows.")
        if self.rows and self._unlabelled:
            notes.append(f"The score leaves out the rows with no label: {self._unlabelled:,}.")
        return notes
