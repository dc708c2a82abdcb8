"""Encodings, layouts and notations that must read as a clean file does, or get a question that names the flag."""

import datetime
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mcframe
from given import codes, refused
from mcframe import read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
N = 60
CODE = np.arange(N) % 3
LABELS = np.array(["ash", "elm", "oak"])[CODE].tolist()
U, V = (3 * np.c_[np.cos(2.1 * CODE), np.sin(2.1 * CODE)] + np.random.default_rng(0).normal(size=(N, 2))).round(2).T
VECTORS = np.column_stack([U, V, U - V])
FIXED = {"params": {"C": 1, "gamma": 0.5}}


def saved(encoding="utf-8", index=False, **columns):
    return pd.DataFrame(columns).to_csv(index=index).encode(encoding)


def names(data):
    return [feature.name for feature in data.features]


def sentences(count, seed):
    random, keys = np.random.default_rng(seed), ["refund", "delivery", "password"]
    words = ["".join(random.choice(list("abcdefghij"), 5)) for _ in range(300)]
    return [" ".join([*random.choice(words, 5), keys[row % 3]]) for row in range(count)]


@pytest.mark.parametrize(
    ("encoding", "header", "classes"),
    [
        ("gbk", ["叶片长度", "叶片宽度", "树木种类"], ["松树", "柳树", "银杏"]),
        ("cp1251", ["длина", "ширина", "порода"], ["дуб", "берёза", "сосна"]),
        ("shift_jis", ["葉の長さ", "葉の幅", "種類"], ["まつ", "さくら", "杉"]),
        ("big5", ["葉片長度", "葉片寬度", "樹木種類"], ["松樹", "柳樹", "銀杏"]),
        ("cp1250", ["długość", "szerokość", "gatunek"], ["dąb", "świerk", "brzoza"]),
    ],
)
def test_names_and_labels_are_as_written_in_any_encoding(file, encoding, header, classes):
    labels = np.array(classes)[CODE]
    data = read(file(saved(encoding, **dict(zip(header, (U, V, labels), strict=True)))))
    assert ([*names(data), data.target], data.y.tolist()) == (header, labels.tolist())
    assert "encoding" in codes(data.notes)


def test_a_few_later_rows_are_read_in_the_encoding_of_training(file):
    columns = {"u": U, "level": ["élevé", "très bas"] * 30, "class": LABELS}
    data = read(file(saved("cp1252", **columns), "train"), reading={"encoding": "cp1252"})
    later = read(file(saved("cp1252", **{name: cells[:2] for name, cells in columns.items()})), like=data)
    assert later.X.tolist() == data.X[:2].tolist()


@pytest.mark.parametrize("line", ["{label}, {text}", "{text}, {label}", "__label__{label} {text}"])
def test_labelled_texts_without_a_header_are_read_alike_by_fit_and_predict(cli, file, tmp_path, line):
    path = file(
        "".join(line.format(label=label, text=text) + "\n" for label, text in zip(LABELS, sentences(N, 0), strict=True))
    )
    assert cli("fit", path, "-o", tmp_path / "model").returncode == 0
    done = cli("predict", tmp_path / "model", path)
    assert done.stdout.split()[1:] == LABELS
    assert "60 labelled rows" in done.stderr


@pytest.mark.parametrize("write", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))], ids=["array", "lines"])
def test_nested_records_and_late_keys_are_columns(file, small_pieces, write):
    rows = [{"size": {"width": row / 7, "unit": "ab"[row % 2]}, "class": LABELS[row % N]} for row in range(1500)]
    rows[-1]["late"], rows[3]["size"]["width"], rows[4]["size"] = 2.5, "?", None
    data = read(file(write(rows)))
    assert names(data) == ["size.width", "size.unit", "late"]
    np.testing.assert_array_equal(
        data.X[[2, 3, 4, -1]], [[2 / 7, 0, np.nan], [np.nan, 1, np.nan], [np.nan] * 3, [1499 / 7, 1, 2.5]]
    )


def test_json_keeps_a_text_that_looks_like_a_time_and_refuses_endless_nesting(file):
    rows = [{"u": u, "class": f"2024-01-0{code + 1}"} for u, code in zip(U, CODE, strict=True)]
    assert read(file(json.dumps(rows))).y[0] == "2024-01-01"
    with refused("json"):
        read(file('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}"))


def parquet(column):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"v": column, "class": LABELS}), buffer)
    return buffer.getvalue()


