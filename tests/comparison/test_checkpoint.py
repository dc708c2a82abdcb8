import dataclasses
import errno
import importlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import mcframe
from mcframe.comparison.checkpoint import Checkpoint, _read_entry, _write_entry
from mcframe.comparison.packing import PRESENTATION_FOLDERS
from mcframe.comparison.tasks import TaskResult, tasks_of
from mcframe.reading.features import Numbered, numbered_features
from mcframe.runtime.errors import InputError
from mcframe.search.race import Choice
from running_parts import (
    GRID,
    Odd,
    Overrunning,
    Raising,
    answers,
    blobs,
    causes,
    eventually,
    plan_of,
    ran,
    stopped_clock,
)


def taken(outcomes):
    """How many tasks came from the checkpoint."""
    return sum(int(n) for note in outcomes.notes for n in re.findall(r"from the checkpoint .*: (\d+);", note))


def stamps(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.glob("*.npz")}


def test_the_same_run_is_answered_whole_from_the_folder(tmp_path):
    folder = tmp_path / "new" / "folder"
    first = ran(plan_of(against=[LogisticRegression()]), checkpoint=folder)
    written = stamps(folder)
    second = ran(plan_of(against=[LogisticRegression()], cache_mb=50), checkpoint=folder, n_jobs=1, timeout=99)
    assert (len(written), taken(first), taken(second)) == (12, 0, 12)
    assert stamps(folder) == written
    assert answers(second) == answers(first)
    assert all(m.fit_seconds == first.measurements[cell].fit_seconds for cell, m in second.measurements.items())


