"""A compiled function behaves as numba's own does, though one that compiled code calls is only translated."""

import logging
import pickle
import types

import numba
import numpy as np
import pytest

import mcframe
from mcframe.runtime import jit


@mcframe.compiled
def factorial(n):
    return 1 if n <= 1 else n * factorial(n - 1)


@mcframe.compiled
def checked(values):
    if values[0] < 0:
        raise ValueError("negative")
    print(values)
    return values * 2


@mcframe.compiled
def item(mixed, position):
    return mixed[numba.literally(position)]


@mcframe.compiled
def caller(values):
    return checked(values).sum() + factorial(4) + item((1.5, values), 0)


def test_a_callee_may_print_allocate_raise_recur_and_need_a_constant(capsys):
    assert caller(np.array([1.0, 2.0])) == 6 + 24 + 1.5
    assert capsys.readouterr().out == "[1. 2.]\n"
    with pytest.raises(ValueError, match="negative"):
        caller(np.array([-1.0]))


def test_plain_numba_code_and_python_can_call_the_same_function():
    assert numba.njit(lambda n: factorial(n) + 1)(5) == factorial(5) + 1 == 121


def test_a_compiled_function_can_be_pickled():
    assert pickle.loads(pickle.dumps(factorial))(6) == 720


def test_the_notice_comes_once_and_only_after_seconds_of_compiling(caplog):
    now = [0.0]
    notice, started = jit._Notice(lambda: now[0]), types.SimpleNamespace(data={"dispatcher": factorial})
    notice.ours.add(factorial)
    counts = []
    with caplog.at_level(logging.WARNING):
        for _ in range(4):  # Each function takes 2 s, with a minute of other work between them.
            notice.on_start(started)
            now[0] += 2
            notice.on_end(started)
            now[0] += 60
            counts.append(caplog.text.count("is compiling"))
    assert counts == [0, 0, 1, 1]
