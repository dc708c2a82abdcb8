"""The default model uses text, dates, times and codes where they help, and loses nothing where they do not."""

import numpy as np
import pandas as pd
import pytest

import mcframe

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMES = np.array(["alpha", "beta", "gamma"])
SHOPS = [["GREEN GROCER", "CORNER BAKERY"], ["CITY RAIL", "AIRPORT TAXI"], ["WATER BOARD", "POWER SUPPLY"]]
WRITTEN = {
    "date": lambda times: times.strftime("%Y-%m-%d %H:%M"),
    "sale_date": lambda times: times.strftime("%Y%m%d"),
    "timestamp": lambda times: (times - pd.Timestamp(0)) // pd.Timedelta(seconds=1),
    "order date": lambda times: (times - pd.Timestamp("1899-12-30")).days,
    "n": lambda times: (times - pd.Timestamp(0)) // pd.Timedelta(seconds=1),
}


@pytest.fixture
def fitted(tmp_path):
    """Fits on a table's file, and gives the model as it is loaded again, and its accuracy on a later file."""

    def fit(train, later, **options):
        for name, rows in ("train", train), ("later", later.drop(columns="label")):
            rows.to_csv(tmp_path / f"{name}.csv", index=False)
        mcframe.save(mcframe.fit(tmp_path / "train.csv", **options), tmp_path / "model")
        model = mcframe.load(tmp_path / "model")
        return model, np.mean(model.predict(tmp_path / "later.csv") == later["label"])

    return fit


def names(model):
    return [feature.name for feature in model.features]


def moments(rng, rows, start, days):
    return pd.Timestamp(start) + pd.to_timedelta(rng.integers(days * 86400, size=rows), unit="s")


def plain(rng, rows):
    y = rng.integers(3, size=rows)
    return pd.DataFrame({"a": rng.normal(3 * y), "b": rng.normal(3 * (y == 1)), "label": NAMES[y]})


def payments(rng, rows):
    """The description gives one of three kinds, and the class is the next kind where the amount is middling."""
    kinds, amounts = rng.integers(3, size=rows), rng.uniform(0, 100, rows).round(2)
    texts = [f"{rng.choice(SHOPS[kind])} {rng.integers(100_000)}" for kind in kinds]
    return pd.DataFrame(
        {"description": texts, "amount": amounts, "label": NAMES[(kinds + (abs(amounts - 50) < 15)) % 3]}
    )


