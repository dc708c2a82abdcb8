"""Copies of a row on both sides of a split are kept in one fold, or in a fixed test set noted."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import mcframe
from given import dataset
from mcframe.model.linking.cells import Cells

#: 60 rows of noise, each four times.
SOURCE = np.tile(np.arange(60), 4)
X, y = np.random.default_rng(0).normal(size=(60, 5))[SOURCE], SOURCE % 3
FIXED = {"strategies": "adag", "params": {"C": 100, "gamma": 1}}


def about_copies(notes):
    return [note for note in notes if "have a copy" in note]


def folds_of(result):
    return np.array(result.predictions()["fold"])


@pytest.fixture
def path(tmp_path):
    rows = "".join(f"{','.join(map(str, row))},{'abc'[label]}\n" for row, label in zip(X, y, strict=True))
    (tmp_path / "noise.csv").write_text("p,q,r,s,t,label\n" + rows)
    return tmp_path / "noise.csv"


@given(st.lists(st.tuples(*[st.sampled_from([0.0, -0.0, 1.0, 1 + 1e-15, np.nan, -np.nan])] * 2), min_size=1))
def test_rows_are_copies_when_every_cell_is_equal_or_missing_in_both(rows):
    dense = np.array(rows)
    equal = [[np.array_equal(a, b, equal_nan=True) for b in dense] for a in dense]
    stored_zeros = sparse.csr_array(np.ones_like(dense))
    stored_zeros.data[:] = dense.ravel()
    for form in (dense, np.asfortranarray(dense), sparse.csr_array(dense), stored_zeros):
        numbers = Cells(form, np.zeros(2, bool)).copy_numbers
        assert (numbers[:, None] == numbers).tolist() == equal


def test_a_scorer_of_probabilities_gets_the_accuracy_on_the_others():
    options = {"strategies": "parzen", "params": {"gamma": 1}, "metric": "neg_log_loss"}
    result = mcframe.compare(X[:40], y[:40], test=(X[30:60], y[30:60]), **options)
    assert re.search(r"parzen has accuracy [\d.]+%", about_copies(result.notes)[0])


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
@pytest.mark.parametrize("choice", ["auto", "group"])
def test_copies_of_noise_score_at_chance(form, choice):
    rows = {"dense": X, "sparse": sparse.csr_array(X), "precomputed": rbf_kernel(X, gamma=1)}[form]
    options = FIXED | ({"kernels": "precomputed", "params": {"C": 100}} if form == "precomputed" else {})
    kept, grouped = (mcframe.compare(rows, y, duplicates=one, **options) for one in ("keep", choice))
    assert kept.results[0].score > 0.95
    assert grouped.results[0].score < 0.5
    assert grouped.datasets[0].why[0].startswith("180 of the rows repeat another")
    assert np.ptp(folds_of(grouped).reshape(4, 60), axis=0).max() == 0
    assert np.bincount(3 * (folds_of(grouped) - 1) + y).tolist() == [16] * 15
    assert (kept.settings.duplicates, grouped.settings.duplicates) == ("keep", choice)


def test_rows_without_copies_are_split_as_ever_and_get_no_note():
    kept, grouped = (mcframe.compare(X[:60], y[:60], duplicates=choice, **FIXED) for choice in ("keep", "group"))
    assert kept.predictions() == grouped.predictions()
    assert kept.notes == grouped.notes == []


def test_groups_that_share_a_row_are_joined():
    groups = np.arange(120) // 6
    result = mcframe.compare(X[:120], y[:120], groups=groups, duplicates="group", **FIXED)
    assert all(np.ptp(folds_of(result)[groups % 10 == pair]) == 0 for pair in range(10))
    with pytest.raises(mcframe.InputError, match="Copies link all the rows"):
        mcframe.compare(X, y, groups=np.arange(240) // 60, duplicates="group", **FIXED)


def test_a_test_set_gets_the_share_with_a_copy_and_the_score_on_the_others():
    result = mcframe.compare(X[:40], y[:40], test=(X[30:60], y[30:60]), **FIXED)
    right = np.array(result.predictions()["adag"][10:]) == y[40:60]
    (note,) = about_copies(result.notes)
    assert note.startswith("33.3% of the test rows")
    assert note.endswith(f"adag has accuracy {right.mean():.2%}.")


def test_a_customary_split_gives_way_to_copies_that_it_would_divide():
    data = replace(dataset(X, y), train_rows=180)
    kept, grouped = (mcframe.compare(data, duplicates=choice, **FIXED) for choice in ("auto", "group"))
    assert (kept.datasets[0].folds, grouped.datasets[0].folds) == (None, 5)
    assert about_copies(kept.notes)[0].startswith("100.0% of the test rows")


def test_the_model_to_take_away_is_searched_on_grouped_copies_too():
    # A narrow kernel answers every copy from memory, and no new row better than a guess.
    rows = X + 0.8 * y[:, None]
    options = {"strategies": "adag", "params": {"C": 100, "gamma": [0.001, 100]}}
    results = (mcframe.compare(rows, y, duplicates=choice, **options) for choice in ("keep", "auto"))
    assert [result.refit().estimator.kernel_.gamma for result in results] == [100, 0.001]


@pytest.mark.parametrize("command", ["compare", "orders", "fit"])
def test_each_command_groups_copies_unless_told_to_keep_them(command, cli, path, tmp_path):
    def run(*options):
        output = ["-o", tmp_path / "m"] if command == "fit" else []
        return cli(command, path, "-s", "adag", "-p", "C=10,100", "-p", "gamma=1", *output, *options)

    def score(ran):
        found = json.loads(ran.stdout)
        return (
            found["search_score"] if command == "fit" else found["results"][0]["mean" if "orders" in found else "score"]
        )

    grouped, kept = run("--format", "json"), run("--format", "json", "--duplicates", "keep")
    assert score(kept) > 0.9
    assert score(grouped) < 0.5
    wrong = run("--duplicates", "drop")
    assert wrong.returncode == 2
    assert "keep" in wrong.stderr
