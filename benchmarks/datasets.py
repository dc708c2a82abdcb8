"""The data of the benchmarks: bundled sets, sets from Debian packages, and sets that are drawn at random."""

import gzip
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize

import mcframe

#: Where `make bench` unpacks the packages, and where they lie if they are installed.
_ROOTS = (Path(__file__).parent / "downloads", Path("/"))


class Data(NamedTuple):
    """Training rows and labels, and those of the test set."""

    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray


def _find(package: str, path: str) -> Path:
    for root in _ROOTS:
        if (root / path).exists():
            return root / path
    raise FileNotFoundError(f"needs Debian's package {package}, installed or unpacked in benchmarks/downloads")


def _split(X: np.ndarray, y: Any, train_rows: int) -> Data:
    X = np.ascontiguousarray(MinMaxScaler((-1, 1)).fit(X[:train_rows]).transform(X))
    y = np.unique(y, return_inverse=True)[1]
    return Data(X[:train_rows], y[:train_rows], X[train_rows:], y[train_rows:])


def letter() -> Data:
    """16,000 training and 4,000 test rows, in [−1, 1]."""
    data = mcframe.read("letter")
    return _split(data.X, data.y, 16_000)


def mlbench_table(name: str) -> Any:
    """A data frame of R's package mlbench."""
    path = _find("r-cran-mlbench", f"usr/lib/R/site-library/mlbench/data/{name}.rda")
    import rdata

    with warnings.catch_warnings(action="ignore"):
        return rdata.read_rda(path)[name]


def _mlbench(name: str, train_rows: int) -> Data:
    table = mlbench_table(name)
    return _split(table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy(str), train_rows)


def satimage() -> Data:
    """4,435 training and 2,000 test rows, in [−1, 1]."""
    return _mlbench("Satellite", 4435)


def shuttle() -> Data:
    """43,500 training and 14,500 test rows, in [−1, 1]."""
    return _mlbench("Shuttle", 43_500)


def fashion(rows: int = 10_000) -> Data:
    """The first training images of Fashion-MNIST and its 10,000 test images, with pixels in [0, 1]."""
    folder = _find("dataset-fashion-mnist", "usr/share/datasets/fashion-mnist")

    def part(prefix: str, size: int) -> tuple[np.ndarray, np.ndarray]:
        images, labels = (
            np.frombuffer(gzip.decompress((folder / f"{prefix}-{name}-ubyte.gz").read_bytes()), np.uint8)
            for name in ("images-idx3", "labels-idx1")
        )
        return images[16:].reshape(-1, 784)[:size] / 255, labels[8:][:size].astype(int)

    return Data(*part("train", rows), *part("t10k", 10_000))


def jittered_letter(rows: int) -> Data:
    """Letter's training rows repeated, each moved by up to half the step between a feature's values."""
    data, rng = letter(), np.random.default_rng(0)
    chosen = np.arange(rows) % data.y.size
    return data._replace(X=data.X[chosen] + rng.uniform(-1, 1, (rows, 16)) / 15, y=data.y[chosen])


def documents() -> Data:
    """5,000 training and 2,000 test rows of 50,000 columns, 0.2% filled, in 10 classes that favour some columns."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=7000)
    topical = 500 * y[:, None] + rng.integers(500, size=(7000, 10))
    columns = np.hstack([topical, rng.integers(50_000, size=(7000, 90))]).ravel().astype(np.int32)
    rows = np.repeat(np.arange(7000, dtype=np.int32), 100)
    X = normalize(sparse.csr_matrix((rng.uniform(0.5, 1, columns.size), (rows, columns)), shape=(7000, 50_000)))
    return Data(X[:5000], y[:5000], X[5000:], y[5000:])


def gaussians(n_rows: int, n_features: int, n_classes: int, n_test: int | None = None) -> Data:
    """Overlapping Gaussian classes of equal size. There are as many test rows as training rows, unless given."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows + (n_test or n_rows)) % n_classes
    X = rng.normal(size=(n_classes, n_features))[y] + rng.normal(size=(y.size, n_features))
    return Data(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def many_classes() -> Data:
    """200 Gaussian classes in 16 dimensions: 100 training and 20 test rows each."""
    return gaussians(20_000, 16, 200, 4000)


def digits() -> Data:
    """All 1,797 rows, with pixels in [0, 1]. The test rows are the same ones with noise."""
    data = mcframe.read("digits")
    X, y = data.X / 16, np.unique(data.y, return_inverse=True)[1]
    return Data(X, y, X + np.random.default_rng(0).normal(0, 0.3, X.shape), y)


def noisy(n_rows: int, n_test: int = 25_000) -> Data:
    """Seven classes that overlap so much that no model can pass 84.8%, in 32 features near 10 dimensions.

    A fixed random network of 64 tanh units gives each row's class probabilities, and its label is drawn from them.
    """
    problem, block = np.random.default_rng(0), 25_000
    mixing, hidden, offsets, output = (problem.normal(size=shape) for shape in [(10, 32), (32, 64), (64,), (64, 7)])

    def rows_from(rng: np.random.Generator, size: int) -> np.ndarray:
        latent = rng.normal(size=(size, 10))
        return latent @ mixing / np.sqrt(10) + rng.normal(0, 0.1, (size, 32))

    def responses(rows: np.ndarray) -> np.ndarray:
        return np.square(np.tanh(rows @ hidden / np.sqrt(32) + offsets)) @ output

    standardise = StandardScaler().fit(responses(rows_from(problem, 20_000))).transform

    def sample(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        rng, X, y = np.random.default_rng([1, seed]), np.empty((size, 32), np.float32), np.empty(size, int)
        for start in range(0, size, block):
            rows = rows_from(rng, block)
            labels = np.argmax(6 * standardise(responses(rows)) + rng.gumbel(size=(block, 7)), axis=1)
            X[start : start + block], y[start : start + block] = rows[: size - start], labels[: size - start]
        return X, y

    return Data(*sample(n_rows, 0), *sample(n_test, 1))
