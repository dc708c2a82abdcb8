"""With no options, a score is what new rows will get: linked rows are found, and mere likeness costs nothing."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.naive_bayes import GaussianNB

import mcframe
from linked_rows import CLASSES, LEAKS, noise, signal
from mcframe.engine.training.links import Links

#: It answers from memory whatever can be answered that way.
MEMORY = {"strategies": "max-wins", "params": {"C": 100, "gamma": 0.5}}
PLAIN = {"groups": "none", "time": "none", "duplicates": "keep"}
MIXTURES = [leaks for size in (1, 2, 3, 5) for leaks in itertools.combinations(LEAKS, size)]


def compared(table, **options):
    return mcframe.compare(table.drop(columns="label"), table["label"], **options)


def score(table, **options):
    return compared(table, **MEMORY | options).results[0].score


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def subjects(spread=0.3, count=150, seed=0):
    """Noise of four rows a subject, and each row's subject."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.arange(count).repeat(4))
    rows = rng.normal(size=(count, 6))[who] + spread * rng.normal(size=(who.size, 6))
    return pd.DataFrame(rows).add_prefix("x").assign(label=CLASSES[who % 3]), who


@pytest.mark.parametrize("leaks", MIXTURES, ids=", ".join)
def test_linked_noise_scores_at_chance_as_a_file_and_as_a_frame(leaks, tmp_path):
    scores = []
    for seed in range(4):
        table = noise(leaks, seed + 4 * MIXTURES.index(leaks))
        frame, file = compared(table, **MEMORY), mcframe.compare(saved(table, tmp_path / "t.csv"), **MEMORY)
        assert file.results[0].score == pytest.approx(frame.results[0].score, abs=0.01)
        scores.append(frame.results[0].score)
    assert max(scores) < 0.5
    assert np.mean(scores) < 0.41


@pytest.mark.parametrize("leak", LEAKS)
def test_each_leak_flatters_plain_folds_and_not_a_default_comparison(leak):
    table = noise((leak,), 2)
    assert score(table, use=["id"] * ("id" in table), **PLAIN) > 0.6
    assert max(row.score for row in compared(table).results) < 0.48


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", ["idle date", "date by class", "categories", "correlated", "one-hot", "postcodes", "clusters"]
)
def test_natural_repeats_and_idle_dates_cost_under_a_point(kind, seed, tmp_path):
    table = signal(kind, seed)
    plain = score(table, **PLAIN)
    assert plain > 0.6
    assert score(table) > plain - 0.01
    assert mcframe.compare(saved(table, tmp_path / "t.csv"), **MEMORY).results[0].score > plain - 0.01


@pytest.mark.parametrize(("spread", "unrelated"), [(0.001, 0), (0.001, 1), (0, 1), (0.05, 2)])
def test_near_copies_stay_in_one_fold(spread, unrelated):
    table, who = subjects(spread)
    table[[f"other{n}" for n in range(unrelated)]] = np.random.default_rng(1).normal(size=(who.size, unrelated))
    folds = pd.Series(compared(table, **MEMORY).predictions()["fold"])
    assert folds.groupby(who).nunique().mean() < 1.02


def test_many_near_copies_are_found_through_a_tree():
    table, who = subjects(0.001, count=2000)
    folds = compared(table, strategies=[], against=[GaussianNB()]).predictions()["fold"]
    assert pd.Series(folds).groupby(who).nunique().max() == 1


