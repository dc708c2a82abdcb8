"""`plot`: the decision regions of several strategies side by side, on two features or two principal components."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

from mcframe.engine.training.links import Links
from mcframe.model.inputs import encode_labels
from mcframe.model.linking.decide import Decision
from mcframe.reading.dataset import Dataset
from mcframe.reading.options import DataOptions
from mcframe.reading.read import load_dataset
from mcframe.report.style import figure_bytes, new_figure, plain, styled
from mcframe.runtime.arrays import Array
from mcframe.runtime.atomic import require_writable, write_whole
from mcframe.runtime.errors import InputError
from mcframe.runtime.progress import reporting
from mcframe.runtime.threads import thread_budget
from mcframe.search.candidates import Candidate, families
from mcframe.search.fold import Fold, fit_chosen
from mcframe.search.request import Request
from mcframe.search.splits import EvaluationSettings, Split, SplitDataset
from mcframe.studies.plots.panel import Margins, draw_margins, draw_regions, draw_rows, legend_entries, margins_of
from mcframe.studies.plots.plane import Plane, plane_of, sparsest_params

#: One of each family: the pairwise rules draw nearly the same picture.
DEFAULT_STRATEGIES = ("one-vs-rest", "max-wins", "kernel-density")
_FORMATS = (".png", ".svg", ".pdf")
#: Beyond this a legend would crowd out the panels, whose regions are named anyway.
_MOST_IN_A_LEGEND = 30


@dataclass(frozen=True, eq=False)
class _Panel:
    candidate: Candidate
    model: Any
    params: dict[str, Any]
    margins: Margins | None


def plot(
    X: Any,
    y: Any = None,
    *,
    strategies: Any = None,
    kernels: Any = None,
    classifier: Any = None,
    solver: Any = None,
    params: Mapping[str, Any] | None = None,
    features: Sequence[str | int] | None = None,
    scale: str | None = "auto",
    sample: int | None = 1000,
    seed: int = 0,
    n_jobs: int | None = None,
    ax: Any = None,
    progress: bool | Callable[[float, str], None] | None = None,
) -> Figure:
    """Draw the decision regions, margins, support vectors and training errors of each strategy with each kernel.

    Every model is trained on just the two dimensions that are drawn, so the picture is exact, and is
    not that of a model trained on all features. Of the settings that the search cannot tell apart, the one
    with the fewest support vectors is drawn.

    Parameters
    ----------
    X, y
        Rows and labels; or, with no ``y``, a path, a bundled name or what `read` returns.
    strategies, kernels, classifier, solver, params, scale, seed, n_jobs
        As in `compare`, which also searches a parameter that is not fixed. A scikit-learn classifier
        may stand among the strategies, which by default are one-vs-rest, max-wins and kernel-density,
        with rbf.
    features
        Two columns, by name or by index from 0. By default the data's own two, if it has only two, and
        else its first two principal components.
    sample
        Train on and draw a stratified sample of at most this many rows. None is all.
    ax
        Matplotlib axes, one for each panel. By default a new figure, which needs no display.
    progress
        True for a bar on stderr, or a function of the fraction of the work that is done and what is under way.

    Returns
    -------
    The figure that was drawn on.

    >>> plot("iris", strategies=["ddag", "parzen"], params={"C": 1, "gamma": 1}).axes[0].get_xlabel()
    'principal component 1 (73% of variance)'
    """
    request = Request.of(locals())
    with reporting(progress) as report:
        return draw_figure(request, request.dataset(X, y), features, ax, report)


def draw_figure(
    request: Request, data: Dataset, features: Sequence[str | int] | None, ax: Any, report: Callable[[float, str], None]
) -> Figure:
    """Draw the figure of `plot`."""
    # A plane has no columns to weigh, and the papers' pictures have rbf.
    methods = replace(request.methods, usual=DEFAULT_STRATEGIES, kernels=request.methods.kernels or "rbf")
    evaluation, candidates = request.evaluation, methods.candidates()
    if any(candidate.precomputed for candidate in candidates):
        raise InputError("A precomputed kernel has no values between the rows, so it has no regions: use another.")
    for candidate in candidates:
        if candidate.skipped:
            warnings.warn(f"{candidate.strategy} is left out. {candidate.skipped}", stacklevel=3)
    candidates = [candidate for candidate in candidates if not candidate.skipped]
    given = None if ax is None else list(np.ravel(ax))
    if given is not None and (len(given) != len(candidates) or not all(isinstance(one, Axes) for one in given)):
        raise InputError(f"ax needs {len(candidates)} matplotlib axes, one for each strategy and kernel.")
    dataset = SplitDataset.unsplit(replace(data, train_rows=None), evaluation)
    rows = dataset.sampled(evaluation.sample)
    plane = plane_of(data, rows, features, evaluation)
    with thread_budget(request.execution.n_jobs):
        panels = _fit(candidates, plane, dataset.links.take(rows), evaluation, report)
        report(0.9, "drawing")
        return _draw(panels, plane, data.name, given)


def _fit(
    candidates: list[Candidate],
    plane: Plane,
    links: Links,
    evaluation: EvaluationSettings,
    progress: Callable[[float, str], None],
) -> list[_Panel]:
    X, rows = plane.encode(plane.points), np.arange(plane.labels.size)
    encoded = EvaluationSettings(seed=evaluation.seed, scale="none")
    data = load_dataset((X, plane.labels), DataOptions())
    dataset = SplitDataset(data, *encode_labels(plane.labels), (), None, (), decision=Decision(links))
    fold = Fold(dataset, Split.training_only(rows), encoded, precomputed=False)
    panels: dict[int, _Panel] = {}
    for family in families(candidates):
        members = [candidates[number] for number in family]
        progress(0.9 * len(panels) / len(candidates), ", ".join(member.strategy for member in members))
        chosen = sparsest_params(members, fold, encoded)
        for number, params, (model, _) in zip(family, chosen, fit_chosen(members, chosen, fold), strict=True):
            panels[number] = _Panel(candidates[number], model, params, margins_of(model, plane.labels))
            for cause, message in () if candidates[number].is_external else model.fit_.warnings:
                warnings.warn(message, ConvergenceWarning if cause == "not converged" else UserWarning, stacklevel=3)
    return [panels[number] for number in sorted(panels)]


def _draw(panels: list[_Panel], plane: Plane, name: str, given: list[Axes] | None) -> Figure:
    classes = np.unique(plane.labels)
    has_support = any(hasattr(panel.model, "support_") for panel in panels)
    named = classes if classes.size <= _MOST_IN_A_LEGEND else ()
    entries = legend_entries(named, has_support, errors=True, margins=any(panel.margins for panel in panels))
    with styled():
        axes = given or _new_axes(len(panels))
        for ax, panel in zip(axes, panels, strict=True):
            _draw_panel(ax, panel, plane, classes)
        figure = axes[0].get_figure(root=True)
        assert figure is not None
        if given:
            axes[-1].legend(handles=entries, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
        else:
            figure.suptitle(f"{plain(name, 40)}: trained and drawn on {plane.description}", wrap=True, size=10)
            letters = np.percentile([len(str(entry.get_label())) for entry in entries], 90)
            columns = min(len(entries), max(1, int(figure.get_figwidth() / (0.6 + 0.07 * letters))))
            figure.legend(
                handles=entries,
                loc="outside lower center",
                ncols=columns,
                fontsize=9,
                handletextpad=0.3,
                columnspacing=1,
            )
            figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(entries) // columns))
    return figure


def _new_axes(count: int) -> list[Axes]:
    columns = 2 if count == 4 else min(count, 3)
    lines = -(-count // columns)
    figure = new_figure(max(5.6, 3.8 * columns), (4.6 if count == 1 else 3.6) * lines + 0.4)
    return [figure.add_subplot(lines, columns, number + 1) for number in range(count)]


def _draw_panel(ax: Axes, panel: _Panel, plane: Plane, classes: Array) -> None:
    def predict(points: Array) -> Array:
        return panel.model.predict(plane.encode(points))

    support, wrong = getattr(panel.model, "support_", None), predict(plane.points) != plane.labels
    draw_regions(ax, predict, plane.points, classes)
    if margins := panel.margins:
        draw_margins(ax, lambda points: margins.least(plane.encode(points)), predict, plane.points, classes)
    draw_rows(ax, plane.points, plane.labels, classes, support, wrong)
    chosen = (
        f"{path.rpartition('__')[2]}={format(value, '.4g' if isinstance(value, float) else '')}"
        for path, value in panel.params.items()
    )
    heading = ", ".join(filter(None, [panel.candidate.strategy, panel.candidate.kernel, *chosen]))
    counts = "" if support is None else f"{len(support):,} support vectors, "
    counts += f"{wrong.sum():,} training error{'s' * int(wrong.sum() != 1)}"
    ax.set_title(f"{plain(heading, 52)}\n{counts}", fontsize=9)
    ax.set_xlabel(plain(plane.names[0], 44), fontsize=9)
    ax.set_ylabel(plain(plane.names[1], 44), fontsize=9)


def require_figure_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `save_figure` could not write."""
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"The name {str(path)!r} gives no format for a figure: end it in {', '.join(_FORMATS)}.")
    require_writable(path)


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure in the format that its name ends in."""
    require_figure_path(path)
    content = figure_bytes(figure, Path(path).suffix.lower()[1:], dpi=130)
    with write_whole(path) as file:
        file.write(content)
