"""The label: choosing its column, by a label's name or else at an end, and checking that its values are classes."""

from collections.abc import Sequence

import numpy as np

from mcframe.reading import hints, limits
from mcframe.reading.cells import MISSING, NO_LABEL, is_number
from mcframe.reading.columns import Column, are_copies, is_mostly_empty, lookalikes
from mcframe.reading.notes import Notes, read_argument, reading_option
from mcframe.reading.roles import one_hot
from mcframe.reading.roles.kinds import MOST_CODES
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, first_few, listing, quoted, share_of_rows

#: More different fractions than this are a measurement, and more values than this must each recur to be classes.
_MOST_GRADES = 20
#: So few different fractions may be grades even in a table too short for them to recur.
_FEW_GRADES = 5
#: A first column with more codes than this, and than the last, is more often a count or a subject's number.
_MOST_LEADING_CODES = 10
#: A table of every combination has at least so many rows, and at most so many columns.
_FEWEST_COMBINATIONS, _MOST_FACTORS = 50, 100
#: Without one of its factors, such a table has under this share of its different rows: a half, for two levels.
_WITHOUT_A_FACTOR = 0.6


def labels_of(column: Column, source: str, notes: Notes) -> Array:
    """Return each row's label as it is written, or "" where the row has none."""
    column = column.as_text()
    absent = {*column.notation.missing, *(() if column.categorical else _signs_for_no_label(column.texts or ()))}
    texts = ["" if text in absent else text for text in column.texts or ()]
    classes = sorted(set(texts) - {""})
    _require_classes(column, classes, source)
    longest, what = max(map(len, classes)), f"A label in {quoted(column.name)} has {{}} characters"
    limits.require_within(
        longest, limits.LABEL_CHARACTERS, what, f"choose a column of classes with {read_argument('target')}"
    )
    if alike := lookalikes(classes):
        notes.add(f"Labels that look alike are kept apart: {alike}. If they are one, write them alike.", "lookalikes")
    if doubtful := [label for label in classes if label.lower() in MISSING]:
        share = share_of_rows(int(np.isin(texts, doubtful)[column.cells].sum()), column.cells.size)
        notes.add(
            f"{listing(doubtful)} counts as a class, in {share}; "
            f"{reading_option('missing', doubtful[:1])} leaves those rows out.",
            "missing-as-class",
        )
    if column.is_numeric and len(classes) > MOST_CODES:
        notes.add(
            f"The labels are {len(classes):,} different numbers: if they measure something, this is regression.",
            "regression",
        )
    return np.array(texts)[column.cells]


def _signs_for_no_label(texts: Sequence[str]) -> set[str]:
    """Return the signs for "missing" among some labels. NA or nan may be a class, unless all the others are numbers."""
    are_numbers = all(is_number(text) for text in texts if text and text not in NO_LABEL)
    return {sign for sign in NO_LABEL if are_numbers or not sign.isalpha()}


def _require_classes(column: Column, classes: list[str], source: str) -> None:
    """Refuse a column that is empty, continuous, or has values that seldom repeat."""
    name, count, rows = f"Column {quoted(column.name)} of {source}", len(classes), column.cells.size
    option = read_argument("target")
    if not classes:
        raise InputError(f"{name} is empty, so no row has a label: choose another with {option}.", "no-label")
    scattered = count > max(_MOST_GRADES, rows / 2)
    if column.is_numeric and not column.is_whole and (count > _MOST_GRADES or count > max(_FEW_GRADES, rows / 2)):
        raise InputError(
            f"{name} is continuous, with {count:,} different numbers: predicting it is regression, which mcframe "
            f"does not do. Choose a column of classes with {option}, or cut this one into bands.",
            "regression",
        )
    if scattered and not column.categorical:
        what = "identifiers, or measurements for regression" if column.is_numeric else "identifiers or free text"
        raise InputError(
            f"{name} has {count:,} different values in {rows:,} rows, so it holds {what}, and not classes: "
            f"choose another with {option}.",
            "not-classes",
        )
    limits.require_within(count, limits.CLASSES, f"{name} has {{}} classes", f"merge some, or check {option}")


