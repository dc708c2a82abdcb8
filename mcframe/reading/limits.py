"""Refusing input that is too large. Beyond these limits, a file is almost surely not what its user thinks."""

from mcframe.runtime.errors import InputError
from mcframe.runtime.memory import machine_bytes, size_text

CLASSES = 2_000
COLUMNS = 100_000
SPARSE_COLUMNS = 5_000_000
#: Rows × columns of a table that is held in memory whole.
CELLS = 1_000_000_000
CELL_CHARACTERS = 1_000_000
LABEL_CHARACTERS = 500
LINE_CHARACTERS = 64_000_000
#: Any packed file may unpack to this size.
UNPACKED_BYTES = 64 * 2**20
#: Beyond that size, a packed file may unpack to this many times its own.
UNPACKED_RATIO = 500
#: A workbook is unpacked in memory, and so has absolute limits too.
WORKBOOK_BYTES = 2 * 2**30
#: The cells of the rectangle round a sheet's values. This limit is calamine's own.
SHEET_CELLS = 100_000_000


def require_within(count: int, limit: int, what: str, advice: str) -> None:
    """Refuse a count over its limit. ``what`` has ``{}`` where the count goes."""
    if count > limit:
        raise InputError(f"{what.replace('{}', f'{count:,}')}, and the limit is {limit:,}: {advice}.", "limit")


def require_columns(count: int, name: str) -> None:
    """Refuse a table that is too wide."""
    require_within(count, COLUMNS, f"{name} has {{}} columns", "check its line ends, or use the LIBSVM format")


def require_line(size: int, name: str) -> None:
    """Refuse a line of too many characters."""
    if size > LINE_CHARACTERS:
        raise InputError(
            f"{name} has a line of over {LINE_CHARACTERS:,} characters, which is the limit: check that it is a table "
            "with one row per line.",
            "limit",
        )


def require_room(size: int, name: str) -> None:
    """Refuse a pipe or a packed file that is too large to copy. The temporary folder is often itself in memory."""
    if size > machine_bytes() // 2:
        raise InputError(
            f"{name} has to be copied to be read, and is over {size_text(machine_bytes() // 2)}, which is half of the "
            "memory and the limit: save it as a plain file, and give its path.",
            "limit",
        )


def require_unpacked(unpacked: int, packed: int, name: str) -> None:
    """Refuse a packed file that swells out of all proportion."""
    if unpacked > max(UNPACKED_BYTES, UNPACKED_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {UNPACKED_BYTES >> 20} MiB and over {UNPACKED_RATIO} times its size, which is "
            "the limit: if it really holds data, unpack it yourself, or save it as CSV.",
            "limit",
        )
