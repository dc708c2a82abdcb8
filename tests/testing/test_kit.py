"""The kit fails what is broken, says why, and passes what is sound."""

from unittest import SkipTest

import numpy as np
import pytest

import broken_components as broken
import mcframe
from installing import installed
from mcframe.testing import check_component, checks_for
from mcframe.testing.kit import RULES


@pytest.fixture(scope="module", autouse=True)
def _announced(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("site"), entry_points={"broken": "broken_components"}):
        yield


def check_named(component, name):
    return next(check for check in checks_for(component) if check.name == name)


def test_every_check_has_a_broken_component():
    assert {check for _, check, _ in broken.BROKEN} == {rule.name for rules in RULES.values() for rule in rules}


@pytest.mark.parametrize(("cls", "name", "words"), broken.BROKEN, ids=[cls.__name__ for cls, *_ in broken.BROKEN])
def test_a_broken_component_fails_with_what_was_expected_what_came_and_the_mend(cls, name, words):
    with pytest.raises(AssertionError) as failure:
        check_named(cls, name)()
    lines = str(failure.value).splitlines()
    assert [line.split()[0] for line in lines[1:] if line[4] != " "] == ["expected:", "came:", "mend:"]
    assert words in " ".join(" ".join(lines).split()).partition("came:")[2]
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("sound", [broken.Bell, broken.Bell(gamma=3), broken.Profiled, "means"], ids=str)
def test_the_sound_components_that_they_derive_from_pass(sound):
    check_component(sound)


def test_a_search_that_reused_stale_machines_would_be_caught(monkeypatch):
    monkeypatch.setattr("mcframe.engine.training.training_set.cache_key", type)
    with pytest.raises(AssertionError, match=r"in a search, gamma=1\.0 gave the model of 0\.5"):
        check_named(broken.Bell, "changed-parameter")()


class Maximin(mcframe.PairwiseStrategy):
    """The class whose worst margin is the largest."""

    def decide(self, matches):
        first, second, margins = matches.play_all()
        worst = np.full((matches.n_classes, matches.n_rows), np.inf)
        np.minimum.at(worst, first, margins)
        np.minimum.at(worst, second, -margins)
        return worst.T


def test_a_rule_that_needs_every_match_to_find_a_minimum_is_lazy_enough():
    check_component(Maximin)


class Intersection(mcframe.Kernel):
    positive_definite = True

    def __call__(self, X, Y):
        return np.minimum(X[:, None], Y).sum(axis=2)


class GuardedIntersection(Intersection):
    def __call__(self, X, Y):
        if min(X.min(), Y.min()) < 0:
            raise mcframe.InputError("This kernel takes histograms.")
        return super().__call__(X, Y)


def test_a_kernel_that_refuses_negative_rows_is_checked_on_others():
    check_component(GuardedIntersection)
    with pytest.raises(AssertionError, match="Intersection failed 1 of"):
        check_component(Intersection)


class Crashing(broken.Bell):
    def __call__(self, X, Y):
        return self.width * X


def test_a_crash_is_told_once_with_the_authors_line():
    with pytest.raises(AssertionError) as failure:
        check_component(Crashing)
    text = " ".join(str(failure.value).split())
    assert text.count("has no attribute 'width'") == 1
    assert f"line {Crashing.__call__.__code__.co_firstlineno + 1} of test_kit.py, in __call__" in text
    assert "likewise: rows-untouched, symmetry" in text


class LinearOnly(broken.OneVsRest):
    def check_kernel(self, kernel):
        if type(kernel).__name__ != "Linear":
            raise mcframe.UnsupportedError("Use linear.")


def test_a_strategy_is_given_a_kernel_that_it_accepts():
    check_named(LinearOnly, "many-classes")()


def test_the_model_file_check_is_skipped_for_a_class_that_is_not_installed():
    with pytest.raises(SkipTest, match="no installed plugin"):
        check_named(broken.Bell, "model-file")()


@pytest.mark.parametrize(("given", "words"), [("rfb", "did you mean 'rbf'"), (int, "not a component")])
def test_what_is_no_component_is_refused(given, words):
    with pytest.raises(mcframe.InputError, match=words):
        checks_for(given)


def test_a_misspelt_optional_member_fails():
    class Misspelt(broken.Bell):
        def searchspace(self, context):
            return {}

    with pytest.raises(AssertionError, match="but search_space is"):
        check_named(Misspelt, "parameters")()


GRAPHS = """
import dataclasses

import numpy as np

import mcframe

@dataclasses.dataclass(frozen=True)
class Graph:
    edges: frozenset

class OfSets(mcframe.Kernel):
    positive_definite = takes_objects = True

    def examples(self):
        return [frozenset((i, j) for i in range(1 + n % 5) for j in range(n % 7)) for n in range(12)]

    def __call__(self, X, Y):
        return np.array([[len(a & b) for b in Y] for a in X], float)

class OfGraphs(OfSets):
    def examples(self):
        return list(map(Graph, super().examples()))

    def __call__(self, X, Y):
        return super().__call__([a.edges for a in X], [b.edges for b in Y])

@mcframe.hookimpl
def mcframe_kernels():
    return {"of-sets": OfSets, "of-graphs": OfGraphs}
"""


def test_a_kernel_on_other_objects_passes_and_is_saved_if_a_file_can_hold_them(tmp_path):
    with installed(tmp_path, {"graph_kernels": GRAPHS}):
        check_component("of-sets")
        check_component("of-graphs")
        check_named("of-sets", "model-file")()
        with pytest.raises(SkipTest, match=r"is of type graph_kernels\.Graph"):
            check_named("of-graphs", "model-file")()
