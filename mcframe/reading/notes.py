"""Collecting the notes that tell a user how a file was read."""

from collections.abc import Iterator


class Notes:
    """Notes in the order in which they were added, each kept once."""

    def __init__(self) -> None:
        self._notes: dict[str, None] = {}
        self._taken = 0

    def add(self, *notes: str) -> None:
        """Add the notes that are not here yet."""
        self._notes.update(dict.fromkeys(notes))

    def take_new(self) -> tuple[str, ...]:
        """Return the notes that were added since the last call."""
        new, self._taken = tuple(self._notes)[self._taken :], len(self._notes)
        return new

    def __iter__(self) -> Iterator[str]:
        return iter(self._notes)
