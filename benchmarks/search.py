"""The default search against a scaled SVC that is searched in powers of ten, on the same folds.

python -m benchmarks.search [NAME ...] [--seed N]
"""

import argparse
import time
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mcframe
from mcframe.search.splits import EvaluationSettings, SplitDataset, split_dataset

NAMES = ("iris", "wine", "glass", "vowel", "vehicle", "digits", "letter")


def searched_svc(dataset: SplitDataset, evaluation: EvaluationSettings) -> float:
    """The mean accuracy of an SVC with C from 0.1 to 1000 and gamma from 0.01 to 10 times its default."""
    X, y, scores = dataset.data.X, dataset.labels, []
    for split in dataset.splits:
        default = 1 / (X.shape[1] * StandardScaler().fit_transform(X[split.train]).var())
        grid = {"svc__C": np.logspace(-1, 3, 5), "svc__gamma": default * np.logspace(-2, 1, 4)}
        inner = [
            (np.searchsorted(split.train, fold.train), np.searchsorted(split.train, fold.test))
            for fold in dataset.folds_of(split.train, evaluation.inner_folds, 1, evaluation.seed)[0]
        ]
        workers = -1 if split.train.size > 1000 else 1  # Starting processes takes longer than a small search.
        search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=inner, n_jobs=workers)
        scores.append(search.fit(X[split.train], y[split.train]).score(X[split.test], y[split.test]))
    return float(np.mean(scores))


def main(names: Sequence[str] = NAMES, seed: int = 0) -> None:
    """Print one row per data set."""
    mcframe.compare("iris", kernels="rbf", folds=2)  # Compiled code loads outside the timing.
    print("| data | best strategy | its accuracy % | searched SVC % | points ahead | all strategies s | SVC s |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in names:
        data, evaluation, began = mcframe.read(name), EvaluationSettings(seed=seed), time.perf_counter()
        result = mcframe.compare(data, kernels="rbf", seed=seed)
        between = time.perf_counter()
        theirs = searched_svc(split_dataset(data, evaluation), evaluation)
        best = next(row for row in result.results if row.name == result.datasets[0].best)
        ours = best.score or 0.0
        print(
            f"| {name} | {best.name} | {100 * ours:.2f} | {100 * theirs:.2f} | {100 * (ours - theirs):+z.2f} "
            f"| {between - began:.1f} | {time.perf_counter() - between:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
