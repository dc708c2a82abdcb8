"""The checkpoint folder, which keeps one file for each finished task so that a run can resume.

A file is named ``STAGE-VERSION-DIGEST.npz``. VERSION stands for the code of mcframe and the versions of its libraries,
and DIGEST for everything that decides the task's results. So an entry is only ever found by the code that wrote it.
"""

import contextlib
import dataclasses
import functools
import os
import re
import time
from pathlib import Path
from typing import Any

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.entries import FORMAT, Listed, UnlistedValueError, read_entry, write_entry
from mcframe.comparison.running.fingerprint import LIBRARIES, Fingerprints
from mcframe.comparison.running.tasks import Task, TaskResult
from mcframe.reading.features import categorical_columns, columns_of_kind
from mcframe.runtime.errors import InputError, argument, counted
from mcframe.search.candidates import Candidate
from mcframe.storage.values import MalformedError

#: Seconds after which a half-written file can belong to no living run.
_STALE_SECONDS = 3600
#: The name of an entry. Those of mcframe 0.1.0 have no version in it.
_ENTRY_NAME = re.compile(r"(search|refit)-((?P<version>[0-9a-f]{8})-)?[0-9a-f]{32}\.npz")


class Checkpoint:
    """The entries for one plan, in a folder that any number of plans and processes may share."""

    def __init__(self, folder: str | os.PathLike[str], plan: Plan) -> None:
        self.folder, self.notes, self._plan = _prepare_folder(folder), list[str](), plan
        self._damaged: list[str] = []
        self._fingerprints = fingerprints = Fingerprints()
        evaluation = dataclasses.asdict(dataclasses.replace(plan.evaluation, metric="")) | {
            "metric": plan.evaluation.metric
        }
        # These three only decide the splits, and the splits themselves are in the key.
        rules = {name: value for name, value in evaluation.items() if name not in ("folds", "repeats", "sample")}
        version = fingerprints.of([FORMAT, [fingerprints.package(name) for name in ("mcframe", *LIBRARIES)]])
        self._version, self._common = version[:8], fingerprints.of([version, rules])
        self._candidates = [fingerprints.of(_key_fields(candidate)) for candidate in plan.candidates]
        self._dataset = functools.cache(self._dataset_digest)
        # A key is fixed before its task runs, since a plugin may change its own state.
        self._keys: dict[Task, str] = {}

    def _dataset_digest(self, number: int) -> str:
        dataset = self._plan.datasets[number]
        data, decided = dataset.data, [dataset.links.groups, dataset.links.times, dataset.default_scale]
        categories = {column: data.features[column].categories for column in categorical_columns(data.features)}
        return self._fingerprints.of([data.X, data.y, decided, categories, columns_of_kind(data.features, "date")])

    def path(self, task: Task) -> Path:
        """Return where the task's entry is, or would be."""
        if task not in self._keys:
            split = self._plan.datasets[task.dataset].splits[task.split]
            chosen = task.choices and [choice.params for choice in task.choices]
            candidates = [self._candidates[number] for number in task.candidates]
            deciding = [self._common, self._dataset(task.dataset), split.train, split.test, candidates, chosen]
            self._keys[task] = f"{task.stage}-{self._version}-{self._fingerprints.of(deciding)[:32]}"
        return self.folder / f"{self._keys[task]}.npz"

    def _listed(self, task: Task) -> list[Listed]:
        return [self._plan.candidates[number].listed for number in task.candidates]

    def load(self, task: Task) -> TaskResult | None:
        """Return the stored result, if there is one and it is whole."""
        path = self.path(task)
        if not path.exists():
            return None
        try:
            return read_entry(path, self._listed(task))
        except (ValueError, TypeError, LookupError, AttributeError, MalformedError):
            self._damaged.append(path.name)
            return None

    def store(self, task: Task, result: TaskResult) -> None:
        """Keep a finished task."""
        try:
            write_entry(self.path(task), result, self._listed(task))
        except UnlistedValueError as error:
            self.notes.append(f"A checkpoint cannot hold the value {error}, so the searches that try it are not kept.")
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            raise OSError(
                error.errno,
                f"The checkpoint {str(self.folder)!r} cannot be written: {cause}. What it holds is whole: "
                "make room, and run the same command to resume.",
            ) from error

    def other_version_notes(self) -> list[str]:
        """Return a note if the folder holds entries that another version wrote."""
        names = (_ENTRY_NAME.fullmatch(path.name) for path in self.folder.glob("*.npz"))
        count = sum(name["version"] != self._version for name in names if name)
        if not count:
            return []
        return [
            f"The checkpoint {str(self.folder)!r} holds {counted(count, 'task')} from another version of mcframe, "
            "NumPy, SciPy or scikit-learn, which may give other scores. Those files are left as they are and not "
            "used, so the work was computed again."
        ]

    def summary(self) -> list[str]:
        """Return notes on the results that could not be stored and the entries that were damaged."""
        if not self._damaged:
            return self.notes
        count, first = len(self._damaged), str(self.folder / self._damaged[0])
        if count == 1:
            return [*self.notes, f"The checkpoint entry {first!r} was damaged, so its task was computed again."]
        return [*self.notes, f"{count} checkpoint entries, such as {first!r}, were damaged and were computed again."]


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
