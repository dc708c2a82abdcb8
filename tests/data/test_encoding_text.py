"""Text as TF-IDF features: against scikit-learn, inside folds, in stored models, and on awkward texts."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

import mcframe
from mcframe.model.encoding.text import TextEncoding, count_terms

TOPICS = {
    "card": "card lost stolen blocked pin",
    "loan": "loan rate interest borrow repay",
    "app": "app login password crash update",
}
FILLERS = ["my", "the", "is", "please", "help"]


def queries(n=90, seed=0, topics=TOPICS, blank=" "):
    rng, labels = np.random.default_rng(seed), list(topics) * (n // len(topics))
    words = [
        [*rng.choice(topics[label].split(), 3), *rng.choice(["my", "the", "is", "please", "help"], 3)]
        for label in labels
    ]
    return pd.DataFrame({"query": [blank.join(rng.permutation(own)) for own in words], "intent": labels})


@pytest.fixture(scope="module")
def model():
    return mcframe.fit(queries()[["query"]], queries().intent)


def test_the_features_are_scikit_learns():
    train, new = queries()["query"].tolist(), queries(9, 1)["query"].tolist()
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    theirs = sparse.hstack([own.fit(train).transform(new) for own in (words, characters)]) / np.sqrt(2)
    ours = sparse.hstack(TextEncoding.fit(0, count_terms(train), 1.0).transform(new))
    assert ours.toarray() == pytest.approx(theirs.toarray())


def test_a_fold_learns_nothing_from_the_counts_of_its_test_rows():
    texts = [*queries(30)["query"], "zebra crossing", "card zebra"]
    counted, train, test = count_terms(texts), np.arange(30), np.arange(30, 32)
    shared = TextEncoding.fit(0, [own.take(train) for own in counted], 1.0)
    alone = TextEncoding.fit(0, count_terms(texts[:30]), 1.0)
    parts = shared.transform(texts[30:], [own.take(test) for own in counted])
    assert sparse.hstack(parts).toarray() == pytest.approx(sparse.hstack(alone.transform(texts[30:])).toarray())


def test_a_stored_model_reads_text_as_it_did(model, tmp_path):
    mcframe.save(model, tmp_path / "model")
    new = queries(30, 2)
    assert np.array_equal(mcframe.load(tmp_path / "model").decision_function(new), model.decision_function(new))
    assert model.score(new, new.intent) == 1


def test_text_joins_numbers_and_categories():
    table, rng = queries(240), np.random.default_rng(0)
    table["amount"], table["shop"] = rng.normal(5000, 1000, 240).round(), rng.choice(["north", "south"], 240)
    labels = table.pop("intent") + np.where(table.amount > 5000, " large", " small")
    (row,) = mcframe.compare(table, labels, text=["query"], strategies="max-wins").results
    assert row.score > 0.9


def test_a_language_without_blanks():
    topics = {
        "天气": "下雨 晴天 气温 刮风 下雪",
        "足球": "进球 球队 比赛 教练 门将",
        "美食": "好吃 餐厅 面条 饺子 厨师",
    }
    table, new = queries(topics=topics, blank=""), queries(30, 1, topics, "")
    assert mcframe.fit(table[["query"]], table.intent, text=["query"]).score(new, new.intent) == 1


def test_empty_texts_and_one_huge_cell(cli, tmp_path):
    table = queries()
    table.loc[0, "query"], table.loc[[4, 5], "query"] = "lost card pin " * 50_000, ""
    table.to_csv(tmp_path / "train.csv", index=False)
    assert cli("fit", tmp_path / "train.csv", "-o", tmp_path / "model").returncode == 0
    predicted = mcframe.load(tmp_path / "model").predict(tmp_path / "train.csv")
    assert (predicted == table.intent).drop([4, 5]).all()


def test_a_column_of_empty_texts_is_refused():
    with pytest.raises(mcframe.InputError, match="empty"):
        mcframe.fit(pd.DataFrame({"query": [""] * 30}), np.arange(30) % 3, text=["query"])


def test_a_file_with_no_word_of_training_gets_a_note(model, cli, tmp_path):
    mcframe.save(model, tmp_path / "model")
    (tmp_path / "new.csv").write_text("query\n" + "где моя карта\n" * 8, "utf-8")
    ran = cli("predict", tmp_path / "model", tmp_path / "new.csv")
    assert ran.returncode == 0
    assert "word" in ran.stderr


def test_with_no_options_the_candidates_are_linear_and_the_heading_says_so(cli, tmp_path):
    queries().to_csv(tmp_path / "train.csv", index=False)
    ran = cli("compare", tmp_path / "train.csv", "--report", tmp_path / "report.html")
    assert "linear-svm" in ran.stdout.partition("candidate")[0]
    assert "one-vs-rest" in ran.stdout
    assert cli("plot", tmp_path / "train.csv", "-s", "max-wins", "-o", tmp_path / "plot.png").returncode == 0
