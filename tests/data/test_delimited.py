import bz2
import csv
import gzip
import io
import lzma
import sys
import unicodedata
import zipfile

import numpy as np
import pytest

from given import codes
from mcframe import InputError, read
from mcframe.reading import limits


def text(rows, delimiter=",", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator="\n", **options).writerows(rows)
    return buffer.getvalue()


def respelt(rows, spell):
    return [[spell(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.csv", content)
    return buffer.getvalue()


SAVINGS = {
    "semicolons": lambda rows: text(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "doubled tabs": lambda rows: text(rows, "\t").replace("\toak", "\t\toak", 2),
    "pipes": lambda rows: text(rows, "|"),
    "blanks and quotes": lambda rows: text(rows, " "),
    "aligned": lambda rows: "".join("".join(f"{cell!s:>15}" for cell in row) + "\n" for row in rows),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "blank after comma": lambda rows: text(rows, quoting=csv.QUOTE_NONNUMERIC).replace(",", ", "),
    "crlf": lambda rows: text(rows).replace("\n", "\r\n"),
    "cr": lambda rows: text(rows).replace("\n", "\r"),
    "no last line end": lambda rows: text(rows).strip(),
    "blank lines": lambda rows: text(rows).replace("\n", "\r\r\n"),
    "bom": lambda rows: text(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: text(rows, "\t").encode("utf-16"),
    "utf-16 without a bom": lambda rows: text(rows).encode("utf-16-be"),
    "cp1252": lambda rows: text(rows).encode("cp1252"),
    "separate accents": lambda rows: unicodedata.normalize("NFD", text(rows[:9])) + text(rows[9:]),
    "decimal commas": lambda rows: text(rows, ";").replace(".", ","),
    "quoted decimal commas": lambda rows: text(respelt(rows, lambda x: str(x).replace(".", ","))),
    "thousands commas": lambda rows: text(respelt(rows, "{:,}".format)),
    "thousands points": lambda rows: text(respelt(rows, "{:,}".format), ";").translate({44: ".", 46: ","}),
    "currency": lambda rows: text(respelt(rows, "${:,}".format)),
    "title": lambda rows: "Trees of the park\n\n" + text(rows),
    "padded title": lambda rows: "Trees,,,\n,,,\n" + text(rows),
    "details": lambda rows: "Exported,2024-05-01\nRows,30\n" + text(rows),
    "comments": lambda rows: '# a 5" disc, cut\n' + text(rows[:9]) + "# the north side\n" + text(rows[9:]) + "# end\n",
    "header as a comment": lambda rows: "# " + text(rows),
    "group names": lambda rows: "Size,Size,Other,Other\n" + text(rows),
    "units": lambda rows: text([rows[0], ["m", "kg", "", ""], *rows[1:]]),
    "total": lambda rows: text([*rows, ["Total", 60000, "", ""]]),
    "footnote": lambda rows: text(rows) + "\nSource: the park\n",
    "empty rows": lambda rows: text(rows[:9]) + ",,,\n  \n" + text(rows[9:]) + ",,,\n" * 3,
    "trailing commas": lambda rows: text(rows).replace("\n", ",\n"),
    "trailing commas below the header": lambda rows: text(rows[:1]) + text(rows[1:]).replace("\n", ",\n"),
    "sep line": lambda rows: "sep=;\n" + text(rows, ";"),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "bzip2": lambda rows: bz2.compress(text(rows).encode()),
    "xz": lambda rows: lzma.compress(text(rows).encode()),
    "zip": lambda rows: zipped(text(rows)),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_however_it_was_saved_it_is_the_same_table(saving, file, trees, assert_trees):
    data = read(file(SAVINGS[saving](trees)))
    assert_trees(data)
    assert ([feature.name for feature in data.features], data.target) == (["height", "mass", "soil"], "kind")


@pytest.mark.parametrize("saving", ["semicolons", "aligned", "decimal commas", "title", "comments", "gzip"])
def test_without_a_header_columns_are_named_by_position(saving, file, trees, assert_trees):
    data = read(file(SAVINGS[saving](trees[1:])))
    assert_trees(data)
    assert data.target == "4"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack, trees, assert_trees, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(text(trees).encode()))))
    assert_trees(read("-"))
    assert not sys.stdin.closed


@pytest.mark.parametrize(
    "header",
    [["0", "1", "2", "3"], ["0", "1", "2", "tree"], ["400", "410", "soil", "class"], ["a", "b", "c", "d"]],
)
def test_a_header_may_hold_numbers(header, file, trees, assert_trees):
    data = read(file([header, *trees[1:]]), target=header[-1])
    assert_trees(data)
    assert data.features[0].name == header[0]


@pytest.mark.parametrize("numbers", [[2019, 2020, 2021], [400.1, 402.7, 403.9]])
def test_years_and_wavelengths_name_columns(numbers, file):
    rows = [[*row, "ab"[i % 2]] for i, row in enumerate(np.random.default_rng(0).normal(size=(20, 3)).tolist())]
    assert read(file([[*numbers, "oil"], *rows])).target == "oil"
    assert read(file([[*numbers, "a"], *rows])).y.size == 21


def test_a_table_of_words_alone_has_a_header_only_if_its_first_row_is_unlike_the_rest(file):
    rows = [[a, b, a + b] for a in ("lo", "hi") for b in ("on", "off")] * 3
    assert read(file(rows), target="3").y.size == 12
    assert read(file([["level", "switch", "state"], *rows]), target="3").target == "state"


def test_a_header_one_name_short_leaves_the_first_column_unnamed(file, trees, assert_trees):
    data = read(file([trees[0], *([f"tree{i}", *row] for i, row in enumerate(trees[1:]))]))
    assert_trees(data)
    assert data.ignored == {"1": "identifiers"}


def test_empty_cells_between_tabs_are_missing_and_not_closed_up(file):
    rows = "".join(f"{i}.5\t\t{i % 2}\n" if i % 3 else f"\t{i}.5\t{i % 2}\n" for i in range(12))
    np.testing.assert_array_equal(read(file(rows)).X[:2], [[np.nan, 0.5], [1.5, np.nan]])


def test_a_row_that_starts_like_a_comment_is_data_if_it_is_whole(file):
    data = read(
        file([["colour", "x", "kind"], *([["#fff", 1.5, "a"], ["#000", 2.5, "b"], ["#N/A", 3.5, "a"]] * 4)]),
        use="colour",
    )
    assert (data.y.size, data.features[0].categories) == (12, ("#000", "#fff"))


def test_an_accent_long_after_a_plain_head_may_be_cp1252(file, small_pieces):
    rows = [["x", "kind"], *([[1.5, "oak"]] * 2000), [2.5, "frêne"]]
    assert read(file(text(rows).encode("cp1252"))).y[-1] == "frêne"


def test_every_guess_can_be_overridden(file):
    content = "5:6:7\n1:2:3\n" + "1.250:7:а\n2.500:8:б\n" * 4
    reading = {"skip": "1", "header": "yes", "delimiter": ":", "decimal": "comma", "encoding": "cp1251"}
    data = read(file(content.encode("cp1251")), reading=reading, target="3")
    assert (data.X[:2].tolist(), data.y[:2].tolist()) == ([[1250, 7], [2500, 8]], ["а", "б"])


def test_a_lone_thousands_or_decimal_comma_is_not_guessed(file):
    path = file("x;kind\n" + "1,234;a\n12;b\n" * 4)
    with pytest.raises(InputError, match=r"line 2: '1,234'.*'decimal': 'point'"):
        read(path)
    assert [read(path, reading={"decimal": mark}).X[0, 0] for mark in ",."] == [1.234, 1234]
    assert "decimal" in codes(read(file("x;kind\n" + "1.234;a\n5.678;b\n" * 4)).notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: "", "is empty"),
        (lambda rows: text(rows[:1]), "no rows of data"),
        (lambda rows: text([*rows[:5], rows[5][:2], *rows[6:]]), "line 6 has 2 fields where the table has 4"),
        (lambda rows: text([rows[1][1:], *rows[2:]]), "line 1 has 3 fields"),
        (lambda rows: text([*rows[:5], [*rows[5], 7], *rows[6:]]), "line 6 has 5 fields"),
        (lambda rows: text([[*rows[0], "note"], *rows[1:]]), "header of 5 names, but the rows below it have 4"),
        (lambda rows: text(rows[:20]) + '1.5,2.5,clay,"oak\n' + text(rows[20:]), "line 21 opens a quote"),
        (lambda rows: text([row[3:] for row in rows]).replace(" ", ""), "only one column"),
        (lambda rows: gzip.compress(text(rows).encode())[:-20], "cut short"),
        (lambda rows: bytes(range(256)) * 9, "not text"),
        (lambda rows: "[[1, 2]]", "is JSON"),
        (lambda rows: "<!DOCTYPE html>\n<p>Not found", "web page"),
        (lambda rows: text(rows) + "1,2,clay," + "x" * (limits.CELL_CHARACTERS + 1), "the limit is 1,000,000"),
        (lambda rows: text(rows) + "1,2,clay," + "x" * (limits.LABEL_CHARACTERS + 1), "the limit is 500"),
        (lambda rows: ("1," * limits.COLUMNS + "a\n") * 2, "100,001 columns, and the limit is 100,000"),
    ],
)
def test_a_refusal_names_its_cause(change, message, file, trees):
    with pytest.raises(InputError, match=message):
        read(file(change(trees)))


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_file_that_unpacks_out_of_all_proportion_is_refused(pack, file, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks to over 1 MiB"):
        read(file(pack(b"0" * 2**25)))


@pytest.mark.parametrize(
    "reading", [{"headr": "no"}, {"header": "maybe"}, {"delimiter": "ab"}, {"encoding": "rot13"}, {"skip": -1}]
)
def test_a_wrong_reading_option_is_refused_by_name(reading, file, trees):
    with pytest.raises(InputError, match=next(iter(reading))):
        read(file(trees), reading=reading)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"no file 'irsi'.*iris"):
        read("irsi")
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path)
