import csv
import io
import weakref

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import mcframe
from mcframe.model import model_columns as stream
from storage.samples import NEW, X, model_of, table, y

pytestmark = pytest.mark.filterwarnings("ignore:Missing cells")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "train.csv").write_text(table(X, y), encoding="utf-8")
    mcframe.save(model_of(folder / "train.csv", probability=True), folder / "model")
    mcframe.save(model_of(folder / "train.csv", "adag", probability=False), folder / "adag")
    return folder


@pytest.fixture
def predict(cli, trained, tmp_path):
    def run(text, *arguments, model="model"):
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        return cli("predict", trained / model, tmp_path / "new.csv", *arguments)

    return run


def cells(text):
    return list(csv.reader(io.StringIO(text)))


def test_rows_come_out_in_order_with_ids_and_labels_as_written(predict):
    done = predict('height,id,colour,width\n0,007,red,0\n0,"a,b",red,3\n3,,red,0\n3,1.50,red,3\n', "--keep", "id")
    assert done.stdout == 'id,predicted\n007,01\n"a,b",1\n,NA\n1.50,é\n'
    assert (done.returncode, done.stderr) == (0, "")


def test_probabilities_are_exact_and_agree_with_the_prediction(predict, trained, tmp_path):
    text = table(NEW, np.resize(y, len(NEW)))
    header, *rows = cells(predict(text, "--probabilities").stdout)
    assert header == ["predicted", "probability_01", "probability_1", "probability_NA", "probability_é"]
    expected = mcframe.load(trained / "model").predict_proba(tmp_path / "new.csv")
    assert [[float(cell) for cell in row[1:]] for row in rows] == expected.tolist()
    assert [row[:1] for row in rows] == cells(predict(text).stdout)[1:]


@pytest.mark.filterwarnings("ignore:y_pred contains")
@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("accuracy", metrics.accuracy_score),
        ("balanced-accuracy", metrics.balanced_accuracy_score),
        ("macro-f1", lambda truth, predicted: metrics.f1_score(truth, predicted, average="macro")),
        ("mcc", metrics.matthews_corrcoef),
    ],
)
def test_the_score_is_scikit_learns_over_the_labelled_rows(predict, metric, peer):
    labels = ["", "", "stranger", "other", "01", *y[5:]]
    done = predict(table(X, labels), "--metric", metric)
    predicted = [row[0] for row in cells(done.stdout)[1:]]
    score = peer(labels[2:], predicted[2:])
    assert len(predicted) == 20
    assert f"{metric} {format(score, '.4f' if metric == 'mcc' else '.2%')} on 18 labelled rows" in done.stderr
    assert "('stranger', 'other') count as errors, in 2 of 18 rows" in done.stderr


def test_labels_may_be_under_another_name(predict):
    text = table(X, y).replace("kind", "truth")
    assert "Score" not in predict(text).stderr
    assert "on 20 labelled rows" in predict(text, "--target", "truth").stderr


def test_an_unseen_category_is_a_note(predict):
    done = predict("width,colour,height\n3,mauve,3\n")
    assert (done.returncode, done.stdout) == (0, "predicted\né\n")
    assert "mauve" in done.stderr


