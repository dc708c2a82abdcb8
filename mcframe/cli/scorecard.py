"""Tallying how the answers of ``mcframe predict`` turn out, a chunk of rows at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from mcframe.model.decisions import REJECTED, UNANSWERED, Decisions
from mcframe.reading.coding import ClassFinder, class_numbers
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import counted, listing, share_of_rows, unknown
from mcframe.search.metrics import METRICS, resolve_metric

#: Beyond this many labels that a model lacks, further ones count as one class, so that memory stays flat.
_MOST_UNKNOWN_LABELS = 10_000


class Scorecard:
    """Compares a model's predictions with labels as a file wrote them. An empty label is not scored."""

    def __init__(self, classes: Array, metric: str, rejects: bool = False) -> None:
        self._rejects = rejects
        resolved = resolve_metric(metric)
        if not isinstance(resolved, str):
            raise unknown("metric", metric, METRICS)
        self.metric, self.n_classes = resolved, classes.size
        self._finder = ClassFinder(classes)
        self._unknown_labels: dict[str, int] = {}
        #: The correct, true and predicted rows of each class, the unknown labels last.
        self._counts = np.zeros((3, classes.size + _MOST_UNKNOWN_LABELS + 2), np.int64)
        #: All the rows so far, and those that were given a class.
        self.offered, self.answered = 0, 0

    @property
    def rows(self) -> int:
        """The rows that had a label and an answer."""
        return int(self._counts[1].sum())

    def add(self, labels: Sequence[str] | None, predicted: Array) -> None:
        """Count some rows, given their labels if they have any, and the class number that each was given."""
        self.offered += predicted.size
        self.answered += int(np.count_nonzero(predicted >= 0))
        if labels is None:
            return
        for (label, guess), count in Counter(zip(labels, predicted.tolist(), strict=True)).items():
            if not label:
                continue
            truth = self._number(label)
            if guess == REJECTED:  # That is the right answer for an unknown class alone.
                guess = truth if truth >= self.n_classes else self._counts.shape[1] - 1
            if guess != UNANSWERED:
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
        """Return notes on the labels that were unknown."""
        notes = []
        if self._unknown_labels and self._counts[1, self.n_classes :].any() and not self._rejects:
            shown = listing(self._unknown_labels, 5) + ", at least" * (
                len(self._unknown_labels) == _MOST_UNKNOWN_LABELS
            )
            share = share_of_rows(self._counts[1, self.n_classes :].sum(), self.rows)
            notes.append(f"Labels that the model never saw ({shown}) count as errors, in {share}.")
        return notes


class DecisionTally:
    """Counts how the likeliest few, the sets, the rejections and the costs turn out, a chunk at a time."""

    def __init__(self, classes: Array, costs: Array | None) -> None:
        self._classes, self._costs, self._top = classes, costs, 0
        #: For each figure, its sum and the number of its rows.
        self._sums: defaultdict[str, Array] = defaultdict(lambda: np.zeros(2))

    def add(self, labels: Sequence[str] | None, decisions: Decisions) -> None:
        """Count some rows. Only those of a known class can show whether an answer is right."""
        predicted, self._top = decisions.predicted, decisions.top.shape[1]
        if not decisions.chances.size:
            return
        written = np.array(labels or [""] * predicted.size, object)
        truth, is_rejected = class_numbers(written, self._classes), predicted == REJECTED
        (known,) = (truth >= 0).nonzero()
        figures = {
            "all": is_rejected,
            "known": is_rejected[known],
            "unknown": is_rejected[(truth < 0) & (written != "")],
        }
        if self._top:
            figures["top"] = (decisions.top == truth[:, None]).any(axis=1)[known]
        if decisions.sets is not None:
            figures |= {"size": decisions.sets.sum(axis=1), "covered": decisions.sets[known, truth[known]]}
        if self._costs is not None:
            figures["cost"] = self._costs[truth, predicted.clip(0)][(truth >= 0) & (predicted >= 0)]
        for name, values in figures.items():
            self._sums[name] += values.sum(), values.size

    def lines(self, rejects: bool) -> list[str]:
        """Return a line for each kind of answer that there is something to say of."""

        def line(title: str, **forms: str) -> str:
            own = [(form, self._sums[name]) for name, form in forms.items() if self._sums[name][1]]
            parts = [form.format(total / n, counted(int(n), "row")) for form, (total, n) in own]
            return f"{title}: {'; '.join(parts)}" if parts else ""

        by_class = {"known": "{:.2%} of {} of known classes", "unknown": "{:.2%} of {} of unknown classes"}
        lines = [
            line(f"Top {self._top}", top="they hold the true class in {:.2%} of {}"),
            line("Sets", size="{:.2f} classes on average", covered="they hold the true class in {:.2%} of {}"),
            line("Rejected", all="{:.2%} of {}", **by_class) * rejects,
            line("Cost", cost="{:.4g} on average, over {}"),
        ]
        return list(filter(None, lines))
