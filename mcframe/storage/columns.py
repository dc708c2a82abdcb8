"""Storing and loading what a `Model` adds to its estimator: the columns and their preprocessing."""

from typing import Any

from mcframe.data.dataset import Feature
from mcframe.data.model_columns import ModelColumns
from mcframe.data.preprocessing import Preprocessor
from mcframe.storage.values import ValueReader, ValueWriter, field, require


def write_columns(model: ModelColumns, writer: ValueWriter) -> dict[str, Any]:
    """Return the columns as JSON, and leave the arrays in the writer."""
    return {
        "features": [feature.name for feature in model.features],
        "categories": [
            {"feature": number, "values": list(feature.categories)}
            for number, feature in enumerate(model.features)
            if feature.categories is not None
        ],
        "target": model.target,
        "reading": {name: writer.value(value, f"reading[{name!r}]") for name, value in model.reading.items()},
        "encoding": model.encoding and _write_encoding(model.encoding, writer),
    }


def _write_encoding(encoding: Preprocessor, writer: ValueWriter) -> dict[str, str]:
    return {
        "numeric": writer.array(encoding.numeric),
        "fill": writer.array(encoding.fill),
        "shift": writer.array(encoding.shift),
        "factor": writer.array(encoding.factor),
        "indicator_features": writer.array(encoding.indicator_columns),
        "indicator_codes": writer.array(encoding.indicator_codes),
    }


def read_columns(record: Any, expected: int, reader: ValueReader) -> ModelColumns:
    """Rebuild what `write_columns` described, for an estimator that takes so many columns."""
    names = _texts(record, "features")
    categories = {field(entry, "feature", int): _texts(entry, "values") for entry in field(record, "categories", list)}
    require(all(0 <= number < len(names) for number in categories), "'categories' belong to no feature")
    features = tuple(Feature(name, categories.get(number)) for number, name in enumerate(names))
    stored = field(record, "encoding", dict, type(None))
    encoding = None if stored is None else _read_encoding(stored, len(names), reader)
    width = len(names) if encoding is None else encoding.numeric.size + encoding.indicator_columns.size
    reading = {name: reader.value(value) for name, value in field(record, "reading", dict).items()}
    width += bool(reading.get("is_open_ended"))
    require(width == expected, f"the features encode to {width} columns, and the estimator takes {expected}")
    return ModelColumns(encoding, features, field(record, "target", str), reading)


def _texts(record: Any, name: str) -> tuple[str, ...]:
    texts = field(record, name, list)
    require(all(isinstance(text, str) for text in texts), f"{name!r} is not a list of texts")
    return tuple(texts)


def _read_encoding(record: dict[str, Any], n_features: int, reader: ValueReader) -> Preprocessor:
    numeric = reader.positions(record, "numeric", below=n_features)
    indicators = reader.positions(record, "indicator_features", below=n_features)
    require(indicators.size or numeric.tolist() == list(range(n_features)), "'numeric' leaves out a feature")
    return Preprocessor(
        numeric=numeric,
        fill=reader.numbers(record, "fill", numeric.size),
        shift=reader.numbers(record, "shift", numeric.size),
        factor=reader.numbers(record, "factor", numeric.size),
        indicator_columns=indicators,
        indicator_codes=reader.numbers(record, "indicator_codes", indicators.size),
    )
