"""The checks that hold for every component, and those of an exporter."""

import difflib
import inspect
import pickle
import tempfile
from pathlib import Path
from unittest import SkipTest

import numpy as np
from sklearn.base import clone

from mcframe.engine.training.fit import fit
from mcframe.model import inputs
from mcframe.model.classifier import make, set_fit
from mcframe.model.options import components_of
from mcframe.plugin.component import Ladder, SearchContext, parameter_defaults
from mcframe.plugin.registry import registry
from mcframe.plugin.solver import Solver
from mcframe.runtime.arrays import holds_objects
from mcframe.runtime.errors import InputError, UnsupportedError
from mcframe.runtime.memory import cache_bytes
from mcframe.storage.exporting import export
from mcframe.storage.files import load, save
from mcframe.storage.values import UnstorableError, ValueWriter
from mcframe.testing.subject import ComponentUnderTest, Mismatch, Rules, blobs, require, require_close

#: Checked before the rules of the component's own kind, and after them.
FIRST, LAST = Rules(), Rules()
EXPORTER_RULES = Rules()
#: Between them they have every standard rule but "coupling".
_STRATEGIES = ("max-wins", "ddag", "adag", "one-vs-rest", "ecoc", "parzen")


@FIRST.add(
    "parameters",
    "every argument of __init__ has a valid default, and is stored as it is under its own name; every required "
    "method is there, and no optional member is misspelt",
    "Spell the interface's members as it does. Write only `self.name = name` in __init__; check values in validate().",
)
def _parameters(subject: ComponentUnderTest) -> None:
    cls = subject.original if isinstance(subject.original, type) else type(subject.original)
    interface = {name for base in cls.__mro__ if base.__module__.startswith("mcframe.") for name in vars(base)}
    # A decorator such as with_probabilities puts a subclass of the same name in place of the author's class.
    own = [name for base in cls.__mro__ if base.__qualname__ == cls.__qualname__ for name in vars(base)]
    for name in (name for name in own if name not in interface and not name.startswith("_")):
        for meant in difflib.get_close_matches(name, interface - set(own), n=1, cutoff=0.93):
            raise Mismatch(f"{name} is not a member of the interface, but {meant} is")
    require(not inspect.isabstract(cls), f"{', '.join(getattr(cls, '__abstractmethods__', ()))} is not defined")
    defaults = parameter_defaults(cls)
    for name, default in defaults.items():
        require(default is not inspect.Parameter.empty, f"{name} has no default")
    cls()
    markers = {name: object() for name in defaults}
    try:
        stored = cls(**markers)
    except Exception as error:
        raise Mismatch(f"__init__ uses its arguments ({type(error).__name__}: {error})") from None
    for name, marker in markers.items():
        require(getattr(stored, name, None) is marker, f"self.{name} is not the argument {name}")
    subject.fresh().validate()


@LAST.add(
    "search-space",
    "search_space() gives valid values for the component's own parameters",
    "Return {parameter: values}, where the values are a list, or a Ladder of positive numbers.",
)
def _search_space(subject: ComponentUnderTest) -> None:
    known = subject.fresh().get_params()
    for narrow in (False, True):
        for name, space in subject.fresh().search_space(SearchContext(subject.sample().X, narrow)).items():
            require(name in known, f"{name!r} is not among the parameters ({', '.join(known) or 'none'})")
            values = list(space.values if isinstance(space, Ladder) else space)
            require(values, f"no value for {name}")
            require(not isinstance(space, Ladder) or min(values) > 0, f"a Ladder of {name} through {min(values)!r}")
            for value in values:
                try:
                    subject.fresh().set_params(**{name: value}).validate()
                except InputError as error:
                    raise Mismatch(f"validate() refuses {name}={value!r}: {error}") from None


