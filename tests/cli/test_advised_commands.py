"""A command that mcframe advises works when it is typed."""

import re
import shlex

import pytest

import mcframe


def follow(cli, text):
    command = re.search(r"mcframe fit .*?-o \S+", text.replace("\\\n", ""))[0]
    ran = cli(*shlex.split(command)[1:])
    assert ran.returncode == 0, (command, ran.stderr)
    return mcframe.load(shlex.split(command)[-1])


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-s adag,ddag -k rbf,poly -p C=1,10 -p gamma=0.25 --scale robust",
        "-s max-wins --classifier reduced-svm -p vectors=6,12",
        "-s one-vs-rest --classifier linear-svm --metric macro-f1 --ignore 1",
        "-s parzen,best-subset -p vectors=9",
    ],
)
def test_the_command_under_the_recommendation_saves_that_model(options, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = cli("compare", "iris", "--folds", "3", *options.split()).stdout
    model = follow(cli, printed)
    assert model.score("iris", mcframe.read("iris").y) > 0.9
    assert hasattr(model, "predict_proba")
