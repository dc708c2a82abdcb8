"""What a result holds when candidates fail or a run is cut short, and how it travels."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, recall_score
from sklearn.naive_bayes import GaussianNB

import mcframe
from mcframe.comparison.scheduler import execute
from mcframe.report import formats
from mcframe.runtime.progress import Forecast

X, y = load_iris(return_X_y=True)
FIXTURE = Path(__file__).parent / "fixtures" / "result-1.json"
FIXED = {"C": 10, "gamma": 0.25}


class Broken(mcframe.PairwiseStrategy):
    def decide(self, matches):
        raise RuntimeError("no rule")


@pytest.fixture(scope="module")
def result():
    return mcframe.compare(
        X,
        y,
        strategies=["adag", Broken, "parzen"],
        kernels=["rbf", "poly"],
        params={"C": [1, 10], "gamma": 0.25},
        against=[LogisticRegression(max_iter=3)],
        repeats=2,
        folds=3,
    )


def test_a_candidate_that_is_not_sound_is_a_row_with_its_cause(result):
    rows = {row.name: row for row in result.results}
    assert {name: row.status for name, row in rows.items()} == {
        "adag/rbf": "ok",
        "adag/poly": "ok",
        "Broken/rbf": "failed",
        "Broken/poly": "failed",
        "parzen/rbf": "ok",
        "parzen/poly": "skipped",
        "LogisticRegression": "not converged",
    }
    assert "RuntimeError: no rule" in rows["Broken/rbf"].cause
    assert "density kernel" in rows["parzen/poly"].cause
    assert "converge" in rows["LogisticRegression"].cause
    assert rows[result.recommendation.name].status == "ok"
    assert len(result.comparisons) == 6


def test_predictions_account_for_the_scores_the_confusion_and_the_recall(result):
    columns, row = {key: np.array(values) for key, values in result.predictions().items()}, result.results[0]
    assert columns["row"].tolist() == 2 * list(range(1, 151))
    assert (columns["label"] == y[columns["row"] - 1]).all()
    right = columns[row.name] == columns["label"]
    split = 3 * (columns["repeat"] - 1) + columns["fold"] - 1
    assert row.scores == pytest.approx([right[split == s].mean() for s in range(6)])
    assert row.confusion == confusion_matrix(columns["label"], columns[row.name]).tolist()
    assert row.recall == pytest.approx(recall_score(columns["label"], columns[row.name], average=None))


def test_a_result_loads_back_from_its_json(result, tmp_path):
    result.write(tmp_path / "result.json")
    loaded = mcframe.Result.load(tmp_path / "result.json")
    assert loaded == result
    assert json.loads(result.render("json")) == result.to_dict()
    assert loaded.importances == result.importances != []
    # All but the calibration and the misses, which need the data.
    shown = [replace(one, reliability=[], misses=[]) for one in result._explanations()]
    assert loaded.render("html") == formats.as_page(result, shown)
    with pytest.raises(mcframe.InputError, match="run the comparison again"):
        loaded.predictions()


def test_values_that_json_lacks_become_text():
    params = {"C": np.inf, "gamma": np.float32(2), "class_weight": {0: 1, 1: 2}}
    found = json.loads(mcframe.compare(X[:100], y[:100], strategies="adag", params=params).render("json"))
    assert found["results"][0]["params"] == {"C": "inf", "gamma": 2, "class_weight": {"0": 1, "1": 2}}


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path)}
    if not isinstance(value, dict) or path.endswith(("params", "classes", "against", "versions", "mean_ranks")):
        return {path}
    return {key for name, item in value.items() for key in keys_of(item, f"{path}.{name}")}


def test_a_stored_result_of_schema_1_still_loads_and_its_keys_are_still_written():
    stored, loaded = json.loads(FIXTURE.read_text()), mcframe.Result.load(FIXTURE)
    assert keys_of(stored) <= keys_of(loaded.to_dict())
    assert [row.score for row in loaded.results] == [row["score"] for row in stored["results"]]
    for name in ("table", "markdown", "latex", "html"):
        assert "too few to tell" in loaded.render(name)
    assert mcframe.Result.from_dict(stored | {"added later": 1}) == loaded


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema": 2}, "upgrade"),
        ({"schema": None}, "no schema"),
        ({"results": [{"dataset": "iris"}]}, r"`name`.*results"),
        ({"notes": "none"}, "Expected `array`.*notes"),
    ],
)
def test_a_damaged_result_is_refused(change, message):
    with pytest.raises(mcframe.InputError, match=message):
        mcframe.Result.from_dict(json.loads(FIXTURE.read_text()) | change)


def test_names_that_do_not_match_make_a_result_invalid():
    for change in (
        lambda data: data["results"][0].update(dataset="other"),
        lambda data: data["datasets"][0].update(name="other"),
        lambda data: data["datasets"][0].update(best="other"),
        lambda data: data["comparisons"][0].update(a="other"),
        lambda data: data["recommendation"].update(name="other"),
    ):
        change(data := json.loads(FIXTURE.read_text()))
        with pytest.raises(mcframe.InputError, match=r"not a valid result.*refers to the (data set|candidate)"):
            mcframe.Result.from_dict(data)


@pytest.mark.parametrize("depth", [400, 100_000])
def test_deep_nesting_makes_a_result_invalid(tmp_path, depth):
    data = json.loads(FIXTURE.read_text())
    data["results"][0]["params"] = {"C": "nested"}
    (tmp_path / "deep.json").write_text(json.dumps(data).replace('"nested"', "[" * depth + "]" * depth))
    with pytest.raises(mcframe.InputError, match=r"not a valid result.*nested too deeply"):
        mcframe.Result.load(tmp_path / "deep.json")


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="needs an endless file")
def test_an_endless_file_is_no_result():
    with pytest.raises(mcframe.InputError, match="not a valid result"):
        mcframe.Result.load("/dev/zero")


def places(value):
    """Each container and key within a value; of a list, only the first item."""
    for key in list(value) if isinstance(value, dict) else [0] if isinstance(value, list) and value else []:
        yield value, key
        yield from places(value[key])


@pytest.mark.slow
def test_a_result_that_is_damaged_in_any_one_place_is_refused_or_renders():
    data, refused = json.loads(FIXTURE.read_text()), 0
    for container, key in places(data):
        sound = container[key]
        for container[key] in (None, "other", [], {}, float("nan"), 10**400):
            try:
                damaged = mcframe.Result.from_dict(data)
            except mcframe.InputError:
                refused += 1
                continue
            assert all(damaged.render(name) for name in ("json", "csv", "markdown"))
        container[key] = sound
    assert refused


def test_the_frame_has_a_row_a_candidate(result):
    frame = result.to_frame().set_index("name")
    assert frame.index[frame.recommended].tolist() == [result.recommendation.name]
    assert frame.loc["adag/rbf", "score"] == result.results[0].score
    assert frame.loc[result.datasets[0].best, "verdict"] == "best"


def test_the_refitted_model_is_the_candidate_on_all_rows():
    result = mcframe.compare(X, y, strategies=["ddag", "parzen"], params=FIXED, against=[GaussianNB()])
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = mcframe.make("ddag", **FIXED).fit(scaled, y)
    assert result.refit("ddag").estimator.support_.tolist() == expected.support_.tolist()
    assert result.refit("ddag").predict(X).tolist() == expected.predict(scaled).tolist()
    with pytest.raises(mcframe.InputError, match="its own library"):
        result.refit("GaussianNB")


def test_several_data_sets_are_ranked_and_named_apart():
    result = mcframe.compare([(X, y), "wine", (X[:, :2], y)], strategies=["adag", "parzen"], params=FIXED, folds=2)
    assert [data.name for data in result.datasets] == ["data", "wine", "data #2"]
    assert sum(result.ranking.mean_ranks.values()) == pytest.approx(3)
    assert (result.ranking.datasets_needed, result.ranking.comparisons[0].verdict) == (6, "cannot tell")
    assert len({data.fingerprint for data in result.datasets}) == 3
    assert result.refit(dataset="wine").classes_.tolist() == ["class_0", "class_1", "class_2"]


def test_ctrl_c_is_raised_with_what_had_finished(monkeypatch):
    def cut_short(plan, execution, progress):
        outcomes = execute(plan, execution, progress)
        outcomes.measurements = {(t, s, c): m for (t, s, c), m in outcomes.measurements.items() if s < (5, 2, 0)[c]}
        outcomes.interrupted = True
        return outcomes

    monkeypatch.setattr("mcframe.comparison.compare.execute", cut_short)
    with pytest.raises(KeyboardInterrupt) as caught:
        mcframe.compare(X, y, strategies=["ovr", "adag", "parzen"], params=FIXED)
    result = caught.value.result
    assert result.interrupted
    assert [(row.status, len(row.scores)) for row in result.results] == [("ok", 5), ("skipped", 2), ("skipped", 0)]
    assert result.recommendation.name == "one-vs-rest"
    assert result.predictions()["adag"].count(None) == 90
    assert "2 of the 5 folds" in repr(result)


def test_the_forecast_is_early_and_not_fooled_by_a_slow_start_or_a_resumed_run():
    now = [0.0]
    forecast, notes = Forecast("Try less.", lambda: now[0]), []
    for second in range(1, 600):  # A minute of compiling, a leap to half, and then 1% in 12 seconds.
        now[0] = second
        if note := forecast.note(0 if second < 60 else 0.5 + (second - 60) / 1200):
            notes.append((second, note))
    assert notes[0] == (65, "Note: 50% done, with about 10 min to go. Try less.")
    assert [second for second, _ in notes] == [65, 75, 105, 195, 465]
    assert "Try less" not in notes[1][1]
