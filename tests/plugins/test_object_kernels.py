"""Kernels on rows that are not numbers, and the Laplace kernel."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import mcframe
from mcframe_kernels import Spectrum
from oracles import blobs


def sequences(n=60, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(n) % 3
    noise = ["".join(rng.choice(list("ACGT"), 12)) for _ in range(2 * n)]
    return [noise[i] + ("AAAAAA", "CGCGCG", "TTGTTG")[c] + noise[n + i] for i, c in enumerate(y)], y


def shared_grams(a, b, k):
    first, second = (Counter(text[i : i + k] for i in range(max(1, len(text) - k + 1))) for text in (a, b))
    return sum(count * second[gram] for gram, count in first.items())


class Overlap(mcframe.Kernel):
    positive_definite = takes_objects = True

    def __call__(self, X, Y):
        return np.array([[len(a & b) for b in Y] for a in X], float)


@given(st.lists(st.text("ab é漢😀", max_size=12), min_size=1, max_size=5), st.integers(1, 4))
def test_spectrum_counts_shared_runs(texts, k):
    rows = np.array(texts, object)
    expected = np.array([[shared_grams(a, b, k) for b in texts] for a in texts])
    assert np.array_equal(Spectrum(k, normalise=False)(rows, rows), expected)
    assert Spectrum(k)(rows, rows) == pytest.approx(expected / np.sqrt(np.outer(*[expected.diagonal()] * 2)))


def test_a_list_of_strings_trains_as_libsvm_does_on_their_matrix():
    (texts, y), new = sequences(), sequences(30, 1)[0]
    K, rows = ([[shared_grams(a, b, 3) for b in texts] for a in own] for own in (texts, new))
    theirs = SVC(kernel="precomputed", C=0.01).fit(K, y).predict(rows)
    assert (mcframe.make(kernel=Spectrum(normalise=False), C=0.01).fit(texts, y).predict(new) == theirs).all()


def test_compare_takes_a_list_of_sets():
    y = np.arange(45) % 3
    sets = [frozenset({int(c), 10 + i % 7, 20 + i % 5}) for i, c in enumerate(y)]
    result = mcframe.compare(sets, y, kernels=Overlap, strategies=["max-wins", "one-vs-rest"])
    assert [row.score for row in result.results] == [1, 1]


def test_spectrum_runs_from_a_text_column_and_saves(cli, tmp_path):
    texts, y = sequences()
    (tmp_path / "dna.csv").write_text("sequence,kind\n" + "".join(f"{t},k{c}\n" for t, c in zip(texts, y, strict=True)))
    fitted = cli("fit", tmp_path / "dna.csv", "--text", "sequence", "-k", "spectrum", "-o", tmp_path / "model")
    assert fitted.returncode == 0, fitted.stderr
    assert cli("predict", tmp_path / "model", tmp_path / "dna.csv").stdout.count("k1") == 20


def test_an_estimator_on_strings_predicts_from_the_command_line(cli, tmp_path):
    texts, y = sequences()
    mcframe.save(mcframe.make(kernel="spectrum", C=10).fit(texts, [f"k{c}" for c in y]), tmp_path / "model")
    (tmp_path / "new.csv").write_text("sequence\n" + "\n".join(texts) + "\n")
    assert cli("predict", tmp_path / "model", tmp_path / "new.csv").stdout.count("k1") == 20


def test_numbers_are_refused_by_spectrum():
    with pytest.raises(mcframe.InputError, match=r"spectrum|objects"):
        mcframe.make(kernel="spectrum").fit(*blobs())


def test_laplace_is_libsvm_on_its_matrix():
    X, y = blobs(2, spread=3)
    K = np.exp(-0.4 * cdist(X, X))
    ours = mcframe.make(kernel="laplace", gamma=0.4, tol=1e-6).fit(X, y).decision_function(X)
    assert ours == pytest.approx(SVC(kernel="precomputed", tol=1e-6).fit(K, y).decision_function(K), abs=1e-3)
