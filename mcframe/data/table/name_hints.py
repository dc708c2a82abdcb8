"""Guessing from a column's name whether it holds labels, identifiers or row numbers."""

import re

_LABEL = frozenset({"class", "classes", "classe", "clase", "klasse", "label", "labels", "target", "outcome", "y"})
_LABEL |= {"species", "variety", "cultivar", "diagnosis", "survived", "churn"}
_FILLER = frozenset({"name", "names", "id", "code", "value", "true", "num", "number", "type"})
_PERHAPS_LABEL = _LABEL | {"type", "kind", "category", "quality", "grade", "result", "status", "genre", "activity"}
_NOT_LABEL = frozenset({"year", "month", "day", "age", "sex", "gender", "fold", "split", "set", "batch", "subject"})
_ID = frozenset({"id", "uuid", "guid"})
_ROW_NUMBER = re.compile(r"#|no|nr|idx|index|row ?(names?|number|num|no)?|(serial|s|sl|sr) no|unnamed \d+")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def says_label(name: str) -> bool:
    """Whether labels, and little else, go by this name: "class", "species_name"."""
    words = set(_words(name))
    return bool(words & _LABEL) and words <= _LABEL | _FILLER


def hints_label(name: str) -> bool:
    """Whether labels often go by this name, and features too: "type", "travel_class"."""
    return bool(set(_words(name)) & (_PERHAPS_LABEL - {"y"}))


def denies_label(name: str) -> bool:
    """Whether this is a common name of a column that has few values and is seldom the label."""
    return bool(set(_words(name)) & _NOT_LABEL) and not hints_label(name)


def says_id(name: str) -> bool:
    """Whether this names an identifier: "id", "PatientID"."""
    words = _words(name)
    return bool(words) and (words[0] in _ID or words[-1] in _ID)


def says_row_number(name: str) -> bool:
    """Whether row numbers go by this name."""
    return bool(_ROW_NUMBER.fullmatch(" ".join(_words(name))))
