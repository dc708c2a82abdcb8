import numpy as np
import pytest

from mcframe.reading import source
from mcframe.reading.formats import delimited


@pytest.fixture
def file(tmp_path):
    """Write text, bytes or rows of cells, under a name whose extension says nothing."""

    def write(content, name="data.bin"):
        if not isinstance(content, str | bytes):
            content = "".join(",".join(map(str, row)) + "\n" for row in content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def trees():
    """A header and 30 rows: two numbers, a category and the label."""
    random = np.random.default_rng(0)
    rows = [
        [round(random.normal(9 + i % 3), 2), round(random.normal(2000, 300), 1), ["clay", "wet sand"][i % 2], kind]
        for i, kind in enumerate(["oak", "silver birch", "frêne"] * 10)
    ]
    return [["height", "mass", "soil", "kind"], *rows]


@pytest.fixture
def assert_trees(trees):
    """Assert that a data set holds exactly those rows."""

    def check(data):
        assert data.X.tolist() == [[height, mass, soil != "clay"] for height, mass, soil, _ in trees[1:]]
        assert data.y.tolist() == [row[3] for row in trees[1:]]
        assert [feature.categories for feature in data.features] == [None, None, ("clay", "wet sand")]

    return check


@pytest.fixture
def small_pieces(monkeypatch):
    """Make a few thousand characters go the way of a large file: in many blocks, through pyarrow."""
    monkeypatch.setattr(source, "HEAD_BYTES", 600)
    monkeypatch.setattr(source, "PIECE_CHARACTERS", 300)
    monkeypatch.setattr(delimited, "_TAIL_CHARACTERS", 100)
