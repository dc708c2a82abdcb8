import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import arff
from sklearn import datasets

import mcframe
from mcframe import InputError, read
from mcframe.reading.formats import libsvm


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def test_the_table_is_found_among_sheets_titles_and_margins(file, trees, assert_trees):
    shifted = [[], [None, "Trees"], [], *([None, *row] for row in trees)]
    path = file(workbook(cover=[["Read me"], ["Measured in May"]], park=shifted, few=trees[:7]))
    assert_trees(read(path))
    assert read(path, reading={"sheet": "few"}).y.size == 6
    with pytest.raises(InputError, match="did you mean 'park'"):
        read(path, reading={"sheet": "prak"})


def test_a_sheets_whole_numbers_are_labels_without_a_point(file):
    assert read(file(workbook(s=[["x", "kind"], *([[0.5, 1], [1.5, 2]] * 3)]))).y[:2].tolist() == ["1", "2"]


def test_true_numbers_keep_their_value_beside_text_with_decimal_commas(file):
    data = read(file(workbook(s=[["a", "b", "kind"], *([[1.234, "2,5", "x"], [7, "1.000,5", "y"]] * 3)])))
    assert data.X[:2].tolist() == [[1.234, 2.5], [7, 1000.5]]


def test_a_stray_word_in_a_sheet_is_reported_with_its_row(file, trees):
    trees[4][0] = "tall"
    with pytest.raises(InputError, match="row 7: 'tall' in column 'height'"):
        read(file(workbook(s=[[], [], *trees])))


def test_a_damaged_or_vast_workbook_is_refused(file, trees):
    with pytest.raises(InputError, match="damaged or cut short"):
        read(file(workbook(s=trees)[:-200]))
    with pytest.raises(InputError, match="spans"):
        read(file(workbook(s=[*trees, *[[]] * 20_000, {"XFD": 1}])))


def test_parquet(file, trees, assert_trees):
    frame = pd.DataFrame(trees[1:], columns=trees[0], index=np.arange(30) ** 2 % 31).astype({"soil": "category"})
    content = frame.assign(seen=pd.Timestamp("2024-01-01")).to_parquet()
    assert_trees(read(file(content)))
    with pytest.raises(InputError, match="damaged or cut short"):
        read(file(content[:-50]))


ARFF = """% Trees
@RELATION park
@attribute 'leaf width' real
@attribute soil {clay, 'wet sand', '?'}
@ATTRIBUTE rank {1,2,3}
@attribute tree {oak,'it\\'s, ash'}
@data
"""


def test_arff_tells_a_missing_cell_from_a_quoted_question_mark(file):
    rows = "1.5,clay,3,oak % the first\n?,'?',1,'it\\'s, ash'\n\n% rest\n2, \"wet sand\", ?, oak\n3,?,1,?\n"
    data = read(file(ARFF + rows))
    assert [(f.name, f.categories) for f in data.features] == [
        ("leaf width", None),
        ("soil", ("?", "clay", "wet sand")),
        ("rank", ("1", "3")),
    ]
    np.testing.assert_array_equal(data.X, [[1.5, 1, 1], [np.nan, 0, 0], [2, 2, np.nan]])
    assert (data.target, data.y.tolist()) == ("tree", ["oak", "it's, ash", "oak"])


def test_what_a_sparse_arff_row_leaves_out_is_zero_or_the_first_value(file):
    dense = read(file(ARFF + "0,clay,1,oak\n2.5,'wet sand',1,oak\n0,clay,2,'it\\'s, ash'\n"))
    packed = read(file(ARFF + "{}\n{0 2.5, 1 'wet sand'}\n{2 2,3 'it\\'s, ash'}\n"))
    assert (packed.X.tolist(), packed.y.tolist()) == (dense.X.tolist(), dense.y.tolist())


def test_arff_agrees_with_scipy(file):
    X = np.random.default_rng(0).normal(size=(20, 2))
    content = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute c {p,q}\n@data\n"
    content += "".join(f"{a},{b:e},{'pq'[i % 2]}\n" for i, (a, b) in enumerate(X))
    theirs, ours = arff.loadarff(io.StringIO(content))[0], read(file(content))
    assert [(*row, label.encode()) for row, label in zip(ours.X, ours.y, strict=True)] == theirs.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,clay,oak\n", "line 8 has 3 values for 4 attributes"),
        (ARFF + "{9 1}\n", "line 8: '9 1' is not an index below 4"),
        (ARFF + "1,clay,1,oak,{3}\n", "instance weight"),
        (ARFF + "wide,clay,1,oak\n2,clay,2,oak\n", "line 8: 'wide' in column 'leaf width'"),
        (ARFF.replace("@data", ""), "no @data"),
        (ARFF.replace("real", "relational"), "line 3"),
    ],
)
def test_faulty_arff_is_refused_by_line(content, message, file):
    with pytest.raises(InputError, match=message):
        read(file(content))


