"""Finding training's features and label among the columns of a later table."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from mcframe.reading import names
from mcframe.reading.cells import Notation, is_number
from mcframe.reading.coding import Coder
from mcframe.reading.columns import Column, shown_decimal
from mcframe.reading.features import Feature, are_named, categorical_columns, columns_of_kind, feature_names, indices_of
from mcframe.reading.formats import libsvm
from mcframe.reading.notes import Notes, on_command_line, read_argument
from mcframe.reading.options import DataOptions, has_entries
from mcframe.reading.roles import one_hot
from mcframe.reading.roles.stated import refuse_named_columns
from mcframe.reading.table import INDEX, Block, Cells, Table, widened
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, argument, counted, listing, quoted


class Trained(Protocol):
    """A training set, or a model of it."""

    @property
    def features(self) -> Sequence[Feature]: ...
    @property
    def target(self) -> str: ...
    @property
    def reading(self) -> Mapping[str, Any]: ...


def had_header(trained: Trained) -> bool:
    """Tell whether the training rows came with the names of their columns."""
    return are_named(trained.features) if (had := trained.reading.get("header")) is None else had


def decoded(feature: Feature, cells: Array) -> Column:
    """Return a column of `Dataset.X`, in which a category is its code and a date its days since 1970."""
    if feature.categories is None:
        return replace(Column.of(feature.name, cells, Notation()), kind=feature.kind)
    codes = np.nan_to_num(cells.astype(float), nan=len(feature.categories) + 1).astype(np.intp)
    return Column(feature.name, codes, (*feature.categories, "(unseen)", ""), Notation()).take(np.arange(codes.size))


class Matcher:
    """Finds the features and the label in a table: by name if it and training both have names, and else by position."""

    def __init__(self, table: Table, trained: Trained, options: DataOptions, notes: Notes) -> None:
        self._table, self._trained, self._options, self._notes = table, trained, options, notes
        self.missing = (*trained.reading.get("missing", ()), *options.reading.missing, *table.missing)
        self.features, target = trained.features, options.target or ""
        if has_entries(table.reading):
            refuse_named_columns(DataOptions(keep=options.keep), libsvm.TARGET)
        #: The position of each column to keep.
        self.kept = {name: names.find(name, table.names) for name in options.keep}
        #: The classes of a one-hot label, which are the names of its columns.
        self._classes = one_hot.named_parts(target, (*table.names, *trained.reading.get("columns", ())))
        #: The positions of the features, and of the label.
        self.order, self.label = self._positions(target)
        self.label = self.label if len(self.label) >= len(self._classes) else []
        lenient = (*trained.reading.get("numeric", ()), *options.reading.numeric)
        self.coder = Coder(self.features, lenient, options.reading.dates, table.in_file, notes)

    def _positions(self, target: str) -> tuple[list[int], list[int]]:
        table, features = self._table, self.features
        if not table.names or has_entries(table.reading):
            return [], [0] if table.names else []
        if table.reading.get("format") == "lines":
            return [0], []
        has_positions = not table.in_file and set(table.names).issuperset(feature_names(features))
        if table.reading["header"] and (has_positions or had_header(self._trained)):
            order = by_name(features, table.names, table.name)
            found = names.match(self._classes or [target], table.names) if target else []
            return order, [index for index in found if index is not None and index not in order]
        if table.in_file:
            return _by_position(table, self._trained, target, self._classes, list(self.kept.values()), self._notes)
        order = [index for index in range(len(table.names)) if table.declared.ignored.get(index) != INDEX]
        require_width(len(order), features)
        return order, []

    def rows(self, block: Block) -> Rows:
        """Return the features of a block, as in a `Dataset`."""
        if has_entries(self._table.reading):
            return _from_entries(self._table, block, self._trained, self._options.reading.index_base, self._notes)
        if not self._table.names:
            return _from_matrix(block.entries, self._trained, self.missing)
        return self.coder.rows(self.columns(block), self._table.places(block.lines))

    def columns(self, block: Block) -> list[Column]:
        """Return the column of each feature."""
        table = self._table
        pairs = [(feature, block.columns[index]) for feature, index in zip(self.features, self.order, strict=True)]
        notation = Notation(
            self._decimal(cells for one, cells in pairs if one.categories is None and not one.kind), self.missing
        )
        columns = [Column.of(one.name, cells, notation) for one, cells in pairs]
        if table.in_file or table.reading["header"]:
            return columns
        # An array of objects may be a `Dataset.X`, with numbers for the dates and for the categories beside a text.
        has_codes = bool(columns_of_kind(self.features, "text"))
        for index, (feature, column) in enumerate(zip(self.features, columns, strict=True)):
            is_coded = feature.kind == "date" or (has_codes and feature.categories is not None)
            if is_coded and column is not (cells := pairs[index][1]) and all(isinstance(cell, float) for cell in cells):
                _require_codes(column.cells[:, None], [feature])
                columns[index] = decoded(feature, column.cells)
        return columns

    def _decimal(self, numeric: Iterable[Cells]) -> str | None:
        """Return the decimal mark: the file's, or that which numbers written as text show, or else that of training."""
        if "decimal" in self._table.reading:
            return self._table.reading["decimal"]
        shown, texts = shown_decimal(numeric)
        shown = self._options.reading.decimal or shown
        trained = None if self._table.in_file else self._trained.reading.get("decimal")
        if not shown and trained == "," and (unclear := [text for text in texts if re.search(r"\d\.\d{3}", text)]):
            self._notes.add(
                f"The point in {quoted(unclear[0])} is read as a thousands separator, since the training file "
                "had decimal commas. If it is a decimal point, give a number in place of the text.",
                "decimal",
            )
        return shown or trained or "."

    def labels(self, block: Block) -> list[str] | None:
        """Return the labels of a block as they are written, if it has any."""
        if has_entries(self._table.reading):
            labels = libsvm.canonical_labels(block.columns[0], self._trained.reading.get("labels", ()))
            return labels if any(labels) else None
        parts = [Column.of(self._table.names[index], block.columns[index], Notation(), True) for index in self.label]
        if self._classes and parts:
            parts = [replace(part, name=name) for part, name in zip(parts, self._classes, strict=True)]
            return one_hot.labels_from(parts, self._table.places(block.lines))
        return parts[0].strings().tolist() if parts else None


