"""A comparison as tables for a terminal or a pipe. No figure is ever cut: a table too wide continues below."""

import io
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from mcframe.comparison.rendering import tables
from mcframe.comparison.rendering.tables import Column, Table
from mcframe.comparison.result_data import ResultData
from mcframe.printable import printable, printable_lines
from mcframe.report.sheet import WIDTH

_MARK = "*"
_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_COLOURS = {"best": "green", "first": "green", "worse": "red", "failed": "red", "not converged": "yellow"}


def show(result: ResultData, console: Console) -> None:
    """Print a result, in colour if the console has it."""
    for part in _parts(result, console.width):
        console.print(part)


def as_text(result: ResultData) -> str:
    """A result as plain lines of at most 80 columns."""
    buffer = io.StringIO()
    show(result, Console(file=buffer, width=WIDTH, color_system=None, force_jupyter=False, legacy_windows=False))
    return "".join(line.rstrip() + "\n" for line in buffer.getvalue().splitlines())


def _parts(result: ResultData, width: int) -> Iterator[RenderableType]:
    for number, section in enumerate(tables.sections(result)):
        yield Text("\n" * 2 * bool(number) + printable(section.title), style="bold")
        for table in section.tables:
            for block in _blocks(table, width):
                yield from (Text(), block)
        for remark in section.remarks:
            yield Text("\n" + printable(remark))
        mark = f"{_MARK} " if section.recommendation else ""
        yield Text.assemble(
            (f"\n{mark}{printable(tables.headline(section.recommendation))}. ", "bold"),
            printable(tables.reason(section.recommendation)),
        )


def _width(column: Column) -> int:
    return max(map(cell_len, [*column.heading.split("\n"), *column.cells]))


def _blocks(table: Table, width: int) -> Iterator[RichTable]:
    """The table in as few blocks as fit, each of which begins with the names."""
    names, *rest = (Column(printable_lines(c.heading), list(map(printable, c.cells)), c.numeric) for c in table.columns)
    chosen = [name == table.chosen for name in table.columns[0].cells]
    names = Column(names.heading, [f"{n} {_MARK}" if c else n for n, c in zip(names.cells, chosen, strict=True)], False)
    name_width = min(_width(names), width // 2)
    groups: list[list[Column]] = [[]]
    for column in rest:
        if groups[-1] and name_width + sum(_width(c) + 1 for c in [*groups[-1], column]) > width:
            groups.append([])
        groups[-1].append(column)
    for group in groups:
        roomy = name_width + sum(_width(column) + 2 for column in group) <= width
        block = RichTable(box=_RULE, show_edge=False, pad_edge=False, padding=(0, 0, 0, int(roomy)))
        block.add_column(Text(names.heading), width=name_width, overflow="fold")
        for column in group:
            block.add_column(Text(column.heading), justify="right" if column.numeric else "left", overflow="fold")
        for line, name in enumerate(names.cells):
            cells = [Text(c.cells[line], _COLOURS.get(c.cells[line], "")) for c in group]
            block.add_row(Text(name), *cells, style="bold" if chosen[line] else None)
        yield block
