"""The checkpoint folder, which keeps one file for each finished task so that a run can resume.

A file is named ``STAGE-VERSION-DIGEST.npz``. VERSION stands for the code of mcframe and the versions of its libraries,
and DIGEST for everything that decides the task's results. So an entry is only ever found by the code that wrote it.

The header is ``{"key", "threads", "results"}``, with the fields of a `Choice` or a `Measurement` for each candidate.
Values are stored as in model files. An object that the user listed as a parameter's value, such as a function, is
stored as its place in that list.
"""

import contextlib
import dataclasses
import functools
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib

from mcframe.comparison.measuring import Measurement
from mcframe.comparison.packing import LIBRARIES, describe_package, packages_of
from mcframe.comparison.tasks import Plan, Task, TaskResult
from mcframe.reading.features import categorical_columns, columns_of_kind
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, argument
from mcframe.search.candidates import Candidate
from mcframe.search.race import Choice
from mcframe.storage.archive import read_archive, write_archive
from mcframe.storage.values import MalformedError, UnstorableError, ValueReader, ValueWriter

#: Seconds after which a half-written file can belong to no living run.
_STALE_SECONDS = 3600
#: The values that the user listed for one candidate, by parameter.
Listed = Mapping[str, Sequence[Any]]
_KIND = "checkpoint"
FORMAT = 2


class Checkpoint:
    """The entries for one plan, in a folder that any number of plans and processes may share."""

    def __init__(self, folder: str | os.PathLike[str], plan: Plan) -> None:
        self.folder, self.notes, self._plan = _prepare_folder(folder), list[str](), plan
        self._package = functools.cache(describe_package)
        # These three only decide the splits, and the splits themselves are in the key.
        self._rules = self._digest(dataclasses.replace(plan.evaluation, folds=None, repeats=1, sample=None))
        self._version = joblib.hash([FORMAT, list(map(self._package, ("mcframe", *LIBRARIES)))])[:8]
        self._candidates = [self._digest(_key_fields(candidate)) for candidate in plan.candidates]
        self._dataset = functools.cache(self._dataset_digest)
        # A key is fixed before its task runs, since a plugin may change its own state.
        self._keys: dict[Task, str | None] = {}

    def _digest(self, value: Any) -> str | None:
        """Hash a value with the packages of its code. Code of a notebook or a script has none, and so no digest."""
        try:
            return joblib.hash([value, list(map(self._package, packages_of(value)))])
        except InputError:
            self.notes.append("Tasks with code of a notebook or a script are not kept: put that code in a module.")
            return None

    def _dataset_digest(self, number: int) -> str:
        dataset = self._plan.datasets[number]
        data, decided = dataset.data, [dataset.links.groups, dataset.links.times, dataset.default_scale]
        categories = {column: data.features[column].categories for column in categorical_columns(data.features)}
        return joblib.hash(
            [
                data.X if columns_of_kind(data.features, "object") else None,
                data.digest(),
                decided,
                categories,
                columns_of_kind(data.features, "date"),
            ]
        )

    def path(self, task: Task) -> Path | None:
        """Return where the task's entry is or would be, unless it cannot be kept."""
        if task not in self._keys:
            split = self._plan.datasets[task.dataset].splits[task.split]
            chosen = task.choices and [choice.params for choice in task.choices]
            candidates = [self._candidates[number] for number in task.candidates]
            deciding = [self._dataset(task.dataset), split.train, split.test, chosen]
            key = joblib.hash([" ".join(map(str, [self._rules, *candidates])), *deciding])
            self._keys[task] = f"{task.stage}-{self._version}-{key}.npz" if self._rules and all(candidates) else None
        return self.folder / name if (name := self._keys[task]) else None

    def _listed(self, task: Task) -> list[Listed]:
        return [self._plan.candidates[number].listed for number in task.candidates]

    def load(self, task: Task) -> TaskResult | None:
        """Return the stored result, if there is one and it is whole. A damaged one is computed again."""
        path = self.path(task)
        if path is None or not path.exists():
            return None
        try:
            return _read_entry(path, self._listed(task))
        except (ValueError, TypeError, LookupError, AttributeError, MalformedError):
            return None

    def store(self, task: Task, result: TaskResult) -> None:
        """Keep a finished task."""
        try:
            if path := self.path(task):
                _write_entry(path, result, self._listed(task))
        except _UnlistedValueError as error:
            self.notes.append(f"A checkpoint cannot hold the value {error}, so the searches that try it are not kept.")
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            raise OSError(
                error.errno,
                f"The checkpoint {str(self.folder)!r} cannot be written: {cause}. What it holds is whole: "
                "make room, and run the same command to resume.",
            ) from error


def _prepare_folder(folder: str | os.PathLike[str]) -> Path:
    """Create the folder if need be, and remove the half-written files that dead runs left in it."""
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError(f"{argument('checkpoint')} must be the path of a folder, not {folder!r}.")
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
            if time.time() - partial.stat().st_mtime > _STALE_SECONDS:
                partial.unlink()
    return path


def _key_fields(candidate: Candidate) -> Any:
    """Return what decides a candidate's results: neither its name nor the threads and memory that it is given."""
    if candidate.is_external:
        return candidate.build({})
    own = candidate.estimator.get_params(deep=False)
    return {name: value for name, value in own.items() if name not in ("n_jobs", "cache_mb")}, dict(candidate.listed)


class _UnlistedValueError(Exception):
    """A value has no stored form, and is not one that the user listed. The message is its ``repr``."""


def _write_entry(path: Path, result: TaskResult, listed: Sequence[Listed]) -> None:
    """Write one entry. ``listed`` has the values that the user gave for each candidate."""
    writer, results = _EntryWriter(), []
    for record, own in zip(result.results, listed, strict=True):
        writer.listed = own
        results.append({name: writer.value(value, name) for name, value in vars(record).items()})
    write_archive(path, _KIND, FORMAT, {"key": path.stem, "threads": result.threads, "results": results}, writer.arrays)


def _read_entry(path: Path, listed: Sequence[Listed]) -> TaskResult:
    """Read one entry."""
    _, header, arrays = read_archive(path, _KIND, FORMAT)
    if header["key"] != path.stem:
        raise InputError(f"{str(path)!r} holds another task.")
    record, results = Choice if path.stem.startswith("search") else Measurement, []
    for fields, own in zip(header["results"], listed, strict=True):
        reader = _EntryReader(arrays, own)
        results.append(record(**{k: reader.value(v) for k, v in fields.items()}))
    return TaskResult(results, threads=header["threads"])


class _EntryWriter(ValueWriter):
    listed: Listed

    def value(self, value: Any, where: str) -> Any:
        try:
            return super().value(value, where)
        except UnstorableError:
            digest = joblib.hash  # What comes back from a Dask worker is a copy, so identity is not enough.
            for path, values in self.listed.items():
                for position, given in enumerate(values):
                    if given is value or (type(given) is type(value) and digest(given) == digest(value)):
                        return {"type": "listed", "parameter": path, "position": position}
            raise _UnlistedValueError(repr(value)) from None


class _EntryReader(ValueReader):
    def __init__(self, arrays: Mapping[str, Array], listed: Listed) -> None:
        super().__init__(arrays)
        self._listed = listed

    def value(self, stored: Any) -> Any:
        if isinstance(stored, dict) and stored.get("type") == "listed":
            return self._listed[stored["parameter"]][stored["position"]]
        return super().value(stored)
