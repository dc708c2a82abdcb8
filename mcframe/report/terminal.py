"""A comparison as a table in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mcframe.comparison.result import Result


def show(result: Result, console: Console) -> None:
    """Print the table."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in (
        "strategy",
        "kernel",
        "score %",
        "fit s",
        "predict s",
        "machines\na row",
        "kernel\nvalues",
        "support\nvectors",
        "chosen",
    ):
        table.add_column(heading, justify="left" if heading in ("strategy", "kernel", "chosen") else "right")
    for row in result.results:
        numbers = (
            row.score and 100 * row.score,
            row.fit_seconds,
            row.predict_seconds,
            row.machines_per_row,
            row.kernel_values_per_row,
            row.support_vectors,
        )
        cells = [
            "" if n is None else format(n, f)
            for n, f in zip(numbers, (".2f", ".3f", ".3f", ".0f", ",.0f", ",.0f"), strict=True)
        ]
        table.add_row(
            *map(
                Text,
                [
                    row.strategy,
                    row.kernel or "",
                    *cells,
                    row.cause or " ".join(f"{k}={v}" for k, v in row.params.items()),
                ],
            )
        )
    console.print(table)