def by_name(features: Sequence[Feature], present: Sequence[str], source: str) -> list[int]:
    """Return the position of each feature among the ``present`` columns, and refuse a missing one."""
    found = names.match([feature.name for feature in features], present)
    if absent := [feature.name for feature, index in zip(features, found, strict=True) if index is None]:
        if f"{absent[0]}[0]" in present:
            raise InputError(
                f"{source} has several values under {quoted(absent[0])}, where training had one: give each cell one.",
                "vector",
            )
        spare = sorted(set(present) - {present[index] for index in found if index is not None})
        near = difflib.get_close_matches(absent[0], spare[:10_000], n=1)
        advice = f"rename {quoted(near[0])} if that is the same" if near else "add or rename what is missing"
        raise InputError(
            f"{source} lacks the column{'s' * (len(absent) > 1)} {listing(absent)}, which training used. "
            f"It has {listing(present, 12)}: {advice}.",
            "missing-column",
        )
    return [index for index in found if index is not None]


def _by_position(
    table: Table, trained: Trained, target: str, classes: list[str], kept: list[int], notes: Notes
) -> tuple[list[int], list[int]]:
    """Return the positions of the features and of the label in a file. Its width tells which columns it has."""
    features, own_target = list(feature_names(trained.features)), trained.reading.get("target", "")
    every, free, label = list(trained.reading.get("columns", ())), list(range(len(table.names))), list[int]()
    label_names = one_hot.named_parts(own_target, every) or [own_target]
    if len(table.sample) >= 5 and table.names[-1].isdecimal() and not any(row[-1].strip() for row in table.sample):
        free.pop()  # A delimiter at the end of each line, or room for a label.
    layouts = {
        "those of the training file": every,
        "those of the training file without its label": [name for name in every if name not in label_names],
        "the features, in order": features,
    }
    if target and target != own_target and (own_target or target.isdecimal() or target in table.names):
        label = [names.find(name, table.names) for name in classes or [target]]
        free = [index for index in free if index not in label]
        del layouts["those of the training file"]
    elif table.arrays:  # Its labels are another array.
        del layouts["those of the training file"]
    for columns in (free, [index for index in free if index not in kept]):
        for what, layout in layouts.items():
            place = dict(zip(layout, columns, strict=False))
            if len(layout) == len(columns) and all(name in place for name in features):
                if layout != every or had_header(trained) or table.reading["header"]:
                    who = "Training had no column names" if table.reading["header"] else f"{table.name} has no header"
                    notes.add(f"{who}, so the columns are taken by position, as {what}.", "by-position")
                label = label or [place[name] for name in label_names if name in place]
                return [place[name] for name in features], label
    widths = " or ".join(map(str, dict.fromkeys(len(layout) for layout in layouts.values() if layout)))
    naming = read_argument("target") + (f" or {argument('keep')}" if on_command_line() else ", or remove it")
    raise InputError(
        f"{table.name} has {counted(len(table.names), 'column')}, which must be matched by position, and "
        f"training needs {widths}: give the columns of the training file, or only its features ({listing(features)}). "
        f"Name any extra column with {naming}.",
        "wrong-width",
    )


