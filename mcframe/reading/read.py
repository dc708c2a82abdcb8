"""Reading a data set: from a file, by its bundled name, or from rows and labels in memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from mcframe.reading.build import build
from mcframe.reading.cells import Notation, text_of
from mcframe.reading.coding import relearnt, respelt
from mcframe.reading.columns import Column
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, columns_of_kind
from mcframe.reading.formats.detect import open_table
from mcframe.reading.formats.memory import are_flat_texts, open_memory, open_objects
from mcframe.reading.labels import read_labels
from mcframe.reading.matching import Matcher, Trained
from mcframe.reading.notes import Notes
from mcframe.reading.options import DataOptions, ReadingOptions
from mcframe.reading.roles.clues import Clues
from mcframe.reading.roles.exclusions import BY_REQUEST, with_codes
from mcframe.reading.source import BUNDLED, is_bundled, name_of_file
from mcframe.reading.stream import open_later, stream
from mcframe.reading.table import Declared, Expected
from mcframe.runtime.arrays import Array, Rows, holds_objects
from mcframe.runtime.errors import InputError, Note, counted, share_of_rows

_FOR_A_FILE = "{}= is for a file: with rows in memory, give the features as X and the labels as y."


def read(
    source: str | os.PathLike[str],
    *,
    target: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    groups: str | None = None,
    time: str | None = None,
    reading: Mapping[str, Any] | None = None,
    like: Dataset | None = None,
    text: Sequence[str] = (),
    labels: str | os.PathLike[str] | None = None,
    keep: Sequence[str] = (),
) -> Dataset:
    """Read labelled rows: delimited text, a workbook, ARFF, KEEL, Orange, LIBSVM, Parquet, JSON or NumPy.

    A column is given by its name, or by its position from 1. The result's ``notes`` tell what was guessed.

    Args:
        source: A path, ``"-"`` for standard input, or iris, wine, digits, letter, vowel, glass or vehicle.
        target: The column of labels. By default the one that the format declares, or the one that stands out.
            Several with commas, as in ``"a,b,c"``, are a one-hot label.
        ignore: Columns to leave out.
        use: Columns to keep as features though they look like ids or a copy of the label, or hold dates.
        groups: A column whose equal values keep their rows on one side of every split. By default an identifier
            that repeats does that, and with "none" no column does.
        time: A column of dates or numbers, so that every split tests on later rows. By default one that orders the
            rows does that if they drift, and with "none" no column does.
        reading: Facts in place of guesses: ``header``, ``delimiter``, ``decimal``, ``dates``, ``encoding``,
            ``skip``, ``sheet``, ``array`` and ``index_base``; and the lists ``missing``, ``categorical``, ``numeric``.
        like: The training set, if this is its test file. The result then has that set's features and
            categories, so ``ignore``, ``use``, ``text`` and ``groups`` have no effect.
        text: Columns to use as text. Free text that is the only possible feature is used without this.
        labels: A file with one label for each row, where the labels are kept apart from the features.
        keep: Columns whose cells the result's ``kept`` is to hold as they are written, such as ids.

    Returns:
        A data set with the rows ``X``, the labels ``y`` as text, ``features``, ``target``, ``groups``,
        ``ignored`` and ``notes``. In ``X`` a category is its code, and a missing cell is NaN.

    Raises:
        InputError: If the file cannot be read, or only by a guess that could be silently wrong.

    >>> data = read("glass")
    >>> data.X.shape, data.target
    ((214, 9), 'Type')
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give a path or the name of a bundled set, not a {type(source).__name__}.", "no-file")
    links = {"groups": groups, "time": time}
    options = DataOptions.of(target, reading, ignore=ignore, use=use, text=text, keep=keep, labels=labels, **links)
    return load_dataset(source, options, like)


def load_dataset(given: Any, options: DataOptions, like: Dataset | None = None) -> Dataset:
    """Return the data set of a path, a bundled name, a pair ``(X, y)`` or a data set.

    ``like`` is the training set, if these rows are its test set: they get its features.
    """
    if isinstance(given, str | os.PathLike):
        if options.labels is not None and os.fspath(options.labels) == "-" == given:
            raise InputError(
                "Standard input cannot hold both the features and the labels: give a path for one of them.", "option"
            )
        data = _from_file(given, options) if like is None else _test_set(given, None, options, like)
    elif isinstance(given, tuple) and len(given) == 2:
        X, y = given
        if isinstance(X, str | os.PathLike):
            raise InputError("A file holds its own labels: leave y out, and name their column with target=.", "option")
        _refuse(options, ("target", "reading"), _FOR_A_FILE)
        options = replace(options, groups=by_index(X, "groups", options.groups), time=by_index(X, "time", options.time))
        y = by_index(X, "y", y)
        data = _from_memory(X, y, options) if like is None else _test_set(X, _checked_labels(y), options, like)
    elif isinstance(given, Dataset):
        _refuse(options, vars(options), "This data set has been read already: give {}= to mcframe.read.")
        data = given if like is None else _test_set(given, given.y, options, like)
    else:
        _refuse(options, ("target",), _FOR_A_FILE)
        raise InputError(
            "Give rows and labels as X and y, or a path, a bundled name, or what mcframe.read returns.", "shape"
        )
    return data if like else data.linked(options.groups, options.time)


