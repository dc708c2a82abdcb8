"""Putting what a benchmark prints into the manual, between ``<!-- benchmark: NAME -->`` and ``<!-- end -->``."""

import contextlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

_PAGES = [*(Path(__file__).parents[1] / "docs").glob("*.md"), Path(__file__).with_name("README.md")]


class _Echo(io.StringIO):
    """Keeps what is written, and shows it at once too."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stdout__, flush=True)
        return super().write(text)


@contextlib.contextmanager
def recorded(name: str, writes: bool, footnote: Callable[[], str] = str) -> Iterator[None]:
    """If ``writes``, let all that is printed inside, and a footnote, replace the manual's block of that name."""
    with contextlib.redirect_stdout(_Echo()) as printed:
        yield
    if not (tables := printed.getvalue().strip()):  # The benchmark was skipped for lack of its data.
        return
    print(f"\n{footnote()}")
    new = f"{tables}\n\n{footnote()}".strip()
    block = re.compile(rf"(?<=<!-- benchmark: {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    for page in _PAGES if writes else ():
        if found := block.search(text := page.read_text("utf-8")):
            page.write_text(f"{text[: found.start()]}{new}\n{text[found.end() :]}", "utf-8")
