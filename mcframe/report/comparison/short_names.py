"""Short names for tables. An external estimator is named with its arguments, which a column has no room for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from rich.cells import cell_len

from mcframe.report.records import ResultData
from mcframe.report.table import Table

_LONGEST = 24


def short_names(result: ResultData) -> dict[str, str]:
    """Map each long name with arguments to the part before them, with a number where that alone is ambiguous."""
    names = dict.fromkeys(row.name for row in result.results)
    heads = {name: name.partition("(")[0].strip() for name in names}
    uses, numbers, short = Counter(heads.values()), Counter[str](), {}
    for name, head in heads.items():
        if cell_len(name) > _LONGEST and head and "(" in name:
            numbers[head] += 1
            short[name] = f"{head} ({numbers[head]})" if uses[head] > 1 else head
    return {name: own for name, own in short.items() if own not in names}


def explanations(short: Mapping[str, str]) -> list[str]:
    """Say what each short name stands for."""
    return [f"{own} stands for {name}." for name, own in short.items()]


def shortened(table: Table, short: Mapping[str, str]) -> Table:
    """Put the short names in a table's first column and headings."""
    names, *rest = table.columns
    columns = [
        replace(names, cells=[short.get(name, name) for name in names.cells]),
        *(replace(column, heading=short.get(column.heading, column.heading)) for column in rest),
    ]
    return replace(table, columns=columns, chosen=table.chosen and short.get(table.chosen, table.chosen))
