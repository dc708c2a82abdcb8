"""How far the recommendation is from the best score over 20 seeds, and whether its claims of speed hold."""

import re
import warnings
from collections import Counter
from functools import partial

import numpy as np

import mcframe
from benchmarks.measure import best_times, print_head, print_row
from mcframe.data.dataset import Dataset

SETS, SEEDS = ("iris", "wine", "glass", "vowel", "vehicle", "digits", "letter"), range(20)
#: Each case's data and strategies. The last has only rules of unlike speed, so that there are claims to check.
CASES = {name: (name, None) for name in SETS} | {"letter, lazy rules only": ("letter", ["lazy-wins", "ddag", "adag"])}


def _speed_claim_holds(result: mcframe.Result, data: Dataset, rival: str) -> bool:
    """Refit both candidates, and time them again on a fifth of the rows, which is the size of a fold."""
    rows = data.X[::5]
    own, theirs = best_times([partial(result.refit(name).predict, rows) for name in (None, rival)], 1)
    return theirs >= 1.5 * own


def main() -> None:
    """Print the table."""
    headings = "mean points behind the best", "most", 'said "faster"', "held when timed again", "most often"
    print_head("data", *headings)
    for case, (name, strategies) in CASES.items():
        data, gaps, held, names = mcframe.read(name), [], [], Counter[str]()
        for seed in SEEDS:
            with warnings.catch_warnings(action="ignore"):
                result = mcframe.compare(data, strategies=strategies, seed=seed)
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
