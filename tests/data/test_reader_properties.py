import contextlib
import csv
import io
import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcframe import InputError, read
from mcframe.reading.formats.delimited.fast_path import plain_columns
from mcframe.reading.stream import stream
from mcframe.reading.table.cells import clean, number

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
        for chunk in stream(path, features=trained.features, target=trained.target, reading=trained.reading):
            assert chunk.X.shape[1] == len(trained.features)


def test_the_fast_path_rounds_exactly_as_float_does():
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
        "1e400",
        "-.5",
        "5.",
    ]
    (column,) = plain_columns("\n".join(cells) + "\n", ",", ".", [True])
    assert column.tolist() == list(map(float, cells))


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


@settings(max_examples=600)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=2), st.sampled_from(",;\t"), st.data())
def test_the_fast_path_declines_or_agrees_with_the_csv_module(rows, delimiter, data):
    piece, decimal = "".join(delimiter.join(row) + "\n" for row in rows), data.draw(st.sampled_from([".", ",", None]))
    numeric = [data.draw(st.booleans()) for _ in rows[0]]
    if (columns := plain_columns(piece, delimiter, decimal, numeric)) is not None:
        expected = zip(*csv.reader(io.StringIO(piece), delimiter=delimiter, skipinitialspace=True), strict=True)
        for ours, theirs, is_numeric in zip(columns, expected, numeric, strict=True):
            np.testing.assert_array_equal(ours, [number(cell, decimal) if is_numeric else cell for cell in theirs])


@pytest.mark.parametrize("line", ["", " , ", ",", "# a,1", '"a\nb",1', "a,1,2", "a,one", 'a,"1\n"'])
def test_the_fast_path_declines_a_line_that_is_no_plain_row(line):
    assert plain_columns(f"a,1\n{line}\nb,2\n", ",", ".", [False, True]) is None


@pytest.mark.parametrize(
    ("piece", "delimiter"), [('"a",1\nb,NA\n', ","), ("a, 1\n b,\n", ","), (" a  1\nb\t?\n", "space")]
)
def test_the_fast_path_takes_quotes_blanks_and_missing_cells(piece, delimiter):
    np.testing.assert_equal(plain_columns(piece, delimiter, ".", [False, True]), [["a", "b"], np.array([1, np.nan])])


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


@given(st.lists(st.text("AaBbé", min_size=1, max_size=4), min_size=1, max_size=400))
@example(["Aa", "BB", "Aa", "BBa", "BB"])
def test_the_fast_path_keeps_repeated_words_apart(words):
    assert plain_columns("".join(f"1,{word}\n" for word in words), ",", ".", [True, False])[1] == words
