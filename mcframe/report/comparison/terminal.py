"""A comparison as tables for a terminal or a pipe. No figure is ever cut: a table too wide continues below."""

import re
from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.text import Text

from mcframe.report.comparison import tables
from mcframe.report.comparison.short_names import explanations, short_names, shortened
from mcframe.report.records import ResultData
from mcframe.report.terminal import MARK, WIDTH, fitted_blocks, is_unbroken, plain_text
from mcframe.runtime.errors import printable


def show(result: ResultData, console: Console) -> None:
    """Print a result, in colour if the console has it."""
    for renderable in _renderables(result, console.width):
        console.print(renderable, soft_wrap=is_unbroken(renderable))


def as_text(result: ResultData) -> str:
    """Write a result as lines of 80 columns. Only a command may be longer."""
    return plain_text(_renderables(result, WIDTH)) + "\n"


def _renderables(result: ResultData, width: int) -> Iterator[RenderableType]:
    short, overview = short_names(result), tables.overview_table(result)
    for number, section in enumerate(tables.sections(result)):
        yield Text("\n" * 2 * bool(number) + printable(section.title), style="bold")
        for table in section.tables:
            layouts = [table, table.transposed(table.columns[0].heading)] if table == overview else [table]
            for block in min((list(fitted_blocks(shortened(layout, short), width)) for layout in layouts), key=len):
                yield from (Text(), block)
        if short:
            yield Text("\n" + "\n".join(map(printable, explanations(short))))
        for remark in section.remarks:
            yield Text("\n" + printable(remark))
        mark = f"{MARK} " if section.recommendation else ""
        yield Text.assemble(
            (f"\n{mark}{printable(tables.headline(section.recommendation))}. ", "bold"),
            printable(tables.reason(section.recommendation)),
        )
        if section.recommendation and section.recommendation.command:
            yield Text(
                "To save its model:\n" + _continued(printable(section.recommendation.command), width), no_wrap=True
            )


def _continued(command: str, width: int) -> str:
    """Indent a command, and break it before options so that a shell still takes it."""
    lines = [" "]
    for option in re.split(r" (?=--?[a-z](?:[^']*'[^']*')*[^']*$)", command):
        if lines[-1].strip() and len(lines[-1]) + len(option) + 3 > width:
            lines.append("   ")
        lines[-1] += f" {option}"
    return " \\\n".join(lines)
