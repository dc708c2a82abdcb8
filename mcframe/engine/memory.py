"""The memory budget for kernel values, and the buffers that threads reuse."""

import functools
import math
import numbers
import os
import threading
from pathlib import Path

import numpy as np

from mcframe.arrays import Array, Precision
from mcframe.errors import InputError

MEGABYTE = 2**20
_LARGEST_DEFAULT = 2000 * MEGABYTE
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@functools.cache
def machine_bytes() -> int:
    """The memory that this process may use: the machine's, or its container's limit if that is lower."""
    try:
        limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    except (AttributeError, ValueError, OSError):
        limits = [4 * _LARGEST_DEFAULT]
    for name in _CONTAINER_LIMITS:
        try:
            limits.append(int(Path(name).read_text()))
        except (OSError, ValueError):  # No such file, or it says "max".
            continue
    return min(limits)


def cache_bytes(cache_mb: float | None) -> int:
    """The budget that ``cache_mb`` means. None is a quarter of the memory, and at most 2,000 MB."""
    if cache_mb is None:
        return min(machine_bytes() // 4, _LARGEST_DEFAULT)
    if not isinstance(cache_mb, numbers.Real) or not 1 <= cache_mb < math.inf:
        raise InputError(f"cache_mb must be a number of megabytes, at least 1, not {cache_mb!r}.")
    return int(cache_mb * MEGABYTE)


_buffers = threading.local()


def scratch(name: str, shape: tuple[int, ...], dtype: Precision) -> Array:
    """This thread's reusable buffer of that name, valid until the thread asks for it again.

    The page faults of a fresh array cost more than the arithmetic that fills it.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = _buffers.__dict__.get(name)
    if buffer is None or buffer.size < size:
        buffer = _buffers.__dict__[name] = np.empty(size, np.uint8)
    return buffer[:size].view(dtype).reshape(shape)
