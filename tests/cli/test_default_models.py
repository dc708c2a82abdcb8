"""With no options, the model that is taken away is the one that was scored, and its probabilities are calibrated."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine

import mcframe
from linked_rows import noise
from mcframe.comparison.summary import aggregate
from storage.samples import built_in

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def drawn(sizes, spread, seed=0, width=8, new=2000):
    """Return training rows of Gaussian classes of these sizes, their labels, and new rows in the same proportions."""
    rng = np.random.default_rng(seed)
    centres, y = spread * rng.normal(size=(len(sizes), width)), np.arange(len(sizes)).repeat(sizes)
    later = rng.choice(y, new)
    return centres[y] + rng.normal(size=(y.size, width)), y, centres[later] + rng.normal(size=(new, width)), later


def written(path, X, y):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(X).add_prefix("x").assign(label=[f"c{label}" for label in y]).to_csv(path, index=False)
    return path


def calibration_error(model, X, y):
    probabilities = model.predict_proba(X)
    sure, right = probabilities.max(axis=1), model.classes_[probabilities.argmax(axis=1)] == y
    return np.abs(np.bincount((10 * sure).astype(int), sure - right)).sum() / y.size


@pytest.mark.parametrize("strategy", built_in("strategy"))
def test_the_saved_model_is_that_of_the_printed_command_and_has_probabilities(strategy, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, new, truth = drawn([3] * 10, 3, new=300)
    train = written(tmp_path / "projects/customer churn/data/processed/2026-12/customers_cleaned_v2.csv", X, y)
    options = "compare", train, "-s", strategy, *["-p", "vectors=20"] * (strategy == "rbf-network")
    command = cli(*options).stdout.partition("To save its model:\n")[2]
    assert cli(*shlex.split(command.replace("\\\n", ""))[1:]).returncode == 0
    assert cli(*options, "--save", "saved.mcframe").returncode == 0
    later = written(tmp_path / "new.csv", new, truth)
    answers = [cli("predict", model, later, "--probabilities").stdout for model in ("model.mcframe", "saved.mcframe")]
    assert answers[0] == answers[1]
    plain = cli("predict", "model.mcframe", later).stdout.split()
    assert [line.partition(",")[0] for line in answers[0].split()] == plain
    assert np.mean([f"c{label}" == given for label, given in zip(truth, plain[1:], strict=True)]) > 0.85


@pytest.mark.parametrize("strategy", sorted(set(built_in("strategy")) - {"rbf-network", "libsvm-votes"}))
def test_probabilities_change_no_prediction_and_peak_at_it(strategy):
    X, y, new, _ = drawn([150, 60, 20, 8, 4, 2, 1], 0.8)
    default, without = (mcframe.fit(X, y, strategy=strategy, params=own) for own in ({}, {"probability": False}))
    np.testing.assert_array_equal(default.predict(new), without.predict(new))
    np.testing.assert_array_equal(default.predict_proba(new).argmax(axis=1), default.predict(new))


def test_the_search_is_not_run_again_for_probabilities(monkeypatch):
    from mcframe_strategies import MaxWins

    (X, y, _, _), trainings, train = drawn([1000] * 3, 1), [], MaxWins.train
    monkeypatch.setattr(MaxWins, "train", lambda *given: trainings.append(1) or train(*given))
    mcframe.fit(X, y, params={"probability": False})
    without = len(trainings)
    assert hasattr(mcframe.fit(X, y), "predict_proba")
    assert len(trainings) == 2 * without


@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest", "kernel-density"])
@pytest.mark.parametrize(
    ("sizes", "spread"), [([500] * 2, 0.4), ([900, 200, 50], 0.5), ([40] * 20, 1.3), ([10] * 149, 2)]
)
def test_probabilities_are_calibrated(sizes, spread, strategy):
    draws = (drawn(sizes, spread, seed) for seed in range(3))
    assert np.mean([calibration_error(mcframe.fit(X, y, strategy=strategy), *new) for X, y, *new in draws]) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize(("sizes", "spread"), [([3] * 500, 4), ([30_000] * 2, 1)])
def test_probabilities_are_calibrated_at_the_extremes(sizes, spread):
    X, y, new, truth = drawn(sizes, spread)
    assert calibration_error(mcframe.fit(X, y, params={"C": 10}), new, truth) < 0.05


@pytest.mark.parametrize("strategy", ["rbf-network", "parzen", "kernel-density", "max-wins"])
@pytest.mark.parametrize("leaks", [(), ("subjects",), ("copies",), ("drift",)])
def test_no_model_is_confident_on_noise(strategy, leaks):
    table = noise(leaks, 0, 300 if not leaks else 150)
    X, params = table.drop(columns="label"), {"vectors": 100} if strategy == "rbf-network" else {}
    model = mcframe.fit(X, table["label"], strategy=strategy, params=params)
    new = noise(leaks, 5)
    for fitted in model, clone(model).fit(X, table["label"]):
        assert fitted.set_params(trust_columns=True).predict_proba(new).max(axis=1).mean() < 0.5


def test_a_network_stops_early_and_is_calibrated_on_other_groups():
    table = noise(("subjects",), 0, 2200)
    model = mcframe.fit(table.drop(columns="label"), table["label"], strategy="rbf-network", params={"epochs": 10})
    assert model.predict_proba(noise((), 5)).max(axis=1).mean() < 0.42


def test_a_search_on_a_sample_gives_calibrated_probabilities_too():
    draws = (drawn([400] * 3, 0.4, seed) for seed in range(4))
    assert np.mean([calibration_error(mcframe.fit(X, y, sample=100), *new) for X, y, *new in draws]) < 0.05


def test_make_keeps_the_papers_shares():
    X, y, new, _ = drawn([30] * 3, 1)
    sums = np.exp(-0.5 * np.square(new[:, None] - X).sum(axis=2)) @ np.eye(3)[y]
    found = mcframe.make("parzen", gamma=0.5).fit(X, y).predict_proba(new)
    np.testing.assert_allclose(found, sums / sums.sum(axis=1, keepdims=True), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_wild_cells_do_not_ruin_a_default_fit(seed):
    (X, y, new, truth), rng = drawn([100] * 7, 1.5, seed), np.random.default_rng(seed)
    clean = mcframe.fit(X, y).score(new, truth)
    wild = np.where(rng.random(X.shape) < 0.01, np.where(rng.random(X.shape) < 0.5, 999_999, 1000 * X), X)
    assert mcframe.fit(wild, y).score(new, truth) > clean - 0.02
    assert mcframe.fit(wild, y, scale="standard", kernel="rbf").score(new, truth) < 0.5


@pytest.mark.parametrize("strategy", ["kernel-density", "scatter"])
def test_densities_do_as_well_as_parzen_on_unequal_classes(strategy):
    ours, parzen = (row.score for row in mcframe.compare("glass", strategies=[strategy, "parzen"], repeats=3).results)
    assert ours > max(0.66, parzen - 0.03)
    X, y, new, truth = drawn([400, 300, 200, 60, 10, 4], 0.7, width=5)
    assert mcframe.fit(X, y, strategy=strategy).score(new, truth) > np.mean(truth == 0) + 0.1


@pytest.mark.parametrize("metric", ["balanced-accuracy", "macro-f1"])
def test_a_metric_of_the_classes_tries_class_weights(metric):
    X, y, _, _ = drawn([600, 60, 30], 0.4)
    tried, plain = (
        mcframe.compare(X, y, strategies="max-wins", metric=metric, params=own).results[0]
        for own in ({}, {"class_weight": None})
    )
    assert {setting.params["class_weight"] for setting in tried.search} == {None, "balanced"}
    assert "class_weight" not in plain.search[0].params
    if metric == "balanced-accuracy":
        assert tried.score > plain.score + 0.05


def test_the_terminal_names_a_class_that_is_almost_never_found(cli, tmp_path):
    X, y, _, _ = drawn([200, 200], 1)
    y[:12] = 2
    assert re.search(r"never finds 'c2' \(0% of 12 rows\)", cli("compare", written(tmp_path / "t.csv", X, y)).stdout)


def test_the_table_gives_the_commonest_value_of_each_parameter():
    result = mcframe.compare("glass", strategies="adag", params={"C": [1, 10, 100], "gamma": [0.03, 0.3, 1]})
    run = vars(result)["_run"]
    for split, (C, gamma) in enumerate([(1, 1), (1, 1), (100, 0.03), (100, 0.3), (100, 1)]):
        run.outcomes.choices[0, split, 0].params.update(classifier__C=C, kernel__gamma=gamma)
    assert aggregate(run.plan, run.outcomes, 0, 0).params == {"C": 100, "gamma": 1}


def test_a_fit_that_does_not_converge_exits_with_1(cli, tmp_path):
    done = cli("fit", "wine", "-o", tmp_path / "m", "-p", "max_iter=2", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "not converged")
    assert "did not converge" in done.stderr


def test_a_bundled_sets_model_is_the_same_however_it_was_compared():
    options = {"params": {"C": 10, "gamma": 0.1}}
    refitted = mcframe.compare("vowel", strategies="max-wins", folds=3, **options).refit()
    np.testing.assert_array_equal(
        refitted.predict_proba("vowel"), mcframe.fit("vowel", **options).predict_proba("vowel")
    )


def test_labels_with_the_index_of_the_rows_are_joined_by_it():
    X, y = load_wine(return_X_y=True, as_frame=True)
    with pytest.raises(mcframe.InputError, match=r"y\.loc\[X\.index\]"):
        mcframe.fit(X, y.sample(frac=1, random_state=0))
    X.index = y.index = [f"w{n}" for n in X.index]
    shuffled = y.sample(frac=1, random_state=0)
    assert mcframe.fit(X, shuffled).score(X, shuffled) > 0.97


@pytest.mark.parametrize("names", [("id", "id"), ("Row ID", "row_id"), ("sample_id", "id")])
def test_a_file_of_labels_is_joined_by_its_key(names, cli, tmp_path):
    X, y = load_wine(return_X_y=True, as_frame=True)
    rows, labels, model = tmp_path / "x.csv", tmp_path / "y.csv", tmp_path / "m"
    X.assign(**{names[0]: X.index}).to_csv(rows, index=False)
    y.sample(frac=1, random_state=0).rename_axis(names[1]).to_csv(labels)
    assert mcframe.read(rows, labels=labels).y.tolist() == y.astype(str).tolist()
    assert cli("fit", rows, "--labels", labels, "-o", model).returncode == 0
    assert re.search(r"accuracy (100|9\d)", cli("predict", model, rows, "--labels", labels).stderr)
    y.rename(index={5: 999}).rename_axis(names[0]).to_csv(labels)
    with pytest.raises(mcframe.InputError, match="key '5'"):
        mcframe.read(rows, labels=labels)