def test_keel_declares_its_label_and_inputs(file):
    head = "@relation r\n@attribute T{a, b}\n@attribute u integer[0, 9]\n@attribute v real [0.0,1.0]\n"
    data = read(file(head + "@attribute w {x,y}\n@inputs u, v\n@outputs T\n@data\na , 1, <null>, x\nb, 2, 0.5, y\n"))
    assert (data.target, data.y.tolist(), list(data.ignored)) == ("T", ["a", "b"], ["w"])
    np.testing.assert_array_equal(data.X, [[1, np.nan], [2, 0.5]])


@pytest.mark.parametrize(
    "header", ["who\tsort\tlegs\tmass\nstring\td\t2 4 6\tc\nmeta\tclass\t\t\n", "mS#who\tcD#sort\tD#legs\tC#mass\n"]
)
def test_orange_declares_types_and_roles(header, file):
    data = read(file(header + "hen\tbird\t2\t1.5\ncat\tmammal\t4\t?\nant\t?\t6\t0.1\n"))
    assert (data.target, data.y.tolist(), list(data.ignored)) == ("sort", ["bird", "mammal"], ["who"])
    assert [feature.categories for feature in data.features] == [("2", "4"), None]


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_stays_sparse_and_agrees_with_scikit_learn(zero_based, tmp_path, small_pieces):
    X, y = sparse.random(60, 50, 0.1, "csr", random_state=0), np.arange(60) % 3
    datasets.dump_svmlight_file(X, y, str(tmp_path / "rows"), zero_based=zero_based, comment="made, for: a test")
    data = read(tmp_path / "rows")
    assert sparse.issparse(data.X)
    np.testing.assert_allclose(data.X.toarray(), X.toarray(), rtol=1e-15)
    assert (data.y.tolist(), data.reading["index_base"]) == (list(map(str, y)), int(not zero_based))


def test_libsvm_labels_are_numbers_and_a_row_may_be_all_zero(file):
    data = read(file("+1 1:1 3:2 # one\n-1\n1 qid:4 2:5\n"), ignore=["2"])
    assert (data.y.tolist(), data.X.toarray().tolist()) == (["+1", "-1", "+1"], [[1, 2], [0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:1 1:1", "line 4 is not in LIBSVM's form"),
        ("1 1:x", "line 4"),
        ("1 1:inf", "line 4 has an infinite value"),
        ("1,2 1:1", "several labels"),
        ("1 99999999:1", "the limit is 5,000,000"),
        ("1 99999999999999999999:1", "up to 5,000,000"),
    ],
)
def test_faulty_libsvm_is_refused(line, message, file):
    with pytest.raises(InputError, match=message):
        read(file("1 1:1\n2 2:1\n1 1:2\n" + line))


@given(st.lists(st.text("0123456789:.-e ", max_size=6) | st.sampled_from(["1:2", " 3:-.5", " 12:1e-3 "]), max_size=5))
@settings(max_examples=400)
def test_a_libsvm_line_is_read_or_refused_as_by_scikit_learn(parts):
    body = "".join(parts).strip()
    try:
        expected = datasets.load_svmlight_file(io.BytesIO(f"1 {body}\n".encode()), zero_based=True)[0]
    except (ValueError, OverflowError):
        assert libsvm.parse_entries([body]) is None
    else:
        found = libsvm.parse_entries(
            [body.replace("-0:", "0:")]
        )  # Only scikit-learn takes a minus for part of an index.
        assert (found.indices.tolist(), found.data.tolist()) == (expected.indices.tolist(), expected.data.tolist())


def test_times_of_day_are_not_taken_for_libsvm(file):
    assert read(file("a 10:30 1.5\nb 11:45 2.5\n" * 6), target="1").X.shape == (12, 2)


@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_scikit_learns_sets_are_exact(name):
    bunch, data = getattr(datasets, f"load_{name}")(), read(name)
    np.testing.assert_array_equal(data.X, bunch.data)
    assert data.y.tolist() == [str(label) for label in bunch.target_names[bunch.target]]


@pytest.mark.parametrize(
    ("name", "shape", "classes", "train_rows"),
    [
        ("letter", (20000, 16), 26, 16000),
        ("vowel", (990, 9), 11, 528),
        ("glass", (214, 9), 6, None),
        ("vehicle", (846, 18), 4, None),
    ],
)
def test_bundled_sets(name, shape, classes, train_rows):
    data = mcframe.read(name)
    assert (data.X.shape, len(set(data.y)), data.train_rows) == (shape, classes, train_rows)


def test_vowels_speaker_is_no_feature_but_can_group():
    data = read("vowel", groups="V1")
    assert (len(set(data.groups)), data.features[0].name) == (15, "V2")
