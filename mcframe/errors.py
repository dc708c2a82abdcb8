"""The errors that mcframe raises on purpose."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The data or an option is wrong. The message names the cause and the way out."""


class UnsupportedError(InputError):
    """Two parts do not fit together, such as a density strategy and a polynomial kernel."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one and the known ones."""
    names = sorted(set(known))
    by_lower = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    hint = f" (did you mean {by_lower[nearest[0]]!r}?)" if nearest else ""
    choice = f"choose from {', '.join(names)}" if names else "there is none to choose"
    return InputError(f"Unknown {what} {name!r}{hint}: {choice}.")
