"""A comparison as JSON and CSV."""

import json
import re

from mcframe.report.comparison import tables
from mcframe.report.csv_text import columns_as_csv
from mcframe.report.records import ResultData, flat_rows

#: A list of numbers, laid out over several lines. No string can match, since JSON's strings hold no newline.
_NUMBERS = re.compile(r"\[\n[-+.,\deEnul\s]*\]")


def as_json(result: ResultData) -> str:
    """Write the whole result, with each list of numbers on one line."""
    text = json.dumps(result.to_dict(), indent=2, allow_nan=False)
    return _NUMBERS.sub(lambda match: f"[{' '.join(match[0][1:-1].split())}]", text) + "\n"


def as_csv(result: ResultData) -> str:
    """Write one line per candidate and data set, with every digit."""
    rows = [row | {"params": tables.params_text(row["params"])} for row in flat_rows(result)]
    return columns_as_csv({key: [row[key] for row in rows] for key in rows[0]})
