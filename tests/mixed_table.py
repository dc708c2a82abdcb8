"""A table as users have them: numbers in different units, categories, missing cells, and a column of ids."""

import numpy as np
import pandas as pd


def mixed_table(rows=300, seed=0):
    """Return the features as a data frame, and labels that depend on both kinds of column."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 4, rows)
    frame = pd.DataFrame(
        {
            "income": 1e4 * (5 + y % 2 + 0.5 * rng.normal(size=rows)),
            "colour": np.array(["red", "grün", "=blue", "teal"])[(y // 2 * 2 + (rng.random(rows) < 0.3)) % 4],
            "age in years": np.round(40 + 5 * y + 6 * rng.normal(size=rows)),
            "label": rng.choice(["1", "2", "more"], rows),
            "member": rng.random(rows) < 0.2 + 0.2 * y,
        }
    )
    for column in ("income", "colour"):
        frame.loc[rng.random(rows) < 0.1, column] = np.nan
    return frame, np.array(["w", "x", "ÿ", "z z"])[y]
