"""Decoding a file's bytes, and handing out the text in pieces of whole lines."""

import codecs
import io
import re

import numpy as np

from mcframe.reading.advice import Placeholder, reading_option
from mcframe.reading.files.source import HEAD_BYTES, Content
from mcframe.reading.notes import Notes
from mcframe.runtime.errors import InputError

#: The usual size of a piece of text.
PIECE_CHARACTERS = 2**20
#: Among all encodings, chardet misreads most short tables in cp1252.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
#: NUL padding and control characters, for which chardet would call a table binary. The NULs of UTF-16 do not match.
_FILLER = re.compile(rb"\0{2,}|(?<!\0.)\0(?!.\0)|[\x01-\x08\x0e-\x1f]", re.DOTALL)
#: The byte order marks of UTF-32, whose runs of NUL are no padding.
_UTF32 = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)


class Text:
    """The text of a file. Every line ends in a line feed, and NUL padding and a final Ctrl-Z are removed.

    Unless the user names the encoding, chardet chooses it from the first block of bytes that is not plain ASCII.
    So the file is read once and never held whole, however late its first accent comes.
    """

    def __init__(self, content: Content, encoding: str | None, skip: int, notes: Notes) -> None:
        self.name = content.name
        #: "utf-8" for as long as the file has been plain ASCII.
        self.encoding = encoding or "utf-8"
        #: The number of the next line.
        self.line = 1
        self._file, self._notes = content.lines(), notes
        self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        self._encoding_known = encoding is not None
        self._ended = False
        self._unread = self._decode_block(first=True).removeprefix("\ufeff")
        while self.line <= skip and self.take(0):
            pass

    def take(self, size: int | None = None) -> str:
        """Return about ``size`` characters, and on to the end of that line. Return "" at the end of the file."""
        size = PIECE_CHARACTERS if size is None else size
        parts, rest = [], self._unread
        while not (end := rest.find("\n", size) + 1) and not self._ended:
            parts.append(rest)
            size, rest = max(size - len(rest), 0), self._decode_block()
        piece, self._unread = "".join([*parts, rest[: end or None]]), rest[end:] if end else ""
        if piece and not piece.endswith("\n"):
            piece = piece.removesuffix("\x1a") + "\n"  # Old DOS programs end a file with Ctrl-Z.
        self.line += count_lines(piece)
        return piece

    def put_back(self, piece: str) -> None:
        """Undo the taking of a piece."""
        self._unread = piece + self._unread
        self.line -= count_lines(piece)

    def peek(self, lines: int = 1) -> str:
        """Return the next piece without taking it, extended to this many lines unless they are huge."""
        piece = self.take()
        while count_lines(piece) < lines and len(piece) < 16 * HEAD_BYTES and (more := self.take()):
            piece += more
        self.put_back(piece)
        return piece

    def _decode_block(self, first: bool = False) -> str:
        block = self._file.read(HEAD_BYTES)
        self._ended = not block
        if not self._encoding_known and (not block.isascii() or (first and b"\0" in block)):
            block += self._file.read(4)  # The block's only accent may be cut in two.
            self._choose_encoding(block)
        try:
            text = self._line_ends.decode(self._decoder.decode(block, self._ended), self._ended)
        except UnicodeError:
            raise InputError(
                f"{self.name} is not all {self.encoding} text: save it as UTF-8, or name its encoding "
                f"with {reading_option('encoding', Placeholder('NAME'))}."
            ) from None
        return text.replace("\0", "") if "\0" in text else text  # Looking is far quicker than replacing.

    def _choose_encoding(self, block: bytes) -> None:
        import chardet

        sample = block if block.startswith(_UTF32) else _FILLER.sub(lambda filler: b" " * len(filler[0]), block)
        found = chardet.detect(sample, max_bytes=len(sample), compat_names=False, include_encodings=_ENCODINGS)
        if found["encoding"] not in ("ascii", None):
            self.encoding, self._encoding_known = str(found["encoding"]), True
            self._decoder = codecs.getincrementaldecoder(self.encoding)()
        if self.encoding == "cp1252":
            option = reading_option("encoding", Placeholder("NAME"))
            self._notes.add(f"{self.name} is not UTF-8, and is read as cp1252 ({option} sets another).")


def count_lines(piece: str) -> int:
    """Count the line feeds in a text. In a long one, NumPy finds them several times faster than `str.count`."""
    if len(piece) < 2**14 or not piece.isascii():
        return piece.count("\n")
    return int(np.count_nonzero(np.frombuffer(piece.encode(), np.uint8) == ord("\n")))
