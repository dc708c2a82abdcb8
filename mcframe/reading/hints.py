"""Guessing what a column holds from its name, and telling text that people wrote from codes and identifiers."""

import re
from collections.abc import Sequence

#: Words that name a label, and little else.
_LABEL = frozenset({"class", "classes", "classe", "clase", "klasse", "label", "labels", "target", "outcome", "y"})
_LABEL |= {"species", "variety", "cultivar", "diagnosis", "survived", "churn"}
#: Words that may stand beside those, as in "class name".
_QUALIFIERS = frozenset({"name", "names", "id", "code", "value", "true", "num", "number", "type"})
#: Words that name labels and features alike.
_PERHAPS_LABEL = _LABEL | {"type", "kind", "category", "quality", "grade", "result", "status", "genre", "activity"}
_PERHAPS_LABEL |= {"categoria", "categoría", "categorie", "catégorie", "categori", "kategorie", "kategori"}
#: Words that name a column of few values which is seldom the label.
_NOT_LABEL = frozenset({"year", "month", "day", "age", "sex", "gender", "fold", "split", "set", "batch", "subject"})
_ID = frozenset({"id", "uuid", "guid"})
_CODE = frozenset({"code", "zip", "zipcode", "postcode", "postal", "plz", "sku"})
#: Words for whom or what is measured, perhaps several times, and the words that may stand beside them.
_SUBJECT = frozenset({"subject", "subj", "patient", "participant", "person", "individual", "speaker", "writer", "user"})
_SUBJECT |= {"customer", "client", "student", "household", "donor", "mouse", "rat", "specimen", "sample", "session"}
_NAMING = _ID | {"no", "nr", "num", "number", "nbr", "name", "code", "key", "#"}
#: Words for what several rows may have been taken from, and for features too.
_PERHAPS_SUBJECT = frozenset({"name", "file", "filename", "path", "animal", "case", "account", "mrn", "recording"})
#: Words that say when a row was recorded, and those that may also mean a duration or another point in time.
_RECORDED = frozenset({"date", "time", "timestamp", "datetime", "ts", "created", "recorded", "datum", "fecha"})
_PERIOD = _RECORDED | {"year", "quarter", "month", "week", "day", "period", "batch", "epoch", "t"}
_PERIOD |= {"seconds", "elapsed", "frame", "step"}
#: Words that may stand beside those without making them another time, such as that of a birth or a delay.
_EVENT = frozenset({"at", "on", "utc", "unix", "stamp", "event", "order", "transaction", "visit", "sample", "sale"})
_EVENT |= {"purchase", "invoice", "measured", "measurement", "observation", "collection", "log", "no", "id", "s"}
_ORIGIN = frozenset({"built", "founded", "manufactured", "manufacture", "hired", "hire", "joined", "signup", "since"})
_FEATURES = frozenset(
    {"x", "data", "features", "feats", "embeddings", "embedding", "emb", "vectors", "images", "texts"}
)
_TEXT = frozenset({"text", "texts", "sentence", "sentences", "utterance", "review", "message", "query", "document"})
#: English words that end as "patientid" does.
_ENDS_IN_ID = re.compile(r".*(paid|acid|lipid|fluid|liquid|solid|humid|valid|grid|oid|hybrid|rapid|covid|bid|mid)")
_MEASURES = frozenset({"weight", "mass", "height", "length", "width", "depth", "age", "price", "size", "area", "score"})
_MEASURES |= {"g", "kg", "mg", "mm", "cm", "km", "ml"}
_ROW_NUMBER = re.compile(r"#|no|nr|idx|index|row ?(names?|number|num|no)?|(serial|s|sl|sr) no|unnamed \d+")
#: Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no blanks between words.
_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
#: So many texts, and so many characters of each, settle these questions.
_SAMPLE = 200


