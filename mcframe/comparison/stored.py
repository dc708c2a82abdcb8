"""Reading the JSON of a result, and refusing that which no comparison wrote."""

import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from mcframe.report.records import SCHEMA, Comparison, Importance, ResultData, Row
from mcframe.runtime.errors import InputError

#: No result has lists within lists to this depth, or a figure as large as this.
_DEEPEST, _LARGEST = 50, 1e300


def read_json(path: str | os.PathLike[str]) -> Any:
    """Read a file that should hold a result."""
    try:
        with open(path, "rb") as file:
            start = file.read(4096)  # What does not open an object by then is no result, and may have no end.
            return json.loads(start + file.read() if b"{" in start else start)
    except OSError as error:
        raise InputError(f"{str(path)!r} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise _invalid(f"{str(path)!r} is not JSON, or is nested too deeply ({error})") from None


def read_result(data: Any) -> tuple[ResultData, list[Importance]]:
    """Return the records that `Result.to_dict` came from."""
    schema = data.get("schema") if isinstance(data, Mapping) else None
    if not isinstance(schema, int):
        raise _invalid("it has no schema number")
    if schema > SCHEMA:
        raise InputError(f"This result has schema {schema}, and this mcframe reads up to {SCHEMA}: upgrade it.")
    if not _is_in_bounds(data, _DEEPEST):
        raise _invalid("it is nested too deeply, or has a number that no comparison gives")
    try:
        result, found = (
            msgspec.convert(data, ResultData),
            msgspec.convert(data.get("importances", []), list[Importance]),
        )
    except msgspec.ValidationError as error:
        raise _invalid(str(error)) from None
    if cause := next(_contradictions(result), None):
        raise _invalid(cause)
    return result, found


def _contradictions(result: ResultData) -> Iterator[str]:
    """Yield each way in which the records contradict each other, as a clause for an error message."""
    rows, comparisons, recommendation = result.results, result.comparisons, result.recommendation
    datasets, ranking = result.datasets, result.ranking
    by_name = {data.name: data for data in datasets}
    if not datasets or len(by_name) < len(datasets):
        yield "it needs at least one data set, and a name for each that no other has"
    for name in (*(row.dataset for row in rows), *(pair.dataset for pair in comparisons)):
        if name not in by_name:
            yield f"it refers to the data set {name!r}, which is not among its datasets"
    for data in datasets:
        own = [row for row in rows if row.dataset == data.name]
        if not own or not data.classes:
            yield f"the data set {data.name!r} has no results or no classes"
        pairs = [pair for pair in comparisons if pair.dataset == data.name]
        yield from _unknown_candidates([data.best, data.recommendation and data.recommendation.name], pairs, own)
        for row in own:
            yield from _wrong_shapes(row, len(data.classes))
    across = ranking.comparisons if ranking else []
    yield from _unknown_candidates(
        [recommendation and recommendation.name, *(ranking.mean_ranks if ranking else ())], across, rows
    )
    baselines = [data.baseline for data in datasets if data.baseline]
    intervals = [entry.interval for entries in (rows, comparisons, across, baselines) for entry in entries]
    if any(interval is not None and len(interval) != 2 for interval in intervals):
        yield "an interval does not have two ends"
    if ranking and len(ranking.mean_ranks) < 2:
        yield "its ranking has fewer than two candidates"
    if ranking and not all(clique and set(clique) <= set(ranking.mean_ranks) for clique in ranking.cliques):
        yield "a clique is not made of ranked candidates"


def _unknown_candidates(names: Collection[object], pairs: Sequence[Comparison], rows: Sequence[Row]) -> Iterator[str]:
    known = {None, *(row.name for row in rows)}
    for name in (*names, *(name for pair in pairs for name in (pair.a, pair.b))):
        if name not in known:
            yield f"it refers to the candidate {name!r}, which is not among its results"


def _wrong_shapes(row: Row, classes: int) -> Iterator[str]:
    sizes = {len(row.recall), len(row.confusion), *map(len, row.confusion)}
    if row.score is not None and (sizes != {classes} or min(map(min, row.confusion)) < 0):
        yield f"the confusion or recall of {row.name!r} does not fit its {classes} classes"
    if row.search and not any(setting.params for setting in row.search):
        yield f"the search of {row.name!r} has no parameters"


def _invalid(cause: str) -> InputError:
    """Return the error for JSON that no comparison wrote."""
    return InputError(
        f"This is not a valid result of mcframe compare: {cause}. Give the JSON as it was written.", "result"
    )


def _is_in_bounds(value: Any, levels: int) -> bool:
    if isinstance(value, Mapping | list):
        items = value.values() if isinstance(value, Mapping) else value
        return levels > 0 and all(_is_in_bounds(item, levels - 1) for item in items)
    return not isinstance(value, int | float) or abs(value) < _LARGEST
