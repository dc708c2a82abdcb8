"""What real files and frames hold: other tools' dialects, units, dates, odd labels and leaks."""

import datetime
import io
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcframe
from given import dataset, matched, only_chunk
from mcframe import InputError, read
from mcframe.cli.scorecard import Scorecard
from mcframe.reading import dates
from mcframe.reading.features import Feature
from mcframe.reading.inspection import inspection_facts, leak_notes
from mcframe.report.inspection import inspection_text

N = 60
_random = np.random.default_rng(2)
A, B = _random.normal(size=(2, N)).round(3)
CODE = np.arange(N) // 20
WORD = np.array(["ash", "elm", "oak"])[CODE]
WHOLE = _random.permutation(np.arange(800, 3000))[:N]


@pytest.fixture
def table(file):
    def write(delimiter=",", **columns):
        return file(pd.DataFrame(columns).to_csv(index=False, sep=delimiter))

    return write


def notes(data):
    return " ".join(data.notes)


def later(data, path, **options):
    return only_chunk(path, data, **options)


def test_in_arff_only_a_per_cent_sign_starts_a_comment(file):
    head = "@relation r\n@attribute hue {#fff,#000,red}\n@attribute c {a,b}\n@data\n"
    data = read(file(head + "#fff,a\n#000,b\nred,a\n% no row\n" * 10))
    assert (data.y.size, data.features[0].categories) == (30, ("#000", "#fff", "red"))


ARFF = "@relation r\n@attribute x real\n@attribute c {a b}\n@data\n"


def test_arff_has_wekas_tokens(file):
    data = read(file(ARFF + "{0 1.5}\n{0 1.2, 1 b} % row {3}\n{0 2 1 b} {1}\n3 a\n4,b%, more\n"))
    assert (data.X.ravel().tolist(), data.y.tolist()) == ([1.5, 1.2, 2, 3, 4], list("abbab"))
    unquoted = ARFF.replace("{a b}", "{wet sand, 50%}") + "1,wet sand\n2,50%\n"
    assert read(file(unquoted)).y.tolist() == ["wet sand", "50%"]


@pytest.mark.parametrize(
    ("row", "message"),
    [("{0 1.2, 1 b} {5}", "instance weight"), ("1,z", "line 5: 'z' is not among"), ("1,a b", "'a b' is not among")],
)
def test_arff_rows_are_checked_against_the_header(row, message, file):
    with pytest.raises(InputError, match=message):
        read(file(ARFF + row))


def test_a_quoted_cell_may_hold_a_line_that_starts_like_a_comment(table):
    data = read(table(a=A, part=["title\n# heading", "body"] * 30, label=WORD))
    assert (data.y.size, data.features[1].categories) == (N, ("body", "title\n# heading"))


def test_stray_quotes_between_tabs_join_no_rows(file):
    texts = [f"message number {n}" for n in range(N)]
    texts[5], texts[9] = '"so it starts', 'and so it ends"'
    path = file("".join(f"{word}\t{text}\n" for word, text in zip(WORD, texts, strict=True)))
    assert read(path).X[:, 0].tolist() == texts
    with pytest.raises(InputError, match=r"line 6 opens a quote.*bare-tab"):
        read(path, reading={"delimiter": "tab"})


@pytest.mark.parametrize("ending", [";", ";;", ";;;;;;"])
def test_rows_may_end_in_delimiters_that_the_header_lacks(ending, file):
    path = file("a;b;tree\n" + "".join(f"{a};{b};{w}{ending}\n" for a, b, w in zip(A, B, WORD, strict=True)))
    data = read(path)
    assert (data.X[:, 1].tolist(), data.target, data.ignored) == (B.tolist(), "tree", {})
    assert later(data, path).X.tolist() == data.X.tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["($4.50)", " $1,200.00 ", " $-   ", "$ (3.25)"], [-4.5, 1200, 0, -3.25]),
        (["(4.50)", "1,200.00", "(12.5)", "3.25-"], [-4.5, 1200, -12.5, -3.25]),
        (["-4,50 €", "1.200,00 €", " -   € ", "(3,25 €)"], [-4.5, 1200, 0, -3.25]),
        (["€ 4,50-", "€ 1.200,00", "€ -", "€ -3,25"], [-4.5, 1200, 0, -3.25]),
        (["CHF -4.50", "CHF 1'200.00", "CHF -", "-CHF 3.25"], [-4.5, 1200, 0, -3.25]),
        (["-R$ 4,50", "R$ 1.200,00", "R$ -", "R$ 3,25"], [-4.5, 1200, 0, 3.25]),
        (["-4,50 zł", "1\xa0200,00 zł", "- zł", "3,25 zł"], [-4.5, 1200, 0, 3.25]),
        (["₹ 1,23,456.00", "₹ -4.50", "₹ 7.00", "₹ -"], [123456, -4.5, 7, 0]),
        (["1248 CC", "998 CC", " CC", "2494CC"], [1248, 998, np.nan, 2494]),
        (["23.4 kmpl", "17 kmpl", "", "9.5 kmpl"], [23.4, 17, np.nan, 9.5]),
        (["10,000+", "1,000,000+", "0", "50+"], [1e4, 1e6, 0, 50]),
        (["19M", "8.7M", "25M", "2M"], [19, 8.7, 25, 2]),
    ],
)
def test_amounts_are_numbers(cells, values, table):
    path = table(";", v=cells * 15, label=WORD)
    data = read(path)
    for X in (data.X, later(data, path).X):
        np.testing.assert_array_equal(X[:4, 0], values)


