"""``mcframe explain``."""

import textwrap
from typing import Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.console import print_json, print_notes, print_text
from mcframe.cli.predict import load_model
from mcframe.runtime.errors import InputError, printable

#: A table shows so many rows, and for each so many reasons for its class and for the rival.
_ROWS, _FOR, _AGAINST = 10, 5, 2


@options.sharing("reading", "n_jobs")
def explain(
    model_path: options.ModelFile,
    data: options.Data,
    rows: Annotated[
        str | None, typer.Option(metavar="N[,N-M...]", help="The rows, from 1.  [default: 1-10; as JSON, all]")
    ] = None,
    keep: Annotated[str | None, typer.Option(metavar="COLS", help="Columns to name each row by, such as ids.")] = None,
    output: options.Format = "table",
    **given: Any,
) -> None:
    """Say why rows get their classes.

    For each row it gives the class and its rival, the columns or words that decided between them, and the nearest
    training rows.
    """
    from mcframe.model import explanation
    from mcframe.reading.stream import stream
    from mcframe.runtime.threads import thread_budget

    as_json, found, done = options.wants_json(output), [], 0
    spans = _spans(rows) if rows else [range(1, 2**62 if as_json else _ROWS + 1)]
    fit, columns = load_model(model_path, probabilities=False)
    with thread_budget(given["n_jobs"]):
        for chunk in stream(data, columns, options.data_options(given | {"keep": keep}), fit.classes, every_row=True):
            print_notes(chunk.notes)
            own = [i for i in range(chunk.X.shape[0]) if any(done + i + 1 in span for span in spans)]
            for i, one in zip(own, explanation.explain(fit, columns, chunk.X[own]), strict=True):
                found.append(
                    {"row": done + i + 1, "kept": {name: cells[i] for name, cells in chunk.kept.items()}} | one
                )
            if (done := done + chunk.X.shape[0]) >= max(span.stop for span in spans):
                break
    if rows and (last := max(span.start for span in spans)) > done:
        raise InputError(f"There is no row {last:,}, since {data} has {done:,}: check --rows.", "option")
    if as_json:
        print_json({"schema": 1, "rows": found})
        return
    print_text("\n".join(_as_text(row, columns.costs is not None) for row in found))
    print_notes([f"These are the first {_ROWS} rows. --rows chooses others."] if not rows and done > _ROWS else [])


def _spans(text: str) -> list[range]:
    ends = [item.split("-") for item in options.names(text)]
    if not (
        ends and all(len(own) <= 2 and all(map(str.isdecimal, own)) and 0 < int(own[0]) <= int(own[-1]) for own in ends)
    ):
        raise InputError(f"--rows takes numbers from 1, such as 3,10-20, not {text!r}.", "option")
    return [range(int(own[0]), int(own[-1]) + 1) for own in ends]


def _as_text(row: dict[str, Any], by_costs: bool) -> str:
    from mcframe.report.terminal import table_text
    from mcframe.report.text_table import TextTable

    names = [str(row["predicted"]), str(row["rival"])]
    chances = (row[key] for key in ("probability", "rival_probability"))
    winner, rival = (name + ("" if p is None else f" ({p:.0%})") for name, p in zip(names, chances, strict=True))
    kept = "".join(f", {name} {cell}" for name, cell in row["kept"].items())
    reasons = [one for one in row["reasons"] if abs(one["effect"]) >= 0.005]
    shown = [one for one in reasons if one["effect"] > 0][:_FOR]
    shown += [one for one in reasons if one["effect"] < 0][-_AGAINST:]
    lines = [(one["column"], _cell(one), names[one["effect"] < 0], f"{abs(one['effect']):.2f}") for one in shown]
    near = [
        (str(one["label"]), one.get("text", ""), f"{one['row']:,}", f"{one['distance']:.2f}") for one in row["nearest"]
    ]
    has_text = any(one[1] for one in near)
    tables = (
        TextTable.of_rows("", ["column", "value or word", "speaks for", "by"], lines, labels=3),
        TextTable.of_rows(
            "",
            ["nearest class", *["text"] * has_text, "training row", "distance"],
            [[one[0], *[textwrap.shorten(one[1], 60)] * has_text, *one[2:]] for one in near],
            labels=1 + has_text,
        ),
    )
    heading = printable(f"Row {row['row']:,}{kept}: {winner} against {rival}, with a margin of {row['margin']:.2f}")
    heading += ", chosen by its costs" * by_costs
    return "\n\n".join([heading, *(textwrap.indent(table_text(table), "  ") for table in tables if table.lines)]) + "\n"


def _cell(reason: dict[str, Any]) -> str:
    value = reason.get("word", reason.get("value"))
    return "(missing)" if value is None else f"{value:.10g}" if isinstance(value, float) else value
