"""Reading later rows as training read its own, a chunk at a time, whether they are in a file or in memory."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading import limits, names
from mcframe.reading.cells import NO_LABEL, text_of
from mcframe.reading.columns import texts_in
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, are_named, categorical_columns, columns_of_kind, feature_names
from mcframe.reading.formats.detect import open_table
from mcframe.reading.formats.memory import open_objects
from mcframe.reading.labels import archived_labels, read_labels
from mcframe.reading.matching import Matcher, Trained, by_name, decoded, had_header, require_width
from mcframe.reading.nested import flattened
from mcframe.reading.notes import Notes
from mcframe.reading.options import DataOptions, has_entries
from mcframe.reading.table import Block, Expected, Table
from mcframe.runtime.arrays import Array, Rows, dense
from mcframe.runtime.errors import InputError, Note


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some consecutive rows, perhaps none."""

    #: As in a `Dataset` with the training set's features.
    X: Rows
    #: As written, and empty for a row without one. None if the rows have no labels.
    labels: list[str] | None = None
    #: The cells of the columns to keep, under the names by which they were asked for.
    kept: dict[str, list[str]] = field(default_factory=dict)
    #: The notes that no earlier chunk had.
    notes: tuple[Note, ...] = ()
    #: Once encoded for a model of one text: the share of each row's words that training saw.
    known: Array | None = None


def stream(
    given: Any,
    trained: Trained,
    options: DataOptions,
    classes: Iterable[Any] = (),
    every_row: bool = False,
    if_present: Sequence[str] = (),
) -> Iterator[Chunk]:
    """Yield every row in order, in at least one chunk.

    The labels of ``options`` take the place of any that the rows have. ``every_row`` says that a row as wide as the
    table is data, whatever it looks like. The columns ``if_present`` are kept too, where there are such.
    """
    if isinstance(given, Dataset) and given.features == trained.features:
        yield Chunk(given.X)
        return
    if columns_of_kind(trained.features, "object"):
        if isinstance(given, str | os.PathLike):
            raise InputError(
                "Training took objects, which a file does not hold: give a list of them, from Python.", "objects"
            )
        yield Chunk(open_objects(given))
        return
    notes = Notes()
    apart = None if options.labels is None else read_labels(options.labels, options.target or trained.target, notes)
    with open_later(given, trained, options, notes, classes, every_row) as table:
        is_alike = table.reading["header"] or len(table.names) == len(trained.reading.get("columns", ()))
        found = zip(if_present, names.match(if_present, table.names), strict=True)
        keep = [*options.keep, *(name for name, index in found if is_alike and index is not None)]
        has_own_labels = table.in_file and not apart and not table.arrays
        target = (options.target or trained.target) if has_own_labels else ""
        matcher = Matcher(table, trained, replace(options, target=target, keep=keep), notes)
        key, blocks = apart and apart.key_among(table.names, lambda j: [row[j] for row in table.sample]), table.blocks
        if (apart and apart.may_have_header) or table.arrays:  # The number of rows settles which labels are theirs.
            held = list(blocks)
            count = sum(block.lines.size for block in held)
            apart = apart or archived_labels(
                table.arrays or {}, count, options.target or trained.target, table.name, notes
            )
            apart, blocks = apart and apart.for_rows(count, table.name, notes), iter(held)
        done, absent = 0, {*matcher.missing, *(NO_LABEL - set(classes) if table.in_file else ())}
        for block in blocks:
            start, done = done, done + block.lines.size
            if not block.lines.size or (apart and not key and done > len(apart.texts)):
                continue  # Rows beyond the labels are only counted, for the error.
            X, labels = matcher.rows(block), matcher.labels(block)
            if apart and key:
                labels = apart.by_key(key[0], texts_in(block.columns[key[1]]), table.name)
            elif apart:
                labels = list(apart.texts[start:done])
            kept = {name: [text.lstrip(" ") for text in texts_in(block.columns[j])] for name, j in matcher.kept.items()}
            yield Chunk(X, labels and ["" if text in absent else text for text in labels], kept, notes.take_new())
        if apart and not key:
            apart.for_rows(done, table.name, notes)
        matcher.coder.add_summary()
        if (last_notes := notes.take_new()) or not done:
            X = np.empty((0, len(trained.features)), object if columns_of_kind(trained.features, "text") else float)
            yield Chunk(X, [] if apart or matcher.label else None, {name: [] for name in keep}, last_notes)


@contextlib.contextmanager
def open_later(
    given: Any,
    trained: Trained,
    options: DataOptions,
    notes: Notes,
    classes: Iterable[Any] = (),
    every_row: bool = False,
) -> Iterator[Table]:
    """Open later rows as a table of plain columns, by what training tells about them."""
    features = trained.features
    if isinstance(given, Dataset):
        yield _table_of(given, features)
        return
    header = feature_names(features) if had_header(trained) else ()
    texts = [features[index].name for index in columns_of_kind(features, "text")]
    vectors = [name[:-3] for name in header if name.endswith("[0]")] if len(header) <= limits.COLUMNS else []
    known = (*header, *vectors) if vectors else header
    expected = Expected(trained.reading, known, texts, len(texts) == len(features), every_row=every_row)
    if isinstance(given, str | os.PathLike):
        categories = {text for index in categorical_columns(features) for text in features[index].categories or ()}
        expected = replace(expected, categories=categories, classes=set(map(text_of, classes)))
        missing = (*trained.reading.get("missing", ()), *options.reading.missing)
        options = replace(
            options, target=options.target or trained.target, reading=replace(options.reading, missing=missing)
        )
    with open_table(given, options, expected, notes) as table:
        yield flattened(table, header) if table.names and not has_entries(table.reading) else table


def _table_of(data: Dataset, features: Sequence[Feature]) -> Table:
    """Return the rows of a data set whose features are not training's own."""
    own, lines = data.features, np.arange(data.y.size)
    if spare := [one.name for one in features if one.name in data.spare]:
        table = _table_of(replace(data, spare={}), [one for one in features if one.name not in spare])
        columns = [*next(table.blocks).columns, *(replace(data.spare[name], kind="") for name in spare)]
        return replace(table, names=(*table.names, *spare), blocks=iter([Block(lines, columns)]))
    if is_named := are_named(own) and are_named(features):
        order = by_name(features, feature_names(own), data.name)
        data, own = replace(data, X=data.X[:, order]), tuple(own[index] for index in order)
    require_width(len(own), features)
    if sparse.issparse(data.X) and not categorical_columns(features):
        return Table(data.name, (), iter([Block(lines, (), data.X)]), {"header": False}, unit="row")
    columns = []
    for theirs, ours, cells in zip(own, features, dense(data.X).T, strict=True):
        if theirs.kind != ours.kind and not theirs.categories:
            raise InputError(
                f"Feature {ours.name!r} is of another kind in {data.name} than in the training set: "
                "read it with mcframe.read(path, like=training).",
                "other-kind",
            )
        columns.append(decoded(theirs, cells))
    header = tuple(feature_names(features)) if is_named else names.positions(len(own))
    return Table(data.name, header, iter([Block(lines, columns)]), {"header": is_named}, unit="row")
