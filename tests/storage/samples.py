"""Small models for the tests. Run as ``python -m storage.samples`` in tests/, it adds the fixtures that are missing.

A fixture is never rewritten: it stands for the files that users hold.
"""

import json
from pathlib import Path

import numpy as np
from scipy import sparse

import mcframe
from mcframe.registry.discovery import registry
from mcframe.selection.candidates import plan_candidates
from mcframe.selection.final import fit_final
from mcframe.selection.splits import EvaluationSettings

FIXTURES = Path(__file__).parent / "fixtures"

_rng = np.random.default_rng(0)
_numbers = np.arange(20) % 4
X = (np.array([[0, 0], [3, 0], [0, 3], [3, 3]])[_numbers] + _rng.normal(size=(20, 2))).round(2)
y = np.array(["01", "1", "NA", "é"])[_numbers]
#: Enough rows for predict to take its single-precision route.
NEW = _rng.uniform(-2, 5, (70, 2)).round(2)


def built_in(kind):
    return sorted({entry.name for entry in registry().entries[kind].values() if entry.distribution == "mcframe"})


def widened(rows):
    return sparse.hstack([sparse.csr_array(rows), sparse.csr_array((len(rows), 300))], "csr")


def rows_for(name, rows):
    """Rows in the form that the sample of this name takes."""
    return rows @ X.T if name == "precomputed" else widened(rows) if name == "sparse" else rows


def estimators():
    """An unfitted estimator for every built-in strategy and kernel, with and without probabilities."""
    named = {name: mcframe.make(name) for name in built_in("strategy")}
    for name in ("max-wins", "one-vs-rest", "ecoc", "crammer-singer"):
        named[f"{name}-probability"] = mcframe.make(name, probability=True)
    named |= {name: mcframe.make(kernel=name) for name in built_in("kernel") if name != "rbf"}
    named["sparse"] = mcframe.make("ddag", order=["NA", "é", "1", "01"], sigma=2, class_weight={"1": 2})
    named["named-parts"] = mcframe.MulticlassClassifier("adag", solver="cvxopt")
    return named


def fitted(name):
    return estimators()[name].fit(rows_for(name, X), y)


def answers(model, rows):
    """All that a model says of these rows, as JSON holds it."""
    methods = ("predict", "decision_function", "predict_proba")
    return {method: getattr(model, method)(rows).tolist() for method in methods if hasattr(model, method)}


def table(rows, labels):
    """The text of a file with an id, a category and a missing cell beside the numbers."""
    colours = ["red", "green", "blue"]
    lines = [
        f"{100 + i},{a},{colours[i % 3]},{'' if i == 2 else b},{label}"
        for i, ((a, b), label) in enumerate(zip(rows, labels, strict=True))
    ]
    return "\n".join(["id,width,colour,height,kind", *lines, ""])


def model_of(path, strategy="max-wins", **params):
    (candidate,) = plan_candidates(strategy, "rbf", "svm", "smo", {"C": 10, "gamma": 0.5} | params, (), None)
    return fit_final(candidate, mcframe.read(path, target="kind", ignore=["id"]), EvaluationSettings())[0]


def _add(stored, model, rows, written):
    if not stored.exists():
        mcframe.save(model, stored)
        stored.with_suffix(".json").write_text(json.dumps({"rows": written, "answers": answers(model, rows)}) + "\n")


if __name__ == "__main__":
    folder = FIXTURES / "format-1"  # Built-in models need nothing of a later format.
    folder.mkdir(parents=True, exist_ok=True)
    for sample in estimators():
        asked = rows_for(sample, NEW[:6])
        _add(folder / f"{sample}.mcframe", fitted(sample), asked, (NEW[:6] if sample == "sparse" else asked).tolist())
    (source := folder / "columns.csv").write_text(table(X, y), encoding="utf-8")
    _add(folder / "columns.mcframe", model_of(source, probability=True), source, source.name)
