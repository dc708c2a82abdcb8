"""Data sets as `mcframe.fit` builds them, later rows as a `Model` takes them, and the codes of errors and notes."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

import pytest

from mcframe import InputError
from mcframe.reading.options import DataOptions
from mcframe.reading.read import load_dataset
from mcframe.reading.stream import stream


def dataset(X, y, groups=None, **options):
    return load_dataset((X, y), DataOptions.of(groups=groups, **options))


def chunks(rows, trained, **options):
    return stream(rows, trained, DataOptions.of(**options))


def only_chunk(rows, trained, **options):
    """The one chunk of a few rows, with the notes that follow it."""
    first, *rest = chunks(rows, trained, **options)
    assert not any(chunk.X.shape[0] for chunk in rest)
    return replace(first, notes=tuple(note for chunk in (first, *rest) for note in chunk.notes))


def matched(rows, features):
    """The numbers of later rows, and the notes on them."""
    chunk = only_chunk(rows, SimpleNamespace(features=features, target="", reading={}))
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