def could_be_classes(column: Column) -> bool:
    """Tell whether a column has words or a few whole numbers, which recur."""
    most = min(MOST_CODES if column.is_numeric else limits.CLASSES, max(2, column.cells.size // 2))
    return column.has_at_most(most) and column.distinct > 1 and (column.is_whole or not column.is_numeric)


def infer_target(columns: Sequence[Column], source: str) -> tuple[Column, str]:
    """Choose the label, and say why unless its name does; or raise an error that lists the candidates."""
    has_x = any(column.name.lower() == "x" for column in columns)  # Beside it, "y" is a coordinate.
    named = [c for c in columns if hints.says_label(c.name) and not (has_x and c.name.lower() == "y")]
    if named and is_mostly_empty(named[0]):
        raise InputError(
            f"Column {quoted(named[0].name)} of {source} has a label's name, but is empty in most rows: "
            f"name it, to use only the rows that have a label, or another column with {read_argument('target')}.",
            "which-label",
        )
    columns = [column for column in columns if not is_mostly_empty(column)]
    candidates = list(filter(could_be_classes, columns))
    likely = [column for column in candidates if not hints.denies_label(column.name)]
    # A "year" at one end does not hide the column beside it.
    others = [column for column in columns if column in likely or column not in candidates]
    claims = _by_name(named, columns, likely) if named else _by_place(others, likely) if likely else []
    for column in claims[:1] or columns[-1:]:
        if group := one_hot.group_around(column, columns):
            parts = [column.name for column in group]
            raise InputError(
                f"Which column of {source} holds the labels? {listing(parts)} are one-hot, with a single 1 in each "
                f"row. If together they are the label, say {read_argument('target', ','.join(parts))}; else name it.",
                "one-hot",
            )
    if not claims or not all(other is claims[0] or are_copies(claims[0], other) for other in claims):
        raise _question(columns, candidates, claims, source)
    # Of a label and its code, the words make the better predictions.
    words = (c for c in candidates if claims[0].is_numeric and not c.is_numeric and are_copies(claims[0], c))
    if spelt := next(words, None):
        return spelt, f"it spells out {quoted(claims[0].name)}"
    end = "first" if claims[0] in others[:1] else "last"
    return claims[0], "" if named else f"the {end} one that looks like classes"


def _by_name(named: list[Column], columns: list[Column], likely: list[Column]) -> list[Column]:
    """List the claims by a name. A "class" in the middle may be a feature, such as a ticket's, so the last competes."""
    last = columns[-1]
    has_claim = hints.hints_label(last.name) or (not last.is_numeric and named[0] is not columns[0])
    return [*named, last] if has_claim and last not in named and last in likely else named


def _by_place(columns: list[Column], likely: list[Column]) -> list[Column]:
    """List the end that looks most like the label, and then its rivals; or nothing, if neither end does."""
    first, last = columns[0], columns[-1]
    may_lead = not first.is_numeric or first.distinct <= max(_MOST_LEADING_CODES, last.distinct) or likely == [first]
    ends = [column for column in dict.fromkeys([last, first] if may_lead else [last]) if column in likely]
    hinted = [column for column in likely if hints.hints_label(column.name)]
    words = [column for column in likely if not column.is_numeric]
    if last in hinted or (first in hinted and last not in ends):
        return list(dict.fromkeys([ends[0], *hinted])) if ends else []
    # Where most columns have few values, as with pixels, that gives the last no claim beside the only one of words.
    if words == [last] or (words == [first] and (last not in ends or 3 * len(likely) > 2 * len(columns) > 6)):
        return [*words, *hinted]
    if len(ends) == 2:
        ends = _determined(columns) or ends
    return ends and [*ends, *hinted, *(words if len(words) == 1 or last not in likely else [])]


def _determined(columns: list[Column]) -> list[Column]:
    """In a table of every combination, find the end that the rest of a row fixes."""
    if len(columns) > _MOST_FACTORS:
        return []
    sample = np.column_stack([column.values[:100_000] for column in columns])
    table = np.unique(np.nan_to_num(sample, nan=-np.pi), axis=0)
    first, last = (len(np.unique(rest, axis=0)) / len(table) for rest in (table[:, 1:], table[:, :-1]))
    if max(first, last) < 1 or min(first, last) >= _WITHOUT_A_FACTOR or len(table) < _FEWEST_COMBINATIONS:
        return []
    return [columns[0 if first == 1 else -1]]


def _question(columns: list[Column], candidates: list[Column], claims: list[Column], source: str) -> InputError:
    """Build the error that asks for the label."""
    option = read_argument("target")
    if not candidates:
        last = columns and quoted(columns[-1].name)
        regression = f" Predicting a measurement such as {last} is regression, which mcframe does not do." * bool(last)
        return InputError(
            f"No column of {source} looks like classes: none is mostly filled with a few values that recur."
            f"{regression} Name the column of labels with {option}, or a file of them with {read_argument('labels')}. "
            "If each column is a sample, transpose the table.",
            "no-label",
        )
    ends = [column for column in (*claims, columns[-1], columns[0]) if column in candidates]
    likeliest = list(dict.fromkeys([*ends, *sorted(candidates, key=lambda column: column.is_numeric)]))
    listed = first_few(f"{quoted(column.name)} ({column.distinct:,} values)" for column in likeliest)
    return InputError(
        f"Which column of {source} holds the labels? Choose with {option}. Candidates: {listed}.", "which-label"
    )
