"""Reading Weka's ARFF, dense and sparse, and KEEL's dialect of it.

SciPy's reader refuses sparse rows, KEEL's ranges and words outside ASCII, and cannot stream.
"""

import re
from collections.abc import Iterator

from mcframe.data.files import limits
from mcframe.data.files.text import Text
from mcframe.data.table import name_hints, names
from mcframe.data.table.cells import Notation
from mcframe.data.table.options import ReadingOptions
from mcframe.data.table.reading import Reading
from mcframe.data.table.table import FormatSchema, NumberedRow, Table, in_blocks
from mcframe.errors import InputError
from mcframe.messages import counted, quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_PIECES = re.compile(rf"(?<![^\s,{{])(?:{_QUOTED})|[^,%\s]+|[,%]|\s+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def is_arff(head: str) -> bool:
    """Tell whether the first line that is no comment is a declaration."""
    first = re.search(r"^[ \t]*[^%#\s].*", head, re.MULTILINE)
    return bool(first and re.match(r"\s*@(relation|attribute)\b", first[0], re.IGNORECASE))


def open_arff(text: Text, options: ReadingOptions) -> Table:
    """Read the declarations, and return the table of the rows below them."""
    lines = _lines(text)
    header: list[str] = []
    #: What a sparse row leaves out: 0, or an attribute's first value.
    defaults: list[str] = []
    kinds: list[str] = []
    roles: dict[str, list[str]] = {}
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            break
        if keyword in ("@inputs", "@input", "@outputs", "@output"):
            roles[keyword.rstrip("s")] = [_value(cell) for cell in _split(line[len(keyword) :])]
        elif keyword != "@relation":
            name, kind, default = _attribute(line, f"{text.name}, line {number}")
            header.append(name)
            kinds.append(kind)
            defaults.append(default)
    else:
        raise InputError(f"{text.name} has no @data line, so it is cut short: fetch or save it again.")
    if not header:
        raise InputError(f"{text.name} declares no @attribute: add one for each column.")
    limits.require_columns(len(header), text.name)
    columns = names.unique_names(header)
    return Table(
        text.name,
        columns,
        lambda as_text: in_blocks(_rows(lines, defaults, text.name)),
        Reading("keel" if roles else "arff", header=True),
        Notation(".", options.missing),
        _declared(columns, kinds, roles),
        text=text,
    )


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    """Yield each line that is neither blank nor a comment, with its number."""
    while True:
        first, piece = text.line, text.take()
        if not piece:
            return
        for number, line in enumerate(map(str.strip, piece.split("\n")), first):
            if line and line[0] not in "%#":
                yield number, line


def _attribute(line: str, place: str) -> tuple[str, str, str]:
    """Return the name, the kind and the sparse default that an @attribute line declares."""
    match = _ATTRIBUTE.match(line)
    if match and match[2].startswith("{"):
        return _value(match[1]), "nominal", _value(_split(match[2][1:].rpartition("}")[0])[0])
    kind = re.match(r"(numeric|real|integer)|string|date", match[2].lower()) if match else None
    if not match or not kind:
        raise InputError(
            f"{place}: {quoted(line)} is not an @attribute of type numeric, string, date or {{a, b}}: "
            "mend or remove it."
        )
    return (_value(match[1]), "numeric", "0") if kind[1] else (_value(match[1]), kind[0], "")


def _declared(columns: tuple[str, ...], kinds: list[str], roles: dict[str, list[str]]) -> FormatSchema:
    """Turn the attributes' kinds, and KEEL's @inputs and @outputs, into the roles of the columns."""
    nominal = frozenset(index for index, kind in enumerate(kinds) if kind == "nominal")
    ignored = {index: "dates" for index, kind in enumerate(kinds) if kind == "date"}
    outputs = [names.find(name, columns) for name in roles.get("@output", ())]
    if "@input" in roles:
        inputs = {names.find(name, columns) for name in roles["@input"]}
        ignored |= {index: "not among the file's @inputs" for index in range(len(columns)) if index not in inputs}
    # Weka takes the last attribute. That is only a custom, so a name such as "class" elsewhere casts doubt on it.
    if not outputs and kinds[-1] == "nominal" and not any(map(name_hints.says_label, set(columns[:-1]) - {"y", "Y"})):
        outputs = [len(columns) - 1]
    numeric = frozenset(index for index, kind in enumerate(kinds) if kind == "numeric")
    return FormatSchema(outputs[0] if len(outputs) == 1 else None, nominal, numeric, ignored)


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


def _rows(lines: Iterator[tuple[int, str]], defaults: list[str], name: str) -> Iterator[NumberedRow]:
    for number, line in lines:
        if line.endswith("}") and re.search(r",\s*\{[\d.]+\}$", line):
            raise InputError(f"{name}, line {number} has an instance weight, which would be lost: remove the weights.")
        if line.startswith("{"):
            yield number, _sparse_row(line, defaults, f"{name}, line {number}")
            continue
        cells = _split(line)
        if len(cells) == 1 < len(defaults):  # Blanks may stand for the commas.
            cells = re.findall(rf"{_QUOTED}|\S+", cells[0])
        if len(cells) != len(defaults) and cells[len(defaults) :] != [""]:
            raise InputError(
                f"{name}, line {number} has {counted(len(cells), 'value')} for {len(defaults)} attributes: "
                "mend that line."
            )
        yield number, [_value(cell) for cell in cells[: len(defaults)]]


def _sparse_row(line: str, defaults: list[str], place: str) -> list[str]:
    """Expand a row such as ``{0 1.5, 3 oak}`` to all its cells."""
    inside, closed, _ = line[1:].rpartition("}")
    if not closed:
        raise InputError(f"{place} has no closing brace: mend that line.")
    cells = defaults.copy()
    for entry in filter(None, _split(inside)):
        index, *value = entry.split(None, 1)
        if not value or not index.isdecimal() or int(index) >= len(cells):
            raise InputError(
                f"{place}: {quoted(entry)} is not an index below {len(cells)} and a value: mend that line."
            )
        cells[int(index)] = _value(value[0])
    return cells
