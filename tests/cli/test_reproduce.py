import json

import numpy as np
import pytest


@pytest.mark.slow
def test_margin_prints_json_and_writes_a_page_with_its_figures(cli, tmp_path):
    done = cli("reproduce", "margin", "--format", "json", "--out", tmp_path / "new" / "folder")
    assert json.loads(done.stdout)["support_rows"] == [2, 7, 15]
    written = {path.name for path in (tmp_path / "new" / "folder").iterdir()}
    assert written == {"margin.html", "margin-children.png", "margin-ring.png"}


@pytest.mark.slow
def test_the_vowel_protocol_on_a_users_file(cli, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "<b>.csv"
    rows = [f"{k % 3 + rng.normal():.3f},{rng.normal():.3f},{'xyz'[k % 3]}" for k in range(60)]
    path.write_text("\n".join(["a,b,label", *rows]))
    done = cli("reproduce", "vowel", path, "-p", "d=2,6", "-p", "c=0.3", "--out", tmp_path)
    assert "|(x·y + 1)/2|^d" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    page = (tmp_path / "vowel.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;.csv" in page
    assert "<b>" not in page


def test_a_folder_named_after_the_experiment_does_not_hide_its_data(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("reproduce", "vowel", "-p", "c=0.3", "--orders", 10, "--out", "vowel").returncode == 0
    assert (tmp_path / "vowel" / "vowel-tables.png").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["leter"], "did you mean 'letter'"),
        (["margin", "--orders", 5], "takes no --orders"),
        (["iris", "wine"], "takes no DATA"),
        (["iris", "--bandwidth", 0], "bandwidth must be"),
        (["iris", "--splits", 0], "splits must be"),
        (["letter", "-p", "gamma=1"], "choose from C, c, d"),
        (["letter", "-p", "C=1,2"], "one number"),
        (["vowel", "-p", "d=2.5"], "whole number"),
        (["vowel", "-p", "c=0"], "above 0"),
        (["vowel", "--target", "V2"], "your own data"),
        (["theory", "-p", "p=2"], "probability"),
        (["margin", "--out", __file__], "cannot be made"),
    ],
)
def test_wrong_options_are_named(cli, arguments, message):
    done = cli("reproduce", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
