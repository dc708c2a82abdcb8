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
    assert "mcframe.selection.search.run" in modules
    assert "mcframe.comparison" not in modules


def test_compare_does_not_load_matplotlib(tmp_path):
    modules = loaded_by("import mcframe; mcframe.compare", tmp_path)
    assert "mcframe.comparison.rendering.formats" in modules
    assert "matplotlib" not in modules
