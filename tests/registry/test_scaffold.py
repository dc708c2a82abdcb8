"""Each kind of package that `mcframe plugins new` writes works as it is."""

import json
import sys
from unittest import SkipTest

import numpy as np
import pytest
from scipy import sparse

import mcframe
from installing import installed
from mcframe.plugin.listing import write_plugin
from mcframe.testing import checks_for
from oracles import blobs

KINDS = ["kernel", "solver", "classifier", "strategy", "multiclass-strategy", "exporter"]


@pytest.fixture(scope="module", autouse=True)
def _written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scaffolds")
    packages = [write_plugin(f"new-{kind}", kind, folder)[2].parent for kind in KINDS]
    points = {package.name: package.name for package in packages}
    with installed(folder, entry_points=points, paths=[package.parent for package in packages]):
        yield
    for name in [name for name in sys.modules if name.startswith("mcframe_new_")]:
        del sys.modules[name]


@pytest.mark.parametrize("kind", KINDS)
def test_passes_the_kit_with_nothing_skipped(kind):
    # scikit-learn's checks are slow. tests/example/test_wheel.py runs them on packages that are really installed.
    for check in checks_for(f"new-{kind}"):
        if check.name != "scikit-learn":
            try:
                check()
            except SkipTest as reason:
                pytest.fail(f"{check} was skipped: {reason}")


def test_the_chain_is_charged_for_the_machines_up_to_the_one_that_claims_a_row():
    X, y = blobs(6)
    model = mcframe.make("new-multiclass-strategy").fit(X, y)
    assert model.cost(X).machines_per_row == pytest.approx(np.minimum(model.predict(X) + 1, 5).mean())


def test_the_chain_keeps_its_probabilities_in_a_model_file(tmp_path):
    X, y = blobs(4, spread=2)
    model = mcframe.make("new-multiclass-strategy", probability=True).fit(X, y)
    mcframe.save(model, tmp_path / "model")
    np.testing.assert_allclose(mcframe.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("classifier", ["svm", "linear-svm"])
@pytest.mark.parametrize("width", [3, 3000])
def test_the_exporter_writes_dense_and_sparse_weights(classifier, width, tmp_path):
    X, y = blobs(3)
    X = sparse.csr_array(np.pad(X, ((0, 0), (0, width - 3)))) if width > 3 else X
    model = mcframe.make("one-vs-rest", kernel="linear", classifier=classifier).fit(X, y)
    mcframe.export(model, tmp_path / "model.weights")
    file = json.loads((tmp_path / "model.weights").read_text())
    scores = X @ np.transpose(file["weights"]) + file["biases"]
    np.testing.assert_allclose(scores, model.decision_function(X), atol=1e-5)
