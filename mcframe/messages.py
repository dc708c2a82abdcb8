"""Names, lists and counts, as errors and notes write them."""

from collections.abc import Iterable

#: The most characters of a name or a cell that a message shows.
_LONGEST = 60


def quoted(item: object) -> str:
    """Write a name, a cell or a label as Python would, with the end of a long text left out."""
    return repr(shortened(item) if isinstance(item, str) else item)


def shortened(text: str) -> str:
    """Leave out the end of a long text."""
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def first_few(texts: Iterable[str], most: int = 8) -> str:
    """Join some texts with commas, and count those beyond the first ``most``."""
    every = list(texts)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few of some names or labels.

    >>> listing(["a", 2, "c"], most=2)
    "'a', 2 and 1 more"
    """
    return first_few(map(quoted, items), most)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
