import json
import os
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from scipy import sparse
from sklearn.base import clone

import mcframe
from mcframe.storage.archive import read_archive, write_archive
from mcframe.storage.components import ComponentReader, ComponentWriter
from mcframe_kernels import RBF
from storage import samples
from storage.outside_parts import Projected
from storage.samples import NEW, X, answers, y

pytestmark = pytest.mark.filterwarnings("ignore:Missing cells")

ELSEWHERE = """
import json, pathlib, sys
import mcframe
from storage.samples import NEW, answers, rows_for
paths = pathlib.Path(sys.argv[1]).glob("*.mcframe")
print(json.dumps({path.stem: answers(mcframe.load(path), rows_for(path.stem, NEW)) for path in paths}))
"""


@pytest.mark.slow
def test_every_model_gives_the_same_answers_in_another_process(tmp_path, outside):
    models = {name: samples.fitted(name) for name in samples.estimators()}
    assert set(samples.built_in("strategy")) <= set(models)
    models["their-kernel"] = mcframe.make("adag", kernel=Projected(RBF())).fit(X, y)
    models["their-classifier"] = mcframe.make("ddag", classifier="centroids").fit(X, y)
    models["their-strategy"] = mcframe.make("hoarder").fit(X, y)
    for name, model in models.items():
        mcframe.save(model, tmp_path / f"{name}.mcframe")
    installed = tmp_path / "outside_parts-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: outside-parts\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[mcframe]\noutside = storage.outside_parts\n")
    search_path = os.pathsep.join([str(tmp_path), str(Path(__file__).parents[1])])
    other = subprocess.run(
        [sys.executable, "-c", ELSEWHERE, tmp_path],
        env=os.environ | {"PYTHONPATH": search_path},
        capture_output=True,
        text=True,
    )
    assert other.returncode == 0, other.stderr
    expected = {name: answers(model, samples.rows_for(name, NEW)) for name, model in models.items()}
    assert json.loads(other.stdout) == expected


@pytest.mark.parametrize("name", samples.estimators())
def test_a_loaded_estimator_is_the_one_that_was_saved(path, name):
    model, rows = samples.fitted(name), samples.rows_for(name, NEW)
    mcframe.save(model, path)
    written, loaded = path.read_bytes(), mcframe.load(path)
    assert vars(loaded).keys() == vars(model).keys()
    assert vars(loaded.strategy_).keys() == vars(model.strategy_).keys()
    assert (repr(loaded), repr(loaded.kernel_)) == (repr(model), repr(model.kernel_))
    assert (loaded.status_, loaded.iterations_, loaded.cost(rows)) == (
        model.status_,
        model.iterations_,
        model.cost(rows),
    )
    assert np.array_equal(*(getattr(own, "support_", ()) for own in (loaded, model)))
    assert answers(clone(loaded).fit(samples.rows_for(name, X), y), rows) == answers(model, rows)
    mcframe.save(loaded, path)
    assert path.read_bytes() == written