def _words(name: str) -> list[str]:
    """Split a name into lower-case words, also at a change of case."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def says_label(name: str) -> bool:
    """Tell whether labels, and little else, go by this name: "class", "species_name"."""
    words = set(_words(name))
    return bool(words & _LABEL) and words <= _LABEL | _QUALIFIERS


def says_label_array(name: str) -> bool:
    """Tell whether an array with one label per row goes by this name: "y", "train_labels". "target_names" does not."""
    words = set(_words(name)) - {"train", "test", "val"}
    return bool(words & (_LABEL | {"targets"})) and words <= _LABEL | _QUALIFIERS - {"names"} | {"targets"}


def says_features(name: str) -> bool:
    """Tell whether a matrix of features goes by this name: "X", "train_embeddings"."""
    return bool(set(_words(name)) & _FEATURES)


def says_text(name: str) -> bool:
    """Tell whether this is a usual name of a column of text."""
    return name.lower() in _TEXT


def hints_label(name: str) -> bool:
    """Tell whether labels often go by this name, and features too: "type", "travel_class"."""
    return bool(set(_words(name)) & (_PERHAPS_LABEL - {"y"}))


def denies_label(name: str) -> bool:
    """Tell whether this is a common name of a column that has few values and is seldom the label."""
    return bool(set(_words(name)) & _NOT_LABEL) and not hints_label(name)


def says_id(name: str) -> bool:
    """Tell whether this names an identifier: "id", "PatientID"."""
    words = _words(name)
    return bool(words) and (words[0] in _ID or words[-1] in _ID)


def says_code(name: str) -> bool:
    """Tell whether this names codes that have no order: "zip", "product_code"."""
    return bool(set(_words(name)) & _CODE) and "of" not in _words(name)  # "lines_of_code" is a count.


def says_subject(name: str) -> bool:
    """Tell whether this names whom or what a row is a measurement of: "subject", "patient_no", "userid"."""
    words = {re.sub(r"(?<=.)(id|key)$", "", word) if word not in _ID else word for word in _words(name)}
    return words == {"id"} or (bool(words & _SUBJECT) and words <= _SUBJECT | _NAMING)


def hints_subject(name: str) -> bool:
    """Tell whether that often goes by this name, and features too: "ptid", "account_number", "file"."""
    return hints_id(name) or bool(set(_words(name)) & _PERHAPS_SUBJECT)


def says_recording_time(name: str) -> bool:
    """Tell whether the time at which a row was recorded, and no other, goes by this name: "date", "created_at"."""
    words = set(_words(name))
    return bool(words & (_RECORDED | {"at"})) and words <= _RECORDED | _EVENT


def says_period(name: str) -> bool:
    """Tell whether this names a point in time and no duration: "year" and "unix_time", but not "reaction_time"."""
    return hints_time(name) and set(_words(name)) <= _PERIOD | _EVENT


def says_birth(name: str) -> bool:
    """Tell whether this names a date of birth, which describes a row and does not say when it was recorded."""
    return bool(set(_words(name)) & {"birth", "birthdate", "birthday", "born", "dob"})


def says_origin(name: str) -> bool:
    """Tell whether this names a date that gives the age of what a row describes: "built", "member_since"."""
    return bool(set(_words(name)) & _ORIGIN)


def hints_time(name: str) -> bool:
    """Tell whether points in time often go by this name, and features too: "year", "unix_time"."""
    return bool(set(_words(name)) & _PERIOD)


def hints_id(name: str) -> bool:
    """Tell whether identifiers often go by this name, and features too: "patientid", "case_no"."""
    last = (_words(name) or [""])[-1]
    return last in ("no", "nr", "number", "key") or (last.endswith("id") and not _ENDS_IN_ID.fullmatch(last))


def says_measurement(name: str) -> bool:
    """Tell whether this names something that is measured: "weight_g"."""
    return bool(set(_words(name)) & _MEASURES)


def says_replicate(name: str) -> bool:
    """Tell whether this name counts the repeated measurements of a sample: "Replicate", "repetition_no"."""
    return [word for word in _words(name) if word not in ("#", "no", "nr", "number")] in (["replicate"], ["repetition"])


def says_row_number(name: str) -> bool:
    """Tell whether row numbers go by this name."""
    return bool(_ROW_NUMBER.fullmatch(" ".join(_words(name))))


def _sample(texts: Sequence[str]) -> list[str]:
    return [text[:_SAMPLE] for text in texts[:: max(1, len(texts) // _SAMPLE)] if text]


def _word_count(text: str) -> int:
    """Count the words, at two characters a word in a script without blanks."""
    return max(len(text.split()), len(_UNSPACED.findall(text)) // 2)


def are_phrases(texts: Sequence[str], words: int = 2) -> bool:
    """Tell whether most of the texts have letters, and at least so many words."""
    sample = _sample(texts)
    return 2 * sum(_word_count(text) >= words and any(map(str.isalpha, text)) for text in sample) > len(sample)


def are_words(texts: Sequence[str]) -> bool:
    """Tell whether different texts are words, such as surnames, and not codes such as ``T-17`` or a hash.

    Codes differ in their digits alone, or a fifth of their characters are digits.
    """
    sample = _sample(texts)
    bare = [re.sub(r"\d", "", text) for text in sample]
    return 2 * len(set(bare)) > len(sample) and sum(map(len, bare)) > 0.8 * sum(map(len, sample))
