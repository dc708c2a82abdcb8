"""Telling text that people wrote from codes and identifiers."""

import re
from collections.abc import Sequence

#: Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no blanks between words.
_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
#: So many texts, and so many characters of each, settle these questions.
_SAMPLE = 200


def _sample(texts: Sequence[str]) -> list[str]:
    return [text[:_SAMPLE] for text in texts[:: max(1, len(texts) // _SAMPLE)] if text]


def _words(text: str) -> int:
    """Count the words, at two characters a word in a script without blanks."""
    return max(len(text.split()), len(_UNSPACED.findall(text)) // 2)


def are_phrases(texts: Sequence[str], words: int = 2) -> bool:
    """Tell whether most of the texts have letters, and at least so many words."""
    sample = _sample(texts)
    return 2 * sum(_words(text) >= words and any(map(str.isalpha, text)) for text in sample) > len(sample)


def are_words(texts: Sequence[str]) -> bool:
    """Tell whether different texts are words, such as surnames, and not codes such as ``T-17`` or a hash.

    Codes differ in their digits alone, or a fifth of their characters are digits.
    """
    sample = _sample(texts)
    bare = [re.sub(r"\d", "", text) for text in sample]
    return 2 * len(set(bare)) > len(sample) and sum(map(len, bare)) > 0.8 * sum(map(len, sample))
