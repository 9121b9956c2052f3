"""Text as search terms. Both databases get the same ones, since neither splits Chinese nor drops accents by itself."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import regex

LONGEST_TERM = 40
MOST_SOUGHT = 32

# Scripts that put no space between words, or none before endings. They are indexed by pairs of characters.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_SYMBOL = r"[\p{So}\p{Sc}%]"
_TOKEN = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+)|({_SYMBOL})", regex.VERSION1)
_ASCII_TOKEN = re.compile(r"[a-z0-9]+|[$%]")  # The same, many times as quick.
# Accents, the optional vowel signs of Hebrew and Arabic, and what is drawn as nothing.
_IGNORED = regex.compile(r"[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\p{DI}]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})


@dataclass(frozen=True)
class Term:
    text: str
    is_prefix: bool

    @property
    def pattern(self) -> str:
        """Finds it in folded text."""
        if not (token := _TOKEN.fullmatch(self.text)) or not token[2]:
            return regex.escape(self.text)
        letter = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]"
        return rf"(?<!{letter}){regex.escape(self.text)}" + ("" if self.is_prefix else rf"(?!{letter})")

    def is_in(self, folded: str) -> bool:
        return self.text in folded and bool(regex.search(self.pattern, folded, regex.VERSION1))


@lru_cache(maxsize=20_000)
def _fold_one(character: str) -> str:
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", character).casefold()).translate(_STROKED)
    return unicodedata.normalize("NFC", plain)


def fold(text: str) -> str:
    """Without case and accents. It goes by character, so that `find` can lead back to the text."""
    return text.lower() if text.isascii() else "".join(map(_fold_one, text))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run))]


def terms_in(text: str) -> list[str]:
    if text.isascii():
        return list(dict.fromkeys(term[:LONGEST_TERM] for term in _ASCII_TOKEN.findall(text.lower())))
    found: list[str] = []
    for run, word, symbol in _TOKEN.findall(fold(text), concurrent=False):
        found += _pairs(run) if run else [word[:LONGEST_TERM] or symbol]
    return list(dict.fromkeys(found))


def sought_by(query: str) -> list[Term]:
    """A word also finds those that begin with it, unless it is one letter. Symbols count only without words."""
    words, symbols = [], []
    for run, word, symbol in _TOKEN.findall(fold(unicodedata.normalize("NFC", query))):
        if run:
            words += [Term(pair, False) for pair in _pairs(run)[:-1]] or [Term(run, True)]
        elif word:
            words.append(Term(word[:LONGEST_TERM], len(word) > 1))
        else:
            symbols.append(Term(symbol, False))
    return list(dict.fromkeys(words or symbols))[:MOST_SOUGHT]


def find(terms: list[Term], text: str, most: int) -> list[tuple[int, int]]:
    """Where the first few matches start and end. Those that touch are joined."""
    pattern = "|".join(term.pattern for term in sorted(terms, key=lambda term: -len(term.text)))
    ends = range(1, len(text) + 1) if text.isascii() else list(accumulate(map(len, map(_fold_one, text))))
    spans: list[tuple[int, int]] = []
    for match in regex.finditer(pattern, fold(text), regex.VERSION1, overlapped=True):
        start, end = bisect_right(ends, match.start()), bisect_right(ends, match.end() - 1) + 1
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        elif len(spans) == most:
            break
        else:
            spans.append((start, end))
    return spans
