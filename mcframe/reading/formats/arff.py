"""Reading Weka's ARFF, dense and sparse, and KEEL's dialect of it.

SciPy's reader refuses sparse rows, KEEL's ranges and words outside ASCII, and cannot stream.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from mcframe.reading import hints, limits, names
from mcframe.reading.cells import normalised
from mcframe.reading.options import ReadingOptions
from mcframe.reading.source import Text
from mcframe.reading.table import Declared, NumberedRow, Table, in_blocks_of_text
from mcframe.runtime.errors import InputError, counted, quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_PIECES = re.compile(rf"(?<![^\s,{{])(?:{_QUOTED})|[^,%\s]+|[,%]|\s+")
#: Weka's tokens: blanks and commas part them, a brace is one, and a comment runs to the end of the line.
_TOKENS = re.compile(rf"{_QUOTED}|[{{}}]|%.*|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    #: What a sparse row leaves out: 0, or the first value.
    default: str = ""
    #: The values of a nominal attribute.
    values: frozenset[str] = frozenset()


def is_arff(head: str) -> bool:
    """Tell whether the first line that is no comment is a declaration."""
    first = re.search(r"^[ \t]*[^%#\s].*", head, re.MULTILINE)
    return bool(first and re.match(r"\s*@(relation|attribute)\b", first[0], re.IGNORECASE))


def open_arff(text: Text, options: ReadingOptions) -> Table:
    """Read the declarations, and return the table of the rows below them."""
    lines = ((number, line) for number, line in text.lines() if line[0] != "%")
    attributes: list[_Attribute] = []
    roles: dict[str, list[str]] = {}
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            break
        if keyword in ("@inputs", "@input", "@outputs", "@output"):
            roles[keyword.rstrip("s")] = [_value(cell) for cell in _split(line[len(keyword) :])]
        elif keyword != "@relation" and not keyword.startswith("#"):
            attributes.append(_attribute(line, f"{text.name}, line {number}"))
    else:
        raise InputError(f"{text.name} has no @data line, so it is cut short: fetch or save it again.", "arff")
    if not attributes:
        raise InputError(f"{text.name} declares no @attribute: add one for each column.", "arff")
    limits.require_columns(len(attributes), text.name)
    columns = names.unique_names([attribute.name for attribute in attributes])
    blocks = in_blocks_of_text(_rows(lines, attributes, text.name, options.missing))
    reading = {"format": "keel" if roles else "arff", "encoding": text.encoding, "header": True}
    return Table(text.name, columns, blocks, reading, _declared(columns, [one.kind for one in attributes], roles))


def _attribute(line: str, place: str) -> _Attribute:
    """Return what an @attribute line declares."""
    match = _ATTRIBUTE.match(line)
    if match and match[2].startswith("{"):
        tokens = [token for token in _tokens(match[2]) if token not in "{}"]
        # KEEL and others leave a value with blanks unquoted, and part the values with commas.
        whole = _split(match[2][1:].rpartition("}")[0]) if "," in match[2] else []
        values = frozenset(map(_value, tokens + whole))
        return _Attribute(_value(match[1]), "nominal", _value(tokens[0]) if tokens else "", values)
    kind = re.match(r"(numeric|real|integer)|string|date", match[2].lower()) if match else None
    if not match or not kind:
        raise InputError(
            f"{place}: {quoted(line)} is not an @attribute of type numeric, string, date or {{a, b}}: "
            "mend or remove it.",
            "arff",
        )
    return _Attribute(_value(match[1]), "numeric", "0") if kind[1] else _Attribute(_value(match[1]), kind[0])


def _declared(columns: tuple[str, ...], kinds: list[str], roles: dict[str, list[str]]) -> Declared:
    """Turn the attributes' kinds, and KEEL's @inputs and @outputs, into the roles of the columns."""
    nominal = frozenset(index for index, kind in enumerate(kinds) if kind == "nominal")
    ignored = {index: "dates" for index, kind in enumerate(kinds) if kind == "date"}
    outputs = [names.find(name, columns) for name in roles.get("@output", ())]
    if "@input" in roles:
        inputs = {names.find(name, columns) for name in roles["@input"]}
        ignored |= {index: "not among the file's @inputs" for index in range(len(columns)) if index not in inputs}
    # Weka takes the last attribute. That is only a custom, so a name such as "class" elsewhere casts doubt on it.
    if not outputs and kinds[-1] == "nominal" and not any(map(hints.says_label, set(columns[:-1]) - {"y", "Y"})):
        outputs = [len(columns) - 1]
    numeric = frozenset(index for index, kind in enumerate(kinds) if kind == "numeric")
    return Declared(outputs[0] if len(outputs) == 1 else None, nominal, numeric, ignored)


def _tokens(line: str) -> list[str]:
    """Split a line as Weka does. The tokens keep their quotes."""
    return [token for token in _TOKENS.findall(line) if token[0] != "%"]


def _split(line: str) -> list[str]:
    """Split a line at its commas, up to any comment. The cells keep their quotes."""
    if not any(mark in line for mark in "'\"%"):
        return [cell.strip() for cell in line.split(",")]
    cells = [""]
    for piece in _PIECES.findall(line):
        if piece == "%" and not cells[-1][-1:].strip():
            break
        if piece == ",":
            cells.append("")
        else:
            cells[-1] += piece
    return [cell.strip() for cell in cells]


def _value(cell: str) -> str:
    """Unquote a cell. A bare ? is missing and becomes empty, while a quoted one is a value like any other."""
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
    return "" if cell in ("?", "<null>") else cell


def _rows(
    lines: Iterator[tuple[int, str]], attributes: list[_Attribute], name: str, missing: tuple[str, ...]
) -> Iterator[NumberedRow]:
    defaults = [attribute.default for attribute in attributes]
    nominal = [(index, attribute) for index, attribute in enumerate(attributes) if attribute.kind == "nominal"]
    for number, line in lines:
        place, tokens = f"{name}, line {number}", _tokens(line)
        if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
            if normalised(tokens[-2]) != 1:
                raise InputError(f"{place} has an instance weight, which would be lost: remove the weights.", "arff")
            del tokens[-3:]
        if line.startswith("{"):
            cells = _sparse_row(tokens, defaults, place)
        else:
            cells = _dense_row(line, tokens, len(defaults), place)
        for index, attribute in nominal:
            if cells[index] and cells[index] not in attribute.values and cells[index] not in missing:
                cells[index] = _declared_spelling(cells[index], attribute, place)
        yield number, cells


def _declared_spelling(cell: str, attribute: _Attribute, place: str) -> str:
    """Return the one declared value that a cell respells, as 1.0 does 1, and refuse any other cell."""
    same = [value for value in attribute.values if normalised(value) == normalised(cell)]
    if len(same) != 1:
        raise InputError(
            f"{place}: {quoted(cell)} is not among the values that {quoted(attribute.name)} declares: "
            "mend it, or add it to the @attribute line.",
            "arff",
        )
    return same[0]


def _dense_row(line: str, tokens: list[str], width: int, place: str) -> list[str]:
    """Return the values of a row. Where its commas alone give the right number, a value may hold blanks or be empty."""
    cells = _split(line)
    if len(tokens) == width and (len(cells) != width or "{" in line):
        cells = tokens
    if len(cells) != width and cells[width:] != [""]:
        count = len(cells) if len(cells) > 1 else len(tokens)
        raise InputError(f"{place} has {counted(count, 'value')} for {width} attributes: mend that line.", "arff")
    return [_value(cell) for cell in cells[:width]]


def _sparse_row(tokens: list[str], defaults: list[str], place: str) -> list[str]:
    """Expand a row such as ``{0 1.5, 3 oak}`` to all its cells."""
    if tokens[-1] != "}":
        raise InputError(f"{place} does not end with its closing brace: mend that line.", "arff")
    cells, inside = defaults.copy(), tokens[1:-1]
    for index, *value in (inside[start : start + 2] for start in range(0, len(inside), 2)):
        if not value or not index.isdecimal() or int(index) >= len(cells):
            raise InputError(
                f"{place}: {quoted(' '.join([index, *value]))} is not an index below {len(cells)} and a value: "
                "mend that line, and put quotes around a value with blanks.",
                "arff",
            )
        cells[int(index)] = _value(value[0])
    return cells
