import io

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import mcframe
from mcframe.studies.plots.panel import look_of

X, y = load_wine(return_X_y=True)
FIXED = {"C": 1, "gamma": 0.5}


def test_regions_support_vectors_and_errors_are_those_of_libsvm_in_the_features_own_units():
    ax = Figure().subplots()
    assert mcframe.plot(X, y, strategies="max-wins", params=FIXED, features=[0, 12], ax=ax) is ax.figure
    points = X[:, [0, 12]]
    peer = make_pipeline(StandardScaler(), SVC(**FIXED)).fit(points, y)
    crossed = next(line for line in ax.lines if line.get_marker() == "x")
    np.testing.assert_array_equal(crossed.get_xydata(), points[peer.predict(points) != y])
    filled = {tuple(point) for line in ax.lines if line.get_zorder() == 4 for point in line.get_xydata()}
    assert len(filled ^ set(map(tuple, points[peer[-1].support_]))) <= 1
    left, right, bottom, top = ax.images[0].get_extent()
    tints = np.asarray(ax.images[0].get_array())[::23, ::23].reshape(-1, 3)
    mesh = np.meshgrid(np.linspace(left, right, 300)[::23], np.linspace(bottom, top, 300)[::23])
    colours = np.array([to_rgb(look_of(c)[0]) for c in peer.predict(np.stack(mesh, axis=-1).reshape(-1, 2))])
    assert np.isclose(tints, 0.75 + colours / 4).all(axis=1).mean() > 0.97


def test_sparse_rows_a_sample_and_an_external_classifier():
    figure = mcframe.plot(
        sparse.csr_array(X), y, strategies=["adag", DecisionTreeClassifier()], params=FIXED, sample=60
    )
    assert "two principal components of its 13 features (60 of 178 rows)" in figure.get_suptitle()
    assert [ax.get_title().split(",")[0].split("\n")[0] for ax in figure.axes] == ["adag", "DecisionTreeClassifier"]
    assert figure.axes[1].get_title().endswith("\n0 training errors")


def test_labels_stay_text_and_many_classes_stay_apart():
    names = np.array(["$x^$", "_hidden", "<b>", *"abcdefg"])
    labels = np.arange(50) % 10
    points = np.column_stack([labels % 4, labels // 4]) + np.random.default_rng(0).normal(0, 0.1, (50, 2))
    figure = mcframe.plot(points, names[labels], strategies="parzen", params={"gamma": 4})
    figure.savefig(io.BytesIO(), format="png")
    assert len(figure.legends[0].get_texts()) == 10 + 3
    assert len(figure.axes[0].texts) == 10
    assert len({look_of(number) for number in range(42)}) == 42


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X, {"features": [0]}, "two different features"),
        (X, {"features": [0, 0]}, "two different features"),
        (X, {"features": [0, 13]}, "Unknown feature 13"),
        (X, {"ax": Figure().subplots(1, 2)}, "needs 3 matplotlib axes"),
        (X, {"kernels": "precomputed"}, "no regions"),
        (X[:, :1], {}, "needs two features"),
        (X * 0, {}, "rows that differ"),
    ],
)
def test_what_cannot_be_drawn_is_named(rows, options, message):
    with pytest.raises(mcframe.InputError, match=message):
        mcframe.plot(rows, y, **options)


def test_a_fit_that_does_not_converge_gives_a_warning():
    with pytest.warns(ConvergenceWarning, match="had not converged"):
        mcframe.plot("iris", strategies="adag", params={"C": 100, "gamma": 1, "max_iter": 1})
