"""Text for a terminal or a pipe, laid out by rich. No cell is ever cut, and no text is read as markup."""

import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from mcframe.report import summary
from mcframe.report.records import ResultData
from mcframe.report.text_table import WIDTH, TextColumn, TextTable, name_lines
from mcframe.runtime.errors import printable, printable_lines

#: Follows the name of the recommended row.
_MARK = "*"
_UNLIMITED = 2**31
#: A name may be broken into lines this short, if that keeps its table in one piece.
_NARROWEST = 16
#: No borders, and a line of hyphens under the headings.
_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_COLOURS = {"best": "green", "first": "green", "worse": "red", "failed": "red", "not converged": "yellow"}


def show(result: ResultData, console: Console) -> None:
    """Print a comparison, in colour if the console has it."""
    _print(_comparison(result, console.width), console)


def as_text(result: ResultData) -> str:
    """Write a comparison as lines of 80 columns. Only a command may be longer."""
    return _plain_text(_comparison(result, WIDTH)) + "\n"


def paragraph(text: str) -> str:
    """Wrap a text between its words."""
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False, break_long_words=False)


def table_text(table: TextTable, underlined: bool = True) -> str:
    """Write a table as wide as it needs to be, between its title and its remark."""
    text = _plain_text(_blocks(table, _UNLIMITED, underlined), _UNLIMITED)
    return "\n\n".join(filter(None, [paragraph(table.title), text, paragraph(table.remark)]))


def fields_text(fields: Mapping[str, object]) -> str:
    """Write one name and its value per line. A name whose value is false is left out, and the others do not move."""
    grid = RichTable.grid(padding=(0, 2, 0, 0))
    for name, value in fields.items():
        if value:
            grid.add_row(Text(name.ljust(max(map(len, fields)))), Text(printable(value)))
    return _plain_text([grid], _UNLIMITED)


def definition_text(name: str, paragraphs: Sequence[str], indent: int) -> str:
    """Write a name, with wrapped paragraphs that start ``indent`` columns in. A long name gets a line to itself."""
    label, text = Text(f"  {printable(name)}"), Text(printable_lines("\n".join(filter(None, paragraphs))))
    if label.cell_len >= indent:
        return _plain_text([label, Padding.indent(text, indent)])
    grid = RichTable.grid()
    grid.add_column(width=indent)
    grid.add_column(width=WIDTH - indent, overflow="fold")
    grid.add_row(label, text)
    return _plain_text([grid])


def _print(renderables: Iterable[RenderableType], console: Console) -> None:
    for renderable in renderables:
        # The lines of a command must stay whole, however long they are.
        console.print(renderable, soft_wrap=isinstance(renderable, Text) and bool(renderable.no_wrap))


def _plain_text(renderables: Iterable[RenderableType], width: int = WIDTH) -> str:
    """Lay things out without colours, trailing blanks or a final line break."""
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, height=25, color_system=None, force_jupyter=False, legacy_windows=False)
    _print(renderables, console)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _comparison(result: ResultData, width: int) -> Iterator[RenderableType]:
    overview = summary.overview_table(result)
    for number, section in enumerate(summary.sections(result)):
        yield Text("\n" * 2 * bool(number) + printable(section.title), style="bold")
        for table in section.tables:
            layouts = [table, table.transposed(table.columns[0].heading)] if table == overview else [table]
            for block in min((list(_blocks(layout, width)) for layout in layouts), key=len):
                yield from (Text(), block)
        for remark in section.remarks:
            yield Text("\n" + printable(remark))
        chosen = section.recommendation
        mark = f"{_MARK} " if chosen else ""
        headline, reason = printable(summary.headline(chosen)), printable(summary.reason(chosen))
        yield Text.assemble((f"\n{mark}{headline}. ", "bold"), reason)
        if chosen and chosen.command:
            yield Text("To save its model:\n" + _continued(printable(chosen.command), width), no_wrap=True)


def _continued(command: str, width: int) -> str:
    """Indent a command, and break it before options so that a shell still takes it."""
    lines = [" "]
    for option in re.split(r" (?=--?[a-z](?:[^']*'[^']*')*[^']*$)", command):
        if lines[-1].strip() and len(lines[-1]) + len(option) + 3 > width:
            lines.append("   ")
        lines[-1] += f" {option}"
    return " \\\n".join(lines)


def _blocks(table: TextTable, width: int, underlined: bool = True) -> Iterator[RichTable]:
    """Split a table into as few blocks of that width as hold it, each of which begins with the names of the rows.

    Long names are broken into lines where that saves a block.
    """
    names, *rest = (
        TextColumn(printable_lines(c.heading), list(map(printable, c.cells)), c.numeric) for c in table.columns
    )
    chosen = [name == table.chosen for name in table.columns[0].cells]
    labels = [f"{name} {_MARK}" if is_chosen else name for name, is_chosen in zip(names.cells, chosen, strict=True)]
    widest = max(2, min(_width(TextColumn(names.heading, labels)), width // 2))
    name_width = min(range(widest, min(widest, _NARROWEST) - 1, -1), key=lambda own: len(_groups(rest, width - own)))
    for group in _groups(rest, width - name_width):
        gap = 2 if name_width + sum(_width(column) + 2 for column in group) <= width else 1
        rule, padding = (_RULE, gap - 1) if underlined else (None, gap)  # A box brings one blank of its own.
        block = RichTable(box=rule, show_edge=False, pad_edge=False, padding=(0, 0, 0, padding))
        for column in (names, *group):
            justify: Literal["left", "right"] = "right" if column.numeric else "left"
            own_width = name_width if column is names else None
            block.add_column(Text(column.heading), justify=justify, width=own_width, overflow="fold")
        for line, label in enumerate(labels):
            if cell_len(label) > name_width > 3:
                label = "\n  ".join(name_lines(label, name_width - 2))
            cells = [Text(c.cells[line], _COLOURS.get(c.cells[line], "")) for c in group]
            block.add_row(Text(label), *cells, style="bold" if chosen[line] else None)
        yield block


def _groups(columns: Sequence[TextColumn], room: int) -> list[list[TextColumn]]:
    """Divide the columns, in their order, into the fewest groups that each fit the room."""
    groups: list[list[TextColumn]] = [[]]
    for column in columns:
        if groups[-1] and sum(_width(c) + 1 for c in [*groups[-1], column]) > room:
            groups.append([])
        groups[-1].append(column)
    return groups


def _width(column: TextColumn) -> int:
    return max(map(cell_len, [*column.heading.split("\n"), *column.cells]))
