import contextlib
import csv
import io
import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from given import chunks
from mcframe import InputError, read
from mcframe.reading.cells import clean

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
ROWS = st.lists(st.tuples(FLOATS, FLOATS), min_size=6, max_size=15)
LABELS = st.lists(
    st.text("abé木 ,;|'\"%\t\n{}\\?01", min_size=1, max_size=6).map(lambda text: f"k{text}".strip()),
    min_size=2,
    max_size=3,
    unique=True,
)


@settings(max_examples=150)
@given(
    ROWS,
    LABELS,
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(file, rows, labels, marks, end, encoding, quoting):
    rows, y, text = [(0.5, 0.25), *rows], (labels * 9)[: len(rows) + 1], io.StringIO()
    cells = ([*(repr(x).replace(".", marks[1]) for x in row), label] for row, label in zip(rows, y, strict=True))
    csv.writer(text, delimiter=marks[0], lineterminator=end, quoting=quoting).writerows([["a", "b", "kind"], *cells])
    data = read(file(text.getvalue().encode(encoding)), target="kind", use=["a", "b"])
    assert (data.X.tolist(), data.y.tolist()) == (list(map(list, rows)), y)


@given(ROWS, LABELS, st.booleans())
def test_arff_is_read_back(file, rows, labels, sparse):
    def quoted(label):
        return "'" + label.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    y, form = (labels * 9)[: len(rows)], "{{0 {!r}, 1 {!r}, 2 {}}}\n" if sparse else "{!r},{!r},{}\n"
    text = (
        f"@relation r\n@attribute a real\n@attribute b real\n@attribute c {{{','.join(map(quoted, labels))}}}\n@data\n"
    )
    text += "".join(form.format(*row, quoted(label)) for row, label in zip(rows, y, strict=True))
    data = read(file(text), use=["a", "b"])
    assert (data.X.tolist(), data.y.tolist()) == (list(map(list, rows)), y)


SAMPLES = [
    b'id,a,"b c",kind\n' + b"".join(b'%d,%d.5,"x%d",k%d\n' % (i, i, i % 2, i % 3) for i in range(8)),
    b"1.5 2 a\n2.5 3 b\n" * 3,
    b"@relation r\n@attribute a real\n@attribute 'c' {x,y}\n@data\n1,x\n{0 2, 1 y}\n?,'x'\n",
    b"a\tb\nc\td\n\tclass\n1\tx\n2\ty\n",
    b"1 1:0.5 3:2\n2 2:1e3\n1 1:4\n",
]
SCRAPS = st.binary(max_size=2) | st.sampled_from([bytes([byte]) for byte in b"\n\t ,;\"'{}:#%?@-0"])


@pytest.mark.slow
@settings(max_examples=500)
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 30), SCRAPS), max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(file, sample, edits):
    content, trained = bytearray(sample), read(file(sample))
    for where, length, scrap in edits:
        start = int(where * len(content))
        content[start : start + length] = scrap
    path = file(bytes(content))
    with contextlib.suppress(InputError):
        data = read(path)
        assert data.X.shape == (data.y.size, len(data.features))
    with contextlib.suppress(InputError):
        for chunk in chunks(path, trained):
            assert chunk.X.shape[1] == len(trained.features)


def test_numbers_are_rounded_exactly_as_float_does(file):
    random = np.random.default_rng(0)
    values = (random.normal(size=6000) * 10.0 ** random.integers(-305, 305, 6000)).tolist()
    values += random.normal(size=6000).tolist()
    cells = [form % value for value in values for form in ("%r", "%.18e", "%.6g", "%.25f")]
    with localcontext(prec=19):  # As near as 19 digits come to halfway between two floats.
        cells += [str((Decimal(x) + Decimal(math.nextafter(x, math.inf))) / 2) for x in values]
    cells += [
        "9007199254740993",
        "9999999999999999999",
        "18446744073709551617",
        "0e999",
        "5e-324",
        "-.5",
        "5.",
    ]
    data = read(file([["x", "class"], *([cell, row % 2] for row, cell in enumerate(cells))]))
    assert data.X[:, 0].tolist() == list(map(float, cells))


CELLS = st.sampled_from(
    [
        "1",
        "-2.5",
        "3,5",
        "1e3",
        "1e",
        "",
        " 7 ",
        "NA",
        "é",
        '"4"',
        '"a;b"',
        '"x""y"',
        '"',
        "#",
        "+",
        "nan(1)",
        "0x10",
        "1_0",
        " é",
        '" é"',
        ' "4"',
        '"4"5',
        '""',
        " ",
        "\ufeff1",
        "1.5",
        "None",
        "inf",
    ]
)


@settings(max_examples=400)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_cells_are_cut_as_the_csv_module_cuts_them_or_the_file_is_refused(file, rows, delimiter):
    lines = [("x", "p", "q", "class"), *((f"{n}.5", *cells, "k") for n, cells in enumerate([("a", "b")] * 9 + rows))]
    text = "".join(delimiter.join(line) + "\n" for line in lines)
    expected = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))[1:]
    try:
        kept = read(file(text), keep=["p", "q"], reading={"delimiter": delimiter, "numeric": ["p", "q"]}).kept
    except InputError as error:
        code = error.code
    else:
        code = None
        assert list(zip(kept["p"], kept["q"], strict=True)) == [(clean(row[1]), clean(row[2])) for row in expected]
    is_sound = all(len(row) == 4 and "\n" not in "".join(row) for row in expected)
    assert code is None if is_sound else code in (None, "wrong-width", "open-quote")


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
def test_a_long_file_with_every_oddity_is_read_across_its_blocks(delimiter, file, small_pieces):
    random, text = np.random.default_rng(0), io.StringIO()
    X, y = (
        random.normal(size=(900, 3)),
        random.choice(["oak", "frêne", 'a "b"', "c\nd"], 900, p=[0.5, 0.48, 0.01, 0.01]),
    )
    X[random.random(X.shape) < 0.02] = np.nan
    y = np.char.replace(y, "\n", " ") if delimiter == " " else y
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(["a", "b", "c", "kind"])
    for row, label in zip(X.tolist(), y, strict=True):
        writer.writerow([*(repr(x).replace(".", "," if delimiter == ";" else ".") for x in row), label])
        text.write(random.choice(["", "\n", "# a remark\n", delimiter * 3 + "\n"], p=[0.97, 0.01, 0.01, 0.01]))
    writer.writerow(["Total", 1, 2, "-"])
    data = read(file(text.getvalue()))
    np.testing.assert_array_equal(data.X, X)
    assert data.y.tolist() == list(map(clean, y))
