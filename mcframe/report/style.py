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
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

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
#: With no date or version in it, the same figure gives the same file.
_METADATA = {"svg": dict.fromkeys(("Creator", "Date", "Format", "Type")), "pdf": {"CreationDate": None}}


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


def figure_bytes(figure: Figure, format: str, **options: Any) -> bytes:
    """Write a figure as "svg", "pdf" or "png", with further options of ``savefig``.

    A PDF or PNG shows a letter that the font lacks by its code point, which changes the figure for good. An SVG keeps
    the letter, since its viewer brings the fonts.
    """
    buffer = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if format != "svg":
            _spell_out_missing_letters(figure)
        figure.savefig(buffer, format=format, metadata=_METADATA.get(format), **options)
    return buffer.getvalue()


def _spell_out_missing_letters(figure: Figure) -> None:
    """Without this, all such letters would be drawn as boxes, and two names could not be told apart."""
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))

    def readable(text: str) -> str:
        # The zero-width space of `plain` has done its work once the legend is made, and a PDF would show a gap for it.
        letters = text.replace("\u200b", "")
        return "".join(c if c.isascii() or font.get_char_index(ord(c)) else f"[U+{ord(c):04X}]" for c in letters)

    for text in figure.findobj(Text):
        text.set_text(readable(text.get_text()))
    # The labels of ticks are written anew from their formatter whenever the figure is drawn.
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if labels != (spelt_out := list(map(readable, labels))):
            axis.set_ticks(axis.get_ticklocs(), spelt_out)


def inline_svg(figure: Figure, description: str) -> Markup:
    """Return the figure as an ``<svg>`` element for a page. ``description`` is what a screen reader says."""
    svg = figure_bytes(figure, "svg").decode()
    svg = svg[svg.index("<svg") + len("<svg") :]
    # In a page, ids and style sheets are shared with every other figure.
    prefix = "f" + hashlib.sha256(svg.encode()).hexdigest()[:6]
    svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
    svg = re.sub(r"<[^>]+>", lambda tag: re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag[0]), svg)
    return Markup(f'<svg role="img" aria-label="{escape(description)}" stroke-linejoin="round"{svg}')