@pytest.mark.parametrize(
    "varied",
    [
        lambda text, n: text,
        lambda text, n: [text, text.upper(), text.title(), f"{text}!"][n % 4],
        "{} ref A{}".format,
        lambda text, n: f"{['RT', 'Fwd:', 'Re:', ''][n % 4]} {text}",
    ],
)
def test_texts_that_differ_in_case_a_number_or_a_word_stay_in_one_fold(varied, tmp_path):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghij"), 6)) for _ in range(300)]
    texts = [" ".join(rng.choice(words, 8)) for _ in range(90)]
    table = pd.DataFrame(
        [(varied(texts[n // 4], n), CLASSES[n // 4 % 3]) for n in range(360)], columns=["text", "label"]
    )
    options = {"X": saved(table, tmp_path / "t.csv"), "strategies": "one-vs-rest", "params": {"C": 10}}
    assert (
        mcframe.compare(**options).results[0].score < 0.5 < 0.9 < mcframe.compare(**options, **PLAIN).results[0].score
    )


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("patient_id", lambda who: who + 1000),
        ("subject", lambda who: [f"S{n:03}" for n in who]),
        ("sample_id", lambda who: pd.Categorical(who)),
        ("user_id", lambda who: who + 10**18),
        ("userid", lambda who: who * 7),
        (
            "Sample",
            lambda who: [
                f"S{n:03}{chr(97 + k)}" for n, k in zip(who, pd.Series(who).groupby(who).cumcount(), strict=True)
            ],
        ),
        (
            "MouseID",
            lambda who: [f"{n}_{k + 1}" for n, k in zip(who, pd.Series(who).groupby(who).cumcount(), strict=True)],
        ),
    ],
)
def test_an_identifier_that_repeats_groups_the_folds_and_the_first_line_says_so(name, written, cli, tmp_path):
    table, who = subjects(0.45)
    table.insert(0, name, written(who))
    result = compared(table, **MEMORY)
    assert pd.Series(result.predictions()["fold"]).groupby(who).nunique().max() == 1
    assert (result.datasets[0].features, result.datasets[0].splits) == (6, "grouped")
    options = "compare", saved(table, tmp_path / "t.csv"), "-s", "adag", "-p", "C=100", "-p", "gamma=0.5"
    assert f"5 grouped folds ({name!r} repeats)" in cli(*options).stdout.partition("\n")[0]
    assert "5 grouped folds" in cli(*options, "--ignore", name).stdout
    assert "5 stratified folds" in cli(*options, "--groups", "none", "--duplicates", "keep").stdout


def test_numbers_that_count_samples_group_the_rows_under_any_name_and_a_replicate_is_no_feature():
    table, who = subjects(0.45)
    table, who = table.iloc[np.argsort(who, kind="stable")].reset_index(drop=True), np.sort(who)
    table.insert(0, "Probe", who + 1)
    table.insert(1, "Replicate", table.groupby(who).cumcount() + 1)
    result = compared(table, **MEMORY)
    assert pd.Series(result.predictions()["fold"]).groupby(who).nunique().max() == 1
    assert result.datasets[0].features == 6


def test_the_classes_of_a_sorted_file_are_no_sample_numbers(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(220, 3)), columns=["a", "b", "c"])
    assert mcframe.read(saved(table.assign(kind=np.arange(22).repeat(10)), tmp_path / "t.csv")).target == "kind"


def test_a_feature_groups_the_rows_only_if_they_are_alike_in_the_others_too():
    table, who = subjects(0.45)
    assert compared(table.assign(account_number=who * 7), **MEMORY).datasets[0].why == ["'account_number' repeats"]
    routes = signal("postcodes", 0).rename(columns={"postcode": "route_no"})
    assert compared(routes, **MEMORY).datasets[0].splits == "stratified"


@pytest.mark.parametrize("name", ["delivery_time", "date_of_birth"])
def test_a_measurement_that_orders_the_file_is_no_time(name):
    table = signal("idle date", 0).sort_values("x0").drop(columns="date")
    table[name] = table["x0"] if name == "delivery_time" else pd.date_range("1950-01-01", periods=len(table))
    assert compared(table, **MEMORY).datasets[0].splits == "stratified"


def test_the_name_of_a_month_is_no_time():
    table = signal("idle date", 0)
    table["date"] = np.array(["april", "july", "october"])[table["label"].map("abc".index)]
    table.loc[::3, "date"] = "may"
    assert compared(table, **MEMORY).datasets[0].splits == "stratified"


def test_a_splitter_may_not_divide_the_groups_that_are_given():
    table, who = subjects()
    with pytest.raises(mcframe.InputError, match="GroupKFold"):
        compared(table, groups=who, folds=model_selection.KFold(3))


def test_an_index_links_rows_too():
    table, who = subjects(0.45)
    assert compared(table.set_index(pd.Index(who, name="patient")), **MEMORY).datasets[0].splits == "grouped"
    assert compared(noise(("drift",), 0).set_index("date").rename_axis(None), **MEMORY).datasets[0].splits == "forward"


def test_an_id_of_a_few_values_is_a_category(tmp_path):
    store = np.random.default_rng(0).integers(4, size=200)
    table = signal("idle date", 0, 200).assign(store_id=np.array([7, 12, 30, 41])[store], label=CLASSES[store % 3])
    assert mcframe.read(saved(table, tmp_path / "t.csv")).features[-1].categories == ("12", "30", "41", "7")
    result = compared(table, strategies="adag")
    assert (result.datasets[0].splits, result.results[0].score) == ("stratified", 1)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("sent", lambda days: days.dt.strftime("%d/%m/%Y")),
        ("sent", lambda days: days.dt.strftime("%b %d, %Y")),
        ("timestamp", lambda days: (days - pd.Timestamp(0)).dt.days * 86400),
        ("date", lambda days: days.dt.strftime("%Y%m%d").astype(int)),
        ("month", lambda days: days.dt.strftime("%Y-%m")),
        ("sent", lambda days: days.dt.strftime("%a, %d %b %Y %H:%M:%S GMT")),
        ("sent", lambda days: days.dt.strftime("%d/%b/%Y:%H:%M:%S +0000")),
        ("month", lambda days: days.dt.strftime("%b-%y")),
        ("time", lambda days: pd.date_range("2024-01-01", periods=days.size, freq="min").strftime("%I:%M %p")),
        ("batch", lambda days: np.arange(days.size) // 80),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_rows_in_time_order_are_tested_on_later_rows(name, written, step, tmp_path):
    table = noise(("drift",), 0)
    table[name] = written(table.pop("date"))
    result = mcframe.compare(saved(table[::step], tmp_path / "t.csv"), **MEMORY)
    tested = pd.DataFrame(result.predictions()).sort_values("row", ascending=step > 0)
    assert result.datasets[0].why == [f"the rows drift along {name!r}"]
    assert tested["fold"].is_monotonic_increasing
    assert result.results[0].score < 0.5


def test_the_user_may_name_the_time_or_turn_it_off(cli, tmp_path):
    idle, drifting = signal("idle date", 0).rename(columns={"date": "when"}), noise(("drift",), 0)
    for time in "when", idle["when"], np.arange(len(idle)):
        assert compared(idle, time=time, **MEMORY).datasets[0].splits == "forward"
    assert score(drifting, time="none") > 0.8
    done = cli("compare", saved(idle, tmp_path / "t.csv"), "--time", "when", "-s", "adag", "--format", "json")
    assert json.loads(done.stdout)["datasets"][0]["why"] == ["the time is 'when'"]
    assert "--time when" in json.loads(done.stdout)["recommendation"]["command"]
    with pytest.raises(mcframe.InputError, match="order of time"):
        compared(idle.assign(when="soon"), time="when")


def test_a_class_that_occurs_only_late_is_named_and_is_in_the_model():
    table = noise(("drift",), 0)
    table.loc[len(table) - 30 :, "label"] = "late"
    result = compared(table, **MEMORY)
    assert (result.datasets[0].splits, result.results[0].recall[3]) == ("forward", 0)
    assert any("'late'" in note for note in result.notes)
    model = result.refit()
    assert model.classes_[model.predict_proba(table[-20:-15]).argmax(axis=1)].tolist() == ["late"] * 5


@given(st.integers(0, 2**31), st.integers(2, 7), st.booleans())
def test_forward_folds_train_on_earlier_rows_of_other_groups(seed, count, grouped):
    rng = np.random.default_rng(seed)
    times, labels = rng.integers(rng.integers(3, 100), size=120), rng.integers(3, size=120)
    groups = rng.integers(30, size=120) if grouped else np.arange(120)
    (folds,) = Links(groups, times).folds(labels, count, 3, seed)
    assert np.bincount(np.concatenate([test for _, test in folds])).max() == 1
    for train, test in folds:
        assert times[train].max() < times[test].min()
        assert not np.isin(groups[test], groups[train]).any()


def test_the_search_calibration_and_early_stopping_go_forward_too():
    spans = []

    class Watching(mcframe.PairwiseStrategy):
        def fit(self, workspace):
            super().fit(workspace)
            self.last_ = workspace.X[:, 0].max()
            spans.append(
                workspace.held_out(lambda part: part.X[:, 0].max(), lambda last, batch, _: batch.X[:, 0] > last)[1]
            )
            train, stop = workspace.validation_split(0.1, 1)
            spans.append(workspace.X[stop, 0] > workspace.X[train, 0].max())

        def scores(self, batch):
            spans.append(batch.X[:, 0] > self.last_)
            return super().scores(batch)

        def decide(self, matches):
            return np.zeros((matches.n_rows, matches.n_classes))

    X = np.arange(300.0)[:, None]
    mcframe.compare(X, np.arange(300) % 3, time=X[:, 0], strategies=Watching, params={"C": [1, 2], "gamma": 1})
    assert len(spans) > 50
    assert all(later.size and later.all() for later in spans)


def test_a_test_set_with_the_training_groups_is_refused_by_their_names(cli, tmp_path):
    table, who = subjects()
    table.insert(0, "patient", [f"P{n}" for n in who])
    train, test = saved(table[:400], tmp_path / "a.csv"), saved(table[400:], tmp_path / "b.csv")
    quick = "-s", "adag", "-p", "C=1", "-p", "gamma=1"
    for command, groups in itertools.product(["compare", "orders"], [["--groups", "patient"], []]):
        done = cli(command, train, "--test", test, *groups, *quick)
        assert done.returncode == 2
        assert f"{min(set(table['patient'][:400]) & set(table['patient'][400:]))!r}" in done.stderr
    with pytest.raises(mcframe.InputError, match="shares groups in 'patient'"):
        compared(table[:400], test=(table[400:].drop(columns="label"), table["label"][400:]))
    assert cli("compare", train, "--test", test, "--groups", "none", *quick).returncode == 0
    apart = saved(table[who < 100], train), "--test", saved(table[who >= 100], test)
    assert cli("compare", *apart, "--groups", "patient", *quick).returncode == 0


@pytest.mark.parametrize(
    ("splitter", "folds", "repeats"),
    [
        (model_selection.KFold(4, shuffle=True, random_state=0), 4, 1),
        (model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), 3, 2),
        (model_selection.ShuffleSplit(6, random_state=0), 6, 1),
        (model_selection.TimeSeriesSplit(3), 3, 1),
        (model_selection.LeaveOneGroupOut(), 7, 1),
        (model_selection.PredefinedSplit(np.arange(210) // 150 - 1), None, 1),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_gives_scikit_learns_scores(splitter, folds, repeats):
    table, groups = signal("idle date", 0, 210).drop(columns="date"), np.arange(210) % 7
    stated = groups if isinstance(splitter, model_selection.LeaveOneGroupOut) else None
    result = compared(table, folds=splitter, groups=stated, strategies="adag", against=[GaussianNB()], scale="none")
    X = table.drop(columns="label")
    expected = model_selection.cross_val_score(GaussianNB(), X, table["label"], groups=groups, cv=splitter)
    assert result.results[1].scores == pytest.approx(expected)
    assert (result.datasets[0].folds, result.datasets[0].repeats, result.results[0].status) == (folds, repeats, "ok")


def test_the_verdict_gives_the_score_without_a_column_that_gives_the_label_away():
    table = noise((), 0, 300)
    table["outcome_code"] = table["label"].map({"a": 1, "b": 2, "c": 3}) + table["x0"] / 100
    result = compared(table, strategies="adag")
    without = compared(table.drop(columns="outcome_code"), strategies="adag").results[0].score
    assert result.results[0].score > 0.95 > 0.45 > without
    assert (result.datasets[0].giveaways, result.datasets[0].score_without_giveaways) == (["outcome_code"], without)
    assert "'outcome_code'" in result.recommendation.reason
    assert f"{without:.2%}" in result.recommendation.reason
