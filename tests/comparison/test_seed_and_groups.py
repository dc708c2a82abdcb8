"""Every command hands its seed and its groups to each model that it fits."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import mcframe
from given import dataset
from mcframe_strategies import MaxWins

GROUPS = np.arange(120) // 6
y = np.arange(120) % 3
#: The first feature tells a row's group.
X = np.column_stack([GROUPS, y + np.random.default_rng(0).normal(size=120)])
FIXED = {"C": 1, "gamma": 0.5}

COMMANDS = {
    "compare": lambda data, **options: mcframe.compare(data, folds=2, **options),
    "refit": lambda data, **options: mcframe.compare(data, folds=2, **options).refit(),
    "orders": lambda data, **options: mcframe.orders(data, folds=2, **options),
    "plot": lambda data, **options: mcframe.plot(data, sample=90, **options),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_fit_has_the_seed_and_calibrates_on_whole_groups(command):
    seeds, shared = [], []

    class Watching(MaxWins):
        def fit(self, workspace):
            def measure(trained, batch, labels):
                shared.append(trained & set(batch.X[:, 0]))
                return batch.X

            super().fit(workspace)
            seeds.append(workspace.seed)
            workspace.held_out(lambda part: set(part.X[:, 0]), measure)

    COMMANDS[command](dataset(X, y, GROUPS), strategies=Watching, params=FIXED | {"C": [1, 10]}, seed=7)
    assert set(seeds) == {7}
    assert len(shared) >= 5 * 7
    assert not any(shared)


@pytest.fixture
def path(tmp_path):
    """Eight classes, which ECOC gives a random code, and groups of near copies whose label is noise."""
    rng, groups = np.random.default_rng(0), np.arange(240) // 5
    rows = rng.normal(size=(48, 4))[groups] + rng.normal(0, 0.01, (240, 4))
    lines = (f"{','.join(map(str, row))},g{group},c{group % 8}\n" for row, group in zip(rows, groups, strict=True))
    (tmp_path / "d.csv").write_text("p,q,r,s,who,label\n" + "".join(lines))
    return tmp_path / "d.csv"


@pytest.fixture(params=["fit", "compare"])
def saved(request, cli, path, tmp_path):
    """The estimator that the command saves."""

    def run(*options):
        output = ["-o"] if request.param == "fit" else ["--folds", 2, "--save"]
        ran = cli(request.param, path, "-p", "C=10", "-p", "gamma=1", *options, *output, tmp_path / "m")
        assert ran.returncode == 0, ran.stderr
        return mcframe.load(tmp_path / "m").estimator

    return run


@pytest.mark.parametrize(("options", "drawn"), [(["-s", "ecoc"], "code_"), (["-s", "max-wins"], "calibration_")])
def test_the_seed_draws_the_code_and_the_calibration_folds(saved, options, drawn):
    first, again, other = (getattr(saved(*options, "--ignore", "who", "--seed", n).strategy_, drawn) for n in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest"])
def test_probabilities_are_modest_where_new_groups_cannot_be_predicted(saved, strategy):
    def confidence(*options):
        model = saved("-s", strategy, "-p", "probability=true", *options)
        return model.predict_proba(np.random.default_rng(1).normal(size=(200, 4))).max(axis=1).mean()

    assert (
        confidence("--groups", "who") < 0.25 < confidence("--ignore", "who", "--groups", "none", "--duplicates", "keep")
    )


def test_a_plot_seeds_an_external_classifier():
    def title(seed):
        return mcframe.plot(X, y, strategies=[DummyClassifier(strategy="uniform")], seed=seed).axes[0].get_title()

    guesses = [DummyClassifier(strategy="uniform", random_state=seed).fit(X, y).predict(X) for seed in (0, 1)]
    assert [title(seed).split("\n")[1] for seed in (0, 1)] == [f"{(g != y).sum()} training errors" for g in guesses]
