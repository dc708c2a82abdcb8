"""Data sets as `mcframe.fit` builds them, later rows as a `Model` takes them, and the codes of errors and notes."""

import contextlib
from types import SimpleNamespace

import pytest

from mcframe import InputError
from mcframe.reading.matching import stream
from mcframe.reading.options import DataOptions
from mcframe.reading.read import load_dataset


def dataset(X, y, groups=None, **options):
    return load_dataset((X, y), DataOptions.of(groups=groups, **options))


def chunks(rows, trained, **options):
    return stream(rows, trained, DataOptions.of(**options))


def matched(rows, features):
    """The numbers of later rows, and the notes on them."""
    (chunk,) = chunks(rows, SimpleNamespace(features=features, target="", reading={}))
    return chunk.X, chunk.notes


def codes(notes):
    return [note.code for note in notes]


@contextlib.contextmanager
def refused(code, *named):
    """The block raises an error of this code, whose message holds each of the names, lines and flags."""
    with pytest.raises(InputError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert all(str(part) in str(caught.value) for part in named), caught.value
