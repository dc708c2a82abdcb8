"""What is too large is refused before it is parsed, and what is merely wide costs little."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import pickle
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest
from openpyxl.styles import PatternFill

import mcframe
from mcframe import InputError, read
from mcframe.reading import features as numbered
from mcframe.reading import limits, source
from mcframe.reading.features import Feature
from mcframe.reading.formats import delimited

TABLE = b"a,b,class\n" + b"1,2,x\n2,3,y\n" * 10


class Endless(io.RawIOBase):
    """A pipe that repeats itself after its start. It fails a test that would never end."""

    def __init__(self, start, repeated):
        self.parts, self.given = itertools.chain([start], itertools.repeat(repeated * (4096 // len(repeated)))), 0

    def readable(self):
        return True

    def readinto(self, buffer):
        data = next(self.parts) or next(self.parts)
        self.parts = itertools.chain([data[len(buffer) :]], self.parts) if len(data) > len(buffer) else self.parts
        buffer[: len(data[: len(buffer)])] = data = data[: len(buffer)]
        self.given += len(data)
        assert self.given < 2**24
        return len(data)


def pipe(monkeypatch, raw):
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=io.BufferedReader(raw), isatty=lambda: False))


@pytest.mark.parametrize("before", [b"", TABLE, b"@relation r\n", b"1 1:2\n"])
def test_a_line_over_the_limit_is_refused_in_any_text_format(file, monkeypatch, before):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 300_000)
    with pytest.raises(InputError, match="line of over 300,000 characters"):
        read(file(before + b"1," * 300_001 + b"a\n"))


@pytest.mark.parametrize("before", [b"", TABLE])
@pytest.mark.parametrize(
    ("cell", "message"), [(b"1,", "100,000 columns"), (b'"a",', "100,000 columns"), (b"x", "1,000,000 characters")]
)
def test_a_huge_line_is_refused_before_its_cells_are_made(file, monkeypatch, before, cell, message):
    monkeypatch.setattr(delimited, "find_delimiter", lambda *given: pytest.fail("It was parsed."))
    with pytest.raises(InputError, match=f"over {message}, which is the limit"):
        read(file(before + cell * 2_100_000 + b"\n"))


def test_a_long_row_with_commas_in_its_quoted_cells_is_read(file):
    essay = '"' + "a," * 400_000 + '"'
    rows = [["x", "p", "q", "r", "class"], [0.5, essay, essay, essay, "u"], *[[1.5, "a", "b", "c", "v"]] * 3]
    assert read(file(rows), target="class").y.tolist() == ["u", "v", "v", "v"]


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="needs an endless file")
def test_an_endless_device_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 2**20)
    with pytest.raises(InputError, match="zero has a line of over 1,048,576 characters"):
        read("/dev/zero")


@pytest.mark.parametrize(
    ("start", "repeated", "message"),
    [
        (b"", b"x", "line of over"),
        (b"", bytes(range(32)), "half of the memory"),
        (TABLE, b" " * 4095 + b"\n", "over 4 MB, which is half of the memory and the limit"),
        (b"PK\x03\x04", b"x\n", "half of the memory"),
        (b"PAR1\x15", b"x\n", "half of the memory"),
    ],
    ids=["line", "binary", "blank lines", "zip", "parquet"],
)
def test_an_endless_pipe_is_refused(monkeypatch, start, repeated, message):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 2**20)
    monkeypatch.setattr(limits, "machine_bytes", lambda: 2**23)
    pipe(monkeypatch, Endless(start, repeated))
    with pytest.raises(InputError, match=message):
        read("-")


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("pack", [gzip.compress, lambda data: bz2.compress(data[: 2**21]), lzma.compress])
def test_an_overly_packed_table_is_refused_before_most_of_it_is_parsed(file, monkeypatch, pack, piped):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    monkeypatch.setattr("mcframe.reading.read.build", lambda *given: pytest.fail("Its rows were parsed."))
    content = pack(TABLE + b"1,2,x\n" * 10**6)
    pipe(monkeypatch, io.BytesIO(content))
    with pytest.raises(InputError, match="unpacks to over 1 MiB and over 500 times its size"):
        read("-" if piped else file(content))


def test_a_tightly_packed_pipe_within_the_limit_is_read_whole(monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 1000)
    pipe(monkeypatch, io.BytesIO(gzip.compress(TABLE + b"1,2,x\n" * 20_000)))
    assert read("-").X.shape == (20_020, 2)


def wide(index):
    return "".join(f"{row % 2} 2:{row % 2 + row / 100} {index}:1\n" for row in range(14))


def test_inspecting_a_file_with_a_high_index_makes_no_object_for_each_column(cli, file):
    cli("inspect", file(wide(5)))  # The imports.
    tracemalloc.start()
    try:
        done = cli("inspect", file(wide(1_000_000)), "--ignore", "3")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40 * 1_000_000  # A few arrays of indices.
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"features 999,999", "1 number 0 always 0", "2 number 0 0 to 1.13", "4 number 0 always 0"} <= set(lines)


def test_the_json_of_a_very_wide_file_names_every_feature_and_describes_those_with_entries(cli, file):
    facts = json.loads(cli("inspect", file(wide(100_001) + "1 7:nan\n"), "--format", "json").stdout)
    assert facts["features"] == list(map(str, range(1, 100_002)))
    assert (facts["ranges"], facts["missing"]) == ({"2": [0, 1.13], "7": [0, 0], "100001": [0, 1]}, {"7": 1})


def test_features_that_are_made_on_demand_act_as_a_tuple_and_give_the_same_model(cli, file, monkeypatch, tmp_path):
    path = file(wide(300))
    cli("fit", path, "-o", tmp_path / "tuple", "-p", "C=1", "-p", "gamma=1")
    monkeypatch.setattr(limits, "COLUMNS", 10)
    data, expected = read(path), tuple(Feature(str(index)) for index in range(1, 301))
    assert isinstance(data.features, numbered.Numbered)
    assert expected == data.features == pickle.loads(pickle.dumps(data.features))
    assert (data.features[-1], data.features[:2]) == (expected[-1], expected[:2])
    assert (hash(data.features), data.features + expected) == (hash(expected), expected * 2)
    assert (read(path, like=data).X != data.X).nnz == 0
    cli("fit", path, "-o", tmp_path / "numbered", "-p", "C=1", "-p", "gamma=1")
    assert (tmp_path / "numbered").read_bytes() == (tmp_path / "tuple").read_bytes()
    assert mcframe.load(tmp_path / "numbered").predict(data).tolist() == data.y.tolist()


@pytest.fixture
def sheet(trees):
    sheet = openpyxl.Workbook().active
    for row in trees:
        sheet.append(row)
    return sheet


def test_a_coloured_empty_cell_in_the_far_corner_is_no_part_of_the_table(sheet, tmp_path, assert_trees):
    sheet["XFD1048576"].fill = PatternFill("solid", fgColor="FFFF00")
    sheet.parent.save(tmp_path / "book.xlsx")
    assert_trees(read(tmp_path / "book.xlsx"))


@pytest.mark.parametrize(("rows", "columns"), [(1_000_001, 100), (1_000_000, 199), (1_048_576, 16_384)])
def test_a_sheet_over_the_stated_limit_is_refused_by_that_limit(sheet, tmp_path, rows, columns):
    sheet.cell(rows, columns, 1)
    sheet.parent.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=f"spans {rows * columns:,} cells, and the limit is 100,000,000: delete"):
        read(tmp_path / "book.xlsx")
