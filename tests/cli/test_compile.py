"""After `mcframe compile`, other jobs find all their code in the cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from mcframe.cli import precompile

JOBS = """
import mcframe, numpy as np, scipy.sparse, sklearn.datasets
from mcframe.runtime.jit import has_compiled
mcframe.compare("vehicle", kernels=["rbf", "poly"], strategies=["ddag", "one-vs-rest", "crammer-singer"], folds=2)
mcframe.compare("digits", folds=2, n_jobs=1)
mcframe.orders("glass", orders=100)
letter = mcframe.read("letter")
for strategy in "lazy-wins", "one-vs-rest", "scatter":
    mcframe.make(strategy).fit(letter.X[:7000], letter.y[:7000]).predict(letter.X)
X, y = sklearn.datasets.load_digits(return_X_y=True)
X = scipy.sparse.csr_array(np.tile(X * (X > 14), 8))
mcframe.make("adag", kernel="linear").fit(X, y).predict(X)
X, y = sklearn.datasets.make_classification(9000, 300, n_informative=20, n_classes=6, random_state=0)
for rows in X, X.round():
    mcframe.make().fit(rows, y).predict(rows)
print(has_compiled())
"""


@pytest.mark.slow
def test_nothing_is_left_to_compile(tmp_path):
    # An empty cache that the caller names is filled, which spares later tests the same compiling.
    named = os.environ.get("NUMBA_CACHE_DIR")
    cache = named if named and not any(Path(named).rglob("*.nb?")) else str(tmp_path)

    def run(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, check=True)

    done = run("-m", "mcframe", "compile")
    assert done.stdout.startswith("Compiled in")
    assert "is compiling" not in done.stderr
    assert run("-c", JOBS).stdout == "False\n"


def test_a_component_that_fails_is_named_and_stops_no_other(cli, monkeypatch):
    ran = []
    monkeypatch.setattr(precompile, "_jobs", lambda: [("The kernel odd", lambda: 1 / 0), ("B", lambda: ran.append(1))])
    done = cli("compile")
    assert (done.returncode, ran) == (1, [1])
    assert "The kernel odd failed" in done.stderr


def test_it_refuses_where_nothing_could_be_kept(cli, monkeypatch):
    monkeypatch.setattr("mcframe.runtime.jit.keeps_code", lambda: False)
    done = cli("compile")
    assert done.returncode == 2
    assert "NUMBA_CACHE_DIR" in done.stderr
