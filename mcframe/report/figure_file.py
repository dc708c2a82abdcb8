"""A figure as the bytes of an SVG, PDF or PNG file, in which every letter of a user's text can be read."""

import contextlib
import functools
import io
import warnings
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from mcframe.report.style import styled

#: With no date in it, the same figure gives the same file.
_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_OWN_FONT = "DejaVu Sans"


def figure_bytes(figure: Figure, format: str, **options: Any) -> bytes:
    """Write a figure as "svg", "pdf" or "png", with further options of ``savefig``.

    A letter that matplotlib's font lacks is taken from any installed font. If none has it, a PDF or PNG shows its code
    point, which changes the figure for good. An SVG keeps the letter, since its viewer brings the fonts.
    """
    buffer = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _supply_letters(figure, spell_out=format != "svg")
        figure.savefig(buffer, format=format, metadata=_METADATA.get(format), **options)
    return buffer.getvalue()


def _supply_letters(figure: Figure, spell_out: bool) -> None:
    for text in figure.findobj(Text):
        families = {letter: _family_with(letter) for letter in text.get_text() if not letter.isascii()}
        if others := sorted({family for family in families.values() if family not in (None, _OWN_FONT)}, key=str):
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *filter(None, others)])))
        if spell_out and families:
            text.set_text(_spelt_out(text.get_text()))
    # The labels of ticks are written anew from their formatter whenever the figure is drawn.
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)) if spell_out else ():
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if labels != (readable := list(map(_spelt_out, labels))):
            axis.set_ticks(axis.get_ticklocs(), readable)


def _spelt_out(text: str) -> str:
    # The zero-width space of `plain` has done its work once the legend is made, and a PDF would show a gap for it.
    letters = text.replace("\u200b", "")
    return "".join(one if one.isascii() or _family_with(one) else f"[U+{ord(one):04X}]" for one in letters)


@functools.cache
def _family_with(letter: str) -> str | None:
    """Return the first font family that has a letter, starting with matplotlib's own."""
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name != _OWN_FONT, font.name, font.fname))
    for font in fonts:
        # A font of last resort has every letter, as a box.
        if (
            font.style == "normal"
            and font.weight in (400, "normal")
            and "lastresort" not in font.name.lower().replace(" ", "")
        ):
            with contextlib.suppress(OSError, RuntimeError):  # The font has been removed, or has no outlines.
                if font_manager.get_font(font.fname).get_char_index(ord(letter)):
                    return font.name
    return None