@LAST.add(
    "changed-parameter",
    "another value of a parameter gives another model, also in a search, where fits share their work",
    "Read each parameter from self where it is used, keep no result in the class or the module, "
    "and let get_params() return every parameter.",
    lambda component: not isinstance(component, Solver),
)
def _changed_parameter(subject: ComponentUnderTest) -> None:
    data = subject.sample()
    classes, labels = inputs.encode_labels(data.y)
    rows = inputs.object_rows(data.X) if holds_objects(data.X) else data.X
    choices = subject.searched_values(SearchContext(data.X, getattr(subject.original, "density", False)))
    varied = {name: [values[0], values[-1]] for name, values in choices.items() if len(values) > 1}
    doubled = {name: [value, 2 * value] for name, value in subject.fresh().get_params().items() if type(value) is float}
    effective = []
    for name, values in (doubled | varied).items():
        models = [subject.model(subject.fresh().set_params(**{name: value})) for value in values]
        try:
            first, second = (model.fit(data.X, data.y).decision_function(data.X_new) for model in models)
        except InputError:  # The doubled value may be out of range.
            continue
        if np.allclose(first, second, rtol=1e-9, atol=0):
            continue
        effective.append(name)
        training = inputs.training_set(rows, classes, labels, None, None, cache_bytes(None))
        for model in models:
            set_fit(model, fit(training, components_of(model)))
        first, second = (model.decision_function(data.X_new) for model in models)
        require(not np.array_equal(first, second), f"in a search, {name}={values[1]!r} gave the model of {values[0]!r}")
    # A strategy's parameter may act only on rare rows, such as ties.
    if varied and subject.kind != "strategy":
        require(effective, f"the same model for every searched value of {', '.join(varied)}")


@LAST.add(
    "cloning",
    "a clone trains to the same model, and a fitted model survives pickling",
    "Keep every setting in a parameter of __init__, define the class at the top level of a module, "
    "and keep no lambda or open file in an attribute.",
)
def _cloning(subject: ComponentUnderTest) -> None:
    data, part = subject.sample(), subject.original
    for name, value in vars(part).items():
        require(hasattr(clone(part), name), f"a clone lacks {name}")
        if isinstance(value, str | int | float):
            require(repr(getattr(clone(part), name)) == repr(value), f"a clone has another {name} than {value!r}")
    model, rows = subject.fitted()
    scores = model.decision_function(rows)
    require_close(clone(model).fit(data.X, data.y).decision_function(rows), scores, "from a clone", "from the original")
    require_close(pickle.loads(pickle.dumps(model)).decision_function(rows), scores, "after pickling", "before")


@LAST.add(
    "model-file",
    "a fitted model gives the same scores after mcframe.save and mcframe.load",
    "Keep fitted state in attributes that end in an underscore, as arrays, numbers, text, or machines "
    "from the workspace. A model file holds no code.",
)
def _model_file(subject: ComponentUnderTest) -> None:
    if registry().entry_of(type(subject.original)) is None:
        raise SkipTest("a model file names its components, and no installed plugin provides this class")
    if subject.kind == "kernel" and subject.original.takes_objects:
        try:
            ValueWriter().value(list(subject.sample().X), "examples()")
        except UnstorableError as error:
            raise SkipTest(f"a model file cannot hold this kernel's objects, since {error}") from None
    model, rows = subject.fitted()
    with tempfile.TemporaryDirectory() as folder:
        save(model, Path(folder) / "model")
        loaded = load(Path(folder) / "model")
    require_close(loaded.decision_function(rows), model.decision_function(rows), "after loading", "before", 1e-9)


@EXPORTER_RULES.add(
    "files",
    "each standard rule is written or refused, and different models give different files",
    "Raise mcframe.UnsupportedError for a rule or a kernel that the format lacks, and write every number of the rest.",
)
def _files(subject: ComponentUnderTest) -> None:
    written = []
    for strategy in _STRATEGIES:
        for kernel in ("rbf", "linear")[: 1 if strategy == "parzen" else 2]:
            try:
                first, again, other = (_exported(subject, strategy, kernel, spread) for spread in (1, 1, 0.5))
            except UnsupportedError:
                continue
            require(first == again, f"one model of {strategy} gave other files the second time")
            require(first != other, f"two different models of {strategy} gave the same files")
            written.append(first)
    require(written, "every model was refused")


def _exported(subject: ComponentUnderTest, strategy: str, kernel: str, spread: float) -> list[bytes]:
    data = blobs(3, spread)
    model = make(strategy, kernel=kernel, n_jobs=1).fit(data.X, data.y)
    with tempfile.TemporaryDirectory() as folder:
        return [Path(path).read_bytes() for path in export(model, Path(folder) / "model", subject.fresh())]
