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