@pytest.mark.parametrize(
    "cells", [["1", "2", "3+"], ["1st", "2nd", "3rd"], ["Q1", "Q2", "Q3"], ["2-door", "4-door", "5-door"]]
)
def test_codes_with_digits_stay_categories(cells, table):
    assert read(table(v=cells * 20, label=WORD)).features[0].categories == tuple(cells)


def test_a_label_with_a_unit_stays_as_written(table):
    data = read(table(a=A, dose=[f"{code}.5 mg" for code in CODE]))
    assert sorted(set(data.y)) == ["0.5 mg", "1.5 mg", "2.5 mg"]


def test_another_unit_is_refused_later(table):
    sizes = [f"{n % 20 + 1}M" for n in range(N)]
    data = read(table(size=sizes, label=WORD))
    assert data.features[0].unit == "M"
    assert matched({"size": ["3M", 4]}, data.features)[0].tolist() == [[3], [4]]
    with pytest.raises(InputError, match="line 2: '201k' in column 'size'"):
        later(data, table(size=["201k"], label=["ash"]))
    mixed = table(size=["201k", "Varies", *sizes[2:]], label=WORD)
    assert "mixes units or words ('M', 'k', 'Varies')" in notes(read(mixed))
    np.testing.assert_array_equal(read(mixed, reading={"numeric": "size"}).X[:3, 0], [np.nan, np.nan, 3])


def test_a_model_that_took_amounts_for_categories_or_missing_still_does(file):
    features = (Feature("engine", ("1248 CC", "998 CC")), Feature("C#cost"))
    reading = {"format": "text", "header": True, "numeric": ["C#cost"]}
    chunk = only_chunk(
        file("engine,C#cost\n998 CC,($4.50)\n"), SimpleNamespace(features=features, target="", reading=reading)
    )
    np.testing.assert_array_equal(chunk.X, [[1, np.nan]])


def test_labels_match_by_value_unless_two_classes_would_merge(table):
    data = read(table(a=A, label=CODE * 1.0))
    for test in (read(table(a=A, label=CODE), like=data), read(table(a=A, label=CODE)), dataset(A[:, None], CODE)):
        assert data.with_test(test).y[N:].tolist() == data.y.tolist()
    card = Scorecard(np.array(["01", "1", "2.0"]), "accuracy")
    card.add(["2", "1.0", "1", "01"], np.array([2, 1, 1, 0]))
    assert (card.score(), "'1.0'" in card.notes()[0]) == (0.75, True)


@pytest.mark.parametrize("filled", [4, 16])
def test_a_mostly_empty_column_is_not_guessed_as_the_label(filled, table):
    remarks = [*np.resize(["check", "redo"], filled), *[""] * (N - filled)]
    data = read(table(**{"a": A, "b": B, "level": CODE, "": [""] * N, "Remarks": remarks}))
    assert (data.target, data.y.size) == ("level", N)
    with pytest.raises(InputError, match="empty in most rows"):
        read(table(a=A, level=CODE, label=remarks))
    assert read(table(a=A, label=remarks), target="label").y.size == filled


