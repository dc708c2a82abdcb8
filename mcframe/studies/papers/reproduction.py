"""What every experiment gives: findings, tables and figures, as text, as JSON, or as a folder with a page."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from mcframe.report.page import render_page
from mcframe.report.style import inline_svg, styled
from mcframe.report.terminal import paragraph, table_text
from mcframe.report.text_table import TextTable
from mcframe.runtime.atomic import write_whole
from mcframe.studies.plots.regions import save_figure

JACKSON = "Peter L. Jackson, “Support vector machines as Bayes' classifiers” (2022)"
SLIDES = "Boonserm Kijsirikul, “An Introduction to Support Vector Machines and Multiclass Classification” (slides)"

Progress = Callable[[float, str], None]


def silent(share: float, what: str) -> None:
    """Progress that nobody watches."""


@dataclass(frozen=True)
class Drawing:
    """A figure, which is drawn only if it is wanted."""

    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Reproduction:
    """The outcome of one experiment."""

    name: str
    title: str
    source: str
    #: How our numbers compare with the source's, in sentences made from those numbers.
    findings: Sequence[str]
    #: What was done, and what the source leaves open.
    method: Sequence[str]
    tables: Sequence[TextTable]
    drawings: Sequence[Drawing]
    #: The numbers, for JSON. Accuracies run from 0 to 1.
    numbers: dict[str, Any]
    notes: Sequence[str] = ()

    def to_dict(self) -> dict[str, Any]:
        """What ``--format json`` prints."""
        return {"schema": 1, "experiment": self.name, **self.numbers, "notes": list(self.notes)}

    def text(self) -> str:
        """The tables, and then the findings."""
        return "\n\n".join([*(table_text(table) for table in self.tables), *map(paragraph, self.findings)])

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write each figure as a PNG, and a page that holds everything. Gives the page's path."""
        figures = []
        for drawing in self.drawings:
            with styled():
                figure = drawing.draw()
            save_figure(figure, Path(folder, f"{self.name}-{drawing.name}.png"))
            figures.append((inline_svg(figure, drawing.caption), drawing.caption))
        page = Path(folder, f"{self.name}.html")
        with write_whole(page) as file:
            file.write(render_page("reproduction.html", title=self.title, outcome=self, figures=figures).encode())
        return page
