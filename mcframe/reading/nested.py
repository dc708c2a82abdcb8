"""Spreading the columns that hold several values: a record over one for each key, and a vector over its positions."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from mcframe.reading import limits
from mcframe.reading.arrow import arrow_texts, is_arrow, numbers_in
from mcframe.reading.cells import MISSING, text_of
from mcframe.reading.columns import Column
from mcframe.reading.names import unique_names
from mcframe.reading.table import Block, Cells, Declared, Table
from mcframe.runtime.errors import InputError, counted, quoted

#: Why a column of lists is left out.
NESTED = "lists that are not numbers of one length"
#: A list of numbers as Python, JSON or NumPy prints it.
_PRINTED = re.compile(r"\s*\[\s*[-+]?\.?\d[\d.eE+-]*(?:[\s,]+(?:[\d.eE+-]+|nan|NaN))+\s*\]\s*")
#: So many cells tell what a column holds.
_SAMPLE = 1_000
_Leaf: TypeAlias = tuple[str, Cells, str]


def is_list(cell: Any) -> bool:
    """Tell whether a cell holds several values."""
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def flattened(table: Table, features: Collection[str] = ()) -> Table:
    """Return the table with the columns ``name.key`` for a record, and ``name[0]``, ``name[1]``, … for a vector.

    A vector has the length that it has among training's ``features``, or else that of nine in ten in the first block.
    """
    if (first := next(table.blocks, None)) is None:
        return table
    widths = dict.fromkeys(features, 0)
    for name, position in (name[:-1].rsplit("[", 1) for name in features if re.search(r"\[\d+\]$", name)):
        widths[name] = max(widths.get(name, 0), int(position) + 1)

    def leaves(block: Block) -> list[list[_Leaf]]:
        place = table.places(block.lines)
        return [list(_leaves(*column, widths, place)) for column in zip(table.names, block.columns, strict=True)]

    spread = leaves(first)
    if all(
        len(own) == 1 and own[0][0] == name and not own[0][2] for name, own in zip(table.names, spread, strict=True)
    ):
        return replace(table, blocks=itertools.chain([first], table.blocks))
    flat = list(itertools.chain.from_iterable(spread))
    limits.require_columns(len(flat), table.name)
    origins = list(enumerate(index for index, own in enumerate(spread) for _ in own))

    def moved(positions: Collection[int | None], role: str = "?") -> frozenset[int]:
        return frozenset(new for new, old in origins if old in positions or flat[new][2] == role)

    old = table.declared
    declared = Declared(
        min(moved([old.target]), default=None),
        moved(old.categorical, "categories"),
        moved(old.numeric),
        {new: why for new, index in origins if (why := old.ignored.get(index) or NESTED * (flat[new][2] == NESTED))},
        moved(old.features, "vector"),
    )
    later = (replace(block, columns=[leaf[1] for own in leaves(block) for leaf in own]) for block in table.blocks)
    blocks = itertools.chain([replace(first, columns=[leaf[1] for leaf in flat])], later)
    sample = [[row[index] for _, index in origins] for row in table.sample[:20]]
    return replace(
        table, names=unique_names([leaf[0] for leaf in flat]), blocks=blocks, declared=declared, sample=sample
    )


def _leaves(name: str, cells: Cells, widths: dict[str, int], place: Callable[[int], str]) -> Iterator[_Leaf]:
    """Yield the plain columns that one becomes: a name, cells, and "vector", "categories", `NESTED` or nothing."""
    if is_arrow(cells):
        yield from _arrow_leaves(name, cells, widths, place)
        return
    kind = getattr(cells, "dtype", None)
    if str(kind) == "category" or getattr(kind, "kind", "O") != "O" or isinstance(cells, Column):
        yield name, cells, "categories" * (str(kind) == "category")
        return
    sample = [cell for cell in itertools.islice(cells, _SAMPLE) if is_list(cell) or text_of(cell)]
    if any(isinstance(cell, Mapping) for cell in sample):
        for key in {key: None for cell in cells if isinstance(cell, Mapping) for key in cell}:
            parts = [cell.get(key) if isinstance(cell, Mapping) else None for cell in cells]
            yield from _leaves(f"{name}.{key}", parts, widths, place)
    elif any(map(is_list, sample)) or (not sample and widths.get(name)):
        yield from _vector_leaves(name, list(cells), widths, place)
    elif _are_printed(sample, name, widths):
        yield from _arrow_leaves(name, arrow_texts(map(text_of, cells)), widths, place)
    else:
        yield name, cells, ""


def _are_printed(sample: Sequence[Any], name: str, widths: dict[str, int]) -> bool:
    """Tell whether texts are vectors. The first block settles that for the others."""
    if name in widths or not (sample and isinstance(sample[0], str) and sample[0].lstrip().startswith("[")):
        return widths.setdefault(name, 0) > 0
    return sum(isinstance(text, str) and bool(_PRINTED.fullmatch(text)) for text in sample) >= 0.9 * len(sample)


def _arrow_leaves(name: str, cells: Any, widths: dict[str, int], place: Callable[[int], str]) -> Iterator[_Leaf]:
    import pyarrow
    from pyarrow import compute, types

    kind = cells.type
    if isinstance(kind, pyarrow.BaseExtensionType):  # Such as a tensor, which is stored as a list.
        storage = [chunk.storage for chunk in getattr(cells, "chunks", [cells])]
        yield from _arrow_leaves(name, pyarrow.chunked_array(storage, kind.storage_type), widths, place)
    elif types.is_struct(kind):
        for key, part in zip(kind, cells.flatten(), strict=True):
            yield from _arrow_leaves(f"{name}.{key.name}", part, widths, place)
    elif types.is_nested(kind) or (types.is_null(kind) and widths.get(name)):
        inner = getattr(kind, "value_type", kind)
        if not (types.is_integer(inner) or types.is_floating(inner)):
            yield from _vector_leaves(name, cells.to_pylist(), widths, place)
            return
        lengths, values = numbers_in(compute.list_value_length(cells)), numbers_in(compute.list_flatten(cells))
        parts = iter(np.split(values, np.nancumsum(lengths).astype(int)))
        yield from _vector_leaves(name, [None if n != n else own for n, own in zip(lengths, parts)], widths, place)  # noqa: B905
    elif kind in ("string", "large_string", "string_view") and _are_printed(_first_texts(cells), name, widths):
        lists = [_printed(text or "", name, place(row)) for row, text in enumerate(cells.to_pylist())]
        yield from _vector_leaves(name, lists, widths, place, cells)
    else:
        yield name, cells, "categories" * types.is_dictionary(kind)


def _first_texts(cells: Any) -> list[str]:
    is_possible = (text := cells[0].as_py() or "" if len(cells) else "x").lstrip()[:1] == "[" or text.lower() in MISSING
    return [text for text in cells[: _SAMPLE * is_possible].to_pylist() if text and text.lower() not in MISSING]


def _printed(text: str, name: str, place: str) -> list[str] | None:
    if "..." in text:
        raise InputError(
            f"{place}: the vector in {quoted(name)} has lost most of its numbers to the '...' that NumPy prints: "
            "write it with .tolist(), or save the table as Parquet.",
            "vector",
        )
    return None if text.strip().lower() in MISSING else text.strip().strip("[]").replace(",", " ").split()


def _vector_leaves(
    name: str, cells: Sequence[Any], widths: dict[str, int], place: Callable[[int], str], printed: Cells = None
) -> Iterator[_Leaf]:
    """Yield a column for each position, with NaN for a missing vector. Single precision is kept."""
    lists = list(itertools.islice(filter(is_list, cells), _SAMPLE))
    first = next((cell for cell in lists if len(cell)), ())
    if name not in widths:
        are_numbers = printed is not None or all(isinstance(item, Real | None) for item in first)
        width, count = Counter(map(len, lists)).most_common(1)[0] if lists else (0, 0)
        widths[name] = width if are_numbers and count >= 0.9 * len(lists) else 0
    if not (width := widths[name]):
        yield (name, cells, NESTED) if printed is None else (name, printed, "")
        return
    matrix = np.full((len(cells), width), np.nan, np.float32 if getattr(first, "dtype", "") in ("f4", "f2") else float)
    for row, cell in enumerate(cells):
        try:
            if is_list(cell) or text_of(cell):
                matrix[row] = np.reshape(np.asarray(cell if is_list(cell) else (), matrix.dtype), width)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"{place(row)}: the cell in {quoted(name)} is not a list of {counted(width, 'number')}, as the others "
                "are: mend it, or make it null.",
                "vector",
            ) from None
    yield from ((f"{name}[{position}]", column, "vector") for position, column in enumerate(matrix.T))
