"""How far the recommendation is from the best score over 20 seeds, and whether its claims of speed hold."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_times, print_head, print_row
from mcframe.data.dataset import Dataset

SETS, SEEDS = ("iris", "wine", "glass", "vowel", "vehicle", "digits", "letter"), range(20)


def _cases() -> Iterator[tuple[str, Dataset, dict[str, Any]]]:
    """Yield each case's name, data and options. The last has rules of unlike speed, so there are claims to check."""
    for name in SETS:
        yield name, mcframe.read(name), {}
    drawn = datasets.gaussians(6000, 16, 100)
    yield "100 drawn classes", Dataset.of(drawn.X, drawn.y), {"strategies": ["max-wins", "adag"], "margin": 0.02}


def _speed_claim_holds(result: mcframe.Result, data: Dataset, rival: str) -> bool:
    """Refit both candidates, and time them again on a fifth of the rows, which is the size of a fold."""
    rows = data.X[::5]
    own, theirs = best_times([partial(result.refit(name).predict, rows) for name in (None, rival)], 1)
    return theirs >= 1.5 * own


def main() -> None:
    """Print the table."""
    headings = "mean points behind the best", "most", 'said "faster"', "held when timed again", "most often"
    print_head("data", *headings)
    for case, data, options in _cases():
        gaps, held, names = [], [], Counter[str]()
        for seed in SEEDS:
            with warnings.catch_warnings(action="ignore"):
                result = mcframe.compare(data, seed=seed, **options)
                assert result.recommendation is not None
                if claim := re.search(r"faster than (\S+)\.", result.recommendation.reason):
                    held.append(_speed_claim_holds(result, data, claim[1]))
            scores = {row.name: 100 * (row.score or 0) for row in result.results}
            gaps.append(max(scores.values()) - scores[result.recommendation.name])
            names[result.recommendation.name] += 1
        commonest = "`{}`, {} times".format(*names.most_common(1)[0])
        print_row(case, f"{np.mean(gaps):.2f}", f"{max(gaps):.2f}", len(held), sum(held), commonest)


if __name__ == "__main__":
    main()
