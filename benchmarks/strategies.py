"""Every strategy on every bundled data set, with the rbf kernel and the default search."""

import mcframe
from benchmarks.measure import print_head, print_row

SETS = ("iris", "wine", "glass", "vowel", "vehicle", "digits", "letter")
STRATEGIES = (
    *("max-wins", "lazy-wins", "ddag", "adag", "radag", "one-vs-rest", "tree", "ecoc"),
    *("crammer-singer", "weston-watkins", "kernel-density", "scatter", "parzen"),
)


def main() -> None:
    """Print the scores in percent, and what the last set costs."""
    rows = {
        (row["dataset"], row["strategy"]): row
        for row in mcframe.compare(SETS, strategies=STRATEGIES, kernels="rbf").to_frame().to_dict("records")
    }
    print_head("strategy", *SETS, "letter: fit s", "kernel values per row")
    for strategy in STRATEGIES:
        own = [rows[name, strategy] for name in SETS]
        scores = [f"{100 * row['score']:.1f}" if row["status"] == "ok" else row["status"] for row in own]
        print_row(f"`{strategy}`", *scores, f"{own[-1]['fit_seconds']:.2f}", f"{own[-1]['kernel_values_per_row']:,.0f}")
    widths = (rows[name, STRATEGIES[0]]["interval"] for name in SETS)
    print_row(f"95% interval of {STRATEGIES[0]}", *(f"±{50 * (high - low):.1f}" for low, high in widths), "", "")
    gains = [100 * (rows[name, "radag"]["score"] - rows[name, "adag"]["score"]) for name in SETS]
    print_row("`radag` less `adag`", *(f"{gain:+z.2f}" for gain in gains), "", "")


if __name__ == "__main__":
    main()
