"""Bytes become the same text in any encoding, however they arrive."""

import gzip
import io
import subprocess
import sys
import tracemalloc

import pytest

from mcframe import InputError, read
from mcframe.reading.stream import stream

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
    data = read(file(content), use=["x"])
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [2.5]] * 2, ["oak", label] * 2)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_late_accent_is_read_however_the_bytes_arrive(encoding, source, small_pieces):
    data = read(source(("x,class\n" + "1.5,oak\n" * 500 + "2.5,frêne\n").encode(encoding)))
    assert data.y.tolist() == ["oak"] * 500 + ["frêne"]
    assert data.reading["encoding"] == encoding
    assert sum("is read as cp1252" in note for note in data.notes) == (encoding == "cp1252")


@pytest.mark.parametrize("content", ["@relation r\n@attribute x real\n@attribute c {é}\n@data\n1,é\n", "1 1:2 # é\n"])
def test_cp1252_gets_a_note_in_any_text_format_unless_the_user_named_it(content, file):
    path = file(content.encode("cp1252"))
    assert "is read as cp1252" in read(path).notes[0]
    assert "cp1252" not in str(read(path, reading={"encoding": "cp1252"}).notes)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("shift", range(12))
def test_an_accent_and_a_line_end_may_lie_across_two_blocks(encoding, shift, file, small_pieces):
    head = "x,class\r\n" + "1.5,oak\r\n" * 64 + "1" * shift + "2.5,frêné"
    assert read(file((head + "\r\n1.5,oak\r\n").encode(encoding))).y.tolist() == ["oak"] * 64 + ["frêné", "oak"]


def test_a_file_in_two_encodings_is_refused(file, small_pieces):
    content = ("x,class\n2.5,frêne\n" + "1.5,oak\n" * 500).encode() + "2.5,frêne\n".encode("cp1252")
    with pytest.raises(InputError, match="is not all utf-8 text"):
        read(file(content))


def test_looking_for_a_late_accent_keeps_memory_flat(file, source, small_pieces):
    data = read(file("x,class\n1.5,oak\n2.5,frêne\n", "train"))

    def peak(rows):
        path = source(("x,class\n" + "".join(f"{row / 7},oak\n" for row in range(rows)) + "2,frêne\n").encode("cp1252"))
        tracemalloc.start()
        try:
            for chunk in stream(path, features=data.features, target=data.target, reading=data.reading):
                last = chunk.labels[-1]
            assert last == "frêne"
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(100)  # The imports.
    assert peak(6_000) < 1.3 * peak(2_000)


@pytest.mark.slow
def test_a_small_ascii_file_loads_no_large_library(file):
    script = "import sys, mcframe; mcframe.read(sys.argv[1]); print({'pyarrow', 'chardet', 'numba'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", script, file("x,class\n1.5,a\n2.5,b\n")], capture_output=True)
    assert done.stdout.strip() == b"set()"
