"""Files with a label and a text on each line, and JSON arrays."""

import json

import pytest

import mcframe
from given import refused

TEXTS = {"water": "the tap drips , again", "power": "no light in the hall since Monday", "heat": "radiator is cold"}


def _lines(prefix):
    return [f"{prefix}{topic} {text} in room {n}" for n in range(8) for topic, text in TEXTS.items()]


@pytest.mark.parametrize(("prefix", "kept"), [("__label__", ""), ("TOPIC:", "TOPIC:")])
def test_labelled_lines_are_read_alike_in_training_and_later(tmp_path, prefix, kept):
    (tmp_path / "train.txt").write_text("\n".join(_lines(prefix)) + "\n\n")
    data = mcframe.read(tmp_path / "train.txt")
    assert list(data.y) == [kept + topic for topic in TEXTS] * 8
    mcframe.save(mcframe.fit(data), tmp_path / "model.mcframe")
    model = mcframe.load(tmp_path / "model.mcframe")
    # The label of a later line is no part of its text, however much it would mislead.
    (tmp_path / "later.txt").write_text(f"{prefix}power the tap drips\n")
    (tmp_path / "bare.txt").write_text("the tap drips\n")
    assert (model.predict_proba(tmp_path / "later.txt") == model.predict_proba(tmp_path / "bare.txt")).all()
    assert list(model.predict(tmp_path / "bare.txt")) == [kept + "water"]


@pytest.mark.parametrize(
    ("line", "fault"),
    [("a text alone", "does not start with a label"), ("__label__a __label__b both", "has several labels")],
)
def test_a_line_without_exactly_one_label_is_named(tmp_path, line, fault):
    (tmp_path / "train.txt").write_text("\n".join([*_lines("__label__"), line]))
    with pytest.raises(mcframe.InputError, match=f"line 25 {fault}"):
        mcframe.read(tmp_path / "train.txt")


def test_a_table_whose_labels_hold_colons_stays_a_table(tmp_path):
    (tmp_path / "rows.txt").write_text("".join(f"kind:{'ab'[n % 2]} {n}.5 {n * n}.25\n" for n in range(20)))
    assert mcframe.read(tmp_path / "rows.txt").X.shape == (20, 2)


RECORDS = [{"u": n / 7, "v": n * n % 11 + 0.5, "label": "ab"[n % 2]} for n in range(20)]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_reads_as_its_lines_do(tmp_path, indent):
    (tmp_path / "rows.json").write_text(json.dumps(RECORDS, indent=indent))
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    array, lines = mcframe.read(tmp_path / "rows.json"), mcframe.read(tmp_path / "rows.jsonl")
    assert (array.X.tolist(), list(array.y)) == (lines.X.tolist(), list(lines.y))


@pytest.mark.parametrize(
    "content", [json.dumps(RECORDS, indent=0)[:-2], json.dumps([*RECORDS, 3]), "```json\n" + json.dumps(RECORDS)]
)
def test_a_broken_json_array_is_refused(tmp_path, content):
    (tmp_path / "rows.json").write_text(content)
    with refused("json", "rows.json"):
        mcframe.read(tmp_path / "rows.json")


def test_three_dashes_are_a_missing_number_and_a_category_in_another_language_is_the_label(tmp_path):
    rows = [f"{'xyz'[n % 3]}town,{'---' if n == 4 else n / 3},{'ab'[n % 2]}" for n in range(24)]
    (tmp_path / "rows.csv").write_text("\n".join(["place,u,kategori", *rows]))
    data = mcframe.read(tmp_path / "rows.csv")
    assert list(data.y) == ["a", "b"] * 12
    assert [n for n, row in enumerate(data.X) if any(cell != cell for cell in row)] == [4]
