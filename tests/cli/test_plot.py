import pytest


def test_the_figure_says_which_dimensions_it_shows_and_what_is_left_out(cli, tmp_path):
    done = cli("plot", "wine", "-k", "linear", "-p", "C=1", "--features", "alcohol,hue", "-o", tmp_path / "wine.svg")
    assert done.returncode == 0
    assert "kernel-density is left out" in done.stderr
    assert "two of its 13 features" in (tmp_path / "wine.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "message"), [("figure.txt", "end it in .png"), ("absent/a.png", "no folder")])
def test_a_path_that_cannot_be_written_is_refused(cli, tmp_path, name, message):
    done = cli("plot", "iris", "-o", tmp_path / name)
    assert done.returncode == 2
    assert message in done.stderr
