"""The command ``mcframe predict``, which writes the prediction for each row of a file as CSV."""

import contextlib
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.console import print_notes, safe_for_stdout, stdout_failure
from mcframe.runtime.errors import InputError

if TYPE_CHECKING:
    from mcframe.engine.training.fit import Fit
    from mcframe.model.decisions import Decider, Decisions
    from mcframe.model.model_columns import ModelColumns


@options.sharing("reading", "metric", "costs", "n_jobs", "labels")
def predict(
    model_path: options.ModelFile,
    data: options.Data,
    path: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    keep: Annotated[
        str | None, typer.Option("--keep", metavar="COLS", help="Columns to copy into the output, such as ids.")
    ] = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add each class's probability.")] = False,
    target: Annotated[
        str | None, typer.Option("--target", metavar="COL", help="The true labels.  [default: as in training]")
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Put no apostrophe before text that a spreadsheet would run as a formula.")
    ] = False,
    top: Annotated[int | None, typer.Option(metavar="K", help="Add the K likeliest classes, in order.")] = None,
    coverage: Annotated[
        float | None, typer.Option(metavar="P", help="Add a set that holds the true class in a share P of rows.")
    ] = None,
    reject: Annotated[
        float | None,
        typer.Option(metavar="P", help="Leave rows of no known class unanswered, and a share P of ordinary ones."),
    ] = None,
    min_probability: Annotated[
        float | None, typer.Option(metavar="P", help="Leave a row unanswered if its likeliest class is under this.")
    ] = None,
    trust_columns: Annotated[
        bool, typer.Option("--trust-columns", help="Go on if a column is empty, or seems to be in another unit.")
    ] = False,
    **given: Any,
) -> None:
    """Predict each row of a file, as CSV.

    Columns are matched by name. If the file has labels, the score goes to standard error.
    """
    from mcframe.calibration import Calibrated
    from mcframe.cli.scorecard import DecisionTally, Scorecard
    from mcframe.model.decisions import Decider
    from mcframe.report.csv_text import csv_text
    from mcframe.runtime.atomic import require_other_file, write_whole
    from mcframe.runtime.threads import thread_budget
    from mcframe.search.metrics import score_text
    from mcframe.storage.libsvm_model import is_libsvm_model

    if min_probability is not None and not 0 <= min_probability <= 1:
        raise InputError(f"--min-probability must be from 0 to 1, such as 0.9 for 90%, not {min_probability:g}.")
    asked, kept = (top, coverage, reject, given["costs"]), list(dict.fromkeys(options.names(keep)))
    by_probability = probabilities or any(one is not None for one in (min_probability, *asked))
    fit, model = load_model(model_path, by_probability)
    decider = Decider(fit, model, *asked)
    # LIBSVM's likeliest class need not have most votes. Its own model files answer as ``svm-predict -b 1`` does.
    by_votes = by_probability and not (isinstance(fit.strategy, Calibrated) or is_libsvm_model(model_path))
    card = Scorecard(fit.classes, given["metric"], reject is not None)
    tally, labels = DecisionTally(fit.classes, decider.costs), list(map(str, fit.classes))
    added = [*decider.names, *(f"probability_{label}" for label in labels if probabilities)]
    if clashes := [name for name in kept if name in added]:
        raise InputError(f"The output has its own column {clashes[0]!r}: rename that column, or do not keep it.")
    if path is not None:
        require_other_file(path, model_path, data, *filter(None, [given["labels"], given["costs"]]))
        if path.lower().endswith((".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip")):
            raise InputError(f"predict writes plain CSV, which {path!r} would not be taken for: end the name in .csv.")
    reading = options.data_options(given | {"target": target, "keep": keep})
    # Lines wait for the first rows, and while a column is in doubt, so that a file which is refused leaves no output.
    pending = csv_text([[*kept, *added]], raw)
    destination = contextlib.nullcontext(sys.stdout.buffer) if path is None else write_whole(path)
    with thread_budget(given["n_jobs"]), destination as file:

        def write(text: str) -> None:
            file.write((safe_for_stdout(text) if path is None else text).encode(errors="backslashreplace"))
            file.flush()
            if path is None and stdout_failure():  # Nobody would read the other rows.
                raise typer.Exit(1)

        for chunk, is_in_doubt in model.read(data, reading, fit.classes, trust_columns, reject is not None):
            if target and chunk.labels is None and chunk.X.shape[0]:
                raise InputError(f"{data} has no column {target!r} of labels: check --target, or leave it out.")
            print_notes(chunk.notes)
            if chunk.X.shape[0]:
                decisions = _decisions(fit, decider, chunk, by_probability, min_probability, by_votes)
                columns = [*(chunk.kept[name] for name in kept), *map(_as_texts, decider.columns(decisions).values())]
                columns += decisions.chances.T.tolist() if probabilities else []
                pending += csv_text(zip(*columns, strict=True), raw)
                card.add(chunk.labels, decisions.predicted)
                tally.add(chunk.labels, decisions)
                if not is_in_doubt:
                    write(pending)
                    pending = ""
        write(pending)
    print_notes(card.notes())
    if min_probability is not None and card.offered:
        share = f"{card.answered / card.offered:.2%}, {card.answered:,} of {card.offered:,} rows"
        print(f"Coverage: {share} with a probability of at least {min_probability:g}", file=sys.stderr)
    for line in tally.lines(reject is not None):
        print(line, file=sys.stderr)
    if card.rows:
        which = "labelled rows"
        if min_probability is not None:
            which += " that were answered" if reject is None else " that were answered or rejected"
        if reject is not None:
            which += ", where to reject is right for an unknown class alone"
        print(f"Score: {score_text(card.metric, card.score())} on {card.rows:,} {which}", file=sys.stderr)


