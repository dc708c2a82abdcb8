"""A compiled reader for long runs of plain rows: one a line, with simple quotes at most.

`np.loadtxt` is up to five times slower than pandas, and takes neither empty cells nor decimal commas. This
reader declines whatever is not plain, so the csv module and `float` alone define what a file means.

A number of up to 19 digits is multiplied by the leading 64 bits of its power of ten, as in the method of Eisel
and Lemire. If the lost bits could change the rounding, the cell is left to `float`.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic

from mcframe.arrays import Array
from mcframe.data.files.source import count_lines
from mcframe.data.table.cells import Cells, number
from mcframe.data.table.options import SPACE
from mcframe.runtime.jit import compiled

_LINE_END, _TAB, _BLANK, _QUOTE, _PLUS, _MINUS, _ZERO, _LOWER_E, _UPPER_E = b'\n\t "+-0eE'
_COMMENT_STARTS = tuple(b"#%/;`")
#: Stands for the delimiter where any run of blanks is one.
_BLANKS = -1
_NO_BYTE = -2
_LEAST, _GREATEST = -280, 280
# In compiled code, an unsigned integer that meets a signed one becomes a float.
_U0, _U1, _U10, _U32, _LOW_HALF, _EXACT, _TOP = (np.uint64(n) for n in (0, 1, 10, 32, 2**32 - 1, 2**53, 2**63))


def _leading_bits(exponent: int) -> tuple[int, int]:
    """10 ** exponent as t · 2 ** s, with t rounded down to 64 bits."""
    scaled = (10 ** max(exponent, 0) << 1100) // 10 ** max(-exponent, 0)
    shift = scaled.bit_length() - 64
    return scaled >> shift, shift - 1100


_POWERS = [_leading_bits(exponent) for exponent in range(_LEAST, _GREATEST + 1)]
_LEADING, _SHIFTS = np.array([t for t, _ in _POWERS], np.uint64), np.array([s for _, s in _POWERS])
_TENS = np.array([float(10**exponent) for exponent in range(23)])
_TWOS = np.ldexp(1.0, np.arange(-1022, 1024))


def plain_columns(piece: str, delimiter: str, decimal: str | None, numeric: Sequence[bool]) -> list[Cells] | None:
    """Whole lines as columns, of floats where ``numeric``; or None if any line needs the full rules."""
    data = piece.encode()
    shape = len(numeric), count_lines(piece)
    if shape[0] * shape[1] > len(data) or delimiter not in (*",;|:\t", SPACE):
        return None
    values, spans = np.empty(shape), np.empty((*shape, 2), np.int32)
    cut, mark = _BLANKS if delimiter == SPACE else ord(delimiter), ord(decimal or ".")
    if not _scan(np.frombuffer(data, np.uint8), cut, mark, np.array(numeric), values, spans):
        return None

    def texts(where: Array) -> list[str]:
        pairs = zip(where[:, 0].tolist(), where[:, 1].tolist(), strict=True)
        if len(data) == len(piece):
            return [piece[start:end] for start, end in pairs]
        return [data[start:end].decode() for start, end in pairs]

    columns: list[Cells] = []
    for column, where, is_numeric in zip(values, spans, numeric, strict=True):
        if is_numeric and (declined := np.flatnonzero(np.isnan(column))).size:
            parsed = [number(text, decimal) if text else math.nan for text in texts(where[declined])]
            if None in parsed:
                return None
            column[declined] = parsed
        if is_numeric:
            columns.append(column)
        else:  # Labels repeat, and making a string takes far longer than comparing its bytes.
            firsts, codes = _distinct(np.frombuffer(data, np.uint8), where)
            columns.append(np.array(texts(where[firsts]), object)[codes].tolist())
    return columns


@intrinsic
def _bytes_of(_context: Any, array: Any) -> Any:
    """A bare pointer. An array would have its references counted at every call, which costs more than a number."""

    def build(target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return target.make_array(array)(target, builder, arguments[0]).data

    return types.CPointer(types.uint8)(array), build


@compiled
def _scan(text: Array, cut: int, mark: int, numeric: Array, values: Array, spans: Array) -> bool:
    """Fill in each cell's number, or else NaN and where its text is. The data end with a line end."""
    data, at, (width, rows) = _bytes_of(text), 0, values.shape
    for row in range(rows):
        filled = False
        for column in range(width):
            while data[at] == _BLANK or (cut == _BLANKS and data[at] == _TAB):
                at += 1
            if column == 0 and data[at] in _COMMENT_STARTS:
                return False
            quoted = data[at] == _QUOTE
            start = at = at + quoted
            value = math.nan
            if numeric[column]:
                # A short whole number is read here, since the call to `_number` would cost more than its digits.
                negative, whole = data[at] == _MINUS, 0
                first = at = at + negative
                while _ZERO <= data[at] <= _ZERO + 9:
                    whole, at = 10 * whole + data[at] - _ZERO, at + 1
                if 0 < at - first < 16 and data[at] == cut and column < width - 1 and not quoted:
                    values[column, row], filled, at = whole * (1.0 - 2 * negative), True, at + 1
                    continue
                value, at = _number(data, start, mark if quoted or mark != cut else _NO_BYTE)
            read = at
            if quoted:
                while data[at] != _QUOTE and data[at] != _LINE_END:
                    at += 1
                if data[at] == _LINE_END:
                    return False
            else:
                while data[at] != _LINE_END and not _cuts(data[at], cut):
                    at += 1
            values[column, row] = value = value if read == at else math.nan
            if math.isnan(value):
                spans[column, row, 0], spans[column, row, 1] = start, at
            filled |= at > start and _BLANK < data[start] < 128
            at += quoted
            if cut == _BLANKS:
                if at == start:
                    return False
                while column == width - 1 and _cuts(data[at], cut):
                    at += 1
            if not (data[at] == _LINE_END if column == width - 1 else _cuts(data[at], cut)):
                return False
            at += 1
        if not filled:
            return False
    return True


