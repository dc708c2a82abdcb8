"""Arrays and JSON in one checksummed file, with no pickle.

The file is an uncompressed zip, which `numpy.load` also opens: ``header.json``, then one ``.npy``
member an array. Each member has its CRC-32, and the zip's comment holds the SHA-256 of all before it.
"""

import hashlib
import io
import json
import math
import os
import sys
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.atomic import write_whole
from mcframe.runtime.errors import InputError

#: The NumPy kinds that are plain memory: booleans, numbers, text, bytes and times.
PLAIN_KINDS = "biufcUSMm"

_HEADER = "header.json"
_ZIP_START, _ZIP_END, _ZIP_END_SIZE = b"PK\x03\x04", b"PK\x05\x06", 22
#: Where a zip has the name of its first member.
_FIRST_NAME = slice(30, 30 + len(_HEADER))
_SEAL, _DIGEST_SIZE = b"sha256:", 64
_COMMENT_SIZE = len(_SEAL) + _DIGEST_SIZE


def write_archive(
    path: str | os.PathLike[str], kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write the file whole or not at all. The same content always gives the same bytes."""
    text = json.dumps({"kind": kind, "format": version, "arrays": list(arrays), "content": header}, default=_plain)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = _SEAL + bytes(_DIGEST_SIZE)
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, values in arrays.items():
            array = np.asarray(values)
            if array.dtype.kind not in PLAIN_KINDS:
                raise TypeError(f"The array {name!r} holds {array.dtype}, which only pickle could store.")
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
    sealed = buffer.getbuffer()[:-_DIGEST_SIZE]
    with write_whole(path) as file:
        file.write(sealed)
        file.write(hashlib.sha256(sealed).hexdigest().encode())


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"A header holds only JSON values, not {type(value).__name__}.")


def read_archive(
    path: str | os.PathLike[str], kind: str, newest_version: int
) -> tuple[int, dict[str, Any], dict[str, Array]]:
    """Return the version, header and arrays of a file of this kind. Memory use is bounded by the size of the file."""
    name = repr(os.fspath(path))
    content = _content(path, kind)
    members = _members(content, name, kind)
    try:
        top = json.loads(members[_HEADER])
        found, version = top["kind"], top["format"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{name} is not an mcframe {kind} file: it has no {_HEADER} that says so.") from None
    if found != kind:
        raise InputError(f"{name} is not an mcframe {kind} file: it holds a {found!r}.")
    if type(version) is int and version > newest_version:
        raise InputError(
            f"{name} is in {kind} format {version}, and this mcframe reads up to format {newest_version}: "
            "upgrade mcframe."
        )
    names, header = top.get("arrays"), top.get("content")
    listed = isinstance(names, list) and all(isinstance(n, str) and f"{n}.npy" in members for n in names)
    if not (type(version) is int and version > 0 and listed and isinstance(header, dict)):
        raise _damaged(name, f"{_HEADER} does not describe its content")
    arrays = {key: _array(members.pop(f"{key}.npy"), key, name) for key in dict.fromkeys(names)}
    # Another tool's zip has no comment, and rests on the checksums of its members.
    unsealed = content[-_ZIP_END_SIZE:].startswith(_ZIP_END) and content.endswith(b"\0\0")
    digest = b"" if unsealed else hashlib.sha256(memoryview(content)[:-_DIGEST_SIZE]).hexdigest().encode()
    if not content.endswith(digest):
        raise _broken(content, name)
    return version, header, arrays


def _content(path: str | os.PathLike[str], kind: str) -> bytes:
    name = repr(os.fspath(path))
    try:
        with open(path, "rb") as file:
            start = file.read(_FIRST_NAME.stop)
            if _ZIP_START.startswith(start[:4]) or start[_FIRST_NAME] == _HEADER.encode():
                return start + file.read()
    except FileNotFoundError:
        raise InputError(f"There is no {kind} file {name}: check the path.") from None
    except OSError as error:
        raise InputError(f"The {kind} file {name} cannot be read: {error.strerror}.") from None
    pickled = ": it looks like a pickle, which mcframe never loads" if start.startswith(b"\x80") else ""
    raise InputError(f"{name} is not an mcframe {kind} file{pickled}.")


def _members(content: bytes, name: str, kind: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            infos = archive.infolist()
            # Compressed or overlapping members could unpack to any size.
            if sum(max(info.file_size, info.compress_size) for info in infos) <= len(content) and all(
                info.compress_type == zipfile.ZIP_STORED for info in infos
            ):
                return {info.filename: archive.read(info) for info in infos}
    except MemoryError:
        raise
    except Exception:  # zipfile reports damage with a dozen kinds of exception.
        raise _broken(content, name) from None
    if _is_sealed(content):
        raise _broken(content, name)
    raise InputError(f"{name} is not an mcframe {kind} file: it is a compressed zip, so unpack it or use the original.")


def _is_sealed(content: bytes) -> bool:
    """Say whether the end of the file is in place. It has two marks, so that damage to one is not taken for a cut."""
    end = content[-_ZIP_END_SIZE - _COMMENT_SIZE :]
    return end.startswith(_ZIP_END) or end[_ZIP_END_SIZE:].startswith(_SEAL)


def _broken(content: bytes, name: str) -> InputError:
    if _is_sealed(content) or _ZIP_END in content[: -_ZIP_END_SIZE - _COMMENT_SIZE][-(2**16) :]:
        return _damaged(name, "its checksum does not match")
    if content[-_ZIP_END_SIZE:].startswith(_ZIP_END) and content.endswith(b"\0\0"):
        return _damaged(name, "the checksum of a member does not match")
    return InputError(f"{name} is truncated: it stops after {len(content):,} bytes. Copy it or write it again.")


def _damaged(name: str, cause: str) -> InputError:
    return InputError(f"{name} is damaged: {cause}. Copy it or write it again.")


def _array(member: bytes, key: str, name: str) -> Array:
    """Return an array, once its header is known to ask for just the bytes that are there."""
    stream = io.BytesIO(member)
    try:
        read_header = {(1, 0): np.lib.format.read_array_header_1_0, (2, 0): np.lib.format.read_array_header_2_0}
        shape, fortran, dtype = read_header[np.lib.format.read_magic(stream)](stream)
    except Exception:  # NumPy parses the header as a Python literal, which fails in many ways.
        raise _damaged(name, f"the array {key!r} has no readable header") from None
    if dtype.kind not in PLAIN_KINDS or not dtype.itemsize:
        raise InputError(f"{name} is refused: the array {key!r} holds {dtype}, and only plain arrays are loaded.")
    present, claimed = len(member) - stream.tell(), math.prod(shape) * dtype.itemsize
    if claimed != present or not all(0 <= length <= max(present, 2**31) for length in shape):
        raise InputError(
            f"{name} is refused: the header of the array {key!r} claims shape {shape}, or {claimed:,} bytes, "
            f"but {present:,} are there. Write the file again."
        )
    try:
        flat = np.frombuffer(member, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
        if dtype.kind == "U" and flat.view(np.uint32).max(initial=0) > sys.maxunicode:
            raise ValueError
        return flat.reshape(shape, order="F" if fortran else "C")
    except (ValueError, TypeError):
        raise _damaged(name, f"the array {key!r} is not what its header says") from None