def load_model(path: str, probabilities: bool) -> "tuple[Fit, ModelColumns]":
    """Read a model file. It builds no estimator, since importing scikit-learn would double the time of a small job."""
    from mcframe.calibration.strategies import giving_probabilities
    from mcframe.model.model_columns import ModelColumns
    from mcframe.plugin.resolving import name_of
    from mcframe.runtime.caught_warnings import warnings_as_notes
    from mcframe.storage.libsvm_model import is_libsvm_model
    from mcframe.storage.loading import read_model_file

    with warnings_as_notes() as notes:
        (_, fit, names, _), columns = read_model_file(path, lambda estimator, columns: (estimator, columns))
    print_notes(notes)
    if probabilities and not fit.strategy.has_probabilities:
        strategy = name_of(fit.strategy) if giving_probabilities(fit.strategy) else "max-wins"
        advice = "train it again with -b 1" if is_libsvm_model(path) else f"fit it again with mcframe fit -s {strategy}"
        raise InputError(f"{path!r} gives no probabilities: {advice}.")
    return fit, columns or ModelColumns.plain(names, fit.n_features, bool(fit.kernel and fit.kernel.takes_objects))


def _decisions(
    fit: "Fit", decider: "Decider", chunk: Any, by_probability: bool, least: float | None, by_votes: bool
) -> "Decisions":
    """Answer some rows. One whose likeliest class is under ``least`` gets no class."""
    import numpy as np

    from mcframe.model.decisions import UNANSWERED, Decisions
    from mcframe.model.inputs import require_finite

    encoded, nothing = require_finite(chunk.X), np.empty((chunk.X.shape[0], 0), int)
    if not (by_probability or decider.is_asked):
        return Decisions(fit.predict(encoded), nothing, nothing, None)
    decisions = decider.decide(encoded, chunk.known)
    predicted = decisions.predicted
    if by_votes and decider.costs is None:
        predicted[:] = fit.predict(encoded)
        chances = decisions.chances[range(predicted.size), predicted]
    else:
        chances = decisions.chances.max(axis=1)
    predicted[(chances < (least or 0)) & (predicted >= 0)] = UNANSWERED
    return decisions


def _as_texts(column: Any) -> list[str]:
    if column.dtype != object:
        return column.astype(str).tolist()
    return list(map(_as_text, column))


def _as_text(answer: Any) -> str:
    """Write a label, a set of labels or no answer as one cell."""
    if type(answer) is tuple:
        return "|".join(str(label).replace("|", "\\|") for label in answer)
    return "" if answer is None else str(answer)
