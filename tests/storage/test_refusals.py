import collections
import contextlib
import copy
import functools
import json
import operator
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import mcframe
from mcframe.plugin.registry import Fault, registry
from mcframe.storage.archive import read_archive, write_archive
from mcframe.storage.files import require_saveable
from mcframe.storage.loading import FORMAT
from storage import samples
from storage.outside_parts import Hoarder, Projected
from storage.samples import NEW, X, y

pytestmark = pytest.mark.filterwarnings("ignore:Missing cells")


@functools.cache
def _content(name):
    return read_archive(samples.FIXTURES / "format-1" / f"{name}.mcframe", "model", 1)[1:]


@contextlib.contextmanager
def edited(path, name="adag"):
    """A fixture's header and arrays, which are then written with correct checksums."""
    header, arrays = copy.deepcopy(_content(name))
    yield header, arrays
    write_archive(path, "model", 1, header, arrays)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (lambda: mcframe.make(kernel=lambda A, B: A @ B.T), "kernel is a plain function, which no installed plugin"),
        (lambda: mcframe.make(classifier=LogisticRegression()), "classifier is a scikit-learn classifier"),
        (lambda: mcframe.make(kernel=type("Mine", (Projected,), {})()), "kernel is a Mine, which no installed plugin"),
        (lambda: mcframe.make(Hoarder(threading.Lock)), "strategy.hoard is of type"),
        (lambda: mcframe.make(Hoarder("generator")), r"strategy.kept_\['generator'\] is of type numpy.*Generator"),
        (lambda: make_pipeline(mcframe.make()), "A Pipeline cannot be saved"),
    ],
)
def test_what_cannot_be_saved_is_refused_before_the_fit_and_after(path, outside, estimator, cause):
    with pytest.raises(mcframe.InputError, match=cause):
        require_saveable(estimator())
    path.write_text("an earlier model")
    with pytest.raises(mcframe.InputError, match=cause):
        mcframe.save(estimator().fit(X, y), path)
    assert [p.read_text() for p in path.parent.iterdir()] == ["an earlier model"]


def test_the_check_before_a_fit_passes_sound_parts_and_leaves_them_unfitted(outside):
    estimator = mcframe.make("adag", kernel="projected", order=list(y[:4]), class_weight={"1": 2})
    require_saveable(estimator)
    assert not hasattr(estimator, "strategy_")
    assert not hasattr(estimator.strategy, "machines_")


def test_state_that_would_come_back_changed_is_refused(path, outside):
    model, loop = mcframe.make("hoarder").fit(X, y), []
    loop.append(loop)
    for state, cause in [
        (collections.defaultdict(list), "defaultdict"),
        (np.ma.ones(2), "Masked"),
        (loop, "refers back"),
    ]:
        model.strategy_.kept_ = state
        with pytest.raises(mcframe.InputError, match=cause):
            mcframe.save(model, path)


def test_an_unfitted_estimator_is_refused(path):
    with pytest.raises(mcframe.InputError, match="not fitted"):
        mcframe.save(mcframe.make(), path)


def test_a_newer_format_asks_for_an_upgrade(path):
    write_archive(path, "model", FORMAT + 1, {"anything": 1}, {})
    with pytest.raises(mcframe.InputError, match=f"model format {FORMAT + 1}.*upgrade mcframe"):
        mcframe.load(path)


def test_a_plugin_that_is_missing_broken_or_changed_is_named(path, outside, monkeypatch):
    mcframe.save(mcframe.make(kernel="projected").fit(X, y), path)
    outside("2.0")
    with pytest.warns(UserWarning, match="saved with outside-parts 1.0, and 2.0 is installed"):
        mcframe.load(path)
    outside(distribution="stranger")
    with pytest.raises(mcframe.InputError, match="that name belongs to stranger"):
        mcframe.load(path)
    monkeypatch.delitem(registry().entries["kernel"], "projected")
    with pytest.raises(mcframe.InputError, match=r"kernel 'projected' of outside-parts 1\.0, which is not installed"):
        mcframe.load(path)
    monkeypatch.setattr(registry(), "faults", [Fault("outside", "outside-parts", "ImportError: no torch")])
    with pytest.raises(mcframe.InputError, match=r"did not load \(ImportError: no torch\)"):
        mcframe.load(path)


