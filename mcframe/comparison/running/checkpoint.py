"""A folder of finished steps: one file each, named by a digest of all that decides its results.

A file is an archive of the kind "checkpoint". Its header is ``{"key", "threads", "results"}``, with the fields of a
`Choice` or a `Measurement` for each candidate. JSON holds scalars and lists; every other value is an object of one
key: "dict" (pairs), "tuple", "array" (a member's name), or "listed" (a parameter, and a position among its values).
"""

import contextlib
import dataclasses
import functools
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mcframe.arrays import Array
from mcframe.comparison.plan import Plan
from mcframe.comparison.running.fingerprint import LIBRARIES, Fingerprints
from mcframe.comparison.running.tasks import Measurement, Report, Step
from mcframe.errors import InputError
from mcframe.selection.candidates import Candidate
from mcframe.selection.search import Choice
from mcframe.storage.archive import PLAIN_KINDS, read_archive, write_archive

KIND, VERSION = "checkpoint", 1
#: Seconds after which a half-written file can belong to no living run.
_STALE = 3600

Listed = Mapping[str, Sequence[Any]]


class _Unstorable(Exception):
    """A value that only pickle could keep."""


class Checkpoint:
    """The entries for one plan, in a folder that any number of plans and processes may share."""

    def __init__(self, folder: str | os.PathLike[str], plan: Plan) -> None:
        self.folder, self.notes, self._plan = _prepared(folder), list[str](), plan
        self._damaged: list[str] = []
        self._prints = prints = Fingerprints()
        protocol = dataclasses.asdict(dataclasses.replace(plan.protocol, metric="")) | {"metric": plan.protocol.metric}
        # These three only decide the splits, and the splits themselves are in the key.
        rules = {name: value for name, value in protocol.items() if name not in ("folds", "repeats", "sample")}
        self._common = prints.of([VERSION, [prints.package(name) for name in ("mcframe", *LIBRARIES)], rules])
        self._candidates = [prints.of(_essence(candidate)) for candidate in plan.candidates]
        self._trial = functools.cache(self._trial_digest)
        # A key is fixed before its step runs, since a plugin may change its own state.
        self._keys: dict[Step, str] = {}

    def _trial_digest(self, number: int) -> str:
        data = self._plan.trials[number].data
        return self._prints.of([data.X, data.y, data.groups, [feature.categories for feature in data.features]])

    def path(self, step: Step) -> Path:
        """Where the step's entry is, or would be."""
        if step not in self._keys:
            task = step.task
            split = self._plan.trials[task.trial].splits[task.split]
            chosen = step.choices and [choice.params for choice in step.choices]
            candidates = [self._candidates[number] for number in task.candidates]
            parts = [self._common, self._trial(task.trial), split.train, split.test, candidates, _plain(chosen)]
            self._keys[step] = f"{step.stage}-{self._prints.of(parts)[:32]}"
        return self.folder / f"{self._keys[step]}.npz"

    def _listed(self, step: Step) -> list[Listed]:
        return [self._plan.candidates[number].listed for number in step.task.candidates]

    def load(self, step: Step) -> Report | None:
        """The stored report, if there is one and it is whole."""
        path = self.path(step)
        if not path.exists():
            return None
        try:
            return read_entry(path, self._listed(step))
        except (ValueError, TypeError, LookupError, AttributeError):
            self._damaged.append(path.name)
            return None

    def store(self, step: Step, report: Report) -> None:
        """Keep a finished step."""
        try:
            write_entry(self.path(step), report, self._listed(step))
        except _Unstorable as error:
            self.notes.append(f"A checkpoint cannot hold the value {error}, so the searches that try it are not kept.")
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            raise OSError(
                error.errno,
                f"The checkpoint {str(self.folder)!r} cannot be written: {cause}. What it holds is whole: "
                "make room, and run the same command to resume.",
            ) from error

    def summary(self) -> list[str]:
        """What the user should know afterwards."""
        if not self._damaged:
            return self.notes
        count, first = len(self._damaged), str(self.folder / self._damaged[0])
        if count == 1:
            return [*self.notes, f"The checkpoint entry {first!r} was damaged, so its task was computed again."]
        return [*self.notes, f"{count} checkpoint entries, such as {first!r}, were damaged and were computed again."]


