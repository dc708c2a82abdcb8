import itertools

import numpy as np
import pandas as pd
import pytest

from given import dataset
from mcframe import InputError, read

N = 60
_random = np.random.default_rng(1)
A, B = (_random.normal(size=N).round(3) for _ in range(2))
CODE = np.arange(N) // 20
WORD = np.array(["ash", "elm", "oak"])[CODE]
SEX, SOIL, FLAG = (
    _random.choice(["f", "m"], N),
    _random.choice(["clay", "sand", "peat"], N),
    _random.integers(2, size=N),
)


@pytest.fixture
def table(file):
    def write(header=True, **columns):
        return file([*([list(columns)] if header else []), *zip(*columns.values(), strict=True)])

    return write


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"a": A, "b": B, "tree": WORD}, "tree"),
        ({"tree": CODE, "a": A, "b": B}, "tree"),
        ({"a": A, "soil": SOIL, "tree": WORD}, "tree"),
        ({"sex": SEX, "a": A, "tree": CODE}, "tree"),
        ({"species": WORD, "a": A, "soil": SOIL}, "species"),
        ({"a": A, "Label": CODE, "flag": FLAG}, "Label"),
        ({"class_id": CODE, "a": A, "class_name": WORD, "b": B}, "class_name"),
        ({"x": A, "y": B, "tree": WORD}, "tree"),
        ({"a": A, "tree": WORD, "year": 2000 + FLAG}, "tree"),
        ({"a": A, "tree": WORD, "id": range(N), "same": ["k"] * N}, "tree"),
        ({"soil": SOIL, "a": A, "kind": WORD}, "kind"),
    ],
)
def test_the_label_that_stands_out_is_taken_and_told_unless_its_name_says_so(columns, target, table):
    data = read(table(**columns))
    assert data.target == target
    is_named = target.lower() in ("species", "label")
    assert any(f"The label is column {target!r}" in note for note in data.notes) != is_named


@pytest.mark.parametrize(
    "columns",
    [
        {"tree": WORD, "a": A, "soil": SOIL},
        {"tree": CODE, "a": A, "b": B, "flag": FLAG},
        {"a": A, "tree": WORD, "flag": FLAG},
        {"label": WORD, "a": A, "target": FLAG},
        {"a": A, "class": SOIL, "tree": WORD},
        {"a": A, "type": SOIL, "b": B, "flag": FLAG},
        {"a": A, "soil": SOIL, "price": B},
        {"a": A, "tree type": WORD, "soil class": SOIL},
        {"soil": SOIL, "tree": WORD, "price": B},
    ],
)
def test_where_it_is_ambiguous_the_candidates_are_listed(columns, table):
    with pytest.raises(InputError, match=r"Choose with mcframe.read\(path, target=...\)") as asked:
        read(table(**columns))
    assert all(repr(name) in str(asked.value) for name, cells in columns.items() if len(set(cells)) <= 3)


@pytest.mark.parametrize("step", [1, -1])
def test_among_all_combinations_the_label_is_the_end_that_follows_from_the_rest(step, file):
    rows = [[*row, "yes" if row.count("a") > 1 else "no"][::step] for row in itertools.product("abc", repeat=4)]
    assert set(read(file(rows)).y) == {"yes", "no"}


def test_a_label_that_was_first_taken_as_numbers_is_read_again_as_written(table):
    data = read(table(type=np.array(["01", "02", "03"])[CODE], a=A, b=FLAG / 2))
    assert sorted(set(data.y)) == ["01", "02", "03"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (B, "regression"),
        (np.arange(N) ** 2, "identifiers, or measurements for regression"),
        ([f"p{i}" for i in range(N)], "60 different values in 60 rows"),
        ([""] * N, "no row has a label"),
    ],
)
def test_what_is_not_classes_is_refused_as_a_target(labels, message, table):
    with pytest.raises(InputError, match=message):
        read(table(a=A, b=labels), target="b")


def test_a_continuous_target_is_not_swapped_for_a_category(table):
    for columns in ({"soil": SOIL, "a": A, "target": B}, {"a": A, "b": B}):
        with pytest.raises(InputError, match="regression"):
            read(table(**columns))


def test_too_many_classes_are_refused_and_any_number_of_categories_is_kept(table):
    many = [f"c{i % 5001}" for i in range(15003)]
    path = table(a=np.resize(A, 15003), many=many, kind=np.resize(WORD, 15003))
    with pytest.raises(InputError, match="5,001 classes, and the limit is 2,000"):
        read(path, target="many")
    assert len(read(path).features[1].categories) == 5001


def test_labels_stay_as_written_with_a_note_on_slips(table):
    labels = ["NA", "None", "01", "1", "hid", "hId"] * 10
    data = read(table(a=A, kind=labels))
    assert data.y.tolist() == labels
    assert "'01' and '1', 'hId' and 'hid'" in " ".join(data.notes)
    assert "NA" not in read(table(a=A, kind=labels), reading={"missing": "NA"}).y


@pytest.mark.parametrize(
    ("others", "sign"), [("12", "NA"), ("12", "nan"), ("ab", "#N/A"), ("ab", "\\N"), ("ab", "<NA>")]
)
def test_a_sign_for_missing_that_cannot_be_a_class_is_no_label(others, sign, table):
    data = read(table(a=A, label=[sign] * 6 + list(others) * 27))
    assert data.y.tolist() == list(others) * 27
    assert "6 of 60 rows (10%)" in " ".join(data.notes)


