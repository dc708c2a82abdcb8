"""The probabilities on letter, beside scikit-learn's calibration of SVC."""

import functools

from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

import mcframe
from benchmarks import datasets
from benchmarks.measure import best_time, print_head, print_row
from benchmarks.peers import LETTER, build


def main() -> None:
    """Print the table."""
    data = datasets.letter()
    print_head("setting", "model", "log loss", "accuracy %", "fit s")
    for setting, options in ("defaults", {}), ("C = 16, gamma = 2", LETTER):
        models = {name: mcframe.make(name, probability=True, **options) for name in ("max-wins", "one-vs-rest")}
        peer = CalibratedClassifierCV(build("SVC", options), ensemble=False, n_jobs=2)
        for name, model in (*models.items(), ("`CalibratedClassifierCV(SVC(), ensemble=False)`", peer)):
            seconds = best_time(functools.partial(model.fit, data.X, data.y), 0, 2)
            loss, score = log_loss(data.y_test, model.predict_proba(data.X_test)), model.score(data.X_test, data.y_test)
            print_row(setting, name, f"{loss:.3f}", f"{100 * score:.2f}", f"{seconds:.1f}")


if __name__ == "__main__":
    main()