def _prepared(folder: str | os.PathLike[str]) -> Path:
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError(f"checkpoint must be the path of a folder, not {folder!r}.")
    path = Path(folder).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if path.is_file() else error.strerror
        raise InputError(f"{str(path)!r} cannot be the checkpoint folder ({cause}): choose another.") from None
    if not os.access(path, os.W_OK | os.X_OK):
        raise InputError(f"The checkpoint folder {str(path)!r} is not writable: choose another.")
    for partial in (*path.glob(".search-*.partial"), *path.glob(".refit-*.partial")):
        with contextlib.suppress(OSError):
            if time.time() - partial.stat().st_mtime > _STALE:
                partial.unlink()
    return path


def _essence(candidate: Candidate) -> Any:
    """What decides a candidate's results: neither its name nor the threads and memory that it is given."""
    if candidate.outsider:
        return candidate.build({})
    own = candidate.estimator.get_params(deep=False)
    return {name: value for name, value in own.items() if name not in ("n_jobs", "cache_mb")}, dict(candidate.listed)


def _plain(value: Any) -> Any:
    """The same with Python's scalars for NumPy's, as it comes back from an entry."""
    if isinstance(value, dict):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def write_entry(path: Path, report: Report, listed: Sequence[Listed]) -> None:
    """Write one entry. ``listed`` has the values that the user gave for each candidate."""
    arrays: dict[str, Array] = {}
    results = [
        {field.name: _encode(getattr(result, field.name), own, arrays) for field in dataclasses.fields(result)}
        for result, own in zip(report.results, listed, strict=True)
    ]
    write_archive(path, KIND, VERSION, {"key": path.stem, "threads": report.threads, "results": results}, arrays)


def read_entry(path: Path, listed: Sequence[Listed]) -> Report:
    """Read what `write_entry` wrote."""
    _, header, arrays = read_archive(path, KIND, VERSION)
    if header["key"] != path.stem:
        raise InputError(f"{str(path)!r} holds another task.")
    kind = Choice if path.stem.startswith("search") else Measurement
    results = [
        kind(**{name: _decode(value, own, arrays) for name, value in fields.items()})
        for fields, own in zip(header["results"], listed, strict=True)
    ]
    return Report(results, threads=header["threads"])


def _encode(value: Any, listed: Listed, arrays: dict[str, Array]) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in (list, tuple):
        elements = [_encode(element, listed, arrays) for element in value]
        return elements if type(value) is list else {"tuple": elements}
    if type(value) is dict:
        return {"dict": [[_encode(part, listed, arrays) for part in pair] for pair in value.items()]}
    if type(value) is np.ndarray and value.dtype.kind in PLAIN_KINDS:
        arrays[name := str(len(arrays))] = value
        return {"array": name}
    # By digest, since what comes back from a worker is a copy.
    prints = Fingerprints()
    for path, values in listed.items():
        for position, given in enumerate(values):
            if given is value or (type(given) is type(value) and prints.of(given) == prints.of(value)):
                return {"listed": [path, position]}
    raise _Unstorable(repr(value))


def _decode(value: Any, listed: Listed, arrays: Mapping[str, Array]) -> Any:
    match value:
        case list():
            return [_decode(element, listed, arrays) for element in value]
        case {"tuple": elements}:
            return tuple(_decode(elements, listed, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, listed, arrays))
        case {"array": name}:
            return arrays[name]
        case {"listed": [path, position]}:
            return listed[path][position]
        case dict():
            raise ValueError(f"Unknown stored value {value!r}.")
    return value
