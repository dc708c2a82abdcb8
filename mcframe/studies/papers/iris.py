"""Jackson's iris experiment (section 5), over many splits where the paper has one."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

import mcframe
from mcframe.report.text_table import TextTable, percent
from mcframe.runtime.errors import argument
from mcframe.studies.papers.iris_figures import IrisSplit, iris_drawings, iris_splits, subsets_drawing
from mcframe.studies.papers.reproduction import JACKSON, Progress, Reproduction, silent

#: The support count, and the accuracy on the training and on the held-out rows.
Measures = tuple[float, float, float | None]

#: By θ; None is the Bayes classifier.
PUBLISHED_SOLUTIONS: dict[float | None, Measures] = {
    None: (120, 0.93, None),
    0.3: (44, 0.975, 0.766),
    3.0: (61, 0.933, 0.9),
}
PUBLISHED_TABLE_1: dict[float | None, Measures] = {0.3: (42.9, 0.9583, 0.85), 3.0: (60.4, 0.9324, 0.9167)}
THETAS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
#: The paper averages 10 partitions of one split. Spread over the splits, the same mean is far less noisy.
_PARTITIONS_PER_SPLIT = 3
_NAMES = ("support_vectors", "train_score", "test_score")


@dataclass(frozen=True)
class Summary:
    """One classifier over many splits. Each dict has the support count, and the two accuracies."""

    theta: float | None
    mean: dict[str, float]
    sd: dict[str, float]
    published: dict[str, float | None] | None


def _summary(splits: Sequence[IrisSplit], theta: float | None, gamma: float, published: Measures | None) -> Summary:
    measures = np.array([split.measure(theta, gamma) for split in splits])
    mean, sd = (dict(zip(_NAMES, values.tolist(), strict=True)) for values in (measures.mean(0), measures.std(0)))
    return Summary(theta, mean, sd, dict(zip(_NAMES, published, strict=True)) if published else None)


def iris(*, bandwidth: float = 1.0, splits: int = 100, seed: int = 0, progress: Progress = silent) -> Reproduction:
    """The experiment with the kernel exp(−π‖x − y‖² / bandwidth²). The figures show the first split."""
    if not 1e-3 <= bandwidth <= 1e3:
        raise mcframe.InputError(f"{argument('bandwidth')} must be from 0.001 to 1000, not {bandwidth!r}.")
    if splits < 1:
        raise mcframe.InputError(f"{argument('splits')} must be at least 1, not {splits!r}.")
    gamma, full = math.pi / bandwidth**2, iris_splits(splits, seed)
    count = max(_PARTITIONS_PER_SPLIT, -(-10 // splits))
    partitions = [part for k, split in enumerate(full) for part in split.partitions(count, (seed + k) % 2**32)]
    search = []
    for done, theta in enumerate(THETAS):
        progress(done / (len(THETAS) + 2), f"θ = {theta:g}")
        search.append(_summary(partitions, theta, gamma, PUBLISHED_TABLE_1.get(theta)))
    progress(len(THETAS) / (len(THETAS) + 2), "the full solutions")
    solutions = [_summary(full, theta, gamma, published) for theta, published in PUBLISHED_SOLUTIONS.items()]
    usual = _summary(full, 0.3, 0.5, None).mean
    return Reproduction(
        name="iris",
        title="The multiclass SVM with kernel densities, on iris",
        source=JACKSON,
        findings=_findings(solutions, search),
        method=[
            f"Each of {splits:,} random splits (seed {seed}) has 40 flowers of each species to train and 10 to test. "
            "The four measurements are standardised and projected on two principal components, both learnt from the "
            "training flowers. The paper has one split, which it does not publish. Our figures show our first.",
            f"The kernel is exp(−π‖x − y‖²/h²), with the bandwidth h = {bandwidth:g}. The paper says only “bandwidth "
            "1”. It defines a kernel density as having values up to 1 and integral 1, and in two dimensions the one "
            "Gaussian with peak 1 and integral 1 is exp(−π‖x − y‖²), so that is the default. That the author used it "
            "is our inference. The usual reading, exp(−‖x − y‖²/2), is the bandwidth 2.5066: at θ = 0.3 it gives "
            f"{usual['support_vectors']:.0f} support vectors and {percent(usual['train_score'], 0)}% on the training "
            "flowers, where the paper has 44 and 97.5%.",
            "The search over θ divides a split's 120 training flowers into 80 to train and 40 to validate, "
            f"{count} times for each split. The paper's Table 1 holds two rows of such a search.",
        ],
        tables=[
            _table(
                f"The search over θ, and Table 1: {len(partitions):,} partitions of 80 and 40 rows",
                search,
                "validation",
            ),
            _table(f"The full solutions: {splits:,} splits of 120 and 30 rows", solutions, "test"),
        ],
        drawings=[
            *iris_drawings(full[0], gamma, THETAS, [row.mean for row in search]),
            subsets_drawing(full, gamma, THETAS, seed),
        ],
        numbers={
            "bandwidth": bandwidth,
            "gamma": gamma,
            "splits": splits,
            "seed": seed,
            "results": [asdict(row) for row in solutions],
            "search": [asdict(row) for row in search],
        },
    )


def _table(title: str, rows: Sequence[Summary], held_out: str) -> TextTable:
    def cells(row: Summary) -> list[str]:
        units, theirs = dict(zip(_NAMES, (1, 100, 100), strict=True)), row.published or {}
        return [
            "Bayes" if row.theta is None else f"{row.theta:g}",
            *(f"{unit * row.mean[name]:.1f} ± {unit * row.sd[name]:.1f}" for name, unit in units.items()),
            *("" if (value := theirs.get(name)) is None else f"{unit * value:g}" for name, unit in units.items()),
        ]

    columns = ("support", "train %", f"{held_out[:5]} %")
    return TextTable.of_rows(
        f"{title}, mean ± sd",
        ("θ", *columns, *(f"paper\n{column}" for column in columns)),
        [cells(row) for row in rows],
    )


def _findings(solutions: Sequence[Summary], search: Sequence[Summary]) -> list[str]:
    near = [
        abs(value - row.mean[name]) <= 2 * row.sd[name]
        for row in solutions
        for name, value in (row.published or {}).items()
        if value is not None and (row.theta is not None or name != "support_vectors")
    ]
    best_train, best_held_out = (max(search, key=lambda row: row.mean[name]).theta for name in _NAMES[1:])
    table_1, full = (
        " and ".join(f"{row.mean['support_vectors']:.1f}" for row in rows if row.theta in PUBLISHED_TABLE_1)
        for rows in (search, solutions)
    )
    return [
        f"Of the paper's {len(near)} numbers for the full solutions, {sum(near)} lie within two standard deviations "
        "of our means.",
        f"Training accuracy peaks at θ = {best_train:g} and validation accuracy at θ = {best_held_out:g}. The paper "
        "finds 0.3 and 3.",
        f"Table 1 gives 42.9 and 60.4 support vectors for 80 training rows. We get {table_1} from 80 rows, and {full} "
        "from all 120.",
    ]