def feather(column):
    table, buffer = pa.table({"v": column, "class": LABELS}), io.BytesIO()
    with pa.ipc.new_file(buffer, table.schema) as writer:
        writer.write_table(table, max_chunksize=25)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        lambda: saved(v=VECTORS.tolist(), label=LABELS),
        lambda: saved(v=list(VECTORS), label=LABELS),
        lambda: saved(v=[np.array2string(row, max_line_width=12) for row in VECTORS], label=LABELS),
        lambda: parquet(pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS)),
        lambda: feather(pa.array(VECTORS.tolist(), pa.list_view(pa.float64()))),
    ],
    ids=["list", "array", "array on several lines", "tensor", "list view"],
)
def test_a_vector_in_one_cell_is_numbers(file, content):
    path = file(content())
    data = read(path)
    assert names(data) == ["v[0]", "v[1]", "v[2]"]
    for X in (data.X, read(path, like=data).X):
        np.testing.assert_allclose(X, VECTORS)


@pytest.mark.parametrize("cells", [VECTORS.tolist(), list(VECTORS)], ids=["list", "array"])
def test_later_vectors_may_be_the_only_column(file, cells):
    model = mcframe.fit(file(saved(v=cells, label=LABELS)))
    assert model.predict(file(saved(v=cells))).tolist() == model.predict(VECTORS).tolist()


def test_a_vector_that_numpy_has_cut_short_is_refused(file):
    with refused("vector", "line 2", "tolist"):
        read(file(saved(v=list(np.random.default_rng(0).normal(size=(N, 2000))), label=LABELS)))


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_an_array_with_hundreds_of_named_fields_is_read(file):
    columns = {f"measurement_number_{j}": U * j for j in range(1, 501)}
    records = np.rec.fromarrays([*columns.values(), CODE], names=[*columns, "class"])
    assert read(file(npy(records))).X.shape == (N, 500)


def test_numbers_of_a_type_that_numpy_lacks_are_refused_with_the_way_to_convert_them(file):
    with refused("number-type", "bfloat16", "float32"):
        read(file(npy(np.zeros((N, 4), "V2"))))


def test_a_duration_in_a_workbook_is_its_seconds(tmp_path):
    sheet = openpyxl.Workbook().active
    for row in [("took", "class"), *((datetime.timedelta(minutes=47 * n * n % 3000), LABELS[n]) for n in range(N))]:
        sheet.append(row)
    sheet.parent.save(tmp_path / "book.xlsx")
    np.testing.assert_allclose(read(tmp_path / "book.xlsx").X[:, 0], 60 * (47 * np.arange(N) ** 2 % 3000))


@pytest.mark.parametrize("times", [2, 5])
def test_sentences_that_recur_are_still_text(file, times):
    model = mcframe.fit(file(saved(said=sentences(N, 0) * times, label=LABELS * times)))
    assert model.score(sentences(N, 1), LABELS) > 0.9


