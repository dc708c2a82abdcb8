"""Models that 0.1.0 saved with components of the example plugin load, and answer as they did. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mcframe
from installing import EXAMPLE, installed

RELEASE = Path(__file__).parent / "fixtures" / "release-0.1.0"
SCORES = json.loads((RELEASE / "scores.json").read_text())
X, y = load_iris(return_X_y=True)


@pytest.fixture(scope="module", autouse=True)
def _example(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("site"), entry_points={"example": "mcframe_example"}, paths=[EXAMPLE]):
        yield


@pytest.mark.parametrize("name", SCORES)
def test_a_stored_model_and_its_refit_give_the_scores_of_the_release(name):
    model = mcframe.load(RELEASE / f"{name}.mcframe")
    np.testing.assert_allclose(model.decision_function(X[1::10]), SCORES[name], atol=1e-10)
    np.testing.assert_allclose(model.fit(X[::5], y[::5]).decision_function(X[1::10]), SCORES[name], atol=1e-5)
