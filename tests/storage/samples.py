"""Small models for the tests. Run as ``python -m storage.samples`` in tests/, it adds the fixtures that are missing.

A fixture is never rewritten: it stands for the files that users hold.
"""

import json
from pathlib import Path

import numpy as np
from scipy import sparse

import mcframe
from mcframe.plugin.registry import registry
from mcframe.search.candidates import plan_candidates
from mcframe.search.final import fit_final
from mcframe.search.splits import EvaluationSettings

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
    if name == "spectrum":
        return np.array([f"{a:+.1f} {b:+.1f}" for a, b in rows], object)
    return rows @ X.T if name == "precomputed" else widened(rows) if name == "sparse" else rows


def estimators():
    """An unfitted estimator for every built-in strategy and kernel, with and without probabilities."""
    named = {name: mcframe.make(name) for name in built_in("strategy")}
    for name in ("max-wins", "one-vs-rest", "ecoc", "crammer-singer"):
        named[f"{name}-probability"] = mcframe.make(name, probability=True)
    for name in ("max-wins", "ddag", "one-vs-rest", "tree", "kernel-density"):
        named[f"{name}-calibrated"] = mcframe.make(name, probability=True)
    named |= {name: mcframe.make(kernel=name) for name in built_in("kernel") if name != "rbf"}
    named |= {name: mcframe.make(classifier=name) for name in built_in("classifier") if name != "svm"}
    named["sparse"] = mcframe.make("ddag", order=["NA", "é", "1", "01"], sigma=2, class_weight={"1": 2})
    named["named-parts"] = mcframe.MulticlassClassifier("adag", solver="cvxopt")
    return named


def fitted(name):
    return estimators()[name].fit(rows_for(name, X), y)


def answers(model, rows):
    """All that a model says of these rows, as JSON holds it."""
    methods = ("predict", "decision_function", "predict_proba")
    return {method: getattr(model, method)(rows).tolist() for method in methods if hasattr(model, method)}


def decisions(model, rows):
    """What a model decides from its held-out values, and the rows that it finds nearest."""
    found = {name: own.tolist() for name, own in model.decide(rows, coverage=0.95, reject=0.2).items()}
    return (
        json.dumps(found | {"nearest": [round(one["nearest"][-1]["distance"], 2) for one in model.explain(rows)]})
        + "\n"
    )


def table(rows, labels):
    """The text of a file with an id, a category and a missing cell beside the numbers."""
    colours = ["red", "green", "blue"]
    lines = [
        f"{100 + i},{a},{colours[i % 3]},{'' if i == 2 else b},{label}"
        for i, ((a, b), label) in enumerate(zip(rows, labels, strict=True))
    ]
    return "\n".join(["id,width,colour,height,kind", *lines, ""])


def rich_table(rows, labels):
    """The text of a file with an amount, a date and a text beside a plain number."""
    lines = [
        f"{a} kg,{b},{13 + i % 15}/{1 + i % 12}/{2020 + i % 3} {i % 24}:30,{'wide' if a > 1.5 else 'slim'} box,{label}"
        for i, ((a, b), label) in enumerate(zip(rows, labels, strict=True))
    ]
    return "\n".join(["weight,height,sent,remark,kind", *lines, ""])


def model_of(path, strategy="max-wins", **params):
    (candidate,) = plan_candidates(strategy, "rbf", "svm", "smo", {"C": 10, "gamma": 0.5} | params, (), None)
    return fit_final(candidate, mcframe.read(path, target="kind", ignore=["id"]), EvaluationSettings())[0]


def format_of(path):
    with np.load(path) as file:
        return json.loads(file["header.json"])["format"]


def _add(name, model, rows, written):
    """Save a model in the folder of its format, unless some folder has one of that name."""
    if any(FIXTURES.glob(f"*/{name}.mcframe")):
        return
    mcframe.save(model, new := FIXTURES / f"{name}.mcframe")
    stored = new.rename(FIXTURES / f"format-{format_of(new)}" / new.name)
    stored.with_suffix(".json").write_text(json.dumps({"rows": written, "answers": answers(model, rows)}) + "\n")


if __name__ == "__main__":
    for sample in estimators():
        asked = rows_for(sample, NEW[:6])
        _add(sample, fitted(sample), asked, (NEW[:6] if sample == "sparse" else asked).tolist())
    _add("svc", mcframe.SVC(C=10).fit(X, y), NEW[:6], NEW[:6].tolist())
    mcframe.export(mcframe.SVC(C=10).fit(X, _numbers), foreign := FIXTURES / "foreign.model")
    _add("from-libsvm", mcframe.load(foreign), NEW[:6], NEW[:6].tolist())
    foreign.unlink()
    for sample, reading, scale in (
        ("text-and-dates", {"text": ["remark"], "use": ["sent"]}, "robust"),
        ("learned-metric", {"ignore": ["remark", "sent"]}, "learned"),
    ):
        if not (later := FIXTURES / "format-2" / f"{sample}.csv").exists():
            later.write_text(rich_table(np.vstack([X, NEW]), [*y, *np.resize(y, len(NEW))]), encoding="utf-8")
            data = mcframe.read(later, target="kind", **reading)
            model = mcframe.fit(data, scale=scale, params={"C": 10})
            later.write_text(rich_table(NEW[:6] + 0.1, y[:6]), encoding="utf-8")
            _add(sample, model, later, later.name)
    if not (later := FIXTURES / "format-3" / "default.csv").exists():
        rows = np.vstack([X, NEW])
        later.write_text(table(rows, y[2 * (rows[:, 1] > 1.5) + (rows[:, 0] > 1.5)]), encoding="utf-8")
        model = mcframe.fit(later, target="kind")
        later.write_text(table(NEW[:6] + 0.1, y[:6]), encoding="utf-8")
        _add("default", model, later, later.name)
    if not (later := FIXTURES / "format-3" / "helpful-columns.csv").exists():
        days, words = np.arange(19_000, 19_280), _rng.integers(2, size=280)
        lines = [
            f"{86_400 * day},{('slim', 'wide')[word]} box {day},{_rng.normal():.2f},{y[word + 2 * (day % 7 > 3)]}"
            for day, word in zip(days, words, strict=True)
        ]
        later.write_text("\n".join(["timestamp,remark,height,kind", *lines, ""]), encoding="utf-8")
        model = mcframe.fit(later, target="kind")
        assert model.encoding.cycle_days.size
        assert model.encoding.texts[0].scores is not None
        later.write_text("\n".join(["timestamp,remark,height,kind", *lines[:7], ""]), encoding="utf-8")
        _add("helpful-columns", model, later, later.name)
    if not (later := FIXTURES / "format-4" / "service.csv").exists():
        kinds = _rng.integers(3, size=60)
        lines = [f"{' '.join(_rng.choice(['a', 'box', ('slim', 'wide', 'tall')[k]], 4))},{y[k]}" for k in kinds]
        later.parent.mkdir(exist_ok=True)
        later.write_text("\n".join(["remark,kind", *lines, ""]), encoding="utf-8")
        costs = {a: {b: (a != b) * (1 + 4 * (a == y[0])) for b in y[:3]} for a in y[:3]}
        model = mcframe.fit(later, target="kind", text=["remark"], costs=costs)
        _add("service", model, later, later.name)
        later.with_name("service-decisions.txt").write_text(decisions(model, later), encoding="utf-8")
