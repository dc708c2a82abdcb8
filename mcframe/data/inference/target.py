"""Choosing the column of labels, and checking that its values are classes."""

from collections.abc import Sequence

import numpy as np

from mcframe.arrays import Array
from mcframe.data.advice import read_argument, reading_option
from mcframe.data.files import limits
from mcframe.data.notes import Notes
from mcframe.data.table import name_hints
from mcframe.data.table.cells import MISSING
from mcframe.data.table.columns import Column, are_copies, lookalikes
from mcframe.errors import InputError
from mcframe.messages import listing, quoted

#: Numbers with more different values than this are taken for labels only by their name or the user's word.
_FEW = 30


def infer_target(columns: Sequence[Column], source: str) -> tuple[Column, str]:
    """Choose the label among these columns and say why, or raise an error that lists the candidates."""
    candidates = [column for column in columns if _could_be_classes(column)]
    has_x = any(column.name.lower() == "x" for column in columns)
    named = [c for c in columns if name_hints.says_label(c.name) and not (has_x and c.name.lower() == "y")]
    chosen, reason = _by_name(named, columns, candidates) if named else _by_place(columns, candidates)
    if chosen is not None:
        # Of a label and its code, the words make the better predictions.
        words = (c for c in candidates if chosen.is_numeric and not c.is_numeric and are_copies(chosen, c))
        spelt = next(words, chosen)
        return spelt, reason if spelt is chosen else f"it spells out {quoted(chosen.name)}"
    option = read_argument("target")
    if not candidates:
        last = f" Predicting a measurement such as {quoted(columns[-1].name)} is regression," if columns else ""
        raise InputError(
            f"No column of {source} looks like classes: none has just a few values that recur."
            f"{last and last + ' which mcframe does not do.'} Name the column of labels with {option}, "
            f"or a file of them with {read_argument('labels')}."
        )
    ends = [column for column in (*named, columns[-1], columns[0]) if column in candidates]
    likeliest = list(dict.fromkeys([*ends, *sorted(candidates, key=lambda column: column.is_numeric)]))
    listed = ", ".join(f"{quoted(column.name)} ({column.distinct:,} values)" for column in likeliest[:8])
    more = f" and {len(likeliest) - 8:,} more" if len(likeliest) > 8 else ""
    raise InputError(f"Which column of {source} holds the labels? Choose with {option}. Candidates: {listed}{more}.")