@pytest.mark.parametrize("form", ["2024-03-0{}", "0{}/25/2024", "{} March 2024"])
def test_a_few_recurring_dates_are_dates(file, form):
    data = read(file(saved(when=[form.format(row // 12 + 1) for row in range(N)], u=U, label=LABELS)))
    assert data.ignored == {"when": "dates"}


def test_a_few_version_numbers_are_categories(file):
    assert names(read(file(saved(version=["1.2.10", "1.3.11"] * 30, label=LABELS)))) == ["version"]


@pytest.mark.parametrize("first", [1940, 1965, 1990, 2001])
def test_years_of_two_digits_keep_their_order_in_training_and_later(file, tmp_path, first):
    years = first + np.arange(N) * (N if first < 1990 else 25) // N
    path, options = (
        file(saved(born=[f"25/03/{year % 100:02}" for year in years], label=LABELS)),
        {"use": "born", "reading": {"dates": "dmy"}},
    )
    mcframe.save(mcframe.fit(path, **options, **FIXED), tmp_path / "model")
    model, data = mcframe.load(tmp_path / "model"), read(path, **options)
    assert data.X[:, 0].astype("M8[D]").astype(str).tolist() == [f"{year}-03-25" for year in years]
    assert (
        model.decision_function({"born": f"25/03/{first % 100:02}"})
        == model.decision_function({"born": f"{first}-03-25"})
    ).all()


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n}.5k" for n in range(56)] + ["850", "920", "77", "640"],
        [f"${n}.50" for n in range(30)] + [f"¥{n}00" for n in range(1, 31)],
        [f"{n}%" for n in range(58)] + ["77", "81"],
        [f"{n}.5" for n in range(58)] + ["77%", "81%"],
        [f"{n} mW" for n in range(30)] + [f"{n} MW" for n in range(30)],
        [f"{n} USD" for n in range(30)] + [f"{n} EUR" for n in range(30)],
    ],
    ids=["thousands", "currencies", "percentages", "a few percentages", "case", "currency codes"],
)
def test_a_column_of_several_units_is_never_put_on_one_scale(file, cells):
    path = file(saved(v=cells, u=U, label=LABELS))
    try:
        data = read(path)
    except mcframe.InputError as error:
        told = [error.code]
    else:
        told = codes(data.notes)
        assert names(data) == ["u"]
    assert "mixed-units" in told
    kept = read(path, reading={"numeric": "v"}).X[:, 0]
    assert np.isnan(kept).sum() in (2, 4, 30)


def test_a_later_amount_in_another_currency_is_refused(file):
    data = read(file(saved(v=[f"${n}.50" for n in range(N)], label=LABELS), "train"))
    assert read(file(saved(v=["$2.50", "3"], label=LABELS[:2])), like=data).X.tolist() == [[2.5], [3]]
    with refused("not-a-number", "¥300"):
        read(file(saved(v=["$2.50", "¥300"], label=LABELS[:2])), like=data)


def test_a_point_that_may_part_thousands_is_a_question(file):
    path = file("x;class\n" + "1.234;a\n987;b\n" * 9)
    with refused("decimal", "1.234", "'decimal'"):
        read(path)
    assert [read(path, reading={"decimal": mark}).X[:2, 0].tolist() for mark in ",."] == [[1234, 987], [1.234, 987]]


def test_dashes_are_a_missing_number_and_a_question_mark_is_no_label(file):
    path = file(saved(u=["---", *U[1:]], label=[*LABELS[:-2], "?", "?"]))
    data = read(path)
    assert np.isnan(data.X[0, 0])
    assert data.y.tolist() == read(path, like=data).y.tolist() == LABELS[:-2]


@pytest.mark.parametrize("way", ["unlabelled rows", "use", "array"])
def test_a_column_of_words_that_training_never_saw_filled_has_no_effect(file, way):
    columns = {"u": U, "colour": [None] * (N - 1) + ["red" if way == "unlabelled rows" else None]}
    later = [{"u": 1.5, "colour": None}, {"u": 1.5, "colour": "blue"}]
    if way == "array":
        model = mcframe.fit(pd.DataFrame(columns).to_numpy(object), LABELS, **FIXED)
        later = [list(row.values()) for row in later]
    else:
        path = file(saved(**columns, label=[*LABELS[:-1], None]))
        model = mcframe.fit(path, use="colour" if way == "use" else (), **FIXED)
    first, second = model.predict_proba(later)
    assert (first == second).all()


def test_names_in_an_unnamed_first_column_are_no_feature(file):
    frame = pd.DataFrame({"u": U, "label": sorted(LABELS)}, index=[f"sample {row % 20}" for row in range(N)])
    path = file(frame.to_csv())
    assert names(read(path)) == ["u"]
    assert names(mcframe.fit(pd.read_csv(path).drop(columns="label"), frame.label.to_numpy(), **FIXED)) == ["u"]


@pytest.mark.parametrize("heading", ["", "Notes on the survey"])
def test_remarks_beside_a_table_are_no_feature(file, heading):
    remarks = ["measured in May", "see the map", "in cm", *[""] * (N - 3)]
    rows = [["u", "tree", "", heading], *([*row, "", remark] for *row, remark in zip(U, LABELS, remarks, strict=True))]
    data = read(file(rows))
    assert (names(data), data.target) == (["u"], "tree")


@pytest.mark.parametrize("place", [0, 1, 81])
@pytest.mark.parametrize("whole", [False, True])
def test_samples_in_columns_are_refused_by_that_name(file, place, whole):
    values = np.random.default_rng(0).poisson(3, (80, N)) if whole else np.random.default_rng(0).normal(size=(80, N))
    rows = [["sample", *(f"s{n}" for n in range(N))], *([800 + 3.5 * n, *row] for n, row in enumerate(values))]
    rows.insert(place, ["group", *LABELS])
    with refused("transposed", "transpose", f"line {place + 1}"):
        read(file(rows))


@pytest.mark.parametrize("start", [0, 1])
def test_a_row_of_column_numbers_above_the_header_is_skipped(file, start):
    data = read(
        file(",".join(map(str, range(start, start + 4))) + "\n" + saved(u=U, v=V, w=U * V, tree=LABELS).decode())
    )
    assert (names(data), data.y.tolist()) == (["u", "v", "w"], LABELS)


def test_an_spss_file_is_refused_by_that_name(file):
    with refused("format", "SPSS", "CSV"):
        read(file(b"$FL2@(#) IBM SPSS STATISTICS 64-bit" + b" " * 29 + b"\x02\0\0\0" * 30))
