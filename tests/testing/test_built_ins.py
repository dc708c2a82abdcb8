"""Every built-in component passes the kit."""

from unittest import SkipTest

import pytest

import mcframe
from mcframe.plugin.listing import select
from mcframe.testing import checks_for

ENTRIES = select("mcframe")[0]


def run(component):
    # tests/estimator/test_contract.py runs scikit-learn's checks on every strategy, with nothing excused.
    checks = [check for check in checks_for(component) if check.name != "scikit-learn"]
    assert len(checks) >= (2 if mcframe.Exporter in getattr(component, "__mro__", ()) else 4)
    for check in checks:
        try:
            check()
        except SkipTest as reason:
            pytest.fail(f"{check} was skipped: {reason}")


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: f"{entry.kind}-{entry.name}")
def test_passes(entry):
    run(entry.cls)


@pytest.mark.parametrize("name", ["max-wins", "one-vs-rest"])
def test_passes_with_probabilities(name):
    strategy = mcframe.make(name, probability=True).strategy
    assert "probabilities" in map(str, checks_for(strategy))
    run(strategy)


@pytest.mark.slow
@pytest.mark.parametrize("entry", [one for one in ENTRIES if one.kind == "classifier"], ids=lambda entry: entry.name)
def test_a_classifier_passes_the_checks_of_scikit_learn(entry):
    next(check for check in checks_for(entry.cls) if check.name == "scikit-learn")()