def test_text_and_a_number_decide_together(fitted):
    rng = np.random.default_rng(0)
    model, accuracy = fitted(payments(rng, 400), later := payments(rng, 300))
    assert accuracy > 0.93
    assert model.score(later, later["label"]) == accuracy
    others = payments(rng, 400)
    assert model.fit(others, others["label"]).score(later, later["label"]) > 0.93


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:%S", "%I:%M %p", "%d.%m.%Y %H:%M"])
def test_the_time_of_day_decides(form, fitted):
    def rows(count, start):
        times = moments(rng, count, start, 60)
        return pd.DataFrame(
            {"time": times.strftime(form), "temp": rng.normal(size=count), "label": NAMES[times.hour // 8]}
        )

    rng = np.random.default_rng(0)
    assert fitted(rows(300, "2023-01-01"), rows(200, "2026-06-01"))[1] > 0.9


@pytest.mark.parametrize("name", list(WRITTEN)[:-1])
def test_the_weekday_decides_in_later_years(name, fitted):
    def rows(count, start):
        times = moments(rng, count, start, 400)
        label = NAMES[np.digitize(times.day_of_week, [4, 5])]
        return pd.DataFrame({name: WRITTEN[name](times), "temp": rng.normal(size=count), "label": label})

    rng = np.random.default_rng(0)
    assert fitted(rows(380, "2023-01-01"), rows(200, "2027-03-01"))[1] > 0.9


@pytest.mark.parametrize("start", ["2024-01-01", "2026-10-01"])
@pytest.mark.parametrize("name", WRITTEN)
def test_an_irrelevant_date_costs_nothing_later(name, start, fitted):
    rng = np.random.default_rng(0)
    train, later = plain(rng, 240), plain(rng, 600)
    without = fitted(train, later)[1]
    train.insert(0, name, WRITTEN[name](moments(rng, 240, "2023-10-01", 60)))
    later.insert(0, name, WRITTEN[name](moments(rng, 600, start, 60)))
    assert fitted(train, later)[1] > without - 0.015
    assert fitted(train, later, use=[name])[1] > without - 0.03


def test_idle_text_and_dates_are_no_part_of_the_model(fitted, tmp_path):
    rng = np.random.default_rng(0)
    train, later = plain(rng, 300), plain(rng, 300)
    without = fitted(train, later)[0].decision_function(later)
    train = train.assign(remark=payments(rng, 300)["description"], sent=moments(rng, 300, "2020-01-01", 1200))
    model = fitted(train, later, target="label")[0]
    np.testing.assert_array_equal(model.decision_function(later), without)
    assert mcframe.export(model, tmp_path / "model.onnx")


def test_classes_that_were_collected_one_after_another_do_not_teach_their_dates(fitted):
    rng = np.random.default_rng(0)
    train = plain(rng, 300).sort_values("label")
    train.insert(0, "date", np.sort(moments(rng, 300, "2021-01-01", 900)))
    model, accuracy = fitted(train.sample(frac=1, random_state=0), plain(rng, 300))
    assert names(model) == ["a", "b"]
    assert accuracy > 0.93


def test_a_date_of_birth_gives_the_age(fitted):
    def rows(count):
        born = moments(rng, count, "1950-01-01", 60 * 365)
        return pd.DataFrame({"born": born.date, "x": rng.normal(size=count), "label": NAMES[(born.year - 1950) // 20]})

    rng = np.random.default_rng(0)
    assert fitted(rows(300), rows(200))[1] > 0.93


@pytest.mark.parametrize("name", ["zip_code", "district"])
def test_codes_that_are_whole_numbers_are_categories(name, fitted):
    def rows(which):
        return pd.DataFrame(
            {name: codes[which], "qty": rng.integers(1, 20, which.size), "label": NAMES[classes[which]]}
        )

    rng = np.random.default_rng(0)
    codes, classes = rng.choice(np.arange(1000, 9999), 100, replace=False), rng.integers(3, size=100)
    assert fitted(rows(rng.permutation(600) % 100), rows(rng.integers(100, size=200)))[1] > 0.9


def test_a_comparison_uses_them_on_folds_and_on_a_test_set_and_saves_what_it_scored(tmp_path):
    rng = np.random.default_rng(0)
    for name in "train", "test":
        payments(rng, 400).to_csv(tmp_path / f"{name}.csv", index=False)
    data = mcframe.read(tmp_path / "train.csv")
    assert data.X.shape == (400, 1)
    assert mcframe.compare(data, strategies="adag", folds=3).results[0].score > 0.9
    for test in (
        tmp_path / "test.csv",
        mcframe.read(tmp_path / "test.csv", like=data),
        mcframe.read(tmp_path / "test.csv"),
    ):
        result = mcframe.compare(data, test=test, strategies="adag")
        assert result.refit().score(test, pd.read_csv(tmp_path / "test.csv")["label"]) == result.results[0].score > 0.9
    assert {one.column for one in result.importances if one.loss > 0.2} == {"description", "amount"}
    assert names(mcframe.fit(data, kernel="rbf")) == ["amount"]


def test_text_does_not_leak_its_labels():
    rng = np.random.default_rng(0)
    table = payments(rng, 300).assign(label=rng.choice(NAMES, 300))
    row = mcframe.compare(table.drop(columns="label"), table["label"], strategies="adag", folds=3).results[0]
    assert max(row.score, *(setting.score for setting in row.search)) < 1 / 3 + 0.08


def weekly(rng, rows):
    """The day of the week decides the class."""
    days = moments(rng, rows, "2021-01-01", 700).normalize()
    return pd.DataFrame(
        {"when": days.strftime("%Y-%m-%d"), "x": rng.normal(size=rows), "label": NAMES[days.day_of_week % 3]}
    )


def phrases(rng, rows):
    return [" ".join("".join(rng.choice([*"abcdefghiklmnoprstu"], 6)) for _ in range(5)) for _ in range(rows)]


@pytest.mark.parametrize("name", ["collected_on", "measured", "last_login", "day"])
def test_no_name_makes_the_time_of_recording_a_feature(name):
    rng = np.random.default_rng(0)
    train = plain(rng, 300).sort_values("label").assign(**{name: pd.date_range("2021-03-01", periods=300)})
    assert names(mcframe.fit(train.drop(columns="label"), train["label"])) == ["a", "b"]


@pytest.mark.parametrize("each", [2, 8])
def test_a_text_that_only_identifies_a_person_does_not_help(each):
    rng = np.random.default_rng(0)
    people = np.arange(480) // each
    table = pd.DataFrame({"x": rng.normal(size=480), "address": np.array(phrases(rng, 480))[people]})
    labels = rng.choice(NAMES, 480)[people]
    assert names(mcframe.fit(table, labels)) == ["x"]
    assert mcframe.compare(table, labels, strategies="adag", folds=3).results[0].score < 0.45


def test_a_date_is_tried_beside_text_alone_as_the_time_and_despite_a_junk_cell(fitted):
    rng = np.random.default_rng(0)
    train, later = (weekly(rng, 400).assign(remark=phrases(rng, 400)) for _ in range(2))
    train.loc[5, "when"] = later.loc[7, "when"] = "unknown"
    assert fitted(train.drop(columns="x"), later)[1] > 0.95
    assert fitted(train, later, time="when")[1] > 0.95
    model = fitted(train, later)[0].fit(train[["when", "remark"]].assign(other=train.x), train["label"])
    assert model.score(later.assign(other=later.x), later["label"]) > 0.95


def test_an_idle_date_leaves_a_text_to_linear_machines():
    rng = np.random.default_rng(0)
    table = payments(rng, 300)
    assert (
        mcframe.fit(
            table[["description"]].assign(sent=moments(rng, 300, "2020-01-01", 900)), table["label"]
        ).estimator.kernel_
        is None
    )


def test_a_comparison_says_what_it_used_and_what_it_could_not_try(tmp_path):
    table = weekly(np.random.default_rng(0), 300)
    X, y, options = table.drop(columns="label"), table["label"], {"strategies": "adag", "params": {"C": 8}}
    assert any("helps: 'when'" in note for note in mcframe.compare(X, y, **options).notes)
    assert any("lacks 'when'" in note for note in mcframe.compare(X, y, test=(X[["x"]] + 1, y), **options).notes)
    unclear = X.assign(when=[f"{1 + row % 12:02}/{1 + row % 11:02}/2021" for row in range(300)])
    assert any("which number is the day" in note for note in mcframe.compare(unclear, y, **options).notes)
    result = mcframe.compare(X, y, kernels=["auto", "rbf"], **options)
    assert (result.datasets[0].features, names(result.refit("adag/rbf"))) == (1, ["x"])


def test_codes_keep_their_leading_zeros(tmp_path):
    rows = (f"{('01234', '02139', '07030')[row % 3]},{row % 7},{NAMES[min(row % 3, 1)]}\n" for row in range(60))
    (tmp_path / "t.csv").write_text("zip,lines_of_code,label\n" + "".join(rows))
    model = mcframe.fit(tmp_path / "t.csv")
    assert [one.categories for one in model.features] == [("01234", "02139", "07030"), None]
    assert model.predict({"zip": 2139, "lines_of_code": 3}).tolist() == ["beta"]
