"""`Dataset.reading` is a plain mapping, with the keys that model files store."""

import pytest

from mcframe import read
from mcframe.reading.notes import Notes
from mcframe.reading.table.reading import Reading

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
    },
}


@pytest.mark.parametrize("content", READINGS, ids=["text", "arff", "libsvm"])
def test_each_format_has_its_own_keys_in_the_stored_order(content, file):
    reading = read(file(content)).reading
    assert type(reading) is dict
    assert list(reading.items()) == list(READINGS[content].items())
    assert Reading.from_dict(reading).to_dict() == reading


def test_a_file_that_needs_three_passes_keeps_its_spellings_and_tells_each_note_once(file, small_pieces):
    # "size" shows its first word late, and "grade" is not the last column, where a label is expected.
    rows = [f"{row / 7},{'more' if row > 450 else row % 5},0{row % 2}\n" for row in range(500)]
    data = read(file("Survey\nheight,size,grade\n" + "".join(rows).replace("\n", ",\n")), ignore=["size"])
    assert (data.target, data.y[:2].tolist()) == ("grade", ["00", "01"])
    assert sum("The table starts" in note for note in data.notes) == 1


def test_notes_are_kept_once_and_handed_on_once():
    notes = Notes()
    notes.add("a", "b", "a")
    assert notes.take_new() == ("a", "b")
    notes.add("b", "c")
    assert (notes.take_new(), notes.take_new(), list(notes)) == (("c",), (), ["a", "b", "c"])
