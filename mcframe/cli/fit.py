"""``mcframe fit``."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.advice import notes_on_size, smaller_model_advice
from mcframe.cli.console import print_error, print_json, print_notes, print_text
from mcframe.cli.flags import unless_given
from mcframe.runtime.errors import InputError, counted
from mcframe.runtime.progress import progress_bar

if TYPE_CHECKING:
    from mcframe.model.model import Model
    from mcframe.search.race import Choice


def fit(
    context: typer.Context,
    data: options.Data,
    path: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    target: options.Target = None,
    ignore: options.Ignore = None,
    use: options.Use = None,
    text: options.Text = None,
    labels: options.Labels = None,
    reading: options.Reading = None,
    groups: options.Groups = None,
    time: options.Time = None,
    duplicates: options.Duplicates = "auto",
    strategy: Annotated[str, typer.Option("--strategy", "-s", metavar="NAME", help="The strategy.")] = "max-wins",
    kernel: Annotated[str, typer.Option("--kernel", "-k", metavar="NAME", help="The kernel.")] = "rbf",
    solver: options.Solver = "smo",
    classifier: options.Classifier = "svm",
    params: options.Params = None,
    scale: options.Scale = None,
    metric: options.Metric = "accuracy",
    sample: Annotated[
        int | None, typer.Option("--sample", metavar="ROWS", help="Search on this many rows, then fit on all.")
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    cache_mb: options.CacheMb = None,
    output: options.Format = "table",
) -> None:
    """Train one model and write it to a file.

    Parameters that -p does not fix are searched as in compare. The exit status is 1 if it does not converge.
    """
    from mcframe.runtime.atomic import require_other_file, require_writable
    from mcframe.search.final import fit_final
    from mcframe.search.fit_model import prepare
    from mcframe.search.methods import MAX_WINS, RBF, SMO, SVM, Methods
    from mcframe.search.metrics import metric_name, resolve_metric
    from mcframe.search.splits import EvaluationSettings
    from mcframe.storage.files import require_saveable, save

    as_json = options.wants_json(output)
    if "," in strategy + kernel:
        raise InputError("fit takes one strategy and one kernel: `mcframe compare --save` picks among several.")
    require_writable(path)
    require_other_file(path, data, *filter(None, [labels]))
    evaluation = EvaluationSettings(
        seed=seed, scale=scale, metric=resolve_metric(metric), sample=sample, duplicates=duplicates
    )
    methods = Methods(
        unless_given(context, "strategy", strategy, MAX_WINS),
        unless_given(context, "kernel", kernel, RBF),
        unless_given(context, "classifier", classifier, SVM),
        unless_given(context, "solver", solver, SMO),
        options.parameters(params),
        cache_mb=cache_mb,
    )
    for candidate in methods.before_reading():
        require_saveable(candidate.build(candidate.first_params))
    dataset = options.read_data(data, target, ignore, use, reading, groups, text, labels, time=time)
    candidate, dataset = prepare(methods, dataset, evaluation)
    print_notes(dataset.notes)
    advice = smaller_model_advice(context, [candidate], dataset)
    print_notes(early := notes_on_size(advice, dataset.train_rows or dataset.y.size))
    with progress_bar("" if early else advice) as progress:
        model, choice, training = fit_final(candidate, dataset, evaluation, jobs, progress)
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
        "classifier": str(methods.suited_to([dataset])[0].classifier)
        if model.estimator.strategy_.uses_classifier
        else None,
        "metric": metric_name(evaluation.metric),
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
    from mcframe.search.naming import short_names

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
        and f"{score_text(summary['metric'], searched)} on inner folds (optimistic: it chose the parameters)",
        "support vectors": vectors is not None and f"{vectors:,}",
        "probabilities": "yes" if summary["probabilities"] else "no",
        "status": summary["status"] != "ok" and summary["status"],
    }
    return fields_text(lines) + "\n"
