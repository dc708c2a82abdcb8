"""Columns of free text: in files, in frames and as flat lists; and features that are objects."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from given import chunks, dataset, matched, refused
from mcframe import InputError, read
from mcframe.reading.cells import clean
from mcframe.reading.features import Feature
from mcframe.reading.inspection import inspection_facts
from mcframe.reading.read import of_objects, relearnt_dataset
from mcframe.report.inspection import inspection_text

TEXTS = [f"where is my {thing}, {who}?" for thing in ("card", "pin", "cash", "new bill") for who in "abcdef"]
KINDS = ["lost", "late", "fee"] * 8
SIZES = [n * 7 % 11 + 0.5 for n in range(24)]
SURNAMES = [a + b for a in ("Ander", "Berg", "Carl", "Dahl") for b in ("son", "man", "berg", "qvist", "sen", "in")]
CHINESE = [
    a + b
    for a in ("我的卡", "我的密码", "现金", "新账单")
    for b in ("在哪里", "丢了", "还没到", "错了", "过期", "多少钱")
]


def written(delimiter=",", **columns):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return buffer.getvalue()


def later_rows(data, path, **options):
    found = chunks(path, data, **options)
    return np.vstack([chunk.X for chunk in found]).tolist()


@pytest.fixture
def data(file):
    return read(file(written(query=TEXTS, intent=KINDS), "train"))


@pytest.mark.parametrize("texts", [TEXTS, SURNAMES, CHINESE])
def test_text_that_is_the_only_feature_is_used(texts, file):
    data = read(file(written(ref=[f"T-{n}" for n in range(24)], said=texts, intent=KINDS)))
    assert (data.features, data.X[:, 0].tolist()) == ((Feature("said", kind="text"),), texts)
    assert data.ignored == {"ref": "identifiers"}


def test_codes_are_not_taken_for_text_unless_asked(file):
    path = file(written(ref=[f"customer_{n}" for n in range(24)], intent=KINDS))
    with pytest.raises(InputError, match=r"no feature.*text=\.\.\.\) makes one a text feature"):
        read(path)
    assert read(path, text="ref").X[3, 0] == "customer_3"


@pytest.mark.parametrize("texts", [TEXTS, CHINESE])
def test_beside_other_features_read_takes_text_by_the_flag_that_its_note_names(texts, file):
    path = file(written(said=texts, size=SIZES, shop=["x", "y"] * 12, label=KINDS))
    assert "to help). mcframe.read(path, text=...)" in " ".join(read(path).notes)
    data = read(path, text=["said"])
    assert data.X[1].tolist() == [texts[1], SIZES[1], 1.0]
    assert matched(data.X, data.features)[0].tolist() == data.X.tolist()
    assert relearnt_dataset(data.X, KINDS, data).X.tolist() == data.X.tolist()
    assert "said     text" in inspection_text(inspection_facts(data))
    with pytest.raises(InputError, match="both target and text"):
        read(path, text="said", target="said")


ODD = ["# my card", "#", "% of fees?", "Total", "Source: my bank", "title\n# heading", 'a 5" card', "", "NA", "007"]


@pytest.mark.parametrize("place", [0, 12, 24])
@pytest.mark.parametrize("odd", [*ODD, "word " * 150_000 + "end", "line\n" * 900 + "end"], ids=lambda text: text[:9])
def test_no_text_costs_a_row(odd, place, data, file):
    texts = [*TEXTS[:place], odd, *TEXTS[place:]]
    assert read(file(written(query=texts, intent=[*KINDS, "fee"]))).X[:, 0].tolist() == texts
    for others in ({}, {"intent": [""] * 25, "note": [""] * 25}) if odd else ({},):
        assert later_rows(data, file(written(query=texts, **others))) == [[text] for text in texts]


@given(st.lists(st.text(' ,;"#%\n\tab1', max_size=12), min_size=1, max_size=6), st.sampled_from(",;\t"))
@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_text_that_a_csv_writer_wrote_is_read_back(file, texts, delimiter):
    texts = [*TEXTS[:3], *texts, *TEXTS[3:]]
    data = read(file(written(delimiter, text=texts, label=np.resize(KINDS, len(texts)))), text="text")
    assert data.X[:, 0].tolist() == list(map(clean, texts))


def test_a_later_file_may_be_one_text_a_line(data, file):
    lines = ["Hi, where is it", '"Soon" they said', "", "# 1; or 2"]
    assert later_rows(data, file("\n".join(lines) + "\n\n")) == [[line] for line in lines]
    assert later_rows(data, file("Hi, where is it\n")) == [["Hi, where is it"]]
    assert later_rows(data, file("my card,lost\nmy pin,late\n")) == [["my card"], ["my pin"]]


def test_texts_and_labels_may_be_two_files_of_lines(file):
    data = read(file("\n".join(TEXTS)), labels=file("\n".join(KINDS), "labels"))
    assert (data.X[:, 0].tolist(), data.y.tolist()) == (TEXTS, KINDS)


def test_a_test_file_in_another_format_joins_its_training_set(data, file):
    lines = [json.dumps({"intent": "fee", "query": text}) for text in ("why", None, "12")]
    both = data.with_test(read(file("\n".join(lines)), like=data))
    assert both.X[:, 0].tolist() == [*TEXTS, "why", "", "12"]
    assert inspection_facts(both)["missing"] == {"query": 1}


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        pd.Series,
        lambda texts: pd.DataFrame({"text": texts}),
        lambda texts: [{"text": text} for text in texts],
        lambda texts: {"text": texts},
    ],
)
def test_texts_in_memory_train_and_align(form):
    data = dataset(form(TEXTS), KINDS)
    assert (data.features, data.X[:, 0].tolist()) == ((Feature("text", kind="text"),), TEXTS)
    assert matched(form([" why ", "how"]), data.features)[0].tolist() == [["why"], ["how"]]
    assert relearnt_dataset(form(TEXTS[:3]), KINDS[:3], data).X.tolist() == data.X[:3].tolist()


def test_a_frame_names_its_text_and_a_missing_one_is_empty():
    frame = pd.DataFrame({"size": SIZES, "said": [None, *TEXTS[1:]]})
    data = dataset(frame, KINDS, text=["said"])
    assert data.X[:2].tolist() == [[SIZES[0], ""], [SIZES[1], TEXTS[1]]]
    assert matched(dataset(frame.iloc[:, ::-1], KINDS, text="said"), data.features)[0].tolist() == data.X.tolist()
    assert "text= makes a column a text feature" in dataset(frame, KINDS).notes[0]
    with pytest.raises(InputError, match="'said' is text, and these rows hold only numbers"):
        matched(np.ones((2, 2)), data.features)


@pytest.mark.parametrize("items", [[[1, 2], [3, 4]], [(1,), (2,)], [{"a": 1}, {"a": 2}], [" x", np.eye(2)]])
def test_objects_are_left_untouched(items):
    data = of_objects(items, ["p", "q"])
    for X in (data.X, matched(items, data.features)[0], data.with_test(data).X[2:]):
        assert X.shape == (2, 1)
        assert all(cell is item for cell, item in zip(X[:, 0], items, strict=True))
    with refused("label-count"):
        of_objects(items, ["p"])


def test_kept_columns_follow_their_rows_as_written(file):
    path = file(written(id=[f"{n:03}" for n in range(24)], size=SIZES, label=["", *KINDS[1:]]))
    data = read(path, keep=["id", "size"])
    assert (data.kept["id"][0], data.kept["size"][0], data.X.shape) == ("001", "7.5", (23, 1))
    both = data.take(np.array([4, 2])).with_test(read(path, like=data, keep=["id"]))
    assert both.kept["id"][:4].tolist() == ["005", "003", "001", "002"]
