"""What `mcframe inspect` found, as text."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from mcframe.reading.inspection import RARE_ROWS
from mcframe.report.terminal import fields_text, table_text
from mcframe.report.text_table import TextColumn, TextTable
from mcframe.runtime.errors import counted, listing

#: A longer list is cut short in the table; JSON has it all.
_MOST_LINES = 40
_FORMATS = {"text": "delimited text", "arff": "ARFF", "keel": "KEEL", "orange": "Orange", "libsvm": "LIBSVM"}
_FORMATS |= {"jsonl": "JSON", "lines": "one text per line", "sparse": "sparse matrix"}
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "space": "blanks", "aligned": "runs of blanks"}
_DELIMITERS |= {"bare-tab": "tabs, with quotes as plain text"}


def inspection_text(facts: dict[str, Any]) -> str:
    """Return the summary, the classes, the features and the columns left out."""
    return "\n\n".join(filter(None, (section(facts) for section in (_summary, _classes, _features, _left_out)))) + "\n"


def _summary(facts: dict[str, Any]) -> str:
    reading, rare = facts["reading"], facts["rare_classes"]
    how = [_FORMATS.get(reading["format"], reading["format"]), reading.get("encoding")]
    how.append("sheet" in reading and f"sheet {reading['sheet']!r}")
    how.append("delimiter" in reading and _DELIMITERS.get(reading["delimiter"], repr(reading["delimiter"])))
    how.append(reading.get("decimal") == "," and "decimal comma")
    how.append("index_base" in reading and f"indices from {reading['index_base']}")
    how.append(reading["format"] in ("text", "workbook") and not reading["header"] and "no header")
    rows = f"{facts['rows']:,}" + (f", of which the first {facts['train_rows']:,} train" if facts["train_rows"] else "")
    duplicates, conflicts, missing = facts["duplicate_rows"], facts["conflicting_rows"], sum(facts["missing"].values())
    lines = {
        "data": f"{facts['dataset']} ({', '.join(filter(None, how))})",
        "rows": rows + (f", in {counted(facts['groups'], 'group')}" if facts["groups"] else ""),
        "label": facts["target"],
        "classes": f"{len(facts['classes']):,}",
        "features": f"{len(facts['features']):,}"
        + (f", {len(facts['categories']):,} of them categorical" if facts["categories"] else "")
        + (f", {len(facts['texts']):,} of them text" if facts["texts"] else ""),
        "rare classes": rare and f"{listing(rare)} (under {RARE_ROWS} rows)",
        "duplicates": duplicates and f"{counted(duplicates, 'row')} with the features and label of an earlier one",
        "conflicts": conflicts and f"{counted(conflicts, 'row')} whose features also occur with another label",
        "missing": missing and f"{counted(missing, 'cell')} in {counted(len(facts['missing']), 'feature')}",
    }
    return fields_text({name: text or "none" for name, text in lines.items()})


def _classes(facts: dict[str, Any]) -> str:
    rows = ((label, f"{count:,}", f"{count / facts['rows']:.1%}") for label, count in facts["classes"].items())
    return _table(("class", "rows", "share"), "<>>", rows, len(facts["classes"]))


def _features(facts: dict[str, Any]) -> str:
    def row(name: str) -> tuple[str, ...]:
        missing = f"{facts['missing'].get(name, 0):,}"
        if name in facts["categories"]:
            return name, "category", missing, listing(facts["categories"][name], 4)
        if name in facts["texts"]:
            return name, "text", missing, "{:,} to {:,} characters".format(*facts["texts"][name])
        if name in facts["dates"] and name in facts["ranges"]:
            days = (str(np.datetime64(math.floor(day), "D")) for day in facts["ranges"][name])
            return name, "date", missing, " to ".join(days)
        low, high = facts["ranges"].get(name, (None, None) if name in facts["missing"] else (0, 0))
        return (
            name,
            "number",
            missing,
            "" if low is None else f"always {low:g}" if low == high else f"{low:g} to {high:g}",
        )

    return _table(("feature", "kind", "missing", "values"), "<<><", map(row, facts["features"]), len(facts["features"]))


def _left_out(facts: dict[str, Any]) -> str:
    ignored = facts["ignored"]
    return _table(("left out", "reason"), "<<", ignored.items(), len(ignored)) if ignored else ""


def _table(heading: Sequence[str], sides: str, rows: Iterable[Sequence[str]], count: int) -> str:
    shown = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in islice(rows, _MOST_LINES)]
    columns = [TextColumn(name, [row[k] for row in shown], sides[k] == ">") for k, name in enumerate(heading)]
    rest = f"\nand {count - _MOST_LINES:,} more; --format json lists them all" if count > _MOST_LINES else ""
    return table_text(TextTable(columns), underlined=False) + rest