@compiled
def _distinct(text: Array, spans: Array) -> tuple[Array, Array]:
    """Some of the spans, and for every span the one among them that has its text. Few texts give few spans."""
    data, recent, count = _bytes_of(text), np.full(1024, -1), 0
    firsts, codes = np.empty(len(spans), np.int64), np.empty(len(spans), np.int64)
    for row in range(len(spans)):
        start, size, slot = spans[row, 0], spans[row, 1] - spans[row, 0], 0
        for at in range(start, start + size):
            slot = (31 * slot + data[at]) % 1024
        other = firsts[recent[slot]] if recent[slot] >= 0 else row
        same = other != row and spans[other, 1] - spans[other, 0] == size
        for k in range(size if same else 0):
            same &= data[start + k] == data[spans[other, 0] + k]
        if not same:
            firsts[count], recent[slot], count = row, count, count + 1
        codes[row] = recent[slot]
    return firsts[:count], codes


@compiled
def _cuts(byte: int, cut: int) -> bool:
    return byte == cut or (cut == _BLANKS and byte in (_BLANK, _TAB))


@compiled
def _number(data: Any, at: int, mark: int) -> tuple[float, int]:
    """The number that starts here, or NaN; and where it ends."""
    negative = data[at] == _MINUS
    at += negative or data[at] == _PLUS
    first, whole, exponent = at, _U0, 0
    while _ZERO <= data[at] <= _ZERO + 9:
        whole, at = whole * _U10 + np.uint64(data[at] - _ZERO), at + 1
    digits = at - first
    if data[at] == mark:
        at += 1
        while _ZERO <= data[at] <= _ZERO + 9:
            whole, exponent, at = whole * _U10 + np.uint64(data[at] - _ZERO), exponent - 1, at + 1
    digits -= exponent
    if digits == 0:
        return math.nan, at
    while digits > 19 and (data[first] == _ZERO or data[first] == mark):  # Leading zeros take no room.
        digits, first = digits - (data[first] == _ZERO), first + 1
    if data[at] == _LOWER_E or data[at] == _UPPER_E:
        sign = -1 if data[at + 1] == _MINUS else 1
        first = at = at + 1 + (sign < 0 or data[at + 1] == _PLUS)
        power = 0
        while _ZERO <= data[at] <= _ZERO + 9 and power < 1000:
            power, at = 10 * power + data[at] - _ZERO, at + 1
        if at == first:
            return math.nan, at
        exponent += sign * power
    value = _scaled(whole, exponent) if digits <= 19 else math.nan
    return -value if negative else value, at


@compiled
def _scaled(whole: np.uint64, exponent: int) -> float:
    """The float nearest to whole · 10 ** exponent, or NaN where that is in doubt."""
    if whole <= _EXACT and -22 <= exponent <= 22:  # Both are exact as floats, so there is one rounding.
        return float(whole) / _TENS[-exponent] if exponent < 0 else float(whole) * _TENS[exponent]
    if whole == _U0 or not _LEAST <= exponent <= _GREATEST:
        return math.nan
    twos = _SHIFTS[exponent - _LEAST] + 64
    zeros = leading_zeros(whole)
    whole, twos = whole << zeros, twos - np.int64(zeros)
    power = _LEADING[exponent - _LEAST]
    a, b, c, d = whole >> _U32, whole & _LOW_HALF, power >> _U32, power & _LOW_HALF
    middle = a * d + (b * d >> _U32)
    high = a * c + (middle >> _U32) + (((middle & _LOW_HALF) + b * c) >> _U32)
    # The true product lies in [high, high + 2).
    spare = 11 if high >= _TOP else 10
    half = _U1 << np.uint64(spare - 1)
    rest = high & (half + half - _U1)
    if rest == half or rest + _U1 == half:
        return math.nan
    return float((high >> np.uint64(spare)) + np.uint64(rest > half)) * _TWOS[twos + spare + 1022]
