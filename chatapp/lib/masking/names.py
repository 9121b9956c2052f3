"""Which names of fields are to be masked."""

import fnmatch
import re
from collections.abc import Iterable
from functools import lru_cache

_SEPARATORS = re.compile(r"[\W_]+")
_WORD = re.compile(r"[A-Z]?[^\W_A-Z]+|[A-Z]+")
_ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())


def _bare(text: str) -> str:
    if text.isascii():  # This way is many times quicker.
        return text.lower().encode().translate(None, _ASCII_SEPARATORS).decode()
    return _SEPARATORS.sub("", text.casefold())


class Names:
    """A name may hold `*`, and matches whatever its letter case and separators: card_number covers cardNumber."""

    def __init__(self, names: Iterable[str]) -> None:
        names = [name for name in names if "*" in name or _bare(name)]
        pieces = [[_bare(piece) for piece in name.split("*")] for name in names]
        pattern = re.compile("|".join(fnmatch.translate("*".join(each)) for each in pieces) or "(?!)")
        self._telltales = {max(each, key=len) for each in pieces}
        self.are_ascii = all(telltale.isascii() for telltale in self._telltales)
        self.most_words = max((len(_WORD.findall(name)) for name in names), default=0)
        # Rows repeat the same few names.
        self.cover = lru_cache(maxsize=1024)(lambda name: pattern.match(_bare(name)) is not None)

    def __bool__(self) -> bool:
        return bool(self._telltales)

    def are_all_of(self, text: str) -> bool:
        """Whether no `*` has to stand for anything."""
        return _bare(text) in self._telltales

    def are_words_of(self, text: str) -> bool:
        """With *secret*, this holds for "Client secrets" but not for "Secretary"."""
        words = [_bare(word) for word in _WORD.findall(text)]
        counts = range(1, self.most_words + 1)
        runs = ("".join(words[at : at + count]) for at in range(len(words)) for count in counts)
        return any({run, run.rstrip("s0123456789")} & self._telltales for run in runs)

    def seen_in(self, text: str) -> set[str]:
        bare = _bare(text)
        return {telltale for telltale in self._telltales if telltale in bare}

    def may_be_in(self, text: str) -> bool:
        """A quick test that spares most text a closer reading."""
        bare = _bare(text)
        return any(telltale in bare for telltale in self._telltales)