def _could_be_classes(column: Column) -> bool:
    most = min(_FEW if column.is_numeric else limits.CLASSES, max(2, column.cells.size // 2))
    return column.has_at_most(most) and column.distinct > 1 and (column.is_whole or not column.is_numeric)


def _by_name(named: list[Column], columns: Sequence[Column], candidates: list[Column]) -> tuple[Column | None, str]:
    """Choose the first column with a label's name, unless another column has as good a claim."""
    chosen, last = named[0], columns[-1]
    # A "class" in the middle may be a seat's, when the last column could be the label too.
    rival = last in candidates and (
        name_hints.hints_label(last.name) or (not last.is_numeric and chosen is not columns[0])
    )
    rivals = [*named[1:], *([last] if rival and not name_hints.denies_label(last.name) else [])]
    return (chosen, "by its name") if _agree([chosen, *rivals]) else (None, "")


def _agree(columns: Sequence[Column]) -> bool:
    """Tell whether the columns are all copies of the first."""
    return all(other is columns[0] or are_copies(columns[0], other) for other in columns)


def _by_place(columns: Sequence[Column], candidates: list[Column]) -> tuple[Column | None, str]:
    """Choose the last or first column, where labels usually are, if no other column has as good a claim."""
    likely = [column for column in candidates if not name_hints.denies_label(column.name)]
    if not likely:
        return None, ""
    first, last = columns[0], columns[-1]
    hinted = [column for column in likely if name_hints.hints_label(column.name)]
    worded = [column for column in likely if not column.is_numeric]
    if hinted and (last in hinted or (first in hinted and last not in candidates)):
        return (last if last in hinted else first, "by its name and place") if _agree(hinted) else (None, "")
    if len(likely) == 1 and (likely[0] in (first, last) or worded):
        # A lone category beside a named measurement at the end is as likely to be a regression's feature.
        doubtful = likely[0] not in (first, last) and last.is_numeric and last not in candidates
        return (None, "") if doubtful else (likely[0], "the only one that looks like classes")
    # Where most numbers are small whole ones, as with counts or pixels, being so marks nothing out.
    numeric = [column for column in columns if column.is_numeric]
    common = len(numeric) > 2 and 3 * sum(column in candidates for column in numeric) > 2 * len(numeric)
    at_an_end = len(worded) == 1 and (worded[0] is last or (worded[0] is first and (common or last not in likely)))
    if at_an_end and _agree([*worded, *hinted]):
        return worded[0], "the only one of words that looks like classes"
    claims = [last] if last in likely else []
    claims += [first] if first in likely and (not first.is_numeric or first.distinct <= max(10, last.distinct)) else []
    claims += hinted + (worded if len(worded) == 1 else [])
    if claims and (claims[0] is last or (claims[0] is first and not worded)) and _agree(claims):
        return claims[0], f"the {'last' if claims[0] is last else 'first'} one, and it looks like classes"
    if set(claims) == {first, last} and (chosen := _determined(columns)):
        return chosen, "its value follows from the others"
    return None, ""


def _determined(columns: Sequence[Column]) -> Column | None:
    """Return the first or last column if the rest of a row fixes its value, as in a table of every combination."""
    if len(columns) > 100:
        return None
    table = np.unique(np.nan_to_num(np.column_stack([c.values[:100_000] for c in columns]), nan=-np.pi), axis=0)
    first, last = (len(np.unique(rest, axis=0)) / len(table) for rest in (table[:, 1:], table[:, :-1]))
    if max(first, last) == 1 and min(first, last) < 0.6 and len(table) >= 50:
        return columns[0] if first == 1 else columns[-1]
    return None


def labels_of(column: Column, source: str, notes: Notes) -> Array:
    """Return each row's label as it is written, or "" where the row has none."""
    column = column.as_text()
    texts = ["" if text in column.notation.missing else text for text in column.texts or ()]
    classes = sorted(set(texts) - {""})
    _require_classes(column, classes, source)
    longest, what = max(map(len, classes)), f"A label in {quoted(column.name)} has {{}} characters"
    limits.require_within(
        longest, limits.LABEL_CHARACTERS, what, f"choose a column of classes with {read_argument('target')}"
    )
    if alike := lookalikes(classes):
        notes.add(f"Labels that look alike are kept apart, as written: {alike}.")
    if doubtful := [label for label in classes if label.lower() in MISSING]:
        notes.add(
            f"Labels are kept as written, so {listing(doubtful)} counts as a class; "
            f"{reading_option('missing', doubtful[:1])} leaves those rows out."
        )
    if column.is_numeric and len(classes) > _FEW:
        notes.add(f"The labels are {len(classes):,} different numbers: if they measure something, this is regression.")
    return np.array(texts)[column.cells]


def _require_classes(column: Column, classes: list[str], source: str) -> None:
    """Refuse a column that is empty, continuous, or has values that seldom repeat."""
    name, count, rows = f"Column {quoted(column.name)} of {source}", len(classes), column.cells.size
    option = read_argument("target")
    if not classes:
        raise InputError(f"{name} is empty, so no row has a label: choose another with {option}.")
    scattered = count > max(20, rows / 2)
    if column.is_numeric and not column.is_whole and (count > 20 or count > max(5, rows / 2)):
        raise InputError(
            f"{name} is continuous, with {count:,} different numbers: predicting it is regression, which mcframe "
            f"does not do. Choose a column of classes with {option}, or cut this one into bands."
        )
    if scattered and not column.categorical:
        what = "identifiers, or measurements for regression" if column.is_numeric else "identifiers or free text"
        raise InputError(
            f"{name} has {count:,} different values in {rows:,} rows, so it holds {what}, and not classes: "
            f"choose another with {option}."
        )
    limits.require_within(count, limits.CLASSES, f"{name} has {{}} classes", f"merge some, or check {option}")
