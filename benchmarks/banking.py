"""Banking77: 13,083 short queries in 77 intents, by Casanueva, Temcinas, Gerz, Henderson and Vulić (PolyAI, CC BY 4.0).

Set BANKING77 to a folder with its training and test files, from github.com/PolyAI-LDN/task-specific-datasets.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer, normalize

import mcframe
from benchmarks.datasets import Data

_ENCODER = "Xenova/all-MiniLM-L6-v2"


def path_of(part: str) -> Path:
    """The file of "train" or "test"."""
    folder = os.environ.get("BANKING77")
    if not (found := sorted(Path(folder).glob(f"*{part}.csv*")) if folder else []):
        raise FileNotFoundError("needs BANKING77 set to a folder with Banking77's train.csv and test.csv")
    return found[0]


def texts() -> Data:
    """The queries and their intents."""
    train, test = (mcframe.read(path_of(part)) for part in ("train", "test"))
    return Data(train.X[:, 0], train.y, test.X[:, 0], test.y)


def vectoriser() -> Any:
    """scikit-learn's form of the features that mcframe makes from text."""
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return make_pipeline(make_union(words, characters), Normalizer())


def tf_idf() -> Data:
    """The queries as those features."""
    data, steps = texts(), vectoriser()
    return data._replace(X=steps.fit_transform(data.X), X_test=steps.transform(data.X_test))


def embeddings() -> Data:
    """The queries as MiniLM's mean token vectors, of length 1. They are computed once, and kept in the downloads."""
    data, kept = texts(), Path(__file__).parent / "downloads" / "banking77-minilm.npy"
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        np.save(kept, embed([*data.X, *data.X_test]))
    rows = np.load(kept)
    return data._replace(X=rows[: data.y.size], X_test=rows[data.y.size :])


def embed(queries: list[str]) -> np.ndarray:
    """MiniLM's mean token vectors, of length 1."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(_ENCODER, "tokenizer.json"))
    session, rows = onnxruntime.InferenceSession(hf_hub_download(_ENCODER, "onnx/model.onnx")), []
    for encoded in map(tokenizer.encode, queries):
        ids = np.array([encoded.ids[: sum(encoded.attention_mask)]])  # It leaves out the padding.
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        rows.append(session.run(None, inputs)[0][0].mean(axis=0))
    return normalize(np.array(rows))