@pytest.mark.parametrize("kind", [int, bool])
def test_a_one_hot_label_is_asked_about_and_read(kind, table, file):
    parts = {word: (word == WORD).astype(kind) for word in ("ash", "elm", "oak")}
    path = table(a=A, **parts)
    with pytest.raises(InputError, match=r"one-hot.*target='ash,elm,oak'"):
        read(path)
    data = read(path, target="ash,elm,oak")
    assert (data.y.tolist(), data.X.ravel().tolist()) == (WORD.tolist(), A.tolist())
    assert read(path, like=data).y.tolist() == WORD.tolist()
    assert (later(data, file("0.5,0,1,0\n")).labels, later(data, file("a\n0.5\n")).labels) == (["elm"], None)
    with pytest.raises(InputError, match="line 2 has a 1 in each of 'ash', 'oak'"):
        later(data, file("a,ash,elm,oak\n0.5,1,0,1\n"))
    assert read(table(a=A, **parts, label=np.arange(N) % 2)).X.shape == (N, 4)


@pytest.mark.parametrize("name", ["weight_g", "v"])
def test_a_sorted_measurement_is_a_feature(name, table):
    assert not read(table(**{name: np.sort(WHOLE)}, a=A, label=np.resize(WORD[::20], N))).ignored


def leaks(data):
    return " ".join(leak_notes(data.X, data.features, data.y))


def test_numbers_issued_in_blocks_by_class_are_left_out_or_noted(table):
    issued = 10_000 * CODE + WHOLE
    assert read(table(patientid=issued, a=A, label=WORD)).ignored == {"patientid": "identifiers"}
    assert "'paid' all but gives the label away" in leaks(read(table(paid=issued, a=A, label=WORD)))


@pytest.mark.parametrize(
    ("cells", "told"),
    [
        (np.where(CODE == 1, B, np.nan), "'v' is filled only for 'elm'"),
        (np.where(CODE == 1, np.nan, B), "'v' is empty only for 'elm'"),
        ([f"{word}{n % 2}" for n, word in enumerate(WORD)], "'v' all but gives the label away"),
        (np.where(np.arange(N) < 3, B, np.nan), None),
        (CODE + B / 2, None),
    ],
)
def test_a_column_that_gives_the_label_away_is_noted(cells, told, table):
    for data in (read(table(a=A, v=cells, label=WORD)), dataset(pd.DataFrame({"a": A, "v": cells}), WORD)):
        assert told in leaks(data) if told else not leaks(data)


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def test_merged_cells_are_filled_but_a_title_and_a_footnote_are_not(file):
    book = openpyxl.Workbook()
    for row in (["Trees"], ["label", "a", "b"], *zip(WORD, A, B, strict=True), ["Source: the park"]):
        book.active.append([None, *row])
    for cells in ("B1:D1", f"B{N + 3}:D{N + 3}", *(f"B{top}:B{top + 4}" for top in range(3, N + 3, 5))):
        book.active.merge_cells(cells)
    data = read(file(saved(book)))
    assert (data.y.tolist(), data.X[:, 0].tolist()) == (WORD.tolist(), A.tolist())


@pytest.mark.parametrize("size", [8, 600, 5000])
def test_a_cut_xls_is_refused(size, file):
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read(
            file(
                (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(16) + b"\x3e\0\x03\0\xfe\xff\x09\0\x06").ljust(
                    5000, b"\0"
                )[:size]
            )
        )


def test_parquet_dates_need_not_fit_pythons(file):
    steps, buffer = np.arange(N), io.BytesIO()
    columns = {
        "fine": pa.array(steps * 86400 * 10**9 + 1, pa.timestamp("ns", "Europe/Paris")),
        "far": pa.array((steps + 4_000_000).astype(np.int32), pa.date32()),
        "clock": pa.array(steps + 1, pa.time64("ns")),
        "took": pa.array(WHOLE * 10**6 + 500, pa.duration("ns")),
    }
    pq.write_table(pa.table({**columns, "label": WORD}), buffer)
    data = read(file(buffer.getvalue()), use=["fine", "far"])
    np.testing.assert_allclose(data.X, np.column_stack([steps + 1e-9 / 86400, steps + 4e6, WHOLE / 1000 + 5e-7]))
    assert data.ignored == {"clock": "dates"}


def test_parquet_follows_the_metadata_of_pandas(file):
    frame = pd.DataFrame({"case": WHOLE, "a": A, "zone": pd.Categorical(WHOLE % 3 * 10), "label": WORD})
    data = read(file(frame.set_index("case").to_parquet()))
    assert (data.features, list(data.ignored)) == ((Feature("a"), Feature("zone", ("0", "10", "20"))), ["case"])


