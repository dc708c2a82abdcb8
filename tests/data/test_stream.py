import gzip
import io
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import given
import mcframe
from given import chunks, dataset, matched
from mcframe import InputError, read
from mcframe.model.preprocessing import Preprocessor
from mcframe.reading.features import Feature


def only_chunk(data, source, **options):
    return given.only_chunk(source, data, **options)


@pytest.fixture
def data(file, trees):
    return read(file(trees, "train"))


@pytest.fixture
def frame(trees):
    return pd.DataFrame(trees[1:], columns=trees[0])


def test_columns_are_matched_by_name_whatever_their_order_and_case(data, file, trees):
    rows = [["ID", "KIND", "Soil", "mass", "height"], *([f"00{i}", *row[::-1]] for i, row in enumerate(trees[1:]))]
    chunk = only_chunk(data, file(rows), keep=["ID"])
    assert (chunk.X.tolist(), chunk.labels, chunk.notes) == (data.X.tolist(), data.y.tolist(), ())
    assert chunk.kept["ID"][:2] == ["000", "001"]


@pytest.mark.parametrize("count", [0, 1, 2])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("width", [3, 4])
def test_a_few_rows_with_or_without_header_and_label(count, header, width, data, file, trees):
    rows = [row[:width] for row in trees[(not header) : count + 1]]
    if not rows:
        with pytest.raises(InputError, match="is empty"):
            only_chunk(data, file(rows))
        return
    chunk = only_chunk(data, file(rows))
    assert chunk.X.tolist() == data.X[:count].tolist()
    assert chunk.labels == (data.y[:count].tolist() if width == 4 else None)


def test_a_missing_column_is_an_error_by_name(data, file, trees):
    with pytest.raises(InputError, match="lacks the column 'mass'"):
        only_chunk(data, file([[row[0], *row[2:]] for row in trees]))
    with pytest.raises(InputError, match="lacks the columns 'height', 'mass', 'soil'"):
        only_chunk(data, file([["a", "b", "c", "d"], *trees[1:]]))


def test_an_unseen_category_is_a_note_and_matches_none(data, file):
    chunk = only_chunk(data, file("height,mass,soil\n1,2,rock\n1,2,clay\n"))
    assert "1 of 2 rows (50%): 'rock' in 'soil'" in chunk.notes[0]
    assert Preprocessor.fit(data.X, data.features, "none").transform(chunk.X).tolist() == [[1, 2, 0, 0], [1, 2, 1, 0]]


def test_a_row_of_missing_cells_keeps_its_place(data, file):
    chunk = only_chunk(data, file("height,mass,soil,kind\n,,,\nNA,NA,NA,\n\n1,2,clay,oak\n,,,\n3,4,clay,\n"))
    np.testing.assert_array_equal(chunk.X[:, 0], [np.nan, np.nan, 1, np.nan, 3])
    assert chunk.labels == ["", "", "oak", "", ""]


def test_a_stray_word_is_an_error_by_line_unless_training_allowed_it(data, file, trees):
    later = file("height,mass,soil\n1,2,clay\n3,heavy,clay\n", "later")
    with pytest.raises(InputError, match="line 3: 'heavy' in column 'mass'"):
        only_chunk(data, later)
    for reading in ({"missing": ["heavy"]}, {"numeric": ["mass"]}):
        assert np.isnan(only_chunk(read(file(trees), reading=reading), later).X[1, 1])
        assert np.isnan(only_chunk(data, later, reading=reading).X[1, 1])


def test_without_names_the_label_may_be_absent_wherever_it_stood(file):
    data = read(file([[i + 1, i % 3, i / 7, i / 3] for i in range(30)]))
    for row, labels in (("9,2,0.5,1.5", ["2"]), ("9,0.5,1.5", None), ("0.5,1.5", None)):
        chunk = only_chunk(data, file(row, "later"))
        assert (chunk.X.tolist(), chunk.labels) == ([[0.5, 1.5]], labels)
    with pytest.raises(
        InputError, match="5 columns, which must be matched by position, and training needs 4 or 3 or 2"
    ):
        only_chunk(data, file("1,2,3,4,5", "later"))


def test_a_delimiter_at_the_end_of_each_line_is_not_taken_for_a_feature(file):
    data = read(file([[i % 3, i / 7, i / 3, ""] for i in range(30)]))
    assert not data.ignored
    assert only_chunk(data, file("0.5,1.5,\n" * 5, "later")).X.tolist() == [[0.5, 1.5]] * 5


def test_features_from_an_array_are_taken_by_position(file):
    data = dataset(np.eye(2), [0, 1])
    assert only_chunk(data, file("p,q\n3,4\n")).X.tolist() == only_chunk(data, file("3,4\n")).X.tolist() == [[3, 4]]
    chunk = only_chunk(data, file("id,p,q,truth\nx,3,4,1\n"), target="truth", keep=["id"])
    assert (chunk.X.tolist(), chunk.labels, chunk.kept) == ([[3, 4]], ["1"], {"id": ["x"]})


def test_the_training_files_decimal_mark_settles_what_one_row_cannot(file):
    data = read(file("x;kind\n" + "1,5;a\n2,5;b\n" * 3))
    assert only_chunk(data, file("x;kind\n1,234;a\n")).X.tolist() == [[1.234]]
    assert only_chunk(data, file("x\n1,5\n")).X.tolist() == [[1.5]]
    assert only_chunk(data, file("x,kind\n1.234,a\n")).X.tolist() == [[1.234]]


