"""``mcframe fit``."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.advice import smaller_model_advice
from mcframe.cli.console import print_error, print_json, print_notes, print_text
from mcframe.runtime.errors import counted
from mcframe.runtime.progress import progress_bar

if TYPE_CHECKING:
    from mcframe.model.model import Model
    from mcframe.search.race import Choice


@options.sharing(
    *options.COLUMNS, *options.LINKS, *options.TRAINING, "strategy", "kernel", "metric", "costs", "cache_mb"
)
def fit(
    context: typer.Context,
    data: options.Data,
    path: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    sample: Annotated[
        int | None, typer.Option("--sample", metavar="ROWS", help="Search on this many rows, then fit on all.")
    ] = None,
    output: options.Format = "table",
    **given: Any,
) -> None:
    """Train one model and write it to a file.

    Parameters that -p does not fix are searched as in compare. The exit status is 1 if it does not converge.
    """
    from mcframe.plugin.resolving import name_of
    from mcframe.runtime.atomic import require_other_file, require_writable
    from mcframe.search.final import fit_final, prepare
    from mcframe.search.metrics import metric_name
    from mcframe.search.request import USUAL_STRATEGY
    from mcframe.storage.files import require_saveable, save

    as_json, request = options.wants_json(output), options.request_of(given, sample=sample, usual=[USUAL_STRATEGY])
    require_writable(path)
    require_other_file(path, data, *filter(None, [given["labels"]]))
    for candidate in request.methods.before_reading():
        require_saveable(candidate.build(candidate.first_params))
    candidate, dataset = prepare(request, request.dataset(data))
    print_notes(dataset.notes)
    with progress_bar(smaller_model_advice(context, [candidate], dataset)) as progress:
        model, choice, training = fit_final(candidate, dataset, request.evaluation, request.execution.n_jobs, progress)
    print_notes(choice.notes)
    save(model, path)
    summary = {
        "schema": 1,
        "model": path,
        "dataset": dataset.name,
        "rows": int(training.labels.size),
        "splits": training.links.kind,
        "why": list(training.decision.reasons),
        "scale": model.encoding and model.encoding.scale,
        "strategy": candidate.strategy,
        "kernel": candidate.kernel,
        "classifier": name_of(candidate.estimator.classifier) if model.estimator.strategy_.uses_classifier else None,
        "metric": metric_name(request.evaluation.metric),
        **_fitted(model, choice),
        "notes": [*dataset.notes, *choice.notes],
    }
    if as_json:
        print_json(summary)
    else:
        print_text(_as_text(summary))
    if summary["status"] != "ok":
        print_error(f"The fit did not converge, so the model in {path} may be poor.")
        raise typer.Exit(1)


def _fitted(model: "Model", choice: "Choice") -> dict[str, Any]:
    from mcframe.search.candidates import short_names

    estimator = model.estimator
    chosen = (entry for entry in choice.surface if entry["params"].items() <= choice.params.items())
    return {
        "target": model.target,
        "features": [feature.name for feature in model.features],
        "classes": [str(label) for label in model.classes_.tolist()],
        "params": short_names(choice.params),
        "search_score": next((entry["score"] for entry in chosen), None),
        "status": "not converged" if estimator.status_ == "not converged" else "ok",
        "support_vectors": estimator.fit_.n_vectors,
        "probabilities": hasattr(estimator, "predict_proba"),
    }


def _as_text(summary: dict[str, Any]) -> str:
    from mcframe.report.terminal import fields_text
    from mcframe.search.metrics import score_text

    params = (f"{name}={v:g}" if type(v) is float else f"{name}={v}" for name, v in summary["params"].items())
    searched, vectors = summary["search_score"], summary["support_vectors"]
    classifier = summary["classifier"] != "svm" and summary["classifier"]
    lines = {
        "model": summary["model"],
        "data": f"{summary['dataset']}: {summary['rows']:,} rows, {counted(len(summary['features']), 'feature')}, "
        f"{len(summary['classes']):,} classes in {summary['target']!r}",
        "method": ", ".join(filter(None, [summary["strategy"], summary["kernel"], classifier, *params])),
        "scaling": summary["scale"] not in (None, "standard", "none") and summary["scale"],
        "folds": summary["why"] and f"{summary['splits']} ({', '.join(summary['why'])})",
        "search": searched is not None
        and f"{score_text(summary['metric'], searched)} on the inner folds that chose the parameters",
        "support vectors": vectors is not None and f"{vectors:,}",
        "probabilities": "yes" if summary["probabilities"] else "no",
        "status": summary["status"] != "ok" and summary["status"],
    }
    return fields_text(lines) + "\n"
