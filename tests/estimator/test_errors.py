"""Wrong input gets one sentence that names the cause and the way out."""

import numpy as np
import pytest
from scipy import sparse

import mcframe
from oracles import blobs

X, y = blobs()
HOLED = X.copy()
HOLED[7, 2] = np.nan


@pytest.mark.parametrize(
    ("call", "sentence"),
    [
        (lambda: mcframe.make("adga"), r"Unknown strategy 'adga' \(did you mean 'adag'\?\): choose from .*max-wins"),
        (lambda: mcframe.make(kernel="gauss"), "Unknown kernel 'gauss'.*rbf"),
        (lambda: mcframe.make("ovo"), "here it is called 'max-wins'"),
        (lambda: mcframe.make(max_iter=-1).fit(X, y), "max_iter=None"),
        (lambda: mcframe.make(gama=1), r"Unknown parameter 'gama' \(did you mean 'gamma'\?\)"),
        (lambda: mcframe.make().set_params(kernel__degree=1), "Unknown RBF parameter 'degree'"),
        (lambda: mcframe.make().fit(X, y * 0), "only one class"),
        (lambda: mcframe.make().fit(HOLED, y), "NaN at row 7, column 2"),
        (lambda: mcframe.make().fit(X, y).predict(sparse.csr_array(HOLED)), "NaN at row 7, column 2"),
        (lambda: mcframe.make("kernel-density", kernel="poly").fit(X, y), "polynomial kernel is not one: use rbf"),
        (lambda: mcframe.make(C=0).fit(X, y), "C must be a number above 0, not 0"),
        (lambda: mcframe.make(gamma=1, sigma=1).fit(X, y), "only one of them"),
        (lambda: mcframe.make("adag", order=[0, 1, 1]).fit(X, y), "exactly once"),
        (lambda: mcframe.make(class_weight={9: 2}).fit(X, y), "Unknown class_weight label 9"),
        (lambda: mcframe.make(probability="yes").fit(X, y), "True or False"),
        (lambda: mcframe.make(kernel=lambda A, B: A).fit(X, y), "returned shape"),
        (lambda: mcframe.make("ovr").fit(X, y).matches(X[0]), "no pair machines"),
        (lambda: mcframe.make().fit(X, y).matches(X), "one row"),
        (lambda: mcframe.read("absent.csv"), "no file 'absent.csv'"),
    ],
)
def test_one_clear_sentence(call, sentence):
    with pytest.raises(mcframe.InputError, match=sentence) as raised:
        call()
    assert "\n" not in str(raised.value)
    assert ". " not in str(raised.value)


@mcframe.compiled
def returning(values, parameters):
    values[:] = np.exp(-values)
    return values


@mcframe.compiled
def rebinding(values, parameters):
    values = np.exp(-values)


@pytest.mark.parametrize(
    ("function", "cause"), [(returning, "return nothing"), (rebinding, "disagrees"), (lambda *_: None, "not compiled")]
)
def test_a_faulty_compiled_profile_is_refused_before_it_can_crash_or_mislead(function, cause):
    class Faulty(mcframe.DistanceKernel):
        def profile(self, values):
            return np.exp(-values)

        def compiled_profile(self):
            return function, []

    with pytest.raises(mcframe.InputError, match=cause):
        mcframe.make(kernel=Faulty).fit(X, y)


def test_a_classifier_that_returns_nothing_is_told_so_and_a_crash_is_placed():
    class Mute(mcframe.BinaryClassifier):
        def fit(self, task):
            pass

    class Crashing(mcframe.BinaryClassifier):
        def fit(self, task):
            return task.gram.blok()

    with pytest.raises(mcframe.InputError, match="return an Expansion"):
        mcframe.make(classifier=Mute).fit(X, y)
    (row,) = mcframe.compare(X, y, strategies="adag", classifier=Crashing, params={"gamma": 1}).results
    assert "of test_errors.py, in fit" in row.cause
