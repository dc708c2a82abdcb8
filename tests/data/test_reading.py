"""`Dataset.reading` is a plain mapping, with the keys that model files store."""

import pytest

from given import codes
from mcframe import read

OF_TABLES = {"header": True, "columns": ["x", "class"], "target": "class", "missing": [], "numeric": []}
READINGS = {
    "x;class\n1;a\n2;b\n": {"format": "text", "encoding": "utf-8", "delimiter": ";", "decimal": None, **OF_TABLES},
    "@relation r\n@attribute x real\n@attribute class {a}\n@data\n1,a\n": {
        "format": "arff",
        "encoding": "utf-8",
        **OF_TABLES,
    },
    "+1 1:1\n1 3:1\n": {
        "format": "libsvm",
        "encoding": "utf-8",
        "header": False,
        "index_base": 1,
        "width": 3,
        "labels": ["+1"],
        "target": "label",
    },
}


@pytest.mark.parametrize("content", READINGS, ids=["text", "arff", "libsvm"])
def test_each_format_has_its_own_keys(content, file):
    reading = read(file(content)).reading
    assert type(reading) is dict
    assert reading == READINGS[content]


def test_spellings_are_kept_whichever_column_turns_out_to_need_them(file, small_pieces):
    # "size" shows its first word late, and "grade" is not the last column, where a label is expected.
    rows = [f"{row / 7},{'more' if row > 450 else row % 5},0{row % 2}\n" for row in range(500)]
    data = read(file("Survey\nheight,size,grade\n" + "".join(rows).replace("\n", ",\n")), ignore=["size"])
    assert (data.target, data.y[:2].tolist()) == ("grade", ["00", "01"])
    assert codes(data.notes).count("title") == 1