@pytest.mark.parametrize(
    "labels",
    [
        np.arange(20) % 3,
        np.arange(20) % 2 == 0,
        np.arange(20) % 3 * 1.0,
        y.astype(object),
        np.arange(20, dtype="u1") % 3,
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(path, labels):
    model = mcframe.make().fit(X, labels)
    mcframe.save(model, path)
    predicted = mcframe.load(path).predict(NEW)
    assert predicted.dtype == labels.dtype
    assert predicted.tolist() == model.predict(NEW).tolist()


def test_a_class_without_weight_keeps_its_column(path):
    model = mcframe.make(probability=True).fit(X, y, sample_weight=y != "1")
    mcframe.save(model, path)
    assert answers(mcframe.load(path), NEW) == answers(model, NEW)


def test_feature_names_and_an_infinite_parameter_are_kept(path):
    frame = pd.DataFrame(X, columns=["a", "b"])
    mcframe.save(mcframe.make(C=np.inf, gamma=5).fit(frame, y), path)
    with np.load(path) as file:
        json.loads(file["header.json"], parse_constant=pytest.fail)
    loaded = mcframe.load(path)
    assert loaded.classifier.get_params() == {"C": np.inf}
    assert loaded.predict(frame).tolist() == y.tolist()
    with pytest.raises(mcframe.InputError, match="feature names"):
        loaded.predict(frame[["b", "a"]])


def test_shared_machines_stay_shared(path, outside):
    mcframe.save(mcframe.make("hoarder").fit(X, y), path)
    strategy = mcframe.load(path).strategy_
    assert strategy.first_ is strategy.each_[0][1]


def through_a_file(value, path):
    writer = ComponentWriter()
    write_archive(path, "value", 1, {"value": writer.value(value, "value")}, writer.arrays)
    _, header, arrays = read_archive(path, "value", 1)
    return ComponentReader(arrays, {}).value(header["value"])


keys = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.floats(allow_nan=False)
leaves = (
    keys
    | st.floats()
    | st.sets(st.integers(0, 7))
    | st.slices(5)
    | st.builds(range, st.integers(0, 5))
    | npst.arrays(npst.scalar_dtypes().map(lambda dtype: dtype.newbyteorder("=")), npst.array_shapes(min_side=0))
    | npst.from_dtype(np.dtype("f4"))
    | st.lists(st.text()).map(lambda texts: np.array(texts, dtype=object))
)
nested = st.recursive(leaves, lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(keys, inner))


@pytest.mark.slow
@given(st.lists(nested, min_size=4))
def test_plain_state_comes_back_with_its_types(path, value):
    def plain(held):
        if isinstance(held, dict | list | tuple | set):
            items = held.items() if isinstance(held, dict) else sorted(held) if isinstance(held, set) else held
            return type(held), [plain(item) for item in items]
        return type(held), repr(held)

    assert plain(through_a_file(value, path)) == plain(value)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.csc_matrix])
def test_sparse_state_keeps_its_form(path, form):
    back = through_a_file(form(np.triu(X)), path)
    assert type(back) is form
    assert back.toarray().tolist() == np.triu(X).tolist()


def test_solutions_and_expansions_are_state_too(path):
    held = [mcframe.Expansion(X[0], 0.5), mcframe.Solution(X[:2], X[1], -np.inf, 7, "unbounded")]
    assert repr(through_a_file(held, path)) == repr(held)


@pytest.mark.parametrize(
    "stored", sorted(samples.FIXTURES.glob("*/*.mcframe")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
@pytest.mark.usefixtures("batched_classifiers")
def test_files_of_every_released_format_give_their_answers(stored):
    record = json.loads(stored.with_suffix(".json").read_text())
    rows = record["rows"]
    rows = stored.with_name(rows) if isinstance(rows, str) else np.array(rows)
    found = answers(mcframe.load(stored), samples.widened(rows) if stored.stem == "sparse" else rows)
    assert found.keys() == record["answers"].keys()
    assert found.pop("predict") == record["answers"]["predict"]
    for method, values in found.items():
        np.testing.assert_allclose(values, record["answers"][method], rtol=1e-9, atol=1e-12)


def test_every_built_in_part_has_a_fixture():
    assert set(samples.estimators()) <= {stored.stem for stored in samples.FIXTURES.glob("*/*.mcframe")}


@pytest.mark.parametrize("name", samples.built_in("strategy"))
def test_two_classes_of_identical_rows_survive(path, name):
    with warnings.catch_warnings(action="ignore"):
        model = mcframe.make(name).fit(np.ones((4, 2)), [0, 0, 1, 1])
    mcframe.save(model, path)
    assert answers(mcframe.load(path), NEW) == answers(model, NEW)


def test_machines_without_support_vectors_survive(path):
    model = mcframe.make("adag").fit(X, y)
    model.strategy_.machines_ = replace(
        model.strategy_.machines_,
        vectors=X[:0],
        support=np.arange(0),
        class_starts=np.zeros(5, int),
        coefficients=sparse.csr_array((6, 0)),
    )
    mcframe.save(model, path)
    assert answers(mcframe.load(path), NEW) == answers(model, NEW)