def _from_entries(table: Table, block: Block, trained: Trained, base: int | None, notes: Notes) -> Rows:
    """Find the features among the indices of a LIBSVM file or a sparse matrix."""
    features, reading, entries = trained.features, trained.reading, block.entries
    if categorical_columns(features) or columns_of_kind(features, "text", "date"):
        raise InputError(
            f"{table.name} is in LIBSVM's format or a sparse matrix, which has no categories, text or dates as "
            "training had: give a table.",
            "other-kind",
        )
    own_base, width = reading.get("index_base", 1), reading.get("width") or len(features)
    was_libsvm = reading.get("format") == "libsvm"
    base = 1 if table.reading["format"] == "sparse" else own_base if base is None else base
    if table.reading.get("width", width) != width and not was_libsvm:
        raise InputError(
            f"{table.name} has {table.reading['width']:,} columns, and training had {width:,}: they must match.",
            "wrong-width",
        )
    if reading.get("is_open_ended"):
        return libsvm.with_norm_of_the_rest(entries, base, base + width)
    if table.reading["format"] == "libsvm" and not has_entries(reading):
        notes.add(
            f"{table.name} is in LIBSVM's format: index {base} is taken as {features[0].name!r}, and so on.",
            "by-position",
        )
    libsvm.require_base(entries, base, table.places(block.lines))
    if entries.shape[1] > base + width and entries.nnz:
        beyond = f"{table.name} has indices above {base + width - 1:,}, which training never saw"
        if not was_libsvm:
            raise InputError(f"{beyond}: check that it has the features of the training file.", "wrong-width")
        notes.add(f"{beyond}: they are left out.", "unseen-index")
    offsets = indices_of(features) - own_base if has_entries(reading) else np.arange(len(features))
    return widened(entries, base + width)[:, offsets + base]


def _from_matrix(X: Rows, trained: Trained, missing: tuple[str, ...]) -> Rows:
    """Check a matrix of numbers in memory, which has the features in order."""
    features, X = trained.features, X if X.dtype.kind == "f" else X.astype(float)
    if trained.reading.get("is_open_ended") and (sparse.issparse(X) or X.shape[1] > len(features)):
        return widened(X, len(features)) if sparse.issparse(X) else X  # Like a LIBSVM file, it may end anywhere.
    require_width(X.shape[1], features)
    if texts := columns_of_kind(features, "text"):
        raise InputError(
            f"Feature {quoted(features[texts[0]].name)} is text, and these rows hold only numbers.", "other-kind"
        )
    _require_codes(X, features)
    if missing and not sparse.issparse(X):
        is_number_column = [feature.categories is None and not feature.kind for feature in features]
        return np.where(is_number_column, Notation(trained.reading.get("decimal"), missing).without_missing(X), X)
    return X


def require_width(width: int, features: Sequence[Feature]) -> None:
    if width != len(features):
        raise InputError(
            f"The rows have {counted(width, 'column')}, and training used {len(features):,}: give "
            f"{listing(feature.name for feature in features)}, in that order.",
            "wrong-width",
        )


def _require_codes(rows: Rows, features: Sequence[Feature]) -> None:
    """Refuse an array of numbers in which a category's code could be mistaken for a category that is a number."""
    coded = {index: feature.categories for index, feature in enumerate(features) if feature.categories is not None}
    could_be_values = all(is_number(text) for categories in coded.values() for text in categories)
    for index, categories in coded.items():
        values = rows[:, [index]].toarray() if sparse.issparse(rows) else rows[:, index]
        unclear = could_be_values and categories != tuple(map(str, range(len(categories))))
        if unclear or not np.isin(values[~np.isnan(values)], range(len(categories) + 1)).all():
            raise InputError(
                f"Feature {quoted(features[index].name)} holds the categories {listing(categories)}, "
                "which an array of numbers does not name clearly: pass a data frame, an array of dtype object, "
                "a path, or what mcframe.read returns.",
                "unclear-codes",
            )
