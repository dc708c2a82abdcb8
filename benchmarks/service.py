"""The likeliest three, sets and rejections on CLINC150, by Larson and others (2019), from github.com/clinc/oos-eval.

Set CLINC150 to a folder with the files ``clinc150-train``, ``-test`` and ``-oos`` (.csv.gz), of text and intent.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import mcframe
from benchmarks import banking
from benchmarks.measure import best_time, print_head, print_row, skipped_if_missing

#: MAPIE calibrates on so many of the test queries, and is measured on the others.
CALIBRATING = 2000


def _print_row(name: str, rows: list[np.ndarray], labels: list[np.ndarray]) -> None:
    from mapie.classification import SplitConformalClassifier

    model, (test, truth) = mcframe.fit(rows[0], labels[0]), (rows[1], labels[1])
    known, unknown = (model.decide(own, top=3, coverage=0.95, reject=0.05) for own in rows[1:])
    first, rest = np.split(np.random.default_rng(0).permutation(truth.size), [CALIBRATING])
    peer = SplitConformalClassifier(model, confidence_level=0.95, prefit=True).conformalize(test[first], truth[first])
    covered = np.mean([label in own for label, own in zip(truth, known["set"], strict=True)])
    calls = lambda: model.decide(test, top=3, coverage=0.95, reject=0.05), lambda: model.predict_proba(test)
    print_row(
        name,
        f"{sum(np.mean(known[f'top_{k}'] == truth) for k in (1, 2, 3)):.1%}",
        f"{covered:.1%}",
        f"{np.mean(list(map(len, known['set']))):.2f} / {peer.predict_set(test[rest])[1].sum(axis=1).mean():.2f}",
        *(f"{np.mean([label is None for label in own['predicted']]):.1%}" for own in (known, unknown)),
        f"{best_time(calls[0], 0) / best_time(calls[1], 0):.1f}",
        f"{1e3 * best_time(lambda: model.explain(test[:1]), 0.2):.0f}",
    )


def main() -> None:
    """Print the table."""
    with skipped_if_missing("CLINC150"), warnings.catch_warnings(action="ignore"):
        folder = Path(os.environ.get("CLINC150", "clinc150"))
        parts = [pd.read_csv(folder / f"clinc150-{part}.csv.gz") for part in ("train", "test", "oos")]
        labels = [part.intent.to_numpy(str) for part in parts]
        sets = "`--coverage 0.95` covers", "mean set: ours / MAPIE's"
        print_head(
            "rows",
            "top three",
            *sets,
            "`--reject 0.05` loses",
            "and catches",
            "`decide`, in `predict_proba`s",
            "`explain` ms",
        )
        _print_row("text", [part[["text"]].to_numpy(object) for part in parts], labels)
        _print_row("MiniLM embeddings", [banking.embed(part.text.tolist()) for part in parts], labels)
