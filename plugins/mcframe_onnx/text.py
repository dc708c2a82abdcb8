"""TF-IDF from raw strings.

ONNX's own operators for text lower the case by a locale that a server may lack, and know no runs within words. So a
table folds each character to some numbers, all rows become one stream of those, and a term is found by a key that is
worked out from its characters' numbers.
"""

from typing import Any

import numpy as np

from mcframe_onnx.graph import DOUBLE, INTEGER, Graph

#: The numbers of a blank, of an unknown letter, and of an unknown character that is a word by itself or no word.
_BLANK, _LETTER, _LONE, _OTHER = 1, 2, 3, 4
#: The most characters that one is folded to, and those of a word whose positions count in its key.
_MOST_FOLDED, _POSITIONS = 3, 64
#: A key is a sum of the characters' numbers, each times a random factor below this for its position.
_FACTORS = np.random.default_rng(0).integers(2**38, size=_POSITIONS)
#: The characters that may be folded or be no letter: the basic plane, styled letters, and emoji.
_CHARACTERS = (*range(0xD800), *range(0xE000, 0x10000), *range(0x1D400, 0x1D800), *range(0x1F000, 0x1FB00))


def encoded(graph: Graph, texts: str, text: Any) -> str:
    """Return the columns of one text, from its description."""
    known = sorted({character for terms in text.terms for term in terms for character in term} - {" "})
    numbers = {" ": _BLANK} | {character: number for number, character in enumerate(known, _OTHER + 1)}
    kinds = np.array([0, _BLANK, _LETTER, _LONE, _OTHER, *(_kind(text, character) for character in known)])
    stream, rows = _stream(graph, texts, text, numbers)
    n_rows = graph.columns(graph("Shape", texts), 0, 1, axis=0)
    found = [
        _weighted(graph, *find(graph, stream, rows, terms.tolist(), numbers, kinds), idf, text.length, n_rows)
        for find, terms, idf in zip((_words, _runs), text.terms, text.idf, strict=True)
        if terms.size
    ]
    starts = np.cumsum([0, *(terms.size for terms in text.terms if terms.size)])
    cells = (
        graph("Add", graph("Add", graph("Mul", own, starts[-1]), terms), start)
        for (own, terms, _), start in zip(found, starts, strict=False)
    )
    zeros = graph("Expand", 0.0, graph("Mul", n_rows, starts[-1]))
    flat = graph(
        "ScatterElements", zeros, graph("Concat", *cells, axis=0), graph("Concat", *(one[2] for one in found), axis=0)
    )
    matrix = graph("Reshape", flat, [-1, starts[-1]])
    return matrix if text.scores is None else graph("Add", graph("MatMul", matrix, text.scores[:-1]), text.scores[-1])


def _kind(text: Any, character: str) -> int:
    return _BLANK if character.isspace() else (_OTHER, _LETTER, _LONE)[min(2, len(text.words(character * 2)))]


def _key(term: str, numbers: dict[str, int]) -> int:
    return sum(numbers[character] * int(_FACTORS[min(k, _POSITIONS - 1)]) for k, character in enumerate(term))


def _stream(graph: Graph, texts: str, text: Any, numbers: dict[str, int]) -> tuple[str, str]:
    """Return the numbers of all the folded characters, with a blank before and after each text, and the row of each."""
    forms, table = {(_LETTER,): 0, (): 1, (_BLANK,): 2}, {"": 1}
    for character in map(chr, _CHARACTERS[1:]):
        form = tuple(numbers.get(one) or _kind(text, one) for one in text.fold(character)[:_MOST_FOLDED])
        if form != (_LETTER,):
            table[character] = forms.setdefault(form, len(forms))
    blanks = graph("Expand", [[2]], graph("Shape", texts))
    chosen = graph("Concat", blanks, graph.look_up(graph.tokens(texts, "(?s).", ""), table, 0), blanks, axis=1)
    folded = graph(
        "Flatten", graph("Gather", [[*form, *[0] * (_MOST_FOLDED - len(form))] for form in forms], chosen), axis=1
    )
    rows = graph("Gather", graph("NonZero", folded), 0)
    return graph("Compress", folded, graph("Reshape", graph("Greater", folded, 0), [-1])), rows