@pytest.mark.parametrize(
    "header", ["C#x,mC#leak,c#kind\n", "x,leak,kind\nc,c,d\ndesc=leaf\\ length,meta,class\n"], ids=["one", "three"]
)
def test_orange_flags_and_missing_values(header, file):
    data = read(file(header + "1,1,a\n.,2,b\n3,1,.\n4,2,NA\n5,2,b\n"))
    assert (data.y.tolist(), list(data.ignored)) == (["a", "b", "b"], ["leak"])
    np.testing.assert_array_equal(data.X.ravel(), [1, np.nan, 5])


def test_libsvms_precomputed_kernel(file, cli, tmp_path):
    points = np.column_stack([A, B]) / 9 + np.eye(3)[CODE, :2]
    K, order = points @ points.T, _random.permutation(N)[:45]

    def lines(rows, serial):
        return "".join(
            f"{CODE[i]} 0:{serial(i)} " + " ".join(f"{j}:{v}" for j, v in enumerate(K[i], 1)) + "\n" for i in rows
        )

    train, test = file(lines(order, lambda i: i + 1), "train"), file(lines(range(N), lambda i: "?"), "test")
    assert read(train).X.tolist() == K[np.ix_(order, order)].tolist()
    options = ("-k", "precomputed", "-s", "max-wins", "-p", "C=10")
    assert cli("fit", train, *options, "-o", tmp_path / "model").returncode == 0
    assert "100.00% on 60" in cli("predict", tmp_path / "model", test).stderr
    assert "100.0" in cli("compare", train, *options, "--test", test).stdout
    assert read(file("1 0:1 1:2 2:5 3:1\n2 0:2 1:3\n1 0:3 2:1\n")).X.shape == (3, 4)


@pytest.mark.parametrize("trained", [[0, 1], [1, 0]])
@pytest.mark.parametrize("given", [[0, 1], [1, 0]])
def test_numbered_columns_of_a_frame_are_matched_by_name(trained, given):
    frame = pd.DataFrame(np.column_stack([A, B]))
    data = dataset(frame[trained], WORD)
    assert matched(frame[given], data.features)[0].tolist() == data.X.tolist()


@pytest.mark.parametrize("labels", [CODE, WORD])
def test_a_frames_copy_of_the_label_is_left_out(labels):
    frame = pd.DataFrame({"a": A, "label": labels})
    data = dataset(frame, frame["label"])
    assert (data.X.ravel().tolist(), data.ignored) == (A.tolist(), {"label": "a copy of the label"})
    assert dataset(frame, frame["label"], use="label").X.shape == (N, 2)


def test_labels_of_pandas_types():
    X = A[:, None]
    with pytest.raises(InputError, match="no label for 1 row, first row 0"):
        dataset(X, [np.nan, *WORD[1:].tolist()])
    assert sorted(set(dataset(X, pd.cut(pd.Series(CODE), [-1, 0, 1, 2])).y)) == ["(-1, 0]", "(0, 1]", "(1, 2]"]
    model = mcframe.fit(X, pd.Series(CODE, dtype="Int64"), params={"C": 1, "gamma": 1})
    assert model.predict(X).dtype.kind == "i"


@pytest.mark.parametrize("kind", ["timedelta64[ns]", object])
def test_a_duration_is_its_seconds(kind):
    frame = pd.DataFrame({"took": pd.Series(pd.to_timedelta([None, *WHOLE[1:]], unit="s")).astype(kind)})
    data = dataset(frame, WORD)
    for X in (data.X, matched(frame, data.features)[0]):
        np.testing.assert_array_equal(X.ravel(), [np.nan, *WHOLE[1:]])


def test_a_category_that_pandas_reads_as_missing_is_named(table):
    path = table(cover=["None", "tile"] * 30, a=A, label=WORD)
    features = read(path).features
    assert "keep_default_na=False" in matched(pd.read_csv(path), features)[1][0]
    assert not matched(pd.read_csv(path, keep_default_na=False), features)[1]


DAYS = 19_000 + WHOLE % 900
WHEN = pd.Series(pd.to_datetime(DAYS, unit="D"))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%b %d, %Y", "%d-%b-%y"])
def test_dates_are_left_out_or_used_as_days(form, table):
    path = table(seen=["", *WHEN[1:].dt.strftime(form)], a=A, label=WORD)
    assert read(path).ignored == {"seen": "dates"}
    data = read(path, use="seen")
    for X in (data.X, later(data, path).X, matched(pd.read_csv(path), data.features)[0]):
        np.testing.assert_array_equal(X[:, 0], [np.nan, *DAYS[1:]])
    assert (data.features[0].kind, "seen     date" in inspection_text(inspection_facts(data))) == ("date", True)


