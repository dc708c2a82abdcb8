"""Numbers that are written as text mean the same in a file, a data frame and a dict."""

import warnings

import numpy as np
import pandas as pd
import pytest

import mcframe

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def invoices(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("invoices") / "invoices.csv"
    lines = ["amount;discount;postcode;Customer No;label"]
    for row, amount in enumerate(rng.uniform(1, 6000, 90)):
        written = f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
        label = ("small", "middling", "large")[int(amount // 2000)]
        lines.append(f"{written} €;{row % 7}%;0{4100 + row % 5};{100 + row * 7 % 11};{label}")
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def model(invoices):
    return mcframe.fit(invoices, ignore=["postcode", "Customer No"], params={"C": 10, "gamma": 0.5})


def notes_of(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call()
    return " ".join(str(one.message) for one in caught)


@pytest.mark.parametrize(
    ("cell", "value"),
    [("4.500 €", 4500), ("4.500,00 €", 4500), ("471,77 €", 471.77), ("4,125", 4.125), ("4.5", 4.5), ("(4,50 €)", -4.5)],
)
def test_a_dict_has_the_decimal_mark_of_training_unless_it_shows_another(model, cell, value):
    written, plain = ({"amount": amount, "discount": 0.05} for amount in (cell, value))
    np.testing.assert_allclose(model.decision_function(written), model.decision_function(plain))


def test_a_point_that_could_be_decimal_gets_a_note(model):
    assert "thousands separator" in notes_of(lambda: model.predict({"amount": "4.500", "discount": "5%"}))
    assert not notes_of(lambda: model.predict({"amount": "4.500,00 €", "discount": "5%"}))


def test_a_number_among_texts_keeps_its_value(model):
    mixed, plain = ({"amount": [first, 4.125], "discount": [0.0, 0.0]} for first in ("1.000,5", 1000.5))
    np.testing.assert_allclose(model.decision_function(mixed), model.decision_function(plain))


def test_a_frame_of_the_training_file_predicts_and_refits_as_the_file_does(model, invoices):
    frame = pd.read_csv(invoices, sep=";")
    np.testing.assert_allclose(model.decision_function(frame), model.decision_function(invoices))
    refitted = mcframe.fit(invoices, ignore=["postcode", "Customer No"], params={"C": 10, "gamma": 0.5})
    np.testing.assert_allclose(
        refitted.fit(frame, frame.label).decision_function(frame), model.decision_function(frame), atol=1e-2
    )


def test_percentages_are_noted_in_later_rows_and_in_an_export(model, tmp_path):
    mcframe.save(model, tmp_path / "model")
    loaded = mcframe.load(tmp_path / "model")
    for cell, is_noted in ((5, True), ("5", True), (0.05, False), ("5%", False), ("500%", False)):
        assert ("over 100%" in notes_of(lambda cell=cell: loaded.predict({"amount": 1, "discount": cell}))) == is_noted
    assert "fractions for 'discount'" in notes_of(lambda: mcframe.export(loaded, tmp_path / "model.onnx"))


def test_codes_that_repeat_are_categories_and_others_are_numbers(invoices, tmp_path):
    assert next(feature for feature in mcframe.read(invoices).features if feature.name == "postcode").categories
    path = tmp_path / "areas.csv"
    path.write_text("area,label\n" + "".join(f"0{4100 + row * row % 97},{'ab'[row % 2]}\n" for row in range(90)))
    assert mcframe.read(path).features[0].categories is None
    assert mcframe.read(path, reading={"categorical": ["area"]}).features[0].categories


def test_unquoted_commas_in_most_texts_are_named_as_the_cause(tmp_path):
    lines = ["text,label", "it leaks,water", *(f"Hello, tap {n} drips,water" for n in range(9))]
    (tmp_path / "texts.csv").write_text("\n".join(lines))
    with pytest.raises(mcframe.InputError, match="one for each name in the header, while most lines have 3"):
        mcframe.read(tmp_path / "texts.csv")


def test_lines_of_text_without_their_labels_are_told_of_the_option(tmp_path):
    (tmp_path / "texts.txt").write_text("Hi, the tap drips\n" * 5 + "no power at all since Monday\n")
    with pytest.raises(mcframe.InputError, match="If each line is one text, name a file of their labels"):
        mcframe.read(tmp_path / "texts.txt")


def test_the_words_for_missing_of_training_apply_to_rows_in_memory(tmp_path):
    lines = [
        f"{-999 if row == 3 else row % 9},{'broken' if row == 5 else row % 7},{'ab'[row % 9 > 4]}" for row in range(60)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["depth,flow,label", *lines]))
    reading = {"missing": ["-999"], "numeric": ["flow"]}
    model = mcframe.fit(tmp_path / "t.csv", reading=reading, params={"C": 1, "gamma": 1})
    expected = model.decision_function({"depth": None, "flow": 2})
    for row in ({"depth": -999, "flow": 2}, {"depth": "-999", "flow": 2}, [[-999, 2]]):
        np.testing.assert_allclose(model.decision_function(row), expected)
    frame = pd.read_csv(tmp_path / "t.csv")
    np.testing.assert_allclose(model.decision_function(frame), model.decision_function(tmp_path / "t.csv"))