def test_libsvm_takes_its_index_base_and_width_from_training(file):
    data = read(file("+1 0:1 3:1\n-1 1:1\n"))
    chunk = only_chunk(data, file("1 1:5\n-1\n2:6 9:1\n"))
    assert (chunk.X.toarray().tolist(), chunk.labels) == ([[0, 5, 0, 0], [0] * 4, [0, 0, 6, 0]], ["+1", "-1", ""])
    assert "indices above 3" in chunk.notes[0]
    from_one, from_zero = read(file("1 1:1 2:1\n2 1:2\n")), file("1 0:7\n", "later")
    with pytest.raises(InputError, match="line 1 has the index 0"):
        only_chunk(from_one, from_zero)
    assert only_chunk(from_one, from_zero, reading={"index_base": 0}).X.toarray().tolist() == [[7, 0]]


def test_a_long_packed_pipe_comes_in_order_in_many_chunks(data, trees, small_pieces, monkeypatch):
    lines = [",".join(map(str, row)) for row in [trees[0], *trees[1:] * 20]]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress("\n".join(lines).encode()))))
    found = list(chunks("-", data))
    assert len(found) > 20
    assert np.vstack([chunk.X for chunk in found]).tolist() == data.X.tolist() * 20


def test_memory_does_not_grow_with_the_file(data, file, trees, small_pieces):
    def peak(repeats):
        path = file([trees[0], *trees[1:] * repeats])
        tracemalloc.start()
        try:
            assert sum(len(chunk.X) for chunk in chunks(path, data)) == 30 * repeats
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(20)  # Loads pyarrow.
    assert peak(300) < 1.3 * peak(30)


def test_a_test_file_gets_the_training_sets_features(data, file):
    test = read(file("kind;soil;mass;height\noak;wet sand;2;1\n;clay;4;3\n"), like=data)
    assert (test.X.tolist(), test.y.tolist(), test.features) == ([[1, 2, 1]], ["oak"], data.features)
    assert data.with_test(test).X[-1].tolist() == [1, 2, 1]
    with pytest.raises(InputError, match="no labels in a column 'kind'"):
        read(file("height,mass,soil\n1,2,clay\n"), like=data)


def test_a_test_set_that_was_read_alone_is_recoded(data, file):
    test = read(file("soil,mass,height,kind\nwet sand,2,1,oak\nwet sand,4,3,oak\nrock,6,5,ash\n"), target="kind")
    assert matched(test, data.features)[0].tolist() == [[1, 2, 1], [3, 4, 1], [5, 6, 2]]


def test_frames_go_by_name_and_arrays_by_position(data, frame):
    for rows in (
        frame.iloc[:, ::-1],
        frame.iloc[:, :3].to_numpy(),
        frame.iloc[:, :3].to_numpy().tolist(),
        data,
        data.X,
    ):
        assert matched(rows, data.features)[0].tolist() == data.X.tolist()
    assert matched(sparse.csr_matrix(data.X), data.features)[0].toarray().tolist() == data.X.tolist()
    with pytest.raises(InputError, match="lacks the column 'mass'"):
        matched(frame.drop(columns="mass"), data.features)
    with pytest.raises(InputError, match="2 columns, and training used 3"):
        matched(data.X[:, :2], data.features)
    with pytest.raises(InputError, match="two dimensions"):
        matched(data.X[0], data.features)


def test_a_category_that_is_a_number_is_never_taken_for_a_code():
    features = (Feature("legs", ("0", "2", "4")),)
    assert matched(pd.DataFrame({"legs": [2.0, 4.0]}), features)[0].tolist() == [[1], [2]]
    with pytest.raises(InputError, match="pass a data frame"):
        matched(np.array([[2.0]]), features)


def test_a_frame_with_text_is_read_as_its_file_is(frame, assert_trees):
    data = dataset(frame.drop(columns="kind").assign(tag=[f"t{i}" for i in range(30)]), frame.kind)
    assert_trees(data)
    assert (data.target, data.ignored) == ("kind", {"tag": "identifiers"})


def test_a_frames_own_types_and_missing_values_are_honoured():
    columns = {"n": pd.array([5, None, 7], "Int64"), "c": pd.Categorical([3, 1, None]), "b": [True, False, True]}
    data = dataset(pd.DataFrame({**columns, "s": ["x", None, "y"]}), [0, 1, 0])
    np.testing.assert_array_equal(data.X, [[5, 1, 1, 0], [np.nan, 0, 0, np.nan], [7, np.nan, 1, 1]])
    with pytest.raises(InputError, match="no label for 1 row, first row 1"):
        dataset(data.X, pd.Series(["a", None, "b"]))


def test_a_frames_row_numbers_are_left_out_unless_they_are_asked_for(frame):
    numbered = frame[["height"]].reset_index()
    assert dataset(numbered, frame.kind).ignored == {"index": "row numbers"}
    assert dataset(numbered, frame.kind, use=["index"]).X.shape == (30, 2)


def test_compare_takes_frames_with_text_for_training_and_test():
    X, y = pd.DataFrame({"soil": ["clay", "peat", "sand"] * 8, "x": 1.5}), ["oak", "elm", "ash"] * 8
    test = (pd.DataFrame({"x": 1.5, "soil": ["sand", "peat"]}), ["ash", "elm"])
    result = mcframe.compare(X, y, test=test, strategies=["max-wins"], params={"C": [10], "gamma": [1]}, n_jobs=1)
    assert result.to_dict()["results"][0]["score"] == 1
