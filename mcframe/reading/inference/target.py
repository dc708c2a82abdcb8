"""Choosing the column of labels. Each rule names the column that it finds, and the first that finds one decides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcframe.reading.advice import read_argument
from mcframe.reading.files import limits
from mcframe.reading.inference import one_hot
from mcframe.reading.inference.classes import MOST_CODES
from mcframe.reading.table import name_hints
from mcframe.reading.table.columns import Column, are_copies
from mcframe.runtime.errors import InputError, first_few, listing, quoted

#: A first column with more codes than this, and than the last, is more often a count or a subject's number.
_MOST_LEADING_CODES = 10
#: A table of every combination has at least so many rows, and at most so many columns.
_FEWEST_COMBINATIONS, _MOST_FACTORS = 50, 100
#: Without one of its factors, such a table has under this share of its different rows: a half, for two levels.
_WITHOUT_A_FACTOR = 0.6


def could_be_classes(column: Column) -> bool:
    """Tell whether a column has words or a few whole numbers, which recur."""
    most = min(MOST_CODES if column.is_numeric else limits.CLASSES, max(2, column.cells.size // 2))
    return column.has_at_most(most) and column.distinct > 1 and (column.is_whole or not column.is_numeric)


def is_mostly_empty(column: Column) -> bool:
    """Tell whether taking this column for the label would drop most rows, as a column of remarks would."""
    return bool(2 * np.count_nonzero(np.isnan(column.values)) > column.cells.size)


@dataclass(frozen=True)
class _Choice:
    """The columns among which the label is sought, and the groups of them that the rules speak of."""

    columns: Sequence[Column]

    @property
    def first(self) -> Column:
        return self.columns[0]

    @property
    def last(self) -> Column:
        return self.columns[-1]

    @cached_property
    def candidates(self) -> list[Column]:
        return list(filter(could_be_classes, self.columns))

    @cached_property
    def likely(self) -> list[Column]:
        """The candidates but those with a name such as "year" or "sex"."""
        return [column for column in self.candidates if not name_hints.denies_label(column.name)]

    @cached_property
    def hinted(self) -> list[Column]:
        """The likely ones with a name such as "type"."""
        return [column for column in self.likely if name_hints.hints_label(column.name)]

    @cached_property
    def worded(self) -> list[Column]:
        """The likely ones that hold words."""
        return [column for column in self.likely if not column.is_numeric]

    @cached_property
    def claims(self) -> list[Column]:
        """The columns that have a claim: by being last, by being first, by a name, or as the only one of words."""
        first, last = self.first, self.last
        leads = not first.is_numeric or first.distinct <= max(_MOST_LEADING_CODES, last.distinct)
        ends = [column for column in ([last, first] if leads else [last]) if column in self.likely]
        return [*ends, *self.hinted, *(self.worded if len(self.worded) == 1 else [])]


#: What a rule finds: the label and then its rivals, which must all be copies of it; or nothing, if it does not apply.
_Found = list[Column]


def _hinted_end(choice: _Choice) -> _Found:
    """A name such as "type" marks the last column, or the first if the last is a measurement."""
    if choice.last in choice.hinted:
        return [choice.last, *choice.hinted]
    return choice.hinted if choice.first in choice.hinted and choice.last not in choice.candidates else []


def _only_candidate(choice: _Choice) -> _Found:
    """The only likely column is the label if it is at an end, or if it has words and the last is no measurement.

    Words in the middle, with a measurement at the end, are as likely to be a regression's feature.
    """
    if len(choice.likely) != 1:
        return []
    ends_in_measurement = choice.last.is_numeric and choice.last not in choice.candidates
    is_at_an_end = choice.likely[0] in (choice.first, choice.last)
    return choice.likely if is_at_an_end or (choice.worded and not ends_in_measurement) else []


def _only_words(choice: _Choice) -> _Found:
    """The only column of words is the label if it is last, or if it is first and the last has no claim.

    Where two columns of numbers in three have few values, as with pixels, that gives the last one no claim.
    """
    if len(choice.worded) != 1:
        return []
    words, numeric = choice.worded[0], [column for column in choice.columns if column.is_numeric]
    all_have_few = len(numeric) > 2 and 3 * sum(column in choice.candidates for column in numeric) > 2 * len(numeric)
    stands_out = words is choice.last or (words is choice.first and (all_have_few or choice.last not in choice.likely))
    return [words, *choice.hinted] if stands_out else []


def _determined_end(choice: _Choice) -> _Found:
    """In a table of every combination both ends have a claim, and the label is the one that the rest of a row fixes."""
    if set(choice.claims) != {choice.first, choice.last} or len(choice.columns) > _MOST_FACTORS:
        return []
    sample = np.column_stack([column.values[:100_000] for column in choice.columns])
    table = np.unique(np.nan_to_num(sample, nan=-np.pi), axis=0)
    first, last = (len(np.unique(rest, axis=0)) / len(table) for rest in (table[:, 1:], table[:, :-1]))
    if max(first, last) < 1 or min(first, last) >= _WITHOUT_A_FACTOR or len(table) < _FEWEST_COMBINATIONS:
        return []
    return [choice.first if first == 1 else choice.last]


def _last(choice: _Choice) -> _Found:
    """Labels are most often last."""
    return choice.claims if choice.claims[:1] == [choice.last] else []


def _first(choice: _Choice) -> _Found:
    """Codes are often first, where the table has no words that could be the label."""
    return choice.claims if choice.claims[:1] == [choice.first] and not choice.worded else []


#: The rules for a table in which no column has a label's name, each with the reason that the user is told.
_RULES: tuple[tuple[Callable[[_Choice], _Found], str], ...] = (
    (_hinted_end, "by its name and place"),
    (_only_candidate, "the only one that looks like classes"),
    (_only_words, "the only one of words that looks like classes"),
    (_determined_end, "its value follows from the others"),
    (_last, "the last one, and it looks like classes"),
    (_first, "the first one, and it looks like classes"),
)


def _by_name(named: list[Column], choice: _Choice) -> _Found:
    """Choose by the name. A "class" in the middle may be a feature, such as a ticket's, so the last column competes."""
    last = choice.last
    has_claim = name_hints.hints_label(last.name) or (not last.is_numeric and named[0] is not choice.first)
    return [*named, last] if has_claim and last not in named and last in choice.likely else named