def test_dates_in_workbooks_parquet_and_frames(file):
    frame, buffer = pd.DataFrame({"seen": WHEN + pd.Timedelta(hours=6), "label": WORD}), io.BytesIO()
    frame.to_excel(buffer, index=False)
    sets = [read(file(content), use="seen") for content in (buffer.getvalue(), frame.to_parquet())]
    for data in (*sets, dataset(frame[["seen"]], WORD, use="seen")):
        assert (data.features, data.X.ravel().tolist()) == ((Feature("seen", kind="date"),), (DAYS + 0.25).tolist())
    with pytest.raises(InputError, match="'20240101' in column 'seen' is not a date"):
        matched({"seen": 20240101}, sets[0].features)


def test_the_order_of_day_and_month_is_asked_for_and_then_kept(table):
    path = table(seen=[f"0{n % 9 + 1}/0{n % 7 + 1}/1970" for n in range(N)], a=A, label=WORD)
    with pytest.raises(InputError, match=r"which number is the day.*'dates': 'dmy'.*'dates': 'mdy'"):
        read(path, use="seen")
    data = read(path, use="seen", reading={"dates": "mdy"})
    assert later(data, table(seen=["02/01/1970", "1970-01-03"], a=[1, 2])).X[:, 0].tolist() == [31, 2]
    with pytest.raises(InputError, match="line 2: '13/01/1970' in column 'seen' is not a date in the order mdy"):
        later(data, table(seen=["13/01/1970"], a=[1]))
    assert later(data, table(seen=["13/01/1970"], a=[1]), reading={"dates": "dmy"}).X[0, 0] == 12


@given(st.datetimes(datetime.datetime(1000, 1, 1)), st.integers(-720, 720))
@settings(derandomize=True)
def test_a_date_agrees_with_pythons(moment, minutes):
    zoned = moment.replace(tzinfo=datetime.timezone(datetime.timedelta(minutes=minutes)))
    for text, order in ((zoned.isoformat(), ""), (zoned.strftime("%m/%d/%Y %I:%M:%S.%f %p %z"), "mdy")):
        assert dates.days(text, order) == pytest.approx(zoned.timestamp() / 86400, abs=1e-8, rel=0)


def test_a_stored_model_keeps_units_and_the_order_of_dates(table, cli, tmp_path):
    label = np.where(WHEN.dt.day_of_week < 3, "early", "late")
    path = table(seen=WHEN.dt.strftime("%d/%m/%Y"), engine=[f"{n} CC" for n in WHOLE], label=label)
    options = ("--use", "seen", "-p", "C=100", "-p", "gamma=0.1", "-o", tmp_path / "model")
    assert cli("fit", path, *options).returncode == 0
    assert mcframe.load(tmp_path / "model").features == read(path, use="seen").features
    unclear = (WHEN.dt.day <= 12).to_numpy()
    rows = pd.read_csv(path)[unclear]
    assert cli("predict", tmp_path / "model", table(**rows)).stdout.split()[1:] == label[unclear].tolist()


def test_thousands_of_values_are_categories_on_request(table, cli, tmp_path):
    shops = np.concatenate([np.arange(300) % 6, np.arange(6, 2006)])
    label = np.where(shops < 6, np.array(["ash", "elm"])[shops % 2], "oak")
    path = table(shop=[f"s{shop}" for shop in shops], a=np.resize(A, shops.size), label=label)
    assert read(path).ignored == {"shop": "identifiers"}
    assert cli("fit", path, "--use", "shop", "-p", "C=10", "-p", "gamma=0.2", "-o", tmp_path / "model").returncode == 0
    rows = table(shop=["s0", "s1", "s99", "new"], a=[0] * 4)
    assert cli("predict", tmp_path / "model", rows).stdout.split()[1:] == ["ash", "elm", "oak", "oak"]


def test_a_text_with_tabs_and_line_breaks_is_no_pair_of_rows(table):
    texts = ["left\tright\nbelow", *(f"message number {n}" for n in range(1, N))]
    assert read(table("\t", text=texts, label=WORD)).X[:, 0].tolist() == texts
