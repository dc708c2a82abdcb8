import json

import pytest

ROWS = """id,x,soil,kind
1,1.5,clay,oak
2,1.5,clay,oak
3,2.5,sand,oak
4,2.5,sand,elm
5,,sand,oak
6,,sand,oak
7,4.5,clay,
8,-0.5,clay,elm
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "trees.csv").write_text(ROWS)
    return tmp_path / "trees.csv"


def test_json_has_the_counts_and_the_flaws(cli, path):
    facts = json.loads(cli("inspect", path, "--format", "json").stdout)
    expected = {
        "rows": 7,
        "target": "kind",
        "features": ["x", "soil"],
        "ignored": {"id": "identifiers"},
        "classes": {"elm": 2, "oak": 5},
        "rare_classes": ["elm"],
        "categories": {"soil": ["clay", "sand"]},
        "ranges": {"x": [-0.5, 2.5]},
        "missing": {"x": 2},
        "duplicate_rows": 2,
        "conflicting_rows": 2,
    }
    assert {name: facts[name] for name in expected} == expected


def test_the_table_goes_to_stdout_and_the_notes_to_stderr(cli, path):
    done = cli("inspect", path)
    lines = {" ".join(line.split()) for line in done.stdout.splitlines()}
    assert {"label kind", "oak 5 71.4%", "x number 2 -0.5 to 2.5", "id identifiers"} <= lines
    assert "Note: The label is column 'kind'" in done.stderr


def test_flags_override_the_guesses(cli, path):
    flags = ["--target", "soil", "--use", "id", "--ignore", "kind", "--reading", "categorical=x", "--format", "json"]
    facts = json.loads(cli("inspect", path, *flags).stdout)
    assert (facts["target"], facts["features"], list(facts["categories"])) == ("soil", ["id", "x"], ["x"])


def test_a_wide_sparse_file_is_summed_up(cli, path):
    path.write_text("1 1:1 900:2\n2 1:1 900:2\n1 1:1 5:0 900:2\n2 3:1\n")
    output = cli("inspect", path).stdout
    assert all(part in output for part in ("LIBSVM", "1 row with", "3 rows whose", "and 860 more"))


def test_wrong_input_exits_with_2(cli, path):
    done = cli("inspect", path, "--target", "knid")
    assert (done.returncode, done.stdout) == (2, "")
    assert "did you mean 'kind'" in done.stderr
