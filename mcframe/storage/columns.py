"""Storing and loading what a `Model` adds to its estimator: the columns and their preprocessing."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from mcframe.calibration.strategies import Calibrated
from mcframe.engine.training.fit import Fit
from mcframe.model.encoding.columns import NARROW, Squashing
from mcframe.model.encoding.text import TextEncoding
from mcframe.model.encoding.usual import Usual
from mcframe.model.held_out import HeldOutValues, Landmarks
from mcframe.model.model_columns import ModelColumns
from mcframe.model.preprocessing import Preprocessor, numeric_columns
from mcframe.reading.cells import text_of
from mcframe.reading.costs import Costs
from mcframe.reading.dates import FIRST_YEAR, ORDERS
from mcframe.reading.features import Feature, columns_of_kind, indices_of
from mcframe.reading.options import FORMAT_NAMES, Reading, has_entries
from mcframe.runtime.arrays import Array
from mcframe.storage.components import ComponentWriter
from mcframe.storage.values import MalformedError, ValueReader, field, finite, require

_KINDS = ("text", "object", "date")


def write_columns(model: ModelColumns, classes: Array, writer: ComponentWriter) -> dict[str, Any]:
    """Return the columns as JSON, and leave the arrays in the writer."""
    kinds, held_out, marks = columns_of_kind(model.features, *_KINDS), model.held_out, model.landmarks
    notations = [
        {"feature": number, "unit": feature.unit, "date_order": feature.date_order, "first_year": feature.first_year}
        for number, feature in enumerate(model.features)
        if feature.unit is not None or feature.kind == "date"
    ]
    return {
        **({"notations": notations} if notations else {}),
        **({"kinds": [{"feature": number, "kind": model.features[number].kind} for number in kinds]} if kinds else {}),
        "optional": [number for number, feature in enumerate(model.features) if feature.is_optional],
        "features": [feature.name for feature in model.features],
        "categories": [
            {"feature": number, "values": list(feature.categories)}
            for number, feature in enumerate(model.features)
            if feature.categories is not None
        ],
        "target": model.target,
        "reading": {name: writer.value(value, f"reading[{name!r}]") for name, value in model.reading.items()},
        "encoding": model.encoding and _write_encoding(model.encoding, writer),
        "held_out": held_out
        and {
            "chances": writer.array(held_out.chances),
            "signals": writer.array(held_out.signals),
            "cases": held_out.cases,
            "optimism": held_out.optimism,
        },
        "landmarks": marks
        and {
            "X": writer.value(marks.X, "X"),
            "labels": writer.value(marks.labels, "labels"),
            "rows": writer.value(marks.rows, "rows"),
            "texts": marks.texts,
        },
        "costs": None if model.costs is None else writer.array(model.costs.among(classes)),
    }


def _write_encoding(encoding: Preprocessor, writer: ComponentWriter) -> dict[str, Any]:
    added: dict[str, Any] = {}
    if encoding.cycle_columns.size:
        cycles = encoding.cycle_columns, encoding.cycle_periods, encoding.cycle_days
        added["cycle_features"], added["cycle_periods"], added["cycle_days"] = map(writer.array, cycles)
    if encoding.squashing:
        added["squashing"] = {name: writer.array(values) for name, values in vars(encoding.squashing).items()}
    if encoding.metric is not None:
        added["metric"] = writer.array(encoding.metric)
    if encoding.texts:
        added["texts"] = [
            {
                "feature": text.column,
                "weight": text.weight,
                "scores": None if text.scores is None else writer.array(text.scores),
                "vocabularies": [
                    {"terms": terms.tolist(), "idf": writer.array(idf)}
                    for terms, idf in zip(text.terms, text.idf, strict=True)
                ],
            }
            for text in encoding.texts
        ]
    if encoding.usual:
        added["usual"] = writer.array(np.array(encoding.usual))
    return added | {
        "numeric": writer.array(encoding.numeric),
        "fill": writer.array(encoding.fill),
        "shift": writer.array(encoding.shift),
        "factor": writer.array(encoding.factor),
        "indicator_features": writer.array(encoding.indicator_columns),
        "indicator_codes": writer.array(encoding.indicator_codes),
    }


def read_columns(record: Any, fit: Fit, reader: ValueReader) -> ModelColumns:
    """Rebuild what `write_columns` described, for the estimator of this fit."""
    names = _texts(record, "features")
    categories = {field(entry, "feature", int): _texts(entry, "values") for entry in field(record, "categories", list)}
    require(all(0 <= number < len(names) for number in categories), "'categories' belong to no feature")
    kinds = {field(entry, "feature", int): field(entry, "kind", str) for entry in record.get("kinds", ())}
    require(set(kinds.values()) <= set(_KINDS) and not kinds.keys() & categories.keys(), "a feature's kind is unknown")
    notations = {
        field(entry, "feature", int): (
            field(entry, "unit", str, type(None)),
            field(entry, "date_order", str),
            int(entry.get("first_year", FIRST_YEAR)),
        )
        for entry in record.get("notations", ())
    }
    require(all(order in ("", *ORDERS) for _, order, _ in notations.values()), "the order of a date is unknown")
    features = tuple(
        Feature(name, categories.get(number), kinds.get(number, ""), *notations.get(number, ()))
        for number, name in enumerate(names)
    )
    optional = set(field(record, "optional", list)) if "optional" in record else set()
    features = tuple(replace(one, is_optional=True) if j in optional else one for j, one in enumerate(features))
    stored = field(record, "encoding", dict, type(None))
    encoding = None if stored is None else _read_encoding(stored, features, reader)
    width = len(names) if encoding is None else encoding.width
    reading = {name: reader.value(value) for name, value in field(record, "reading", dict).items()}
    _check_reading(reading, features)
    width += bool(reading.get("is_open_ended"))
    require(
        width == fit.n_features, f"the features encode to {width} columns, and the estimator takes {fit.n_features}"
    )
    return ModelColumns(encoding, features, field(record, "target", str), reading, *_read_service(record, fit, reader))


def _read_service(record: Any, fit: Fit, reader: ValueReader) -> tuple[HeldOutValues | None, Landmarks | None, Any]:
    held_out = landmarks = costs = None
    if own := record.get("held_out"):
        chances, signals = reader.numbers(own, "chances", None), reader.numbers(own, "signals", None, 3)
        held_out = HeldOutValues(np.sort(chances), signals, field(own, "cases", int), field(own, "optimism", float))
        require(0 < held_out.cases <= min(len(chances), len(signals)), "'held_out' has fewer rows than cases")
        require(held_out.optimism >= 1, "'optimism' is under 1")
        require(isinstance(fit.strategy, Calibrated), "'held_out' needs a calibrated strategy")
    if own := record.get("landmarks"):
        X, labels, rows = (reader.value(field(own, name)) for name in ("X", "labels", "rows"))
        texts = own.get("texts") and list(_texts(own, "texts"))
        sizes = {X.shape[0], len(labels), len(rows), len(texts or labels)}
        is_sound = len(sizes) == 1 and X.shape[1:] == (fit.n_features,) and np.isin(labels, fit.trained_classes).all()
        require(is_sound and X.shape[0], "'landmarks' do not fit the estimator")
        landmarks = Landmarks(finite(X, "landmarks"), labels, rows, texts)
    if record.get("costs"):
        names = tuple(map(text_of, fit.classes.tolist()))
        costs = Costs(
            "The model's table of costs", names, names, reader.numbers(record, "costs", len(names), len(names))
        )
    require(fit.strategy.has_probabilities or (held_out is None and costs is None), "probabilities are lacking")
    return held_out, landmarks, costs


def _check_reading(reading: dict[str, Any], features: tuple[Feature, ...]) -> None:
    try:
        msgspec.convert(reading, Reading)
    except msgspec.ValidationError as error:
        raise MalformedError(f"'reading' is damaged ({error})") from None
    require(reading.get("format", "text") in FORMAT_NAMES, "'format' in 'reading' is none that is read")
    if has_entries(reading):
        require(all(one.name.isdecimal() for one in features), "'format' in 'reading' needs numbered features")
        width, offsets = reading.get("width") or len(features), indices_of(features) - reading.get("index_base", 1)
        require(0 <= offsets.min() <= offsets.max() < width < 2**31, "'width' in 'reading' does not fit the features")


def _texts(record: Any, name: str) -> tuple[str, ...]:
    texts = field(record, name, list)
    require(all(isinstance(text, str) for text in texts), f"{name!r} is not a list of texts")
    return tuple(texts)


def _read_encoding(record: dict[str, Any], features: tuple[Feature, ...], reader: ValueReader) -> Preprocessor:
    n_features, texts = len(features), tuple(_read_text(one, reader) for one in record.get("texts", ()))
    numeric = reader.positions(record, "numeric", below=n_features)
    indicators = reader.positions(record, "indicator_features", below=n_features)
    require(np.array_equal(numeric, numeric_columns(features)), "'numeric' leaves out a feature")
    require(
        [text.column for text in texts] == columns_of_kind(features, "text"), "'texts' are not the features of text"
    )
    fill = reader.array(record, "fill", (numeric.size,))
    encoding = Preprocessor(
        numeric=numeric,
        fill=fill if np.isnan(fill).all() else reader.numbers(record, "fill", numeric.size),
        shift=reader.numbers(record, "shift", numeric.size),
        factor=reader.numbers(record, "factor", numeric.size),
        indicator_columns=indicators,
        indicator_codes=reader.numbers(record, "indicator_codes", indicators.size),
        texts=texts,
    )
    if "usual" in record:
        encoding = replace(encoding, usual=Usual(*reader.numbers(record, "usual", len(Usual.anything(0)), n_features)))
    if "cycle_features" in record:
        columns = reader.positions(record, "cycle_features", below=n_features)
        periods = reader.numbers(record, "cycle_periods", columns.size)
        require(np.isin(columns, numeric).all() and (periods > 0).all(), "a cycle is not that of a date")
        days = reader.numbers(record, "cycle_days", columns.size) if "cycle_days" in record else np.ones(columns.size)
        encoding = replace(encoding, cycle_columns=columns, cycle_periods=periods, cycle_days=days)
    if "squashing" in record:
        arrays = (reader.numbers(record["squashing"], name, numeric.size) for name in ("bend", "shift", "factor"))
        encoding = replace(encoding, squashing=Squashing(*arrays))
    if "metric" in record:
        require(not texts and indicators.size <= NARROW, "sparse rows have a metric")
        encoding = replace(encoding, metric=reader.numbers(record, "metric", encoding.width, encoding.width))
    return encoding


def _read_text(record: Any, reader: ValueReader) -> TextEncoding:
    vocabularies, weight = field(record, "vocabularies", list), field(record, "weight", float)
    terms = tuple(np.array(_texts(one, "terms"), object) for one in vocabularies)
    require(len(terms) == 2 and all((own[1:] > own[:-1]).all() for own in terms), "'terms' are not two sorted lists")
    idf = tuple(reader.numbers(one, "idf", own.size) for one, own in zip(vocabularies, terms, strict=True))
    require(0 < weight < np.inf and all((own > 0).all() for own in idf), "a weight of a text is not positive")
    height = 1 + sum(own.size for own in terms)
    scores = None if record.get("scores") is None else reader.numbers(record, "scores", height, None)
    return TextEncoding(field(record, "feature", int), terms, idf, weight, scores)
