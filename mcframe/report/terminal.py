"""Tables for a terminal or a pipe, laid out by rich. No cell is ever cut, and no text is read as markup."""

import io
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from mcframe.report.table import Column, Table
from mcframe.report.wrapping import wrapped
from mcframe.runtime.errors import printable, printable_lines

#: The columns of text that is not fitted to a terminal.
WIDTH = 80
#: Follows the name of the recommended row.
MARK = "*"
_UNLIMITED = 2**31
#: A name or a heading may be broken into lines this short, if that keeps its table in one piece.
_NARROWEST = 16
#: The padding that sets two columns two blanks apart.
_GAP = (0, 2, 0, 0)
#: No borders, and a line of hyphens under the headings.
_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_COLOURS = {"best": "green", "first": "green", "worse": "red", "failed": "red", "not converged": "yellow"}


def is_unbroken(renderable: RenderableType) -> bool:
    """Say whether this is a text whose lines must stay whole, however long they are, as those of a command must."""
    return isinstance(renderable, Text) and bool(renderable.no_wrap)


def plain_text(renderables: Iterable[RenderableType], width: int = WIDTH) -> str:
    """Lay things out without colours, trailing blanks or a final line break."""
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, height=25, color_system=None, force_jupyter=False, legacy_windows=False)
    for renderable in renderables:
        console.print(renderable, soft_wrap=is_unbroken(renderable))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def paragraph(text: str) -> str:
    """Wrap a text between its words."""
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False, break_long_words=False)


def table_text(table: Table, underlined: bool = True) -> str:
    """Write a table as wide as it needs to be, between its title and its remark."""
    columns = list(map(_printable, table.columns))
    grid = RichTable(box=None, padding=_GAP, pad_edge=False)
    for column in columns:
        underline = "\n" + "-" * _width(column) if underlined else ""
        grid.add_column(Text(column.heading + underline), justify="right" if column.numeric else "left")
    for line in Table(columns).lines:
        grid.add_row(*map(Text, line))
    return "\n\n".join(filter(None, [paragraph(table.title), plain_text([grid], _UNLIMITED), paragraph(table.remark)]))


def fields_text(fields: Mapping[str, object]) -> str:
    """Write one name and its value per line. A name whose value is false is left out, and the others do not move."""
    grid = RichTable.grid(padding=_GAP)
    for name, value in fields.items():
        if value:
            grid.add_row(Text(name.ljust(max(map(len, fields)))), Text(printable(value)))
    return plain_text([grid], _UNLIMITED)


def definition_text(name: str, paragraphs: Sequence[str], indent: int) -> str:
    """Write a name, with wrapped paragraphs that start ``indent`` columns in. A long name gets a line to itself."""
    label, text = Text(f"  {printable(name)}"), Text(printable_lines("\n".join(filter(None, paragraphs))))
    if label.cell_len >= indent:
        return plain_text([label, Padding.indent(text, indent)])
    grid = RichTable.grid()
    grid.add_column(width=indent)
    grid.add_column(width=WIDTH - indent, overflow="fold")
    grid.add_row(label, text)
    return plain_text([grid])


def _printable(column: Column) -> Column:
    return Column(printable_lines(column.heading), list(map(printable, column.cells)), column.numeric)


def _width(column: Column) -> int:
    return max(map(cell_len, [*column.heading.split("\n"), *column.cells]))


def _groups(columns: Sequence[Column], room: int) -> list[list[Column]]:
    """Divide the columns, in their order, into the fewest groups that each fit the room."""
    groups: list[list[Column]] = [[]]
    for column in columns:
        if groups[-1] and sum(_width(c) + 1 for c in [*groups[-1], column]) > room:
            groups.append([])
        groups[-1].append(column)
    return groups


def _with_narrow_heading(column: Column) -> Column:
    lines = [part for line in column.heading.split("\n") for part in wrapped(line, _NARROWEST)]
    return Column("\n".join(lines), column.cells, column.numeric)


def fitted_blocks(table: Table, width: int) -> Iterator[RichTable]:
    """Split a table into as few blocks of that width as hold it, each of which begins with the names of the rows.

    Long names are broken into lines where that saves a block.
    """
    names, *rest = map(_printable, table.columns)
    rest = list(map(_with_narrow_heading, rest))
    chosen = [name == table.chosen for name in table.columns[0].cells]
    names = Column(names.heading, [f"{n} {MARK}" if c else n for n, c in zip(names.cells, chosen, strict=True)], False)
    widest = max(2, min(_width(names), width // 2))
    name_width = min(range(widest, min(widest, _NARROWEST) - 1, -1), key=lambda own: len(_groups(rest, width - own)))
    groups = _groups(rest, width - name_width)
    for group in groups:
        roomy = name_width + sum(_width(column) + 2 for column in group) <= width
        block = RichTable(box=_RULE, show_edge=False, pad_edge=False, padding=(0, 0, 0, int(roomy)))
        block.add_column(Text(names.heading), width=name_width, overflow="fold")
        for column in group:
            block.add_column(Text(column.heading), justify="right" if column.numeric else "left", overflow="fold")
        for line, name in enumerate(names.cells):
            cells = [Text(c.cells[line], _COLOURS.get(c.cells[line], "")) for c in group]
            block.add_row(
                Text("\n  ".join(wrapped(name, name_width - 2)) if cell_len(name) > name_width > 3 else name),
                *cells,
                style="bold" if chosen[line] else None,
            )
        yield block