def infer_target(columns: Sequence[Column], source: str) -> tuple[Column, str]:
    """Choose the label among these columns and say why, or raise an error that lists the candidates."""
    has_x = any(column.name.lower() == "x" for column in columns)  # Beside it, "y" is a coordinate.
    named = [c for c in columns if name_hints.says_label(c.name) and not (has_x and c.name.lower() == "y")]
    choice = _Choice([column for column in columns if not is_mostly_empty(column)])
    if named and named[0] not in choice.columns:
        raise InputError(
            f"Column {quoted(named[0].name)} of {source} has a label's name, but is empty in most rows: "
            f"name it, to use only the rows that have a label, or another column with {read_argument('target')}."
        )
    if not choice.columns:
        raise _question(choice, named, source)
    findings = [(_by_name(named, choice), "by its name")] if named else ((rule(choice), why) for rule, why in _RULES)
    found, reason = next(((found, why) for found, why in findings if found), ([], ""))
    is_settled = bool(found) and all(other is found[0] or are_copies(found[0], other) for other in found)
    for column in found[:1] if is_settled else (*named, choice.last, choice.first):
        if group := one_hot.group_around(column, choice.columns):
            raise _one_hot_question(group, source)
    if not is_settled:
        raise _question(choice, named, source)
    # Of a label and its code, the words make the better predictions.
    words = (c for c in choice.columns if found[0].is_numeric and not c.is_numeric and could_be_classes(c))
    spelt = next((column for column in words if are_copies(found[0], column)), found[0])
    return spelt, reason if spelt is found[0] else f"it spells out {quoted(found[0].name)}"


def _one_hot_question(group: list[Column], source: str) -> InputError:
    parts = [column.name for column in group]
    return InputError(
        f"Which column of {source} holds the labels? {listing(parts)} are one-hot, with a single 1 in each row. "
        f"If together they are the label, say {read_argument('target', ','.join(parts))}; else name its column."
    )


def _question(choice: _Choice, named: list[Column], source: str) -> InputError:
    """Build the error that asks for the label."""
    option = read_argument("target")
    if not choice.candidates:
        last = choice.columns and quoted(choice.last.name)
        regression = f" Predicting a measurement such as {last} is regression, which mcframe does not do." * bool(last)
        return InputError(
            f"No column of {source} looks like classes: none is mostly filled with a few values that recur."
            f"{regression} Name the column of labels with {option}, or a file of them with {read_argument('labels')}."
        )
    ends = [column for column in (*named, choice.last, choice.first) if column in choice.candidates]
    likeliest = list(dict.fromkeys([*ends, *sorted(choice.candidates, key=lambda column: column.is_numeric)]))
    listed = first_few(f"{quoted(column.name)} ({column.distinct:,} values)" for column in likeliest)
    return InputError(f"Which column of {source} holds the labels? Choose with {option}. Candidates: {listed}.")
