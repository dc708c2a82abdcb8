"""scikit-learn's own tests of its SVMs, run where they are installed, with our two classes in place of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

SWAP = """
import mcframe, sklearn.svm
sklearn.svm.SVC, sklearn.svm.NuSVC = mcframe.SVC, mcframe.NuSVC
"""
#: These set or read a private attribute.
PRIVATE = {"test_tweak_params", "test_gamma_scale", "test_svc_raises_error_internal_representation"}
#: scikit-learn has since changed these. One wanted another wording, and one compared rounding noise with no tolerance.
OUTDATED = {"test_negative_sample_weights_mask_all_samples", "test_unsorted_indices"}


@pytest.mark.slow
def test_only_the_tests_of_its_private_side_fail(tmp_path):
    (tmp_path / "swap.py").write_text(SWAP)
    modules = [f"sklearn.svm.tests.test_{name}" for name in ("svm", "sparse")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "swap", "-p", "no:cacheprovider", "--pyargs", *modules]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    report = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    failed = set(re.findall(r"^(?:FAILED|ERROR) \S*?::(\w+)", report, re.MULTILINE))
    is_older = tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9)
    assert (failed - OUTDATED if is_older else failed) == PRIVATE, report
    assert int(re.search(r"(\d+) passed", report)[1]) > 150
    page = (Path(__file__).parents[2] / "docs" / "migrating.md").read_text("utf-8")
    assert all(name in page for name in PRIVATE)
