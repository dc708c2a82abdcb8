"""What all figures share: colours, a figure that needs no display, and the way into a page or a file."""

import contextlib
import hashlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from mcframe.report.wrapping import wrapped
from mcframe.runtime.errors import printable

#: Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW, BLACK = PALETTE
INK = "#1c2430"
GREY = "#76808c"
FAINT = "#dfe3e8"
#: Shapes to go with the colours, so that colour is never the only difference.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial", "sans-serif"],
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,  # `plain` relies on it.
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "svg.fonttype": "none",  # Text stays text: it can be searched, and the browser has every script's glyphs.
    "svg.hashsalt": "mcframe",
    "pdf.fonttype": 42,  # TrueType. Publishers refuse the default, Type 3.
}


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draw inside this block, or decorate a function with it, for mcframe's look. The user's settings return after."""
    with matplotlib.rc_context(_STYLE):
        yield


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    """Return a figure of this size in inches. It is unknown to pyplot, so it needs no display and no closing."""
    return Figure(figsize=(width, height), layout="constrained", facecolor="white")


def plain(text: object, longest: int | None = None) -> str:
    """Return a user's text as matplotlib must be given it to show it as written, cut to ``longest`` characters."""
    shown = printable(text)
    if longest is not None and len(shown) > longest:
        shown = shown[: longest - 1] + "…"
    # A legend drops a label that starts with an underscore; a zero-width space before it does not show.
    return ("\u200b" if shown.startswith("_") else "") + shown.replace("$", r"\$")


def plain_lines(text: object, width: int = 24) -> str:
    """As `plain`, but a long text is broken into lines. Only what exceeds five of them is cut, from the middle."""
    lines = wrapped(printable(text), width)
    return "\n".join(map(plain, lines if len(lines) <= 5 else [*lines[:2], "…", *lines[-2:]]))


def inline_svg(figure: Figure, description: str) -> Markup:
    """Return the figure as an ``<svg>`` element for a page. ``description`` is what a screen reader says."""
    buffer = io.StringIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    svg = svg[svg.index("<svg") + len("<svg") :]
    # In a page, ids and style sheets are shared with every other figure.
    prefix = "f" + hashlib.sha256(svg.encode()).hexdigest()[:6]
    svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
    svg = re.sub(r"<[^>]+>", lambda tag: re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag[0]), svg)
    return Markup(f'<svg role="img" aria-label="{escape(description)}" stroke-linejoin="round"{svg}')