def test_a_new_data_set_or_kernel_runs_only_what_is_new(tmp_path):
    ran(plan_of(), checkpoint=tmp_path, n_jobs=1)
    renamed = dataclasses.replace(blobs(0), name="renamed")
    larger = plan_of(data=[blobs(1), renamed], kernels=["poly", "rbf"])
    outcomes = ran(larger, checkpoint=tmp_path, n_jobs=2)
    assert (taken(outcomes), len(stamps(tmp_path))) == (8, 32)
    assert answers(outcomes) == answers(ran(larger))
    assert "times measured on 1 and 2 threads" in outcomes.notes[-1]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The folder of a finished run of adag."""
    folder = tmp_path_factory.mktemp("finished")
    ran(plan_of(["adag"]), checkpoint=folder)
    assert taken(ran(plan_of(["adag"]), checkpoint=folder)) == 4
    return folder


def changed(name, row, value):
    data = blobs()
    getattr(data, name)[row] = value
    return [data]


@pytest.mark.parametrize(
    "change",
    [
        {"data": changed("X", (45, 2), 0.5)},
        {"data": changed("y", 0, 1)},
        {"data": [dataclasses.replace(blobs(), groups=np.arange(90) // 2)]},
        {"seed": 1},
        {"folds": 3},
        {"inner_folds": 2},
        {"sample": 60},
        {"scale": "minmax"},
        {"metric": "mcc"},
        {"solver": "cvxopt"},
        {"params": GRID | {"C": [1, 11]}},
        {"params": GRID | {"tol": 1e-4}},
        {"params": GRID | {"class_weight": {0: 2, 1: 1, 2: 1}}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_nothing_that_changed_is_answered_from_old_results(finished, tmp_path, change):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    assert taken(ran(plan_of(["adag"], **change), checkpoint=tmp_path)) == 0


def test_a_plugin_edited_in_place_is_run_again(tmp_path, monkeypatch):
    package = tmp_path / "edited_rule"
    package.mkdir()
    (package / "__init__.py").write_text("from mcframe_strategies import ADAG\nclass Own(ADAG):\n    pass\n")
    (package / "helper.py").write_text("LIMIT = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    plan = plan_of([importlib.import_module("edited_rule").Own(), "one-vs-rest"])
    assert [taken(ran(plan, checkpoint=tmp_path / "kept")) for _ in range(2)] == [0, 8]
    (package / "helper.py").write_text("LIMIT = 2\n")
    assert taken(ran(plan, checkpoint=tmp_path / "kept")) == 4


@pytest.mark.parametrize("option", ["metric", "kernels"])
def test_code_of_a_notebook_runs_and_is_never_answered_from_the_folder(tmp_path, option):
    given = {"metric": lambda model, X, y: model.score(X, y), "kernels": lambda A, B: A @ B.T}[option]
    for _ in range(2):
        result = mcframe.compare(
            "iris", strategies="adag", params={"C": 1}, folds=2, checkpoint=tmp_path, **{option: given}
        )
        assert (result.results[0].status, taken(result), stamps(tmp_path)) == ("ok", 0, {})
        assert any("notebook" in note for note in result.notes)


def test_a_listed_value_that_is_an_object_comes_back_as_itself(tmp_path):
    def plan():
        trees = [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in (1, 3)]
        plain = plan_of(["adag"], params={})
        candidate = dataclasses.replace(plain.candidates[0], listed={"classifier": trees})
        return dataclasses.replace(plain, candidates=(candidate,))

    first, second = ran(plan(), checkpoint=tmp_path), ran(plan(), checkpoint=tmp_path)
    assert taken(second) == 4
    assert repr(sorted(answers(second).items())) == repr(sorted(answers(first).items()))


def test_a_value_that_cannot_be_kept_costs_only_its_searches(tmp_path):
    outcomes = ran(plan_of([Odd()]), checkpoint=tmp_path)
    assert len(outcomes.measurements) == 2
    assert "cannot hold the value 1j" in outcomes.notes[0]


@stopped_clock()
def test_a_failure_is_tried_again_and_its_family_is_not(tmp_path):
    plan = plan_of(["adag", Raising(), Overrunning()])
    first, second = (ran(plan, checkpoint=tmp_path, timeout=seconds, n_jobs=1) for seconds in (1, 1.1))
    assert taken(second) == 4
    assert "1.1 s" in causes(second)[2]
    assert answers(second) == answers(first)


def test_a_damaged_entry_is_computed_again(tmp_path):
    first = ran(plan_of(), checkpoint=tmp_path)
    refits, searches = sorted(tmp_path.glob("refit-*")), sorted(tmp_path.glob("search-*"))
    flipped = bytearray(refits[0].read_bytes())
    flipped[len(flipped) // 2] ^= 1
    refits[0].write_bytes(flipped)
    assert ran(plan_of(), checkpoint=tmp_path).notes[0].endswith("computed: 1.")
    refits[1].write_bytes(refits[2].read_bytes())
    searches[0].write_bytes(searches[0].read_bytes()[:100])
    searches[1].write_bytes(b"")
    second = ran(plan_of(), checkpoint=tmp_path)
    assert second.notes[0].endswith("computed: 3.")
    assert answers(second) == answers(first)
    assert (taken(second), taken(ran(plan_of(), checkpoint=tmp_path))) == (5, 8)


def test_a_full_disk_gives_a_clear_error_and_leaves_earlier_files_whole(cli, tmp_path, monkeypatch):
    room, fsync = iter(range(2)), os.fsync

    def filling(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    command = ("compare", "iris", "-s", "adag", "-p", "gamma=1", "--folds", 3, "--checkpoint", tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        done = cli(*command)
    assert done.returncode == 1
    assert f"Error: The checkpoint {str(tmp_path)!r} cannot be written: No space left on device" in done.stderr
    assert len(list(tmp_path.iterdir())) == 2
    assert ": 2; computed: 4." in cli(*command).stderr


def test_a_folder_that_cannot_be_one(tmp_path):
    (tmp_path / "file").touch()
    for wrong in tmp_path / "file", tmp_path / "file" / "below", "", 3:
        with pytest.raises(InputError, match="folder"):
            ran(plan_of(), checkpoint=wrong)


def test_only_old_leftovers_of_its_own_are_swept(tmp_path):
    for name in ".search-old.partial", ".search-new.partial", ".other.partial":
        (tmp_path / name).touch()
        if "new" not in name:
            os.utime(tmp_path / name, (0, 0))
    ran(plan_of(["adag"]), checkpoint=tmp_path)
    assert {path.name for path in tmp_path.glob(".*")} == {".search-new.partial", ".other.partial"}


@pytest.mark.slow
def test_kill_9_at_random_moments_loses_and_repeats_nothing(cli, tmp_path):
    arguments = ["compare", "iris", "-s", "one-vs-rest,adag,ddag,parzen", "--format", "json", "--folds", "4"]
    chance, kept = random.Random(0), {}
    for least in 2, 9, 15:
        command = [sys.executable, "-m", "mcframe", *arguments, "--checkpoint", tmp_path]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            eventually(lambda least=least: len(stamps(tmp_path)) >= least or process.poll() is not None, 600)
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
        assert kept.items() <= stamps(tmp_path).items()
        kept = stamps(tmp_path)
    resumed, whole = cli(*arguments, "--checkpoint", tmp_path), cli(*arguments)
    assert f": {len(kept)}; computed: {24 - len(kept)}." in resumed.stderr
    assert "damaged" not in resumed.stderr
    rows = [[(row["score"], row["params"]) for row in json.loads(one.stdout)["results"]] for one in (resumed, whole)]
    assert rows[0] == rows[1]


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner), max_leaves=8
)


@pytest.mark.slow
@given(values)
def test_any_plain_value_survives(tmp_path, value):
    _write_entry(tmp_path / "search-0.npz", TaskResult([Choice({"any": value})]), [{}])
    assert repr(_read_entry(tmp_path / "search-0.npz", [{}]).results[0].params["any"]) == repr(value)


def test_each_version_of_a_library_has_its_own_entries_in_one_folder(tmp_path, monkeypatch):
    (tmp_path / "search-of-the-user.npz").touch()
    assert not ran(plan_of(["adag"]), checkpoint=tmp_path).notes
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.__version__", "99.0")
        upgraded = ran(plan_of(["adag"]), checkpoint=tmp_path)
    assert taken(upgraded) == 0
    assert len(stamps(tmp_path)) == 9
    assert taken(ran(plan_of(["adag"]), checkpoint=tmp_path)) == 4


def test_the_folders_that_a_digest_leaves_out_exist():
    assert all((Path(mcframe.__file__).parent / folder / "__init__.py").is_file() for folder in PRESENTATION_FOLDERS)


def test_a_million_numbered_features_are_not_walked(tmp_path, monkeypatch):
    X, features = sparse.eye_array(90, 10**6, format="csr"), numbered_features(np.arange(10**6))
    plan = plan_of(["adag"], data=[dataclasses.replace(blobs(), X=X, features=features)])
    monkeypatch.setattr(Numbered, "__iter__", lambda self: pytest.fail("It made every feature."))
    assert Checkpoint(tmp_path, plan).path(tasks_of(plan)[0]).parent == tmp_path
