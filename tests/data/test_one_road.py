"""The same data gives the same data set and the same predictions, whatever form it comes in."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcframe
from given import dataset

N = 60


def some_missing(random, cells):
    return [None if random.random() < 0.1 else cell for cell in cells]


COLUMNS = {
    "mass": lambda random, y: (y + random.normal(size=N)).round(3).tolist(),
    "depth": lambda random, y: some_missing(random, random.normal(size=N).tolist()),
    "count": lambda random, y: some_missing(random, random.integers(50, size=N).tolist()),
    "soil": lambda random, y: some_missing(random, random.choice(["clay", "wet sand", "loam, dark"], N).tolist()),
    "is_wet": lambda random, y: (random.random(N) < 0.5).tolist(),
    "id": lambda random, y: list(range(100, 100 + N)),
    "patient_id": lambda random, y: [f"p{row // 3}" for row in range(N)],
    "store_id": lambda random, y: random.integers(4, size=N).tolist(),
    "order_id": lambda random, y: (2**60 + random.integers(20, size=N)).tolist(),
    "seen": lambda random, y: (np.datetime64("2024-01-01") + random.integers(300, size=N)).astype(str).tolist(),
    "price": lambda random, y: [f"${value:,.2f}" for value in random.random(N) * 3000],
    "share": lambda random, y: [f"{value}%" for value in random.integers(100, size=N)],
    "width": lambda random, y: [f"{value:.1f} cm" for value in random.random(N) * 30],
    "remark": lambda random, y: [f"this is what was said about tree {row}" for row in range(N)],
    "code": lambda random, y: (10 * y).tolist(),
    "nothing": lambda random, y: [None] * N,
    "site": lambda random, y: ["north"] * N,
    "vector": lambda random, y: (y[:, None] + random.normal(size=(N, 3))).tolist(),
}
FORMS = {
    "pandas": lambda columns: pd.DataFrame({name: pd.Series(cells) for name, cells in columns.items()}),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "columns": dict,
    "dicts": lambda columns: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
}
FILES = {
    "csv": lambda columns, path: FORMS["pandas"](columns).to_csv(path, index=False),
    "parquet": lambda columns, path: pl.DataFrame(columns).write_parquet(path),
    "feather": lambda columns, path: pl.DataFrame(columns).write_ipc(path),
    "json": lambda columns, path: path.write_text(json.dumps(FORMS["dicts"](columns))),
    "jsonl": lambda columns, path: path.write_text("\n".join(map(json.dumps, FORMS["dicts"](columns)))),
}


@settings(max_examples=20)
@given(st.lists(st.sampled_from(list(COLUMNS)[1:]), unique=True, max_size=7), st.integers(0, 99))
def test_every_form_gives_the_same_data_set_and_predictions(tmp_path, names, seed):
    random = np.random.default_rng(seed)
    y = random.permutation(N) % 3
    columns, labels = {name: COLUMNS[name](random, y) for name in ("mass", *names)}, np.array(["ash", "elm", "oak"])[y]
    for name, write in FILES.items():
        write(columns | {"class": labels.tolist()}, tmp_path / name)
    forms, paths = [form(columns) for form in FORMS.values()], [tmp_path / name for name in FILES]
    first, *others = *map(mcframe.read, paths), *(dataset(form, labels) for form in forms)
    for data in others:
        np.testing.assert_array_equal(data.X, first.X)
        assert (data.features, data.ignored, data.y.tolist()) == (first.features, first.ignored, first.y.tolist())
        assert (list(data.clues.identifiers), list(data.clues.times)) == (
            list(first.clues.identifiers),
            list(first.clues.times),
        )
    with warnings.catch_warnings(action="ignore"):
        fixed = {"params": {"C": 1, "gamma": 0.2}}
        models = mcframe.fit(paths[0], **fixed), *(mcframe.fit(form, labels, **fixed) for form in forms)
        expected = models[0].predict_proba(paths[0])
        for rows in (*forms, *paths, *others):
            np.testing.assert_array_equal(models[0].predict_proba(rows), expected)
        for model in models:
            np.testing.assert_array_equal(model.predict_proba(paths[0]), expected)


@pytest.mark.parametrize("form", FORMS)
def test_records_within_a_column_are_columns_in_every_form(form):
    columns = {"size": [{"width": row / 7, "inner": {"depth": row % 5}} for row in range(N)]}
    data = dataset(FORMS[form](columns), np.arange(N) % 2)
    row = dict(zip([feature.name for feature in data.features], data.X[8].tolist(), strict=True))
    assert row == {"size.width": 8 / 7, "size.inner.depth": 3}
    if form != "arrow":  # Some versions of pyarrow sort a record's keys as they build the table.
        assert list(row) == ["size.width", "size.inner.depth"]
