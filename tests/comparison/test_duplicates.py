"""Copies of a row on both sides of a split are noted, or kept in one fold."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel

import mcframe
from mcframe.data.dataset import Dataset
from mcframe.selection.duplicates import distinct_rows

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
        numbers = distinct_rows(form)
        assert (numbers[:, None] == numbers).tolist() == equal


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1", "f1_macro", "f1_weighted"])
def test_the_note_gives_the_share_with_a_copy_and_the_score_on_the_others(metric):
    source = SOURCE[:90]
    result = mcframe.compare(X[:90], y[:90], metric=metric, **FIXED)
    folds, predicted = folds_of(result), np.array(result.predictions()["adag"])
    unseen = np.array([set(folds[source == source[row]]) == {folds[row]} for row in range(90)])
    average = {"accuracy": "micro", "f1_weighted": "weighted"}.get(metric, "macro")
    expected = f1_score(y[:90][unseen], predicted[unseen], average=average)
    (note,) = about_copies(result.notes)
    assert note.startswith(f"{1 - unseen.mean():.1%} of the test rows")
    assert f"other {unseen.sum()}, {result.settings.metric} is " in note
    assert f" {expected:.4f} for adag" in note or f" {expected:.2%} for adag" in note
    assert "duplicates='group'" in note


def test_a_scorer_of_probabilities_gets_the_accuracy_on_the_others():
    result = mcframe.compare(X[:90], y[:90], strategies="parzen", params={"gamma": 1}, metric="neg_log_loss")
    assert re.search(r"accuracy is [\d.]+% for parzen", about_copies(result.notes)[0])


@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
def test_grouped_copies_of_noise_score_at_chance(form):
    rows = {"dense": X, "sparse": sparse.csr_array(X), "precomputed": rbf_kernel(X, gamma=1)}[form]
    options = FIXED | ({"kernels": "precomputed", "params": {"C": 100}} if form == "precomputed" else {})
    kept, grouped = (mcframe.compare(rows, y, duplicates=choice, **options) for choice in ("keep", "group"))
    assert kept.results[0].score > 0.95
    assert about_copies(kept.notes)
    assert grouped.results[0].score < 0.5
    assert not about_copies(grouped.notes)
    assert np.ptp(folds_of(grouped).reshape(4, 60), axis=0).max() == 0
    assert np.bincount(3 * (folds_of(grouped) - 1) + y).tolist() == [16] * 15
    assert (kept.settings.duplicates, grouped.settings.duplicates) == ("keep", "group")


def test_rows_without_copies_are_split_as_ever_and_get_no_note():
    kept, grouped = (mcframe.compare(X[:60], y[:60], duplicates=choice, **FIXED) for choice in ("keep", "group"))
    assert kept.predictions() == grouped.predictions()
    assert kept.notes == grouped.notes == []


def test_groups_that_share_a_row_are_joined():
    groups = np.arange(120) // 6
    result = mcframe.compare(X[:120], y[:120], groups=groups, duplicates="group", **FIXED)
    assert all(np.ptp(folds_of(result)[groups % 10 == pair]) == 0 for pair in range(10))
    assert "joins 20 into 10" in result.notes[0]
    with pytest.raises(mcframe.InputError, match="Copies link all the rows"):
        mcframe.compare(X, y, groups=np.arange(240) // 60, duplicates="group", **FIXED)


@pytest.mark.parametrize("choice", ["keep", "group"])
def test_a_test_set_gets_the_same_note(choice):
    options = {"X": X[:40], "y": y[:40], "test": (X[30:60], y[30:60]), "duplicates": choice, **FIXED}
    result = mcframe.compare(**options)
    right = np.array(result.predictions()["adag"][10:]) == y[40:60]
    for notes in (result.notes, mcframe.orders(**options).notes):
        (note,) = about_copies(notes)
        assert note.startswith("33.3% of the test rows")
        assert re.search(f"other 20, .*accuracy is {right.mean():.2%} for adag", note)


def test_a_customary_split_gives_way_to_copies_that_it_would_divide():
    data = replace(Dataset.of(X, y), train_rows=180)
    kept, grouped = (mcframe.compare(data, duplicates=choice, **FIXED) for choice in ("keep", "group"))
    assert (kept.datasets[0].folds, grouped.datasets[0].folds) == (None, 5)
    assert about_copies(kept.notes)[0].startswith("100.0% of the test rows")


def test_the_model_to_take_away_is_searched_on_grouped_copies_too():
    # A narrow kernel answers every copy from memory, and no new row better than a guess.
    rows = X + 0.8 * y[:, None]
    options = {"strategies": "adag", "params": {"C": 100, "gamma": [0.001, 100]}}
    results = (mcframe.compare(rows, y, duplicates=choice, **options) for choice in ("keep", "group"))
    assert [result.refit().estimator.kernel_.gamma for result in results] == [100, 0.001]


@pytest.mark.parametrize("command", ["compare", "orders", "fit"])
def test_each_command_notes_copies_and_can_group_them(command, cli, path, tmp_path):
    def run(*options):
        output = ["-o", tmp_path / "m"] if command == "fit" else []
        return cli(command, path, "-s", "adag", "-p", "C=10,100", "-p", "gamma=1", *output, *options)

    def score(ran):
        found = json.loads(ran.stdout)
        return (
            found["search_score"] if command == "fit" else found["results"][0]["mean" if "orders" in found else "score"]
        )

    kept, grouped = run("--format", "json"), run("--format", "json", "--duplicates", "group")
    assert "have a copy" in kept.stderr
    assert "have a copy" not in grouped.stderr
    assert score(kept) > 0.9
    assert score(grouped) < 0.5
    wrong = run("--duplicates", "drop")
    assert wrong.returncode == 2
    assert "keep" in wrong.stderr
