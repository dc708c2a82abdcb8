"""Every model is written in the newest format, and each format has its fixtures."""

import pytest

import mcframe
from storage.samples import FIXTURES, NEW, X, answers, decisions, format_of, y

pytestmark = pytest.mark.usefixtures("batched_classifiers")


@pytest.mark.parametrize("classifier", ["svm", "ridge", "shared-vectors"])
def test_a_model_is_written_in_the_newest_format(path, classifier):
    model = mcframe.make("adag", classifier=classifier).fit(X, y)
    mcframe.save(model, path)
    assert format_of(path) == 4
    assert answers(mcframe.load(path), NEW) == answers(model, NEW)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_the_fixtures_are_in_their_folders_format(version):
    assert {format_of(path) for path in FIXTURES.glob(f"format-{version}/*.mcframe")} == {version}


def test_a_stored_model_decides_as_it_did():
    model, rows = (FIXTURES / "format-4" / f"service.{ending}" for ending in ("mcframe", "csv"))
    assert decisions(mcframe.load(model), rows) == model.with_name("service-decisions.txt").read_text("utf-8")
