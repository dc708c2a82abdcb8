"""The recommendation: by default by score, or else the cheapest sound candidate that is not worse than the best."""

import itertools
from dataclasses import replace

import numpy as np

from mcframe.comparison.recommending import recommend, recommend_across
from mcframe.comparison.significance import corrected_t
from mcframe.comparison.verdicts import judge_family, rank
from mcframe.report.records import Baseline, Row, Settings


def row(name, score, values=None, machines=None, seconds=1.0, **fields):
    scores = score + np.random.default_rng(list(name.encode())).permutation([-0.01, -0.005, 0, 0.005, 0.01])
    known = {"kernel_values_per_row": values, "machines_per_row": machines, "predict_seconds": seconds}
    return replace(Row("d", name, name, "rbf", "ok", score=score, scores=list(scores), **known), **fields)


def pairs_of(rows):
    pairs = itertools.combinations(rows, 2)
    tests = {(a.name, b.name): corrected_t(np.subtract(a.scores, b.scores), 1 / 4, 0.01, 100) for a, b in pairs}
    return judge_family(rows[0].dataset, tests)


BY_COST = Settings("accuracy", 0.01, "standard", 1, 3, None, 0, "svm", "smo", {}, {}, prefer="cost")


def choice(*rows, baseline=None):
    return recommend(rows, pairs_of(rows), baseline, BY_COST)


def by_score(*rows):
    """Any gap within the margin counts as shown to be equivalent."""
    pairs = [replace(pair, verdict="equivalent") if abs(pair.difference) < 0.01 else pair for pair in pairs_of(rows)]
    return recommend(rows, pairs, None, replace(BY_COST, prefer="score"))


def test_by_default_a_cheaper_count_does_not_outweigh_the_score():
    assert by_score(row("best", 0.9, 100, 9), row("few", 0.895, 5, 1)).name == "best"


def test_a_practical_tie_goes_to_probabilities_and_then_to_no_order():
    dag, plain = row("dag", 0.9, needs_order=True), row("plain", 0.8995)
    sure = row("sure", 0.899, offers_probabilities=True)
    assert by_score(dag, plain).name == "plain"
    assert "Unlike dag" in by_score(dag, plain).reason
    assert by_score(dag, plain, sure).name == "sure"
    assert "probabilities" in by_score(dag, plain, sure).reason
    assert by_score(dag, replace(sure, score=0.896)).name == "dag"


def test_by_default_timings_have_no_say():
    rows = row("best", 0.9, predict_timings=[0.9] * 3), row("quick", 0.897, predict_timings=[0.1] * 3, seconds=0.1)
    assert by_score(*rows).name == "best"


def test_kernel_values_decide_and_then_machines():
    assert choice(row("best", 0.9, 100, 1), row("few", 0.898, 50, 9), row("bad", 0.5, 1, 1)).name == "few"
    found = choice(row("best", 0.9, 50, 9, seconds=0.1), row("lean", 0.898, 50, 3))
    assert found.name == "lean"
    assert "0.2 points behind" in found.reason


def test_measured_time_decides_against_an_external_classifier():
    ours = row("best", 0.9, 100, 3, seconds=0.1), row("lean", 0.899, 50, 3, seconds=1.0)
    assert choice(*ours, row("tree", 0.898, seconds=0.05, outsider=True)).name == "tree"
    between = choice(*ours, row("tree", 0.898, seconds=0.5, outsider=True))
    assert between.name == "best"
    assert choice(*ours, row("tree", 0.898, seconds=2.0, outsider=True)).name == "lean"


def test_a_candidate_that_is_not_sound_is_neither_recommended_nor_the_yardstick():
    stuck = row("stuck", 0.99, 1, 1, status="not converged")
    assert choice(stuck, row("sound", 0.7, 100, 3)).name == "sound"
    assert choice(stuck) is None


def test_a_large_gap_is_not_recommended_for_want_of_a_verdict():
    best, cheap = row("best", 0.9, 100, 3), row("cheap", 0.8, 1, 1)
    unsettled = [replace(pair, verdict="cannot tell", p_value=0.1) for pair in pairs_of([best, cheap])]
    found = recommend([best, cheap], unsettled, None, BY_COST)
    assert found.name == "best"


def test_a_gap_that_cannot_be_told_comes_with_the_safe_choice():
    best, twin = row("best", 0.9, 100, 3), row("twin", 0.9, 60, 3)
    twin, shaky = (
        replace(twin, scores=best.scores, score=0.8999),
        row("shaky", 0.85, 50, 3, scores=[1, 1, 0.95, 0.7, 0.6]),
    )
    found = choice(best, twin, shaky)
    assert found.name == "shaky"
    assert found.reason.endswith("If the score matters more than the cost, take twin.")
    assert "If the score" not in choice(best, twin).reason


def test_the_reason_says_when_the_baseline_is_not_beaten():
    only = row("a", 0.5, 1, 1)
    assert "one class" in choice(only, baseline=Baseline(0.5, [0.4, 0.6], [])).reason
    assert "one class" not in choice(only, baseline=Baseline(0.1, [0.0, 0.2], ["a"])).reason


def test_few_data_sets_do_not_hide_a_loss_on_one_of_them():
    scores = {"x": (0.9, 0.899, 0.9), "y": (0.9, 0.899, 0.5)}
    sets = [
        [
            row(name, score, values, 1, dataset=dataset)
            for name, score, values in zip("abc", own, (9, 5, 1), strict=True)
        ]
        for dataset, own in scores.items()
    ]
    ranking = rank("abc", np.array(list(scores.values())), 0.01)
    judged = sets[0] + sets[1], pairs_of(sets[0]) + pairs_of(sets[1]), ranking
    assert [recommend_across(*judged, prefer).name for prefer in ("cost", "score")] == ["b", "a"]
