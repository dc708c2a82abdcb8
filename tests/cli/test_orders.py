import json

import pytest


@pytest.mark.slow
def test_letter_gives_the_accuracies_of_the_slides(cli):
    setting = ("--scale", "minmax", "-p", "C=10", "-p", "gamma=0.1", "--orders", 2000)
    study = json.loads(cli("orders", "letter", *setting, "--format", "json").stdout)
    means = {row["strategy"]: 100 * row["mean"] for row in study["results"]}
    assert (means["adag"], means["ddag"]) == pytest.approx((90.83, 90.63), abs=0.05)
    assert (study["test_rows"], study["orders"], study["folds"]) == (4000, 2000, None)


def test_the_table_fits_a_terminal(cli):
    done = cli("orders", "glass", "-p", "C=10", "-p", "gamma=0.5", "-k", "rbf,poly")
    assert done.returncode == 0
    assert "all 720 class orders" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


@pytest.mark.parametrize("wrong", [("--format", "yaml"), ("-s", "parzen"), ("--orders", "-1")])
def test_wrong_options_exit_with_2(cli, wrong):
    done = cli("orders", "iris", *wrong)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("Error: ")
