"""Writing and reading one checkpoint entry: the results of one task, in an archive of JSON and arrays.

The header is ``{"key", "threads", "results"}``, with the fields of a `Choice` or a `Measurement` for each candidate.
Values are stored as in model files. An object that the user listed as a parameter's value, such as a function, is
stored as its place in that list.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mcframe.comparison.running.fingerprint import Fingerprints
from mcframe.comparison.running.measuring import Measurement
from mcframe.comparison.running.tasks import TaskResult
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError
from mcframe.search.race import Choice
from mcframe.storage.archive import read_archive, write_archive
from mcframe.storage.values import UnstorableError, ValueReader, ValueWriter

_KIND = "checkpoint"
FORMAT = 2

#: The values that the user listed for one candidate, by parameter.
Listed = Mapping[str, Sequence[Any]]


class UnlistedValueError(Exception):
    """A value has no stored form, and is not one that the user listed. The message is its ``repr``."""


def write_entry(path: Path, result: TaskResult, listed: Sequence[Listed]) -> None:
    """Write one entry. ``listed`` has the values that the user gave for each candidate."""
    writer, results = _EntryWriter(), []
    for record, own in zip(result.results, listed, strict=True):
        writer.listed = own
        results.append({name: writer.value(value, name) for name, value in vars(record).items()})
    write_archive(path, _KIND, FORMAT, {"key": path.stem, "threads": result.threads, "results": results}, writer.arrays)


def read_entry(path: Path, listed: Sequence[Listed]) -> TaskResult:
    """Read an entry of this format or of format 1."""
    version, header, arrays = read_archive(path, _KIND, FORMAT)
    if header["key"] != path.stem:
        raise InputError(f"{str(path)!r} holds another task.")
    record, results = Choice if path.stem.startswith("search") else Measurement, []
    for fields, own in zip(header["results"], listed, strict=True):
        reader = _EntryReader(arrays, own)
        results.append(record(**{k: reader.value(_from_format_1(v) if version == 1 else v) for k, v in fields.items()}))
    return TaskResult(results, threads=header["threads"])


class _EntryWriter(ValueWriter):
    listed: Listed

    def value(self, value: Any, where: str) -> Any:
        try:
            return super().value(value, where)
        except UnstorableError:
            digest = Fingerprints().of  # What comes back from a Dask worker is a copy, so identity is not enough.
            for path, values in self.listed.items():
                for position, given in enumerate(values):
                    if given is value or (type(given) is type(value) and digest(given) == digest(value)):
                        return {"type": "listed", "parameter": path, "position": position}
            raise UnlistedValueError(repr(value)) from None


class _EntryReader(ValueReader):
    def __init__(self, arrays: Mapping[str, Array], listed: Listed) -> None:
        super().__init__(arrays)
        self._listed = listed

    def value(self, stored: Any) -> Any:
        if isinstance(stored, dict) and stored.get("type") == "listed":
            return self._listed[stored["parameter"]][stored["position"]]
        return super().value(stored)


def _from_format_1(stored: Any) -> Any:
    """Translate a stored value of format 1, where an object's only key named its type."""
    match stored:
        case list():
            return [_from_format_1(item) for item in stored]
        case {"tuple": items}:
            return {"type": "tuple", "items": _from_format_1(items)}
        case {"dict": pairs}:
            keys, items = ([_from_format_1(pair[side]) for pair in pairs] for side in (0, 1))
            return {"type": "dict", "keys": keys, "items": items}
        case {"array": name}:
            return {"type": "array", "array": name}
        case {"listed": [path, position]}:
            return {"type": "listed", "parameter": path, "position": position}
    return stored