MACHINES = ("estimator", "machines", 0)
STATE = ("estimator", "strategy", "state")


def at(header, place):
    return functools.reduce(operator.getitem, place, header)


@pytest.mark.parametrize(
    ("name", "place", "change", "cause"),
    [
        ("adag", (*MACHINES, "coefficients", "indices"), lambda a: a + 1, "'indices' is out of range"),
        ("adag", (*MACHINES, "coefficients", "indices"), lambda a: a - 1, "'indices' is out of range"),
        ("adag", (*MACHINES, "coefficients", "indices"), lambda a: a[::-1], "a third class"),
        ("adag", (*MACHINES, "coefficients", "indptr"), lambda a: a[[0, 2, 1, 3, 4, 5, 6]], "does not rise"),
        ("adag", (*MACHINES, "coefficients", "data"), lambda a: a * np.nan, "not all finite"),
        ("adag", (*MACHINES, "vectors", "array"), lambda a: a[:-1], "'vectors' is not a matrix of shape"),
        ("adag", (*MACHINES, "vectors", "array"), lambda a: a[:, :1], "'vectors' is not a matrix of shape"),
        ("adag", (*MACHINES, "vectors_per_class"), lambda a: a + 1, "does not add up"),
        ("adag", (*MACHINES, "vectors_per_class"), lambda a: a[:-1], "has shape"),
        ("adag", (*MACHINES, "biases"), lambda a: a[:-1], "'coefficients' is not a matrix of shape"),
        ("adag", (*MACHINES, "centre"), lambda a: a[:1], "'centre' has shape"),
        ("adag", (*STATE, "order_", "array"), lambda a: a * 1000, "each class once"),
        ("adag", (*STATE, "order_", "array"), lambda a: a[:3], "each class once"),
        ("adag", ("estimator", "trained_classes"), lambda a: a + 1, "out of range"),
        ("adag", ("estimator", "classes", "array"), lambda a: a[::-1], "sorted"),
        ("sparse", (*MACHINES, "vectors", "indices"), lambda a: a + 302, "'indices' is out of range"),
        ("precomputed", (*MACHINES, "rows"), lambda a: a + 20, "'rows' is out of range"),
        ("ecoc", (*STATE, "code_", "array"), lambda a: a[:-1], "one score per class"),
        ("max-wins-probability", (*STATE, "sigmoids_", "array"), lambda a: a[:, :2], "broadcast"),
        ("columns", ("columns", "encoding", "numeric"), lambda a: a + 9, "'numeric' is out of range"),
        ("columns", ("columns", "encoding", "fill"), lambda a: a[:1], "'fill' has shape"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(path, name, place, change, cause):
    with edited(path, name) as (header, arrays):
        arrays["changed"] = change(arrays[at(header, place)])
        at(header, place[:-1])[place[-1]] = "changed"
    with pytest.raises(mcframe.InputError, match=f"not a valid model: .*{cause}"):
        mcframe.load(path)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("estimator", "strategy", "name"), "os.system", "not among its plugins"),
        (("estimator", "strategy", "type"), "pickle", "no type 'pickle'"),
        ((*STATE, "scores"), 1, "would replace its scores"),
        ((*STATE, "__class__"), 1, "would replace its __class__"),
        ((*STATE, "machines_", "index"), -1, "no machines numbered -1"),
        ((*MACHINES, "kernel", "params", "gamma"), -1, "gamma must be"),
        ((*MACHINES, "kernel", "params", "width"), 1, "kernel 'rbf' takes no 'width'"),
    ],
)
def test_a_header_can_ask_only_for_registered_parts_and_their_parameters(path, place, value, cause):
    with edited(path) as (header, _):
        at(header, place[:-1])[place[-1]] = value
    with pytest.raises(mcframe.InputError, match=cause):
        mcframe.load(path)


