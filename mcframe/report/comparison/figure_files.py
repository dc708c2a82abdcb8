"""Every figure of the report, as an SVG and a PDF file."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from mcframe.report.comparison import heatmaps, tables
from mcframe.report.comparison.heatmap_figure import heatmap_figure
from mcframe.report.comparison.score_figures import cost_figure, importance_figure, ranks_figure, scores_figure
from mcframe.report.comparison.size_figure import has_sizes, sizes_figure
from mcframe.report.figure_file import figure_bytes
from mcframe.report.folders import file_stems, require_folder
from mcframe.report.records import DataSummary, Explanation, ResultData
from mcframe.runtime.atomic import require_writable, write_whole
from mcframe.runtime.errors import InputError

#: The SVG comes first, since writing the PDF may replace letters in the figure.
_FORMATS = ("svg", "pdf")

#: The content of a figure's file in each format.
_Files = tuple[bytes, ...]


def write_figures(
    result: ResultData, folder: str | os.PathLike[str], explanations: Sequence[Explanation | None] = ()
) -> list[Path]:
    """Write the figures, and return their paths. No file is touched until all are drawn."""
    require_folder(folder)
    drawn = [("ranks", _files(ranks_figure(result.ranking)))] if result.ranking else []
    names = file_stems(data.name for data in result.datasets)
    for data, stem, explained in itertools.zip_longest(result.datasets, names, explanations):
        own = list(_dataset_figures(result, data))
        if own and explained and explained.importances:
            figure = importance_figure(explained.importances, tables.Units(result.settings.metric))
            own.append(("importance", _files(figure)))
        drawn += [(f"{stem}-{kind}", files) for kind, files in own]
    if not drawn:
        raise InputError("No candidate has a score, so there is no figure to draw: see each one's cause in the result.")
    stems = file_stems((stem for stem, _ in drawn), most_bytes=200)
    contents = {
        Path(folder, f"{stem}.{format}"): content
        for stem, (_, files) in zip(stems, drawn, strict=True)
        for format, content in zip(_FORMATS, files, strict=True)
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path in contents:
        require_writable(path)
    for path, content in contents.items():
        with write_whole(path) as file:
            file.write(content)
    return list(contents)


def _dataset_figures(result: ResultData, data: DataSummary) -> Iterator[tuple[str, _Files]]:
    every, units = tables.dataset_rows(result, data), tables.Units(result.settings.metric)
    stems = dict(zip((row.name for row in every), file_stems(row.name for row in every), strict=True))
    rows = [row for row in every if row.score is not None]
    if not rows:
        return
    yield "scores", _files(scores_figure(rows, data, units))
    yield "cost", _files(cost_figure(rows, data, units))
    if has_sizes(rows):
        yield "sizes", _files(sizes_figure(rows, data, units))
    yield "recall", _files(heatmap_figure(heatmaps.recall_grid(rows, data.classes), "class", "", "recall %"))
    is_matrix = len(data.classes) <= heatmaps.MATRIX_CLASSES
    labels = ("true class", "predicted class", "") if is_matrix else ("true → predicted", "", "commonest mistakes")
    # Pairwise rules often have the same grids. Each still gets its own file, so that a paper can rely on the name.
    done: dict[str, _Files] = {}
    for row in rows:
        grids = {"confusion": (heatmaps.confusion_grid(row, list(data.classes)), *labels)}
        if row.search:
            *down, across = heatmaps.searched_parameters(row)
            grids["search"] = heatmaps.search_grid(row, units), ", ".join(down), across, f"inner {units.label}"
        for kind, grid in grids.items():
            if grid[0].lines:  # Many classes and no mistake leave nothing to list.
                if repr(grid) not in done:
                    done[repr(grid)] = _files(heatmap_figure(*grid))
                yield f"{kind}-{stems[row.name]}", done[repr(grid)]


def _files(figure: Figure) -> _Files:
    return tuple(figure_bytes(figure, format, bbox_inches="tight", pad_inches=0.04) for format in _FORMATS)