def _later(graph: Graph, values: str, steps: int) -> str:
    """Return the value so many places later, or 0 beyond the end."""
    return (
        graph.columns(graph("Concat", values, np.zeros(steps, int), axis=0), steps, 2**62, axis=0) if steps else values
    )


def _runs(
    graph: Graph, stream: str, rows: str, terms: list[str], numbers: dict[str, int], kinds: Any
) -> tuple[str, str]:
    """Return the row and the term, or −1, of every run. No term has a blank inside, so none spans two words or rows."""
    keys = [graph("Mul", stream, _FACTORS[0])]
    for position in range(1, max(map(len, terms))):
        keys.append(graph("Add", keys[-1], graph("Mul", _later(graph, stream, position), _FACTORS[position])))
    # Beyond the end a key would be that of the shorter run.
    ends = [graph("Sign", _later(graph, stream, position)) for position in range(len(keys))]
    every = graph("Concat", *(graph("Mul", *both) for both in zip(keys[1:], ends[1:], strict=True)), axis=0)
    table = {_key(term, numbers): number for number, term in enumerate(terms)}
    return graph("Concat", *[rows] * (len(keys) - 1), axis=0), graph.look_up(every, table)


def _words(
    graph: Graph, stream: str, rows: str, terms: list[str], numbers: dict[str, int], kinds: Any
) -> tuple[str, str]:
    """Return the row and the term, or −1, of every word and every pair of words."""
    kind = graph("Gather", kinds, stream)
    is_letter, is_lone = (graph("Equal", kind, one) for one in (_LETTER, _LONE))
    follows = graph("Concat", np.zeros(1, bool), graph.columns(is_letter, 0, -1, axis=0), axis=0)
    is_inside = graph("Or", is_letter, is_lone)
    begins = graph("Or", is_lone, graph("And", is_letter, graph("Not", follows)))
    word = graph("Compress", graph("Sub", graph("CumSum", graph("Cast", begins, to=INTEGER), 0), 1), is_inside)
    starts, places = (graph("Gather", graph("NonZero", mask), 0) for mask in (begins, is_inside))
    position = graph("Min", graph("Sub", places, graph("Gather", starts, word)), _POSITIONS - 1)
    parts = graph("Mul", graph("Gather", stream, places), graph("Gather", _FACTORS, position))
    keys = graph("ScatterElements", graph("Mul", starts, 0), word, parts, reduction="add")
    words = {
        word: number for number, word in enumerate(sorted({word for term in terms for word in term.split(" ")}), 1)
    }
    found = graph.look_up(keys, {_key(word, numbers): number for word, number in words.items()}, 0)
    rows = graph("Gather", rows, starts)
    second = graph("Where", graph("Equal", rows, _later(graph, rows, 1)), _later(graph, found, 1), 0)
    pairs = graph("Where", graph("Greater", second, 0), graph("Add", found, graph("Mul", second, 2**31)), 0)
    table = {
        sum(words[word] << 31 * k for k, word in enumerate(term.split(" "))): number
        for number, term in enumerate(terms)
    }
    return graph("Concat", rows, rows, axis=0), graph.look_up(graph("Concat", found, pairs, axis=0), table)


def _weighted(graph: Graph, rows: str, terms: str, idf: np.ndarray, length: float, n_rows: str) -> tuple[str, str, str]:
    """Count each row's terms, and return the row, the term and the value of each cell that is not 0."""
    cells = graph("Compress", graph("Add", graph("Mul", rows, idf.size), terms), graph("GreaterOrEqual", terms, 0))
    cells, _, _, counts = graph.several("Unique", 4, cells)
    rows, terms = graph("Div", cells, idf.size), graph("Mod", cells, idf.size)
    values = graph(
        "Mul", graph("Add", graph("Log", graph("Cast", counts, to=DOUBLE)), 1.0), graph("Gather", idf, terms)
    )
    squares = graph(
        "ScatterElements", graph("Expand", 0.0, n_rows), rows, graph("Mul", values, values), reduction="add"
    )
    return rows, terms, graph("Div", graph("Mul", values, length), graph("Sqrt", graph("Gather", squares, rows)))