def places(node, place=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*place, key)
        yield from places(child, (*place, key))


def loads_and_predicts_or_is_refused(path, name):
    """A refusal names the file. A model that loads is sound: its scores fit its answers, and it can be saved again."""
    with np.errstate(all="ignore"):
        try:
            model = mcframe.load(path)
        except mcframe.InputError as refusal:
            message = str(refusal)
        else:
            message = None
        if message is not None:
            assert path.name in message
            return
        mcframe.save(model, again := path.with_name("again.mcframe"))
        rows = samples.FIXTURES / "format-1" / "columns.csv" if name == "columns" else samples.rows_for(name, NEW)
        with contextlib.suppress(mcframe.InputError):  # Its kernel may overflow, or its columns have other names.
            predicted = model.predict(rows)
            assert predicted.tolist() == model.classes_[model.decision_function(rows).argmax(axis=1)].tolist()
            assert predicted.tolist() == mcframe.load(again).predict(rows).tolist()


names = st.sampled_from(sorted(stored.stem for stored in samples.FIXTURES.glob("format-1/*.mcframe")))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 400) | st.just(10**15) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "array"]), inner),
    max_leaves=3,
)


@pytest.mark.slow
@settings(max_examples=400)
@given(names, st.data())
def test_any_change_to_the_header_loads_or_is_refused(path, name, data):
    with edited(path, name) as (header, _):
        place, other = (data.draw(st.sampled_from(list(places(header)))) for _ in range(2))
        value = data.draw(json_values | st.just(json.loads(json.dumps(at(header, other)))) | st.just(...))
        if value is ...:
            del at(header, place[:-1])[place[-1]]
        else:
            at(header, place[:-1])[place[-1]] = value
    loads_and_predicts_or_is_refused(path, name)


@pytest.mark.slow
@settings(max_examples=400)
@given(names, st.data())
def test_any_change_to_an_array_loads_or_is_refused(path, name, data):
    with edited(path, name) as (_, arrays), contextlib.suppress(ValueError, OverflowError), np.errstate(all="ignore"):
        key = data.draw(st.sampled_from(sorted(arrays)))
        how, array = data.draw(st.sampled_from(["cell", "length", "shape", "type"])), arrays[key]
        if how == "cell" and array.size:
            cell = data.draw(st.sampled_from([-1, 0, 1, 5, 2**31 - 1, -(2**63), 1e300, np.nan]))
            array.flat[data.draw(st.integers(0, array.size - 1))] = cell
        elif how == "length":
            arrays[key] = np.resize(array, (data.draw(st.integers(0, 30)), *array.shape[1:]))
        elif how == "shape":
            arrays[key] = data.draw(st.sampled_from([array.T, array[None], array.ravel(), array[..., :1]]))
        else:
            arrays[key] = array.astype(data.draw(st.sampled_from(["i1", "i4", "u8", "f2", "f4", "c16", "?", "U3"])))
    loads_and_predicts_or_is_refused(path, name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, value) for name in ("missing", "numeric", "columns", "labels") for value in (-1, None, "x", [1])),
        *((name, [1]) for name in ("header", "sheet", "encoding", "delimiter", "target", "width", "is_open_ended")),
        *(("format", value) for value in (3, "punched cards", "libsvm")),
        ("decimal", ";"),
        ("index_base", 7),
    ],
)
def test_a_damaged_reading_is_refused_on_loading(path, name, value):
    with edited(path, "columns") as (header, _):
        header["columns"]["reading"][name] = value
    with pytest.raises(mcframe.InputError, match=f"not a valid model: .*({name}.*'reading'|'reading'.*{name})"):
        mcframe.load(path)
