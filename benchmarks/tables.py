"""The default model beside default LightGBM, CatBoost and a forest, on the same folds of real tables.

Set TABLES to a folder of ``*.csv.gz`` files, each with its label in the column ``class``. Every fit has one thread.
CatBoost takes some minutes a table, so its predictions are kept in the folder of downloads for the next run.
"""

import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import mcframe
from benchmarks.measure import print_head, print_row, skipped_if_missing

FOLDS = 3
#: CatBoost stops adding trees after so long. With many classes and categories, all of them take over 20 minutes.
CATBOOST_SECONDS = 120
SPOILT = ("wild cells", "skew", "noise columns")
_kept = joblib.Memory(Path(__file__).parent / "downloads", verbose=0)


def dealt(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Return each row's fold. Equal rows are one group, and the shuffled groups of each class are dealt in turn."""
    groups = X.groupby(list(X), dropna=False, sort=False).ngroup().to_numpy()
    classes = y[np.unique(groups, return_index=True)[1]]
    order = np.random.default_rng(0).permutation(classes.size)
    return (np.argsort(order[np.argsort(classes[order], kind="stable")]) % FOLDS)[groups]


def spoilt(X: pd.DataFrame, how: str) -> pd.DataFrame:
    """Make one number in 100 wild, or every column log-normal, or add two shuffled copies of each."""
    random, columns = np.random.default_rng(1), dict(X.items())
    for name in X.select_dtypes("number"):
        x = X[name].to_numpy(float)
        if how == "wild cells":
            is_wild = random.random(x.size) < 0.01
            columns[name] = np.where(is_wild, np.where(random.random(x.size) < 0.5, 999_999, 1000 * x), x)
        elif how == "skew":
            columns[name] = np.exp(2 * ((x - np.nanmean(x)) / (np.nanstd(x) or 1)).clip(-20, 20))
        else:
            columns[f"{name}_a"], columns[f"{name}_b"] = random.permutation(x), random.permutation(x)
    return pd.DataFrame(columns)


def _timed(fit: Callable[[], Any], rows: Any) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the classes, their probabilities at the rows, and the CPU seconds of the fit."""
    began = time.process_time()
    model = fit()
    seconds = time.process_time() - began
    return model.classes_, model.predict_proba(rows), seconds


def _mcframe(X: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> Any:
    return _timed(lambda: mcframe.fit(X[train], y[train], n_jobs=1).set_params(trust_columns=True), X[~train])


def _lightgbm(X: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> Any:
    from lightgbm import LGBMClassifier

    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")).set_axis(range(X.shape[1]), axis=1)
    return _timed(lambda: LGBMClassifier(n_jobs=1, verbose=-1).fit(X[train], y[train]), X[~train])


@_kept.cache
def _catboost(X: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> Any:
    from catboost import CatBoostClassifier

    words = list(X.select_dtypes(exclude="number"))
    X = X.astype(dict.fromkeys(words, object)).fillna(dict.fromkeys(words, "")).astype(dict.fromkeys(words, str))
    model = CatBoostClassifier(thread_count=1, verbose=0, allow_writing_files=False, cat_features=words)
    deadline = time.process_time() + CATBOOST_SECONDS
    limit = SimpleNamespace(after_iteration=lambda info: time.process_time() < deadline)
    return _timed(lambda: model.fit(X[train], y[train], callbacks=[limit]), X[~train])


def _forest(X: pd.DataFrame, y: np.ndarray, train: np.ndarray) -> Any:
    rows = pd.get_dummies(X).to_numpy(float)
    return _timed(lambda: RandomForestClassifier(random_state=0).fit(rows[train], y[train]), rows[~train])


METHODS = {"mcframe": _mcframe, "LightGBM": _lightgbm, "CatBoost": _catboost, "forest": _forest}


def scores(path: Path, method: str, how: str = "") -> tuple[float, float, float]:
    """Return the accuracy in percent and the log loss of all held-out rows, and the median CPU seconds of a fit."""
    X = pd.read_csv(path, keep_default_na=False, na_values=[""])
    y = np.unique(X.pop("class").to_numpy(str), return_inverse=True)[1]
    folds, chances, seconds = dealt(X, y), np.zeros((y.size, y.max() + 1)), []
    X = spoilt(X, how) if how else X
    with warnings.catch_warnings(action="ignore"):
        for fold in range(FOLDS):
            classes, found, own = METHODS[method](X, y, folds != fold)
            chances[np.ix_(folds == fold, classes)] = found
            seconds.append(own)
    right = chances[np.arange(y.size), y]
    return 100 * np.mean(chances.argmax(axis=1) == y), -np.log(right.clip(1e-6)).mean(), np.median(seconds)


def main() -> None:
    """Print the means over the tables, plain and spoilt."""
    paths = sorted(Path(os.environ.get("TABLES", "tables")).glob("*.csv.gz"))
    with skipped_if_missing("tables"):
        if not paths:
            raise FileNotFoundError("Set TABLES to a folder of tables.")
        for method in "mcframe", "LightGBM":  # The first call loads code.
            scores(paths[-1], method)
        found = np.array([[scores(path, method) for method in METHODS] for path in paths])
        print_head(f"{len(paths)} tables", "accuracy %", "log loss", "best on", "median CPU s a fit")
        wins = (found[:, :, 0] == found[:, :, 0].max(axis=1, keepdims=True)).sum(axis=0)
        for method, own, count in zip(METHODS, found.transpose(1, 2, 0), wins, strict=True):
            print_row(method, f"{own[0].mean():.1f}", f"{own[1].mean():.3f}", count, f"{np.median(own[2]):.2f}")
        print(f"\nCatBoost was stopped early on {np.sum(found[:, 2, 2] >= CATBOOST_SECONDS)} of the tables.\n")
        print_head("accuracy %, with", "mcframe", "forest")
        for how in SPOILT:
            means = (np.mean([scores(path, method, how)[0] for path in paths]) for method in ("mcframe", "forest"))
            print_row(how, *(f"{mean:.1f}" for mean in means))


if __name__ == "__main__":
    main()
