"""Tables whose rows are linked in the ways that flatter a score, and tables that only look like that."""

import numpy as np
import pandas as pd

CLASSES = np.array(["a", "b", "c"])
LEAKS = ("copies", "near copies", "subjects", "drift", "sorted ids")


def noise(leaks, seed, originals=150):
    """Draw rows whose labels nothing can predict for new rows, with these kinds of link among them."""
    rng, width = np.random.default_rng(seed), 4 + seed % 5
    X, y, columns = rng.normal(size=(originals, width)), rng.integers(3, size=originals), {}
    if "drift" in leaks:  # The labels come in spells, and the features wander.
        spell = 20 if leaks == ("drift",) else 3
        y = np.concatenate([rng.permutation(3) for _ in range(originals)]).repeat(spell)[: originals * (spell // 5 + 1)]
        X = rng.normal(size=(y.size, width)).cumsum(axis=0)
        columns["date"] = np.arange(y.size)

    def repeat(times, spread):
        nonlocal X, y, columns
        rows = np.arange(y.size).repeat(times)
        X, y = X[rows] + spread * rng.normal(size=(rows.size, width)), y[rows]
        columns = {name: values[rows] for name, values in columns.items()}

    if "subjects" in leaks:
        name = ("patient_id", "subject", "sample_id")[seed % 3]
        columns[name] = np.array([f"P{n}" for n in range(y.size)]) if seed % 2 else rng.permutation(y.size) + 100
        repeat(rng.integers(2, 5, y.size), 0.3)
    if "near copies" in leaks:
        repeat(rng.integers(1, 5, y.size), 0.001)
        X = np.column_stack([X, rng.normal(size=(y.size, seed % 2))])  # Sometimes an unrelated column lies beside them.
        width = X.shape[1]
    if "copies" in leaks:
        repeat(rng.integers(1, 4, y.size), 0)
    if "drift" in leaks:
        columns["date"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(columns["date"], unit="D")
    table = pd.DataFrame(X.round(5)).add_prefix("x").assign(**columns, label=CLASSES[y])
    if "drift" not in leaks:
        table = table.sample(frac=1, random_state=seed)
    if "sorted ids" in leaks:
        table = table if "drift" in leaks else table.sort_values("label", kind="stable")
        table.insert(0, "id", np.argsort(np.argsort(table["label"].to_numpy(), kind="stable")) + 1)
    return table.reset_index(drop=True)


def signal(kind, seed, rows=600):
    """Draw independent rows with labels that can be learnt."""
    rng = np.random.default_rng(seed)
    if kind in ("idle date", "date by class"):
        y = rng.integers(3, size=rows) if kind == "idle date" else np.arange(rows) * 3 // rows
        table = pd.DataFrame(rng.normal(size=(rows, 6)) + 1.5 * np.eye(3, 6)[y]).add_prefix("x")
        table["date"] = pd.date_range("2022-01-01", periods=rows)
    elif kind == "clusters":  # Each class is a few tight clusters.
        cluster = rng.integers(12, size=rows)
        table, y = pd.DataFrame(rng.normal(size=(rows, 8)) + 6 * rng.normal(size=(12, 8))[cluster]), cluster % 3
        table = table.add_prefix("x")
    elif kind == "postcodes":
        code = rng.integers(100, size=rows)
        table = pd.DataFrame({"postcode": [f"P{n}" for n in code], "quantity": rng.normal(size=rows)})
        y = rng.integers(3, size=100)[code]
    else:  # The class is a table of a few categories, so only rows that repeat can be learnt.
        levels = rng.integers(4, size=(rows, 3))
        if kind == "correlated":
            levels = np.where(rng.random((rows, 4)) < 0.5, levels[:, :1], rng.integers(4, size=(rows, 4)))
        y = rng.integers(3, size=(4,) * levels.shape[1])[tuple(levels.T)]
        y = np.where(rng.random(rows) < 0.1 * (seed % 2), rng.integers(3, size=rows), y)
        table = pd.DataFrame(np.array(list("pqrs"))[levels]).add_prefix("x")
        table = pd.get_dummies(table, dtype=int) if kind == "one-hot" else table
    return table.assign(label=CLASSES[y])