def _refuse(options: DataOptions, late: Iterable[str], message: str) -> None:
    """Refuse those of some options that say how to read a file or a column."""
    for name in late:
        value = options.column_of(name) if name in ("groups", "time") else getattr(options, name)
        if value and value != ReadingOptions():
            raise InputError(message.format(name), "option")


def _from_file(path: str | os.PathLike[str], options: DataOptions) -> Dataset:
    notes, bundled = Notes(), BUNDLED[str(path)] if is_bundled(path) else None
    apart = None if options.labels is None else read_labels(options.labels, options.target, notes)
    with open_table(path, options, Expected(texts=options.text, may_be_lines=apart is not None), notes) as table:
        if bundled is not None:
            customary = Declared(ignored={table.names.index(name): why for name, why in bundled.ignored})
            table = replace(table, declared=customary)
            options = replace(options, target=options.target or bundled.target)
        data = build(table, options, apart, notes)
    pa.default_memory_pool().release_unused()  # It would otherwise keep twice the table's size for the whole fit.
    return data if bundled is None else replace(data, train_rows=bundled.train_rows)


def _from_memory(X: Any, y: Any, options: DataOptions) -> Dataset:
    table, labels = open_memory(X, Expected()), _checked_labels(y)
    if are_flat_texts(X) and table.names:
        options = replace(options, text=table.names)
    block = next(table.blocks)
    _require_a_label_each(block.lines.size, labels)
    if block.entries is not None:
        block = replace(block, entries=_finite_floats(block.entries))
    data = build(replace(table, blocks=iter([block])), options, labels, Notes())
    target = getattr(y, "name", None)
    return replace(data, target=target if isinstance(target, str) and target not in table.names else "")


def of_objects(items: Any, y: Any) -> Dataset:
    """Build a data set whose one feature holds any objects, such as graphs, for a kernel that takes them."""
    rows, labels = open_objects(items), _checked_labels(y)
    _require_a_label_each(len(rows), labels)
    return Dataset("data", rows, labels, (Feature("item", kind="object"),))


def relearnt_dataset(X: Any, y: Any, trained: Trained) -> Dataset:
    """Build a data set of just training's columns, with its own categories; or of all columns, if X lacks one."""
    if isinstance(X, Dataset):
        return replace(X, y=np.asarray(y), notes=())
    if columns_of_kind(trained.features, "object"):
        return of_objects(X, y)
    notes, options, features, others = Notes(), DataOptions(), tuple(trained.features), []
    try:
        with open_later(X, trained, options, notes) as table:
            matcher, block = Matcher(table, trained, options, notes), next(table.blocks)
        if table.names:
            features = tuple(map(relearnt, features, matcher.columns(block)))
            unused = (index for index in range(len(table.names)) if index not in matcher.order)
            others = [with_codes(Column.of(table.names[index], block.columns[index], Notation())) for index in unused]
        like = Dataset("", None, np.empty(0), features, reading=trained.reading)
        data = _test_set(X, _checked_labels(by_index(X, "y", y)), options, like)
    except InputError as error:
        if error.code not in ("missing-column", "wrong-width"):
            raise
        return load_dataset((X, y), options)
    return replace(data, notes=(), clues=Clues.among(others, {column.name: BY_REQUEST for column in others}, ()))


