"""Format 2 adds linear machines, and kernel machines whose vectors are not training rows."""

import pytest

import mcframe
from storage.samples import FIXTURES, NEW, X, answers, format_of, y

pytestmark = pytest.mark.usefixtures("batched_classifiers")


@pytest.mark.parametrize(("classifier", "expected"), [("svm", 1), ("ridge", 2), ("shared-vectors", 2)])
def test_a_model_is_written_in_the_oldest_format_that_holds_it(path, classifier, expected):
    model = mcframe.make("adag", classifier=classifier).fit(X, y)
    mcframe.save(model, path)
    assert format_of(path) == expected
    assert answers(mcframe.load(path), NEW) == answers(model, NEW)


@pytest.mark.parametrize("version", [1, 2])
def test_the_fixtures_are_in_their_folders_format(version):
    assert {format_of(path) for path in FIXTURES.glob(f"format-{version}/*.mcframe")} == {version}
