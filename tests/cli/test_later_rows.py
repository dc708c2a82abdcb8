"""`predict` answers every row of a file, and refuses one in which a column is no longer what training had."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import mcframe

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FIXED = {"C": 10, "gamma": 0.2}
COLOURS = ["#000", "#", "% off", "// x", "Total", "dark blue"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    with open(name, "w") as file:
        file.writelines(",".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("header", [[["colour", "x", "y", "class"]], []])
def test_a_row_of_the_right_width_is_never_dropped(cli, header):
    rows = [[COLOURS[i % 6], f"{i / 7:.2f}", f"{i * 5 % 11}.5", "ab"[i % 2]] for i in range(60)]
    write("train.csv", header + rows)
    mcframe.save(model := mcframe.fit("train.csv", target="class" if header else "4", params=FIXED), "model")
    plain = [["dark blue", "1.5", "2.5"], ["dark blue", "3.5", "0.5"], ["dark blue", "2.5", "4.5"]]
    for start in *COLOURS, "Sum", "Source: a survey":
        for rest in ["2.5", "1.5"], ["", ""], ["none", "-"]:
            for place in range(0 if header or start in COLOURS else 1, 4):
                new = [*plain[:place], [start, *rest], *plain[place:]]
                write("new.csv", [names[:3] for names in header] + new)
                np.testing.assert_array_equal(model.decision_function("new.csv"), model.decision_function(new), new)
    write("new.csv", [names[:3] for names in header] + [["#000", "", ""], *plain, ["Total", "7.5", "7.5"]])
    assert len(cli("predict", "model", "new.csv").stdout.split()) == 1 + 5


def test_a_lone_column_of_categories_keeps_its_rows_and_a_test_file_still_loses_its_footer():
    write("train.csv", [[COLOURS[i % 6], "ab"[i % 2]] for i in range(60)])
    model = mcframe.fit("train.csv", target="2", reading={"header": False}, params=FIXED)
    write("new.csv", [["#000"], ["Total"], ["dark blue"], ["// x"]])
    assert model.predict("new.csv").tolist() == ["a", "a", "b", "b"]
    write(
        "rows.csv",
        [["x", "y", "class"], *([f"{i}.5", f"{i % 3}.5", "ab"[i % 2]] for i in range(20)), ["By us", "", ""]],
    )
    assert mcframe.read("rows.csv", like=mcframe.read("rows.csv")).y.size == 20


def test_dashes_below_the_header_are_units_in_training_and_a_row_to_predict():
    write("rows.csv", [["x", "class"], ["-", "-"], *([f"{i}.5", "ab"[i % 2]] for i in range(20))])
    model = mcframe.fit("rows.csv", params=FIXED)
    assert model.classes_.tolist() == ["a", "b"]
    assert model.predict("rows.csv").size == 21


def table(n, seed=0):
    """One class is rare, lies far from the others, and never has a `width`."""
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 150 == 0, 2, np.arange(n) % 2)
    columns = {
        "length": rng.normal(40 + 10 * y, 4) * np.where(y == 2, 30, 1),
        "centred": rng.normal(y % 2 - 0.5),
        "price": rng.lognormal(y % 2, 1.5),
        "refund": rng.lognormal(3, 0.5, n) * (rng.random(n) < 0.2),
        "width": np.where(y == 2, np.nan, rng.normal(5, 1, n)),
        "seldom": np.where(rng.random(n) < 0.9, np.nan, rng.normal(5, 1, n)),
        "colour": rng.choice(["red", "blue", "green"], n),
        "note": [f"the {word} one of {rng.integers(9)}" for word in rng.choice(["large", "small"], n)],
        "day": (np.datetime64("2020-01-01") + rng.integers(0, 30, n)).astype(str),
    }
    return pd.DataFrame(columns), y


@pytest.fixture(scope="module", params=["standard", "minmax", "robust", "learned", "none"])
def model(request, tmp_path_factory):
    (rows, y), path = table(1500), tmp_path_factory.mktemp("scaled") / "model"
    mcframe.save(mcframe.fit(rows.drop(columns=["note", "day"]), y, scale=request.param, params=FIXED), path)
    return mcframe.load(path)


@pytest.mark.parametrize("column", ["length", "centred", "price", "refund"])
@pytest.mark.parametrize(("factor", "word"), [(1000, "larger"), (0.001, "smaller")])
def test_a_column_in_another_unit_is_refused(model, column, factor, word):
    rows = table(100, 1)[0]
    rows[column] *= factor
    for method in model.predict, model.decision_function:
        with pytest.raises(mcframe.InputError, match=f"values of '{column}' are far {word}.*trust_columns=True"):
            method(rows)
    assert model.predict(rows[:5]).size == 5


def test_ordinary_batches_are_not_refused(model):
    rows, y = table(6000, 1)
    holed = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    batches = [holed, rows.assign(seldom=np.nan), rows.assign(refund=0.0), rows[:5].assign(length=np.nan, colour=None)]
    batches += [rows[y == label] for label in range(3)] + [rows[start : start + 10] for start in range(0, 1000, 10)]
    for batch in batches:
        assert model.predict(batch).size == len(batch)


@pytest.fixture(scope="module")
def worded(tmp_path_factory):
    rows, y = table(600)
    rows.assign(kind=y).to_csv(path := tmp_path_factory.mktemp("worded") / "rows.csv", index=False)
    model = mcframe.fit(path, target="kind", text=["note"], use=["day"], params={"C": 1})
    assert {feature.kind for feature in model.features} == {"", "text", "date"}
    return model


@pytest.mark.parametrize("column", ["price", "colour", "note", "day"])
def test_a_column_that_is_wholly_empty_is_refused(cli, worded, column):
    rows = table(30, 1)[0].assign(**{column: None})
    rows.to_csv("new.csv", index=False)
    for given in rows, rows.to_dict("records"), "new.csv":
        with pytest.raises(mcframe.InputError, match=f"every cell of '{column}' is missing"):
            worded.predict(given)
    mcframe.save(worded, "model")
    done = cli("predict", "model", "new.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"every cell of '{column}' is missing" in done.stderr
    assert replace(worded).set_params(trust_columns=True).predict(rows).size == 30


def test_later_dates_and_a_column_that_was_constant_are_not_refused(worded):
    rows, y = table(300, 1)
    for model in worded, clone(worded).fit(rows.assign(price=5.0), y):
        for one in model, replace(model, encoding=replace(model.encoding, usual=None)):
            assert one.predict(rows.assign(day="2190-05-01")).size == 300
    for price in 5000.0, np.nan:
        assert model.predict(rows.assign(price=price)).size == 300


def test_the_command_judges_the_whole_file_and_writes_nothing_if_it_refuses(cli, tmp_path):
    rows, y = table(40_000)
    rows = rows[["centred", "price", "refund", "length"]]
    mcframe.save(mcframe.fit(rows[:300], y[:300], scale="standard", params=FIXED), "model")
    rows.assign(price=1000 * rows.price).to_csv("new.csv", index=False)
    for output in [], ["-o", "out.csv"]:
        done = cli("predict", "model", "new.csv", *output)
        assert (done.returncode, done.stdout) == (2, "")
        assert "'price' are far larger" in done.stderr
        assert "--trust-columns" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "new.csv"]
    assert cli("predict", "model", "new.csv", "--trust-columns").stdout.count("\n") == 40_001
    rows.assign(price=rows.price * np.where(rows.index < 16_000, 1000, 1)).to_csv("new.csv", index=False)
    assert cli("predict", "model", "new.csv").stdout.count("\n") == 40_001


def test_a_model_that_knows_only_its_scaling_refuses_another_unit():
    rows, y = table(300)
    model = mcframe.fit(rows[["width", "centred"]], y, scale="standard", params=FIXED)
    model.encoding = replace(model.encoding, usual=None)
    assert model.predict(rows[y == 1]).size == (y == 1).sum()
    for factor in 1000, 0.001:
        with pytest.raises(mcframe.InputError, match="values of 'width' are far"):
            model.predict(rows.assign(width=factor * rows.width))


def test_each_kind_of_note_is_given_once_for_a_file_with_its_share(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("mcframe.reading.source.PIECE_CHARACTERS", 5000)
    rows = [f"{n % 7},{n % 5},{('North', 'South', 'East')[n % 3]},{'aba'[n % 3]}" for n in range(60)]
    (tmp_path / "train.csv").write_text("\n".join(["p,q,region,label", *rows]))
    later = ["1,2,NORTH", "1,2,south", ",2,North", "1,,South", *(f"1,2,place {n}" for n in range(4))]
    (tmp_path / "new.csv").write_text("\n".join(["p,q,region", *later * 500]))
    cli("fit", tmp_path / "train.csv", "-o", tmp_path / "model")
    ran = cli("predict", tmp_path / "model", tmp_path / "new.csv")
    missing, unseen = ran.stderr.splitlines()
    assert "1,000 of 4,000 rows (25%): 'p', 'q'" in missing
    assert "2,000 of 4,000 rows (50%): 'place 0' in 'region'" in unseen
    assert ran.stdout.split()[1:3] == ["a", "b"]  # The case of a category does not matter.
