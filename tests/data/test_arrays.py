"""NumPy files, JSON Lines, columns of vectors, and labels that are kept apart."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import sparse

from given import dataset, matched
from mcframe import InputError, read

X = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
Y = ["oak", "silver birch", "elm, wych"] * 4
CODES = np.arange(12) % 3
QUICK = settings(
    max_examples=50, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def labels(file):
    return file("\n".join(Y), "labels")


@given(
    hnp.arrays(st.sampled_from(["<f4", ">f8", "i2", "u1", "?"]), (12, 3), elements=st.sampled_from([0, 1])),
    st.booleans(),
)
@QUICK
def test_any_matrix_is_read_back_with_every_column(file, labels, matrix, transposed):
    data = read(file(saved(np.save, np.asfortranarray(matrix) if transposed else matrix)), labels=labels)
    assert (data.X.tolist(), data.y.tolist()) == (matrix.astype(float).tolist(), Y)
    assert data.X.dtype == (np.float32 if matrix.dtype == "<f4" else np.float64)


@pytest.mark.parametrize(
    "content",
    [
        "\r\n".join(Y) + "\r\n\r\n",
        "label\n" + "\n".join(Y),
        "tree\n" + "\n".join(Y),
        pd.Series(Y, name="tree").to_csv(),
        pd.Series(Y).to_csv(index=False),
        pd.DataFrame({"tree": Y}).to_parquet(),
        json_lines({"id": n, "tree": label} for n, label in enumerate(Y)),
        saved(np.save, np.array(Y)[:, None]),
        saved(np.savez, y=Y, weights=CODES),
    ],
    ids=range(9),
)
def test_labels_in_every_form_for_training_and_test(content, file):
    path, labels = file(gzip.compress(saved(np.save, X))), file(content, "labels")
    data = read(path, labels=labels)
    test = read(path, like=data, labels=labels)
    assert (data.y.tolist(), test.y.tolist(), test.X.tolist(), test.X.dtype) == (Y, Y, X.tolist(), np.float32)


@pytest.mark.parametrize(
    "content", [saved(np.savetxt, CODES), saved(np.save, CODES * 1.0), saved(np.save, np.eye(3)[CODES])], ids=range(3)
)
def test_labels_that_are_numbers_are_spelt_plainly(content, file):
    assert read(file(saved(np.save, X)), labels=file(content, "labels")).y.tolist() == list(map(str, CODES))


@pytest.mark.parametrize("given", [Y[1:], [*Y, "oak"], ["label", *Y[1:]]])
def test_a_wrong_number_of_labels_is_refused(given, file, labels):
    path, wrong = file(saved(np.save, X)), file("\n".join(given), "wrong")
    for like in (None, read(path, labels=labels)):
        with pytest.raises(InputError, match=r"wrong has 1[13] labels, and data.bin has 12 rows"):
            read(path, labels=wrong, like=like)


@pytest.mark.parametrize(
    "content",
    [
        saved(np.savetxt, X),
        pd.DataFrame(X, columns=list("abc")).to_csv(index=False),
        "".join(f"0 1:{a} 2:{b} 3:{c}\n" for a, b, c in X),
        saved(sparse.save_npz, sparse.coo_array(X)),
    ],
    ids=["blanks", "csv", "libsvm", "sparse"],
)
def test_labels_go_with_features_in_any_format(content, file, labels):
    data = read(file(content), labels=labels)
    for one in (data, read(file(content), like=data, labels=labels)):
        np.testing.assert_allclose(sparse.csr_array(one.X).toarray(), X, rtol=1e-6)
        assert one.y.tolist() == Y


def test_a_sparse_matrix_keeps_its_width_and_precision(file, labels):
    data = read(file(saved(sparse.save_npz, sparse.csr_array(X * np.float32([0, 1, 0])))), labels=labels)
    assert (data.X.shape, data.X.nnz, data.X.dtype) == ((12, 3), 12, np.float32)
    with pytest.raises(InputError, match="has 2 columns, and training had 3"):
        read(file(saved(sparse.save_npz, sparse.csr_array(X[:, :2]))), like=data, labels=labels)


@pytest.mark.parametrize(
    ("arrays", "options"),
    [
        ({"X": X, "y": Y, "ids": np.arange(12), "target_names": Y[:3]}, {}),
        ({"arr_0": X, "arr_1": Y}, {}),
        ({"images": X.reshape(12, 3, 1), "labels": Y, "meta": np.array([{}])}, {}),
        ({"e": X, "tree": Y, "site": CODES}, {"target": "tree"}),
        ({"x_train": X, "y_train": Y, "x_test": X[:5], "y_test": Y[:5]}, {"target": "y_train"}),
        ({"p": X, "q": -X, "y": Y}, {"reading": {"array": "p"}}),
    ],
)
def test_an_archive_gives_its_matrix_and_labels(arrays, options, file):
    path = file(saved(np.savez_compressed, **arrays))
    data = read(path, **options)
    for one in (data, read(path, like=data, **options)):
        assert (one.X.tolist(), one.y.tolist()) == (X.tolist(), Y)


def test_a_column_of_a_matrix_is_the_label_only_when_named(file):
    path = file(saved(np.save, np.column_stack([X, CODES])))
    with pytest.raises(InputError, match=r"holds no labels.*labels=.*target="):
        read(path)
    data = read(path, target=4)
    assert (data.X.tolist(), read(path, like=data).y.tolist()) == (X.tolist(), list(map(str, CODES)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.save, X.astype(object)), "only pickle loads"),
        (saved(np.savez, X=X, y=np.array(Y, object)), "'y' of data.bin holds Python objects"),
        (saved(np.save, X)[:-9], "cut short"),
        (saved(np.save, X[:0]), "no rows"),
        (saved(np.save, X * 1j), "complex"),
        (saved(np.savez, p=X, q=X, y=Y), "Which array of data.bin holds the features"),
        (saved(np.savez, X=X, tree=Y, site=CODES), "Which array of data.bin holds the labels"),
        (saved(np.savez, X=X, y=Y[1:]), "has 11 labels"),
        (saved(np.savez, X=X * np.inf, y=Y), "row 1: 'inf'"),
        ('{"a": 1}\n{"a": 2\n', "line 2 is not valid JSON"),
        ('// exported\n{"a": 1}\n', "line 1 is not JSON.*skip"),
        ('{"a": 1}\n[2]\n', "line 2 is not valid JSON"),
        (json_lines({"v": [1.5] * (2 + (n == 5)), "label": Y[n]} for n in range(12)), "line 6: the cell in 'v'"),
    ],
    ids=range(13),
)
def test_a_faulty_file_is_refused_with_its_cause(content, message, file):
    with pytest.raises(InputError, match=message):
        read(file(content))


@given(
    st.lists(
        st.tuples(st.none() | st.floats(-1e9, 1e9), st.text('ab \n\u2028"\\é', max_size=5)), min_size=12, max_size=12
    )
)
@QUICK
def test_json_lines_are_read_back(file, rows):
    records = [
        {"label": label, "t": text} | ({} if x is None else {"x": x}) for (x, text), label in zip(rows, Y, strict=True)
    ]
    data = read(file(json_lines([{"label": "oak", "t": "", "x": 0.5}, *records])), use="x", text="t")
    np.testing.assert_array_equal(data.X[1:, 1].astype(float), np.array([x for x, _ in rows], float))
    assert (data.X[1:, 0].tolist(), data.y[1:].tolist()) == ([text.strip() for _, text in rows], Y)


FRAME = pd.DataFrame({"tree": Y, "e": [None, *X[1:]], "tags": [["a"] * (n % 3) for n in range(12)]})
RECORDS = [{"tree": tree, "e": None if e is None else e.tolist(), "tags": tags} for tree, e, tags in FRAME.to_numpy()]


def test_vectors_are_the_same_features_in_files_frames_and_dicts(file):
    expected, paths = np.vstack([[np.nan] * 3, X[1:]]), [file(FRAME.to_parquet(), "p"), file(json_lines(RECORDS), "j")]
    sets = [*map(read, paths), dataset(FRAME.drop(columns="tree"), Y)]
    assert [data.X.dtype for data in sets] == [np.float32, np.float64, np.float32]
    for data in sets:
        assert ([feature.name for feature in data.features], list(data.ignored)) == (["e[0]", "e[1]", "e[2]"], ["tags"])
        later = [read(path, like=data, target="tree").X for path in paths]
        for rows in (data.X, *later, *(matched(rows, data.features)[0] for rows in (FRAME, RECORDS))):
            np.testing.assert_array_equal(rows, expected)
        for rows in (RECORDS[1], {"e": X[1]}, {"e": X[1:2]}, FRAME.e[1:2], X[1:2]):
            assert matched(rows, data.features)[0].tolist() == X[1:2].tolist()


def test_a_vector_is_left_out_by_its_name(file):
    assert read(file(FRAME.assign(x=X[:, 0]).to_parquet()), ignore="e").X.shape == (12, 1)
