"""What a command or a function loads, in a fresh interpreter."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def loaded_by(script, folder):
    done = subprocess.run(
        [sys.executable, "-c", f"import sys\n{script}\nprint(*sys.modules)"],
        capture_output=True,
        text=True,
        cwd=folder,
        check=True,
    )
    return done.stdout.splitlines()[-1].split()


def test_fit_predict_and_orders_do_not_load_the_comparison(tmp_path):
    script = """
from mcframe.cli.main import app
open("rows.csv", "w").write("x,class\\n" + "".join(f"{n % 3 + n / 50},{'abc'[n % 3]}\\n" for n in range(30)))
for command in "fit rows.csv -o model -p C=1", "predict model rows.csv", "orders rows.csv -p C=1 -p gamma=1":
    app(command.split(), standalone_mode=False)
"""
    modules = loaded_by(script, tmp_path)
    assert "mcframe.search.run" in modules
    assert "mcframe.comparison" not in modules


def test_compare_does_not_load_matplotlib(tmp_path):
    modules = loaded_by("import mcframe; mcframe.compare", tmp_path)
    assert "mcframe.report.formats" in modules
    assert "matplotlib" not in modules


@pytest.mark.parametrize(
    "rows",
    [
        "x,colour,class\n" + "".join(f"{n % 3 + n / 50},{'rg'[n % 2]},{'abc'[n % 3]}\n" for n in range(30)),
        "".join(f"{n % 3} 1:{n % 3 + n / 50} 3:{n % 2}\n" for n in range(30)),
    ],
    ids=["csv", "libsvm"],
)
def test_predict_and_inspect_do_not_load_scikit_learn(rows, cli, tmp_path):
    (tmp_path / "rows").write_text(rows)
    assert cli("fit", tmp_path / "rows", "-o", tmp_path / "model", "-p", "probability=true").returncode == 0
    script = """
from mcframe.cli.main import app
for command in "predict model rows", "predict model rows --probabilities", "inspect rows":
    app(command.split(), standalone_mode=False)
"""
    modules = loaded_by(script, tmp_path)
    assert "mcframe.engine.prediction.predict" in modules
    assert "sklearn" not in modules