def test_files_that_were_joined_with_their_headers_read_as_one(file):
    lines = ["size,soil,label", *(f"{n % 17}.5,{'pq'[n % 2]},{'abc'[n % 3]}" for n in range(60))]
    joined, whole = read(file("\n".join([*lines[:30], lines[0], *lines[30:]]))), read(file("\n".join(lines)))
    assert (joined.X.tolist(), joined.y.tolist(), joined.features) == (
        whole.X.tolist(),
        whole.y.tolist(),
        whole.features,
    )


def test_a_row_without_a_label_is_left_out_with_its_line(table):
    data = read(table(a=A, soil=["rock", *SOIL[1:]], kind=["", *WORD[1:]]))
    assert (data.X[:, 0].tolist(), data.features[1].categories) == (A[1:].tolist(), ("clay", "peat", "sand"))
    assert "line 2" in " ".join(data.notes)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(N), "row numbers"),
        ("n", np.cumsum(1 + FLAG), "row numbers"),
        ("n", _random.permutation(N), "row numbers"),
        ("n", np.arange(N) % 30, "row numbers"),
        ("", _random.permutation(1000)[:N], "identifiers"),
        ("PatientID", np.arange(N) // 2, "identifiers"),
        ("n", [f"T-{i}" for i in range(N)], "identifiers"),
        ("n", [f"seen on day {i}" for i in range(N)], "free text"),
        ("n", [f"2024-01-{i // 3 + 1:02}" for i in range(N)], "dates"),
        ("n", 7 - CODE, "a copy of the label"),
        ("n", np.char.upper(WORD), "a copy of the label"),
    ],
)
def test_what_would_leak_or_mislead_is_left_out_unless_asked_for(name, cells, reason, table):
    path, name = table(**{name: cells, "a": A, "species": WORD}), name or "1"
    data = read(path)
    assert (data.ignored, data.X.ravel().tolist()) == ({name: reason}, A.tolist())
    assert any(note.code == "left-out" and reason in note and repr(name) in note for note in data.notes)
    assert [feature.name for feature in read(path, use=[name]).features] == [name, "a"]


def test_if_only_copies_of_the_label_are_left_they_stay_with_a_note(table):
    data = read(table(a=CODE, kind=WORD))
    assert (data.X.ravel().tolist(), "Every feature is a copy" in data.notes[-1]) == (CODE.tolist(), True)


def test_real_features_that_resemble_ids_are_kept(table):
    columns = {"sorted": np.sort(A), "count": _random.permutation(5000)[:N], "humid": FLAG, "one": [1] * N}
    assert not read(table(**columns, kind=WORD)).ignored


@pytest.mark.parametrize("numbers", [A, FLAG])
@pytest.mark.parametrize("word", ["approx", "1_0", "inf"])
def test_a_stray_word_is_reported_with_its_line(numbers, word, table):
    path = table(a=[*numbers[:40], word, *numbers[41:]], b=B, kind=WORD)
    with pytest.raises(InputError, match=f"line 42: {word!r} in column 'a'"):
        read(path)
    for reading in ({"missing": [word]}, {"numeric": ["a"]}):
        np.testing.assert_array_equal(read(path, reading=reading).X[:, 0], [*numbers[:40], np.nan, *numbers[41:]])
    assert read(path, ignore=["a"]).X.shape == (N, 1)


def test_a_stray_word_after_many_blocks_has_the_right_line(table, small_pieces):
    path = table(a=[*np.resize(A, 700), "oops", *A], kind=np.resize(WORD, 761))
    with pytest.raises(InputError, match="line 702: 'oops'"):
        read(path)


def test_a_word_that_recurs_among_few_numbers_is_a_category(table):
    data = read(table(doors=["2", "3", "4", "more"] * 15, kind=WORD))
    assert data.features[0].categories == ("2", "3", "4", "more")


def test_missing_cells_in_every_spelling(table):
    blanks = ["", "NA", "n/a", "?", "NaN", "null", "#DIV/0!", "-", "-999.0"]
    data = read(table(a=[*blanks, *A[9:]], cover=["None", "tile", "NA"] * 20, kind=WORD), reading={"missing": [-999]})
    assert np.isnan(data.X).sum(axis=0).tolist() == [9, 20]
    assert data.features[1].categories == ("None", "tile")


def test_numbers_can_be_declared_categories(table):
    assert read(table(a=FLAG, kind=WORD), reading={"categorical": "a"}).features[0].categories == ("0", "1")


def test_a_column_is_found_by_name_case_or_position(table):
    path = table(a=A, Soil=SOIL, tree=WORD)
    assert {read(path, target=name).target for name in ("Soil", "soil", "2", 2)} == {"Soil"}
    with pytest.raises(InputError, match="did you mean 'tree'"):
        read(path, target="tre")
    with pytest.raises(InputError, match="both target and ignore"):
        read(path, target="tree", ignore="tree")
    with pytest.raises(InputError, match="no feature"):
        read(path, target="tree", ignore=["a", "Soil"])


def test_groups_are_no_feature(table):
    data = read(table(a=A, site=SOIL, tree=WORD), groups="site")
    assert (data.groups.tolist(), data.X.shape) == (SOIL.tolist(), (N, 1))


def test_a_frames_ids_are_left_out_when_they_are_digits_held_as_text():
    frame = pd.DataFrame({"Ticket ID": [f"{n:06}" for n in range(40)], "size": [n * 7 % 11 + 0.5 for n in range(40)]})
    assert dataset(frame, [0] * 20 + [1] * 20).ignored == {"Ticket ID": "identifiers"}
