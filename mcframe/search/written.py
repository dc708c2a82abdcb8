"""A value from the command line, kept as text until it is known whether it is a label."""

from typing import Any


class Written(str):
    """One value of ``-p``. In a class order ``01`` is that label, and for any other parameter the number 1."""

    @property
    def value(self) -> Any:
        """The value that the text means where it is not a label."""
        return parse_value(str(self))


def parse_value(text: str) -> Any:
    """Return a number, True, False or None where the text spells one, and else the text."""
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
