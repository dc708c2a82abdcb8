import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mcframe
from mcframe.studies.papers import iris_figures
from mcframe.studies.papers.iris import iris
from mcframe.studies.papers.iris_figures import iris_splits
from mcframe.studies.papers.letter import letter
from mcframe.studies.papers.margin import margin
from mcframe.studies.papers.slide_tables import _merged
from mcframe.studies.papers.vowel import vowel


@pytest.mark.slow
def test_two_rows_of_the_letter_tables():
    poly, rbf = letter(d=[3], c=[0.5], orders=1000).numbers["results"]
    assert (poly["adag"], poly["ddag"]) == pytest.approx((0.9605, 0.9561), abs=0.0005)
    assert (rbf["adag"], rbf["ddag"]) == pytest.approx((0.9674, 0.9664), abs=0.0005)
    for row in (poly, rbf):
        assert (row["adag"], row["ddag"]) == pytest.approx((row["published_adag"], row["published_ddag"]), abs=0.004)
        assert row["wins"] > 0.7


def test_notes_that_differ_only_in_their_figures_are_given_once():
    notes = {
        "d = 1": ["A column is left out.", "The score is 81.5%."],
        "d = 2": ["A column is left out.", "The score is 95%.", "3 machines did not converge."],
        "d = 3": ["A column is left out.", "The score is 96.25%."],
    }
    assert _merged(notes) == [
        "A column is left out.",
        "With d = 1: The score is 81.5%. 2 of the other settings gave a similar note.",
        "With d = 2: 3 machines did not converge.",
    ]


def test_the_vowel_kernels_give_what_libsvm_gives_from_their_formulas():
    data = mcframe.read("vowel")
    X = StandardScaler().fit(data.X[:528]).transform(data.X)
    grams = (
        np.abs((X @ X[:528].T + 1) / 9) ** 7,
        np.exp(-((X[:, None] - X[:528]) ** 2).sum(axis=2) / (9 * 0.3)),
    )
    outcome = vowel(d=[7], c=[0.3], orders=200)
    for row, gram in zip(outcome.numbers["results"], grams, strict=True):
        peer = SVC(C=10, kernel="precomputed").fit(gram[:528], data.y[:528])
        assert row["max_wins"] == pytest.approx(peer.score(gram[528:], data.y[528:]), abs=0.01)
    assert "stand-in" in outcome.title


@pytest.mark.parametrize(
    ("theta", "expected"), [(None, (120, 92.8, 90.1)), (0.3, (40.2, 97.1, 86.1)), (3, (62.6, 93.6, 90.4))]
)
@pytest.mark.slow
def test_iris_means_over_100_splits(theta, expected):
    means = np.mean([split.measure(theta, np.pi) for split in iris_splits(100, 0)], axis=0)
    assert means * (1, 100, 100) == pytest.approx(expected, abs=1.5)


def test_iris_training_accuracy_peaks_where_the_papers_does():
    """Table 1's 80 rows make classes of unequal size, which the paper gives no priors."""
    parts = [part for seed, split in enumerate(iris_splits(20, 0)) for part in split.partitions(3, seed)]
    scores = {theta: np.mean([part.measure(theta, np.pi)[1] for part in parts]) for theta in (0.03, 0.3, 1, 3)}
    assert max(scores, key=scores.get) == 0.3


def test_the_drawn_densities_integrate_to_1():
    (split,), gamma = iris_splits(1, 0), 30
    grid = iris_figures._grid(split)
    area = np.ptp(grid, axis=0).prod()
    assert iris_figures._densities(split, split.fit(None, gamma), gamma).mean(axis=0) * area == pytest.approx(
        1, abs=0.03
    )


@pytest.mark.slow
def test_iris_writes_the_eight_figures_and_explains_its_bandwidth(tmp_path):
    outcome = iris(splits=1, bandwidth=2)
    assert outcome.numbers["gamma"] == pytest.approx(np.pi / 4)
    page = outcome.write(tmp_path).read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("iris-[1-8]-*.png"))) == 8
    assert (tmp_path / "iris-subsets.png").exists()
    assert page.count("<svg") == 10  # The paper's eight, the search, and the subsets.
    assert "h = 2" in page


def test_the_maximum_margin_and_the_feature_map():
    numbers = margin().numbers
    assert numbers["w"] == pytest.approx([-0.163569, 0.334572], abs=1e-6)
    assert (numbers["b"], numbers["margin"]) == pytest.approx((8.658, 5.37034), abs=1e-4)
    assert numbers["support_rows"] == [2, 7, 15]
    assert numbers["kernel_gap"] < 1e-12
    assert numbers["decision_gap"] < 1e-6
    line, mapped, kernel = (row["score"] for row in numbers["results"])
    assert line < 0.8
    assert mapped == kernel == 1
