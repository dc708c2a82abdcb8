"""Bytes become the same text in any encoding, however they arrive."""

import gzip
import io
import subprocess
import sys
import tracemalloc

import pytest

from given import chunks, codes, refused
from mcframe import InputError, read

ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENDINGS = {
    "plain": lambda text: text,
    "ctrl-z on its own line": lambda text: text + "\x1a",
    "ctrl-z after the last cell": lambda text: text.strip() + "\x1a",
    "padded file": lambda text: text + "\0" * 30,
    "padded lines": lambda text: text.replace("\n", "\0\0\0\n"),
    "lines padded by one": lambda text: text.replace("\n", "\0\n"),
}


@pytest.fixture(params=["file", "packed file", "pipe", "packed pipe"])
def source(request, file, monkeypatch):
    def give(content):
        content = gzip.compress(content) if "packed" in request.param else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return "-" if "pipe" in request.param else file(content)

    return give


@pytest.mark.parametrize("label", ["frêne", "birch"])
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_padding_and_a_final_ctrl_z_are_no_part_of_the_table(encoding, ending, label, file):
    content = ENDINGS[ending]("x,class\n" + f"1.5,oak\n2.5,{label}\n" * 2).encode(encoding)
    try:
        data = read(file(content), use=["x"])
    except InputError as error:  # Padding hides an encoding that only statistics would show.
        question = error.code
        data = read(file(content), use=["x"], reading={"encoding": encoding})
    else:
        question = None
    is_hidden = ending != "plain" and encoding in ("cp1252", "utf-16-le", "utf-16-be")
    assert question is None or (is_hidden and question == "encoding")
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [2.5]] * 2, ["oak", label] * 2)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_late_accent_is_read_however_the_bytes_arrive(encoding, source, small_pieces):
    data = read(source(("x,class\n" + "1.5,oak\n" * 500 + "2.5,frêne\n").encode(encoding)))
    assert data.y.tolist() == ["oak"] * 500 + ["frêne"]
    assert codes(data.notes).count("encoding") == (encoding == "cp1252")


@pytest.mark.parametrize("content", ["@relation r\n@attribute x real\n@attribute c {é}\n@data\n1,é\n", "1 1:2 # é\n"])
def test_cp1252_gets_a_note_in_any_text_format_unless_the_user_named_it(content, file):
    path = file(content.encode("cp1252"))
    assert "encoding" in codes(read(path).notes)
    assert "encoding" not in codes(read(path, reading={"encoding": "cp1252"}).notes)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("shift", range(12))
def test_an_accent_and_a_line_end_may_lie_across_two_blocks(encoding, shift, file, small_pieces):
    head = "x,class\r\n" + "1.5,oak\r\n" * 64 + "1" * shift + "2.5,frêné"
    assert read(file((head + "\r\n1.5,oak\r\n").encode(encoding))).y.tolist() == ["oak"] * 64 + ["frêné", "oak"]


def test_another_encoding_after_the_part_that_decides_is_a_question(file, monkeypatch):
    monkeypatch.setattr("mcframe.reading.source.ENCODING_BYTES", 600)
    content = ("x,class\n2.5,frêne\n" + "1.5,oak\n" * 500).encode() + "2.5,frêne\n".encode("cp1252")
    with refused("encoding", "'encoding'"):
        read(file(content))


def test_memory_is_flat_however_the_bytes_arrive(file, source, small_pieces, monkeypatch):
    monkeypatch.setattr("mcframe.reading.source.ENCODING_BYTES", 600)
    data = read(file("x,class\n1.5,oak\n2.5,frêne\n", "train"))

    def peak(rows):
        path = source(("x,class\n" + "".join(f"{row / 7},oak\n" for row in range(rows)) + "2,frêne\n").encode())
        tracemalloc.start()
        try:
            for chunk in chunks(path, data):
                last = chunk.labels[-1]
            assert last == "frêne"
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100)  # The imports.
    assert peak(6_000) < 1.3 * peak(2_000)


@pytest.mark.slow
def test_a_file_is_read_without_loading_pandas_or_the_compiler(file):
    script = "import sys, mcframe; mcframe.read(sys.argv[1]); print({'pandas', 'sklearn', 'numba'} & set(sys.modules))"
    content = "x,class\n1.5,a\nNA,b\n2.5,\n2.5,b\n"
    done = subprocess.run([sys.executable, "-c", script, file(content)], capture_output=True)
    assert done.stdout.strip() == b"set()"
