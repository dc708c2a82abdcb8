"""Users' text, in any script, as LaTeX that compiles under pdfLaTeX, XeLaTeX and LuaLaTeX.

pdfLaTeX stops at a letter that is not in the current font encoding, and the other two leave out one that is not in
the font. So each run of such letters switches to its encoding, and a letter that the document still cannot set is
shown by its code point. A fragment has no preamble of its own, so it leaves these tests to TeX.
"""

import itertools
import re
import unicodedata

from mcframe.runtime.errors import printable

_SPECIALS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as arguments of the \\ before them.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "–": "--",
    "†": r"$^\dagger$",
}
#: Those, and the first of two characters that TeX would join into one, as it would the hyphens of a flag.
_ESCAPED = re.compile(f"[{re.escape(''.join(_SPECIALS))}]|-(?=-)|[!?`](?=`)|'(?=')|,(?=,)")
#: The letters of Western European languages, which every engine sets with no package.
_IN_ANY_FONT = re.compile(r"[\x00-\x7fÀ-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿŒœ]*")
#: The font encodings of Greek, Cyrillic and Vietnamese. T1 has the rest of what pdfLaTeX knows.
_ENCODINGS = {
    "LGR": re.compile(r"[\u0259\u0370-\u03ff\u1f00-\u1fff]"),
    "T2A": re.compile(r"[\u0400-\u04ff]"),
    "T5": re.compile(r"[\u01a0\u01a1\u01af\u01b0\u1ea0-\u1ef9]"),
}
#: LGR knows these variants of Greek letters only to refuse them, so they are set in their usual shapes.
_VARIANTS = str.maketrans("ϐϑϕϖϰϱϴϵ", "βθφπκρΘε")
#: Only XeTeX and LuaTeX have \Umathcode. A document that loads fontspec chooses its own fonts, and is left to that.
_MACROS = r"""\providecommand\mcframetext[2]{{\ifdefined\Umathcode\else
  \ifcsname T@#1\endcsname\fontencoding{#1}\selectfont\fi\fi#2}}%
\providecommand\mcframestandin[2]{\ifdefined\Umathcode
  \ifdefined\setmainfont\else\iffontchar\font"#2 \else\catcode"#2=13
    \begingroup\lccode`\~="#2 \lowercase{\endgroup\protected\def~}{[U+#2]\allowbreak}\fi\fi
  \else\expandafter\providecommand\csname u8:\detokenize{#1}\endcsname{[U+#2]\allowbreak}\fi}%"""


def for_latex(text: str) -> str:
    """Escape text for LaTeX. Unless it is `in_any_font`, it needs its `stand_ins` and `requirements`."""
    parts, letters = [], unicodedata.normalize("NFC", printable(text)).translate(_VARIANTS)
    for encoding, run in itertools.groupby(letters, _encoding_of):
        part = _ESCAPED.sub(lambda match: _SPECIALS.get(match[0], match[0] + "{}"), "".join(run))
        parts.append(rf"\mcframetext{{{encoding}}}{{{part}}}" if encoding else part)
    return "".join(parts)


def in_any_font(source: str) -> bool:
    """Return whether every document can set these characters."""
    return bool(_IN_ANY_FONT.fullmatch(source))


def _encoding_of(letter: str) -> str | None:
    if letter in _SPECIALS or in_any_font(letter):
        return None
    return next((encoding for encoding, letters in _ENCODINGS.items() if letters.match(letter)), "T1")


def stand_ins(source: str) -> list[str]:
    """Return the lines that say what to show for each letter that a document may lack, up to the end of their group."""
    letters = sorted(letter for letter in set(source) if not in_any_font(letter))
    return [rf"\mcframestandin{{{letter}}}{{{ord(letter):04X}}}%" for letter in letters]


def requirements(source: str) -> list[str]:
    """Return the lines that go above a fragment: a comment on the packages that it needs, and its macros."""
    packages = r"\usepackage{booktabs,graphicx}"
    if in_any_font(source):
        return [f"% Needs {packages}."]
    if encodings := [encoding for encoding in ("LGR", "T2A") if _ENCODINGS[encoding].search(source)]:
        packages += rf" and \usepackage[{','.join(encodings)},T1]{{fontenc}}"
    return [
        f"% Needs {packages}.",
        "% Under XeLaTeX or LuaLaTeX, use no fontenc, and choose with fontspec a font that has the letters below.",
        "% Otherwise a letter that the document cannot set is shown by its code point.",
        _MACROS,
    ]
