"""The example plugin as it was released, and the models that it saved then, work untouched."""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mcframe
from installing import installed
from mcframe.testing import check_component

RELEASE = Path(__file__).parent / "fixtures" / "release-0.1.0"
SCORES = json.loads((RELEASE / "scores.json").read_text())
X, y = load_iris(return_X_y=True)


def forget_example():
    """Remove today's example plugin, or the released one, from the imported modules: they have the same name."""
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("mcframe_example")}


@pytest.fixture(scope="module", autouse=True)
def _released_plugin(tmp_path_factory):
    current = forget_example()
    with installed(tmp_path_factory.mktemp("site"), entry_points={"example": "mcframe_example"}, paths=[RELEASE]):
        assert RELEASE in Path(__import__("mcframe_example").__file__).parents
        yield
    forget_example()
    sys.modules.update(current)


def test_the_fixture_was_never_edited():
    files = sorted(RELEASE.glob("mcframe_example/*.py"))
    source = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in files)
    assert hashlib.sha256(source).hexdigest()[:16] == "49f37b0c0c02fb3c"


@pytest.mark.parametrize("name", ["laplacian", "cauchy", "projected-gradient", "least-squares", "swiss"])
def test_passes_the_kit(name):
    check_component(name)


@pytest.mark.parametrize("name", SCORES)
def test_a_stored_model_and_its_refit_give_the_scores_of_the_release(name):
    model = mcframe.load(RELEASE / f"{name}.mcframe")
    np.testing.assert_allclose(model.decision_function(X[1::10]), SCORES[name], atol=1e-10)
    np.testing.assert_allclose(model.fit(X[::5], y[::5]).decision_function(X[1::10]), SCORES[name], atol=1e-5)


def test_its_components_are_searched_and_compared():
    result = mcframe.compare(
        X, y, strategies=["swiss", "parzen"], kernels="cauchy", classifier="least-squares", folds=2
    )
    assert [(row.status, row.score > 0.85, bool(row.search)) for row in result.results] == [("ok", True, True)] * 2