def _test_set(given: Any, y: Array | None, options: DataOptions, like: Dataset) -> Dataset:
    """Read labelled rows with the features of the training set ``like``. Without ``y``, they are in a file."""
    identifiers, classes = list(like.clues.identifiers), np.unique(like.y) if y is None else ()
    wanted = () if isinstance(given, Dataset) else [*identifiers, *like.spare]
    chunks = list(stream(given, like, options, classes, if_present=wanted))
    parts = [chunk.X for chunk in chunks if chunk.X.shape[0]] or [chunks[0].X]
    notes = [note for chunk in chunks for note in chunk.notes]
    X = parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)
    if isinstance(given, Dataset):
        return replace(given, X=X, features=like.features, notes=(*given.notes, *notes))
    cells = {key: np.array([cell for chunk in chunks for cell in chunk.kept[key]], object) for key in chunks[0].kept}
    clues = Clues({key: Column.of(key, list(cells[key]), Notation()) for key in identifiers if key in cells})
    data = Dataset("data", X, X[:, :0], like.features, like.target, reading=like.reading, clues=clues)
    spare = {key: Column.of(key, list(cells[key]), own.notation) for key, own in like.spare.items() if key in cells}
    data = replace(data, kept={key: cells[key] for key in options.keep}, notes=tuple(notes), spare=spare)
    if y is not None:
        _require_a_label_each(X.shape[0], y)
        return replace(data, X=X if holds_objects(X) else _finite_floats(X), y=y)
    name, target = name_of_file(given), options.target or like.target
    y = np.array([label for chunk in chunks for label in chunk.labels or [""] * chunk.X.shape[0]], dtype=str)
    if not (labelled := np.flatnonzero(y != "")).size:
        where = f" in a column {target!r}" if target else ""
        raise InputError(
            f"{name} has no labels{where}, and a test set needs them; `mcframe predict` does not.", "no-label"
        )
    if labelled.size < y.size:
        notes.append(
            Note(f"Left out of {name} (no label): {share_of_rows(y.size - labelled.size, y.size)}.", "unlabelled")
        )
    data = replace(data, name=name, y=y, notes=tuple(notes)).take(labelled)
    return replace(data, y=_of_type(respelt(data.y, like.y), like.y.dtype))


def _of_type(labels: Any, kind: np.dtype) -> Any:
    """Convert labels to numbers, if those of a training set from Python are numbers."""
    try:
        return labels.astype(kind) if kind.kind in "iuf" else labels
    except (ValueError, OverflowError):
        return labels


def by_index(X: Any, name: str, values: Any) -> Any:
    """Put a pandas series in the order of a frame that has the same index in another order."""
    if not (hasattr(X, "iloc") and hasattr(values, "iloc")) or X.index.equals(values.index):
        return values
    if len(X) != len(values) or not X.index.isin(values.index).all():
        return values
    # An index of 0, 1, 2, … may be the keys, or may have been reset after both were shuffled alike.
    if not X.index.is_unique or any(index.tolist() == list(range(len(X))) for index in (X.index, values.index)):
        raise InputError(
            f"X and {name} have the same index in different orders: give {name}.loc[X.index] to pair them by the "
            f"index, or {name}.to_numpy() to pair them by position.",
            "index-order",
        )
    return values.loc[X.index]


def _checked_labels(y: Any) -> Array:
    """Return labels in memory as a flat array of one type, and refuse a row without one."""
    if isinstance(y, str):
        raise InputError(f"y is the text {y!r}: give the labels themselves, and X without their column.", "shape")
    # NumPy would make a NaN among a list's words into one more word.
    plain = np.asarray(y)
    values = np.asarray(y, dtype=object) if plain.dtype.kind == "U" and isinstance(y, list | tuple) else plain
    if values.shape[1:] not in ((), (1,)) or not values.ndim:
        raise InputError(f"y has the shape {values.shape}: give one label for each row.", "shape")
    if (values := values.ravel()).dtype.kind not in "Of":
        return values
    if absent := [row for row, label in enumerate(values) if not text_of(label)]:
        raise InputError(
            f"y has no label for {counted(len(absent), 'row')}, first row {absent[0]}: drop them.", "no-label"
        )
    if not all(isinstance(label, str | Number | np.generic) for label in values):
        return np.array(list(map(text_of, values)))  # Such as the intervals of pandas.cut.
    return np.array(values.tolist()) if len(set(map(type, values))) == 1 else plain.ravel()


def _require_a_label_each(rows: int, y: Array) -> None:
    if rows != y.size or not rows:
        raise InputError(
            f"There are {counted(rows, 'row')} and {counted(y.size, 'label')}: give one for each row.", "label-count"
        )


def _finite_floats(X: Rows) -> Rows:
    """Return a matrix as floats, of which some may be missing."""
    if X.dtype.kind == "c" or not X.shape[1]:
        raise InputError("X has complex numbers, or no column: give a real number for each feature.", "number-type")
    X = X if X.dtype in ("f4", "f8") else X.astype(float)
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        raise InputError("X contains infinity: mend such values, or make them NaN.", "not-a-number")
    return X