def test_a_file_of_no_rows_gives_only_the_header(predict):
    done = predict("width,colour,height\n")
    assert (done.returncode, done.stdout) == (0, "predicted\n")


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("width,colour\n1,red\n", [], "height"),
        ("width,colour,height\n1,red,2\n1,red,tall\n", [], "tall"),
        ("width,colour,height\n1,red,2\n", ["--keep", "id"], "'id'"),
        ("width,colour,height\n1,red,2\n", ["--target", "truth"], "'truth'"),
        ("width,colour,height\n1,red,2\n", ["--metric", "neg_log_loss"], "Unknown metric"),
        ("width,colour,height,predicted\n1,red,2,a\n", ["--keep", "predicted"], "its own column"),
    ],
)
def test_wrong_input_is_named_and_leaves_no_output(predict, tmp_path, text, arguments, cause):
    done = predict(text, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    (tmp_path / "out.csv").write_text("earlier")
    assert predict(text, *arguments, "-o", tmp_path / "out.csv").returncode == 2
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_the_output_goes_to_a_file_but_never_over_an_input(predict, tmp_path):
    text = table(X, y)
    assert predict(text, "-o", tmp_path / "out.csv").stdout == ""
    assert (tmp_path / "out.csv").read_text(encoding="utf-8") == predict(text).stdout
    assert "would replace" in predict(text, "-o", tmp_path / "new.csv").stderr


def test_a_model_without_probabilities_says_how_to_get_them(predict):
    done = predict(table(X, y), "--probabilities", model="adag")
    assert done.returncode == 2
    assert "mcframe fit -s adag" in done.stderr


def test_an_estimator_saved_from_python_reads_by_name_or_by_position(predict, tmp_path):
    numbers = np.arange(20) % 4
    mcframe.save(mcframe.make().fit(pd.DataFrame(X, columns=["a", "b"]), numbers), tmp_path / "named")
    done = predict("b,a,truth\n0,3,1.0\n3,0,2\n", "--target", "truth", model=tmp_path / "named")
    assert (done.stdout, done.stderr) == ("predicted\n1\n2\n", "Score: accuracy 100.00% on 2 labelled rows\n")
    mcframe.save(mcframe.make().fit(X, numbers), tmp_path / "plain")
    for header in ("", "p,q\n"):
        assert predict(f"{header}3,0\n0,3\n", model=tmp_path / "plain").stdout == "predicted\n1\n2\n"


def test_each_chunk_is_written_and_let_go_while_the_rest_is_unread(predict, monkeypatch, capsys):
    given, lines, real = [], [], stream.stream

    def thrice(*arguments, **options):
        for chunk in (next(real(*arguments, **options)) for _ in range(3)):
            lines.append(capsys.readouterr().out.count("\n"))
            assert not any(earlier() is not None for earlier in given[:-1])
            given.append(weakref.ref(chunk.X))
            yield chunk

    monkeypatch.setattr(stream, "stream", thrice)
    done = predict(table(X, y))
    assert "on 60 labelled rows" in done.stderr
    assert (lines, done.stdout.count("\n")) == ([0, 21, 20], 20)


def test_wide_libsvm_rows_go_from_fit_to_predict(cli, tmp_path):
    (tmp_path / "train").write_text("".join(f"{c} {1000 * c}:1 {9000 + i}:0.1\n" for i, c in enumerate([1, 2, 3] * 4)))
    (tmp_path / "new").write_text("3 3000:1\n1 1000:1\n1 2000:1\n")
    assert cli("fit", tmp_path / "train", "-o", tmp_path / "m", "-k", "linear", "--scale", "none").returncode == 0
    done = cli("predict", tmp_path / "m", tmp_path / "new")
    assert done.stdout == "predicted\n3\n1\n2\n"
    assert "66.67% on 3 labelled rows" in done.stderr


def test_a_changed_unit_an_empty_column_and_a_renamed_one_are_named(cli, tmp_path):
    rows = [(0.1 + 0.2 * (i % 2) + i / 1000, i * 7 % 5 + 0.5, "ab"[i % 2]) for i in range(30)]
    train, new, model = tmp_path / "train.csv", tmp_path / "new.csv", tmp_path / "model"
    train.write_text("share,size (m),class\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    fitted = cli("fit", train, "-o", model, "-p", "C=1", "-p", "gamma=1", "-p", "class_weight=a:1,b:2.5")
    assert fitted.returncode == 0
    assert mcframe.load(model).estimator.class_weight == {"a": 1, "b": 2.5}
    assert "Note" not in cli("predict", model, train).stderr
    new.write_text("share,size (m)\n" + "".join(f"{100 * a},\n" for a, _, _ in rows))
    done = cli("predict", model, new)
    assert (done.returncode, done.stdout) == (2, "")
    assert "values of 'share' are far larger" in done.stderr
    assert "30 of 30 rows (100%): 'size (m)'" in cli("predict", model, new, "--trust-columns").stderr
    new.write_text("share,size (cm)\n0.1,2\n")
    assert "rename 'size (cm)'" in cli("predict", model, new).stderr
    assert "plain CSV" in cli("predict", model, train, "-o", tmp_path / "out.xlsx").stderr


def test_a_formula_is_guarded_in_labels_kept_cells_and_the_header_unless_raw(cli, tmp_path):
    labels, kept = ['=HYPERLINK("x")', "+", "-", "-1"], ["@SUM(A1)", "-2.5", "+cmd|x", "-"]
    mcframe.save(mcframe.make("adag").fit(pd.DataFrame({"x": range(8)}), np.repeat(labels, 2)), tmp_path / "model")
    pd.DataFrame({"x": [0, 2, 4, 7], "=id": kept}).to_csv(tmp_path / "new.csv", index=False)
    arguments = ("predict", tmp_path / "model", tmp_path / "new.csv", "--keep", "=id")
    assert cells(cli(*arguments).stdout) == [
        ["'=id", "predicted"],
        ["'@SUM(A1)", '\'=HYPERLINK("x")'],
        ["-2.5", "+"],
        ["'+cmd|x", "-"],
        ["-", "-1"],
    ]
    assert cells(cli(*arguments, "--raw").stdout) == [["=id", "predicted"], *map(list, zip(kept, labels, strict=True))]


@pytest.mark.parametrize("flags", [(), ("--raw",)])
def test_a_lone_carriage_return_splits_no_row(cli, tmp_path, flags):
    mcframe.save(mcframe.make("adag").fit([[0], [1], [5], [6]], ["a\rb", "a\rb", "c", "c"]), tmp_path / "model")
    (tmp_path / "new.csv").write_text("0\n6\n")
    cli("predict", tmp_path / "model", tmp_path / "new.csv", "-o", tmp_path / "out.csv", *flags)
    assert (tmp_path / "out.csv").read_bytes() == b'predicted\n"a\rb"\nc\n'
