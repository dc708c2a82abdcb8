"""Where ``mcframe compare`` puts its result. All is checked before the work, and no output can spoil another."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mcframe.cli.console import print_error, print_notes, print_text
from mcframe.runtime.atomic import require_folder, require_writable, write_whole
from mcframe.runtime.errors import InputError, unknown
from mcframe.runtime.progress import progress_bar

if TYPE_CHECKING:
    from mcframe.comparison.result import Result
    from mcframe.search.candidates import Candidate

_FORMATS = ("table", "json", "csv", "markdown", "latex")


@dataclass(frozen=True)
class Outputs:
    """The format of stdout, and the files that were asked for."""

    format: str
    report: str | None
    predictions: str | None
    save: str | None
    figures: str | None = None

    @property
    def _files(self) -> dict[str, str]:
        paths = {"--predictions": self.predictions, "--report": self.report, "--save": self.save}
        return {flag: path for flag, path in paths.items() if path is not None}

    def check(self, inputs: Sequence[str]) -> None:
        """Refuse a format or a path that would fail, or that would overwrite the data or another output."""
        if self.format not in _FORMATS:
            raise unknown("format", self.format, _FORMATS)
        taken = {Path(path).resolve(): "the data" for path in inputs if Path(path).is_file()}
        for flag, path in self._files.items():
            if path == "-":
                raise InputError(f"{flag} takes the name of a file, since the result itself goes to standard output.")
            require_writable(path)
            if (owner := taken.setdefault(Path(path).resolve(), flag)) != flag:
                raise InputError(f"{flag} would overwrite {owner}, {path!r}: choose another file.")
        if self.figures is not None:
            _check_figures(self.figures, taken)

    def check_saveable(self, candidates: Sequence[Candidate]) -> None:
        """Refuse ``--save`` now if a candidate that may win cannot be saved."""
        for candidate in candidates if self.save is not None else ():
            if not (candidate.is_external or candidate.skipped):
                from mcframe.storage.files import require_saveable

                require_saveable(candidate.build(candidate.first_params))

    def deliver(self, result: Result) -> bool:
        """Print the result and write each file, whatever happens to the others. Says whether all went well.

        An interrupted run writes no file: it would replace a whole result with part of one.
        """
        try:
            self._print(result)
        finally:
            paths = self._files | ({} if self.figures is None else {"--figures": self.figures})
            written = [_attempt(flag, result, path) for flag, path in paths.items() if not result.interrupted]
        return all(written)

    def _print(self, result: Result) -> None:
        if self.format == "table" and sys.stdout.isatty() and sys.stdout.encoding.lower().startswith("utf"):
            from rich.console import Console

            from mcframe.report.terminal import show

            show(result, Console(width=min(Console().width, 110)))
        else:
            print_text(result.render(self.format))


def _check_figures(folder: str, taken: Mapping[Path, str]) -> None:
    """Refuse a folder that cannot be written, or whose figures would be in the way of the files that are taken."""
    if folder == "-":
        raise InputError("--figures takes the name of a folder, since the result itself goes to standard output.")
    require_folder(folder)
    resolved = Path(folder).resolve()
    for path, owner in taken.items():
        if resolved.is_relative_to(path):
            raise InputError(f"--figures needs {path.name!r} as a folder, and {owner} as a file: choose another name.")
        if path.parent == resolved and path.suffix.lower() in (".svg", ".pdf"):
            raise InputError(f"--figures could overwrite {owner}, {path.name!r}: choose another folder.")


def _attempt(flag: str, result: Result, path: str) -> bool:
    writers: dict[str, Callable[[Result, str], object]] = {
        "--predictions": _write_predictions,
        "--report": lambda result, path: result.write(path, "html"),
        "--save": _write_model,
        "--figures": lambda result, folder: result.write_figures(folder),
    }
    try:
        writers[flag](result, path)
    except Exception as error:
        if "--debug" in sys.argv:
            sys.excepthook(type(error), error, error.__traceback__)
        cause = error if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
        print_error(f"{flag} failed: {cause}")
        return False
    return True


def _write_predictions(result: Result, path: str) -> None:
    from mcframe.report.csv_text import columns_as_csv

    with write_whole(path) as file:
        file.write(columns_as_csv(result.predictions(confidence=True)).encode(errors="backslashreplace"))


def _write_model(result: Result, path: str) -> None:
    from mcframe.comparison.recommending import recommend
    from mcframe.runtime.caught_warnings import warnings_as_notes
    from mcframe.storage.files import save

    ours = [row for row in result.results if not row.outsider]
    chosen = result.recommendation
    if chosen and not any(row.name == chosen.name for row in ours):
        print_notes([f"{chosen.name} is not an mcframe model, so the choice among the strategies is saved instead."])
        chosen = recommend(ours, result.comparisons, None, result.settings)
    if chosen is None:
        raise InputError("no strategy finished without a fault, so there is no model to save.")
    with warnings_as_notes() as warned, progress_bar() as progress:
        model = result.refit(chosen.name, progress=progress)
    save(model, path)
    print_notes([*warned, f"{chosen.name}, fitted on all training rows, is in {path}."])
    if model.estimator.status_ == "not converged":
        raise InputError("the fit on all training rows did not converge, so the saved model may be poor.")
