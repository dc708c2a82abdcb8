"""The memory budget for kernel values, and the buffers that threads reuse."""

import contextlib
import functools
import math
import numbers
import re
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.errors import InputError, argument

MEGABYTE = 2**20
_CONTROL_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@functools.cache
def machine_bytes() -> int:
    """Return the memory that this process may use: the machine's, or less in a container or a batch job."""
    limits = [psutil.virtual_memory().total]
    for path in _limit_files():
        with contextlib.suppress(OSError):
            limits += map(int, re.findall(r"^(?:hierarchical_memory_limit )?(\d+)$", path.read_text(), re.MULTILINE))
    return min(limits)


def _limit_files() -> Iterator[Path]:
    """List where Linux keeps the limits of this process's control group and of those above it, in both layouts."""
    try:
        own = [Path(line.split(":", 2)[-1].lstrip("/")) for line in _OWN_GROUPS.read_text().splitlines()]
    except OSError:
        own = []
    for group in {Path(), *own, *(above for path in own for above in path.parents)}:
        yield _CONTROL_GROUPS / group / "memory.max"
        yield _CONTROL_GROUPS / "memory" / group / "memory.limit_in_bytes"
        yield _CONTROL_GROUPS / "memory" / group / "memory.stat"  # It has the limit of groups above that are hidden.


def size_text(size: float) -> str:
    """Write a number of bytes as people write it."""
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / MEGABYTE:,.0f} MB"


def require_memory(
    needed: float, what: str, way_out: str, has: int | None = None, holder: str = "this machine"
) -> None:
    """Refuse work that needs more bytes than there are."""
    has = machine_bytes() if has is None else has
    if needed > has:
        raise InputError(f"{what} needs about {size_text(needed)}, and {holder} has {size_text(has)}: {way_out}.")


def cache_bytes(cache_mb: float | None) -> int:
    """Return the budget that ``cache_mb`` means. None is a quarter of the memory."""
    if cache_mb is None:
        return machine_bytes() // 4
    if not isinstance(cache_mb, numbers.Real) or not 1 <= cache_mb < math.inf:
        raise InputError(f"{argument('cache_mb')} must be a number of megabytes, at least 1, not {cache_mb!r}.")
    return int(cache_mb * MEGABYTE)


_buffers = threading.local()


def scratch(name: str, shape: tuple[int, ...], dtype: Precision) -> Array:
    """Return this thread's reusable buffer of that name, which is valid until the thread asks for it again.

    The page faults of a fresh array cost more than the arithmetic that fills it. The buffer starts on a cache line,
    and is not cleared. Give each use a name of its own, and in a plugin begin it with the plugin's name.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = _buffers.__dict__.get(name)
    if buffer is None or buffer.size < size:
        spare = np.empty(size + 64, np.uint8)
        buffer = _buffers.__dict__[name] = spare[-spare.ctypes.data % 64 :]  # It starts on a cache line.
    return buffer[:size].view(dtype).reshape(shape)
