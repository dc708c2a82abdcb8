"""Log loss on letter's customary split, beside scikit-learn's calibrated SVC with the same parameters."""

import sys
import time
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mcframe


def main(train_rows: int = 16_000) -> None:
    """Print the table."""
    data = mcframe.read("letter")
    scaler = StandardScaler().fit(data.X[:train_rows])
    X, y = scaler.transform(data.X[:train_rows]), data.y[:train_rows]
    X_test, y_test = scaler.transform(data.X[data.train_rows :]), data.y[data.train_rows :]

    def measure(model: Any) -> tuple[float, float, float]:
        began = time.perf_counter()
        model.fit(X, y)
        seconds = time.perf_counter() - began
        return log_loss(y_test, model.predict_proba(X_test)), model.score(X_test, y_test), seconds

    mcframe.make(probability=True).fit(X[:1000], y[:1000])  # Loads the compiled code.
    print("| parameters | model | log loss | ratio to scikit-learn | accuracy | fit, times faster |")
    print("|---|---|--:|--:|--:|--:|")
    settings: dict[str, dict[str, Any]] = {"defaults": {}, "C = 10, gamma = 0.25": {"C": 10, "gamma": 0.25}}
    for setting, params in settings.items():
        peer = measure(CalibratedClassifierCV(SVC(**params), ensemble=False))
        rows = {"`CalibratedClassifierCV(SVC(), ensemble=False)`": peer}
        rows |= {name: measure(mcframe.make(name, probability=True, **params)) for name in ("max-wins", "one-vs-rest")}
        for name, (loss, accuracy, seconds) in rows.items():
            print(
                f"| {setting} | {name} | {loss:.3f} | {loss / peer[0]:.2f} | {accuracy:.1%} | {peer[2] / seconds:.1f} |"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
