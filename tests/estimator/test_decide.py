"""The likeliest few, sets with a guarantee, abstaining and costs, from Python and from the command."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import mcframe
from given import refused
from storage.samples import FIXTURES

MEANS = np.array([[0, 0, 0], [2, 0, 0], [0, 2, 0], [0, 0, 2], [2, 2, 2]])
COSTS = {true: {guess: 0 if guess == true else 20 if true == "c" else 1 for guess in "abc"} for true in "abc"}


def drawn(random, n, shares=(0.2,) * 5, repeats=1):
    """Rows, labels and groups. The rows of a group share a class and most of their noise."""
    y = random.choice(len(shares), n, p=shares)
    X = (MEANS[y] + random.normal(size=(n, 3))).repeat(repeats, axis=0)
    return X + 0.2 * random.normal(size=X.shape), y.repeat(repeats), np.arange(n).repeat(repeats)


def imbalanced(seed, n):
    X, y, _ = drawn(np.random.default_rng(seed), n, (0.7, 0.25, 0.05))
    return pd.DataFrame(X, columns=list("uvw")), np.array(list("abc"))[y]


@pytest.fixture(scope="module")
def model():
    return mcframe.fit(*imbalanced(0, 1500))


@pytest.mark.parametrize(
    ("n", "shares", "repeats"),
    [(50, (0.2,) * 5, 1), (60, (0.2,) * 5, 8), (200, (0.6, 0.3, 0.08, 0.01, 0.01), 1)],
    ids=["ten rows a class", "groups", "rare classes"],
)
def test_sets_cover_and_few_ordinary_rows_are_rejected(n, shares, repeats):
    found = []
    for random in map(np.random.default_rng, range(20)):
        (X, y, groups), (new, truth, _) = drawn(random, n, shares, repeats), drawn(random, 500, shares)
        own = mcframe.fit(X, y, groups=groups if repeats > 1 else None, kernel="rbf")
        answer = own.decide(new, coverage=0.9, reject=0.1)
        covered = [label in classes for label, classes in zip(truth, answer["set"], strict=True)]
        found.append((np.mean(covered), np.mean([label is None for label in answer["predicted"]])))
    coverage, rejected = np.mean(found, axis=0)
    assert 0.89 <= coverage <= 0.97
    assert 0.02 <= rejected <= 0.12


def test_too_few_rows_or_groups_and_old_models_are_told_what_to_do():
    X, y, groups = drawn(np.random.default_rng(0), 30, repeats=10)
    few = mcframe.fit(X, y, groups=groups)
    for asked in {"coverage": 0.99}, {"reject": 0.01}:
        with refused("too-few-rows", "99"):
            few.decide(X, **asked)
    with refused("no-held-out", "mcframe fit"):
        mcframe.load(FIXTURES / "format-3" / "default.mcframe").decide(
            FIXTURES / "format-3" / "default.csv", reject=0.1
        )
    with refused("no-held-out"):
        few.fit(X, y).decide(X, coverage=0.5)


@pytest.mark.parametrize("asked", [{"top": 0}, {"top": 4}, {"top": 1.5}, {"coverage": 95}, {"reject": 0}])
def test_a_value_out_of_range_is_refused(model, asked):
    with refused("option", *asked):
        model.decide(imbalanced(1, 5)[0], **asked)


def test_the_likeliest_come_in_order_and_a_set_begins_with_them(model):
    X = imbalanced(1, 300)[0]
    answer, ranked = model.decide(X, top=3, coverage=0.97), model.classes_[np.argsort(-model.predict_proba(X))]
    assert list(answer) == ["predicted", "top_1", "top_2", "top_3", "set"]
    assert (np.column_stack([answer[f"top_{k}"] for k in (1, 2, 3)]) == ranked).all()
    assert (answer["predicted"] == model.predict(X)).all()
    assert all(own == tuple(row[: len(own)]) and own for own, row in zip(answer["set"], ranked, strict=True))
    assert model.decide(X[:0], top=1, coverage=0.9, reject=0.1)["set"].shape == (0,)


@pytest.mark.parametrize(
    "method",
    [{}, {"kernel": "linear"}, {"strategy": "one-vs-rest", "classifier": "linear-svm"}, {"strategy": "rbf-network"}],
)
def test_a_new_cluster_is_rejected_whatever_the_margin_is(method):
    X, y, _ = drawn(np.random.default_rng(0), 400)
    own = mcframe.fit(X, y, **method, params={"vectors": 30} if "rbf-network" in method.values() else None)
    assert own.decide(X[:50] + np.array([12, -9, 0]), reject=0.05)["predicted"].tolist() == [None] * 50


def test_empty_and_unknown_texts_are_rejected():
    random, topics = np.random.default_rng(0), {"bank": "card loan cash fee", "food": "pizza soup menu rice"}
    labels = list(topics) * 60
    texts = [" ".join(random.choice(f"{topics[one]} my the please".split(), 5)) for one in labels]
    own = mcframe.fit(pd.DataFrame({"text": texts}), labels)
    with pytest.warns(UserWarning, match=r"no word.* 3 of 4 rows \(75%\)"):
        own.predict(new := ["", "zxq vbnm", "?!", "my card fee cash loan"])
    answer = own.decide(new, reject=0.05)
    assert answer["predicted"].tolist() == [None, None, None, "bank"]


def test_texts_with_words_of_their_own_are_rejected_at_about_the_rate_that_is_asked():
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("abcdefghijklmnop"), 7)) for _ in range(20_000)])
    y = random.integers(4, size=4500)
    # A few words of the class, and others from a long tail.
    texts = [" ".join(words[[*(5 * c + random.integers(8, size=3)), *random.zipf(1.15, 5) % words.size]]) for c in y]
    own = mcframe.fit(pd.DataFrame({"text": texts[:1500]}), y[:1500])
    rejected = np.mean([one is None for one in own.decide(texts[1500:], reject=0.1)["predicted"]])
    assert 0.075 <= rejected <= 0.125, rejected


def test_costs_beat_the_plain_prediction_and_class_weights(model):
    X, y = imbalanced(1, 5000)
    weighted = mcframe.fit(*imbalanced(0, 1500), params={"class_weight": "balanced"})
    answers = model.decide(X, costs=COSTS)["predicted"], model.predict(X), weighted.predict(X)
    ours, *others = (np.mean([COSTS[a][b] for a, b in zip(y, own, strict=True)]) for own in answers)
    assert ours < min(others)


@pytest.mark.parametrize(
    "text",
    [",a,b,c\na,0,1,1\nb,1,0,1\nc,20,20,0\n", "\ufefftrue;c;a;b\r\nc;;20,0;20\r\na;1;;1\r\nb;1;1;\r\n"],
)
def test_a_file_a_frame_and_a_dict_of_costs_agree(model, text, tmp_path):
    X, path = imbalanced(1, 200)[0], tmp_path / "costs.csv"
    path.write_text(text, encoding="utf-8")
    first, *others = (model.decide(X, costs=own)["predicted"] for own in (path, pd.DataFrame(COSTS).T, COSTS))
    assert all((first == one).all() for one in others)
    assert (first != model.predict(X)).any()


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (",a,b\na,0,1\nb,1,0\n", "no row for 'c'"),
        (",a,b,d\na,0,1,1\nb,1,0,1\nc,1,1,1\n", "'d'"),
        (",a,b,c\na,0,1,1\nb,1,0,1\nb,1,0,1\nc,1,1,0\n", "several rows for 'b'"),
        (",a,b,c\na,0,high,1\nb,1,0,1\nc,1,1,0\n", "'high'"),
        (",a,b,c\na,0,,1\nb,1,0,1\nc,1,1,0\n", "'b' for 'a'"),
    ],
)
def test_a_wrong_file_of_costs_names_the_class(model, text, named, tmp_path):
    (path := tmp_path / "costs.csv").write_text(text)
    X, y = imbalanced(1, 90)
    for call in lambda: model.decide(X, costs=path), lambda: mcframe.fit(X, y, costs=path):
        with refused("costs", named):
            call()


def test_a_model_that_is_chosen_by_costs_predicts_as_it_was_scored(tmp_path):
    training, (X, y) = imbalanced(0, 600), imbalanced(1, 600)
    result = mcframe.compare(
        *training, test=(X, y), strategies="max-wins", costs=COSTS, params={"C": 1, "ties": "margin"}
    )
    mcframe.save(result.refit(), tmp_path / "model")
    saved = mcframe.load(tmp_path / "model")
    assert (saved.predict(X) == saved.decide(X, costs=COSTS)["predicted"]).all()
    cost = np.mean([COSTS[a][b] for a, b in zip(y, saved.predict(X), strict=True)])
    assert result.results[0].score == pytest.approx(-cost, rel=0.1)


def test_the_command_writes_what_decide_gives_and_counts_a_rejected_unknown_class_as_right(model, cli, tmp_path):
    X, y = imbalanced(1, 200)
    X.loc[:19, "u"], y[:20] = -15, "z"
    X.assign(label=y).to_csv(tmp_path / "rows.csv", index=False)
    pd.DataFrame(COSTS).T.to_csv(tmp_path / "costs.csv")
    mcframe.save(model, tmp_path / "model")
    flags = (
        "--target",
        "label",
        "--top",
        "2",
        "--coverage",
        "0.9",
        "--reject",
        "0.05",
        "--costs",
        tmp_path / "costs.csv",
    )
    done = cli("predict", tmp_path / "model", tmp_path / "rows.csv", *flags)
    rows, answer = (
        list(csv.DictReader(io.StringIO(done.stdout))),
        model.decide(X, top=2, coverage=0.9, reject=0.05, costs=COSTS),
    )
    assert [row["predicted"] or None for row in rows] == answer["predicted"].tolist()
    assert [tuple(row["set"].split("|")) for row in rows] == answer["set"].tolist()
    assert answer["predicted"][:20].tolist() == [None] * 20
    assert f"accuracy {(20 + np.sum(answer['predicted'] == y)) / 200:.2%} on 200" in done.stderr


def test_a_refit_takes_the_costs_by_name():
    X, y = imbalanced(0, 300)
    own, kept = mcframe.fit(X, y, costs=COSTS, params={"C": 1}), y != "a"
    fewer = clone(own).fit(X[kept], y[kept])
    expected = fewer.decide(X, costs={"b": {"b": 0, "c": 1}, "c": {"b": 20, "c": 0}})["predicted"]
    assert (fewer.predict(X) == expected).all()
    with refused("costs"):
        clone(own).fit(X, np.char.upper(y))


def test_a_classifier_without_probabilities_is_scored_by_the_cost_of_its_labels():
    result = mcframe.compare(
        *imbalanced(0, 300), strategies="ddag", against="sklearn.svm.SVC", costs=COSTS, params={"C": 1}
    )
    assert [row.status for row in result.results] == ["ok", "ok"]


def test_rows_of_low_probability_are_not_counted_as_rejected(model, cli, tmp_path):
    imbalanced(1, 200)[0].to_csv(rows := tmp_path / "rows.csv", index=False)
    mcframe.save(model, path := tmp_path / "model")
    alone, both = (cli("predict", path, rows, "--reject", "0.05", *more) for more in ((), ("--min-probability", "0.9")))
    assert alone.stderr.startswith("Rejected")
    assert alone.stderr in both.stderr
    assert both.stdout.count('""') > alone.stdout.count('""')


def test_unclear_numbers_in_a_file_of_costs_name_the_file(model, tmp_path):
    (path := tmp_path / "costs.csv").write_text(";a;b;c\na;0;1;1\nb;1;0;1\nc;2.000;2.000;0\n")
    with refused("costs", "costs.csv"):
        model.decide(imbalanced(1, 5)[0], costs=path)


def test_a_workbook_of_costs_with_numbers_for_classes(tmp_path):
    X, y = imbalanced(0, 200)
    own, frame = mcframe.fit(X, np.searchsorted(list("abc"), y)), pd.DataFrame(pd.DataFrame(COSTS).T.to_numpy())
    frame.to_excel(tmp_path / "costs.xlsx")
    frame.to_csv(tmp_path / "costs.csv")
    first, *others = (
        own.decide(X, costs=one)["predicted"] for one in (frame, tmp_path / "costs.xlsx", tmp_path / "costs.csv")
    )
    assert all((first == one).all() for one in others)
