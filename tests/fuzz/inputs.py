"""Turning a fuzzer's bytes into values, and making such bytes without a fuzzer."""

import zlib
from random import Random


def as_bytes(seed):
    return seed if isinstance(seed, bytes) else seed.encode(errors="surrogatepass")


def as_text(data):
    """JSON can carry half of a surrogate pair, so a text may have one."""
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="ignore")


def cut(whole, salt=0):
    """Text or bytes in chunks. The same input is always cut in the same places."""
    random = Random(zlib.crc32(as_bytes(whole)) + salt)
    longest = max(random.choice([1, 3, 9, 40]), len(whole) // 30)
    chunks, start = [], 0
    while start < len(whole):
        end = start + random.randint(1, longest)
        chunks.append(whole[start:end])
        start = end
    return chunks


class Choices:
    """Decisions read from the bytes, so that a small change to them is a small change to what is built."""

    def __init__(self, data):
        self._data, self._at = data, 0

    def take(self, count):
        self._at += count
        return self._data[self._at - count : self._at]

    def below(self, limit):
        """Once the bytes are used up it is 0, so the first option should be the simplest."""
        return int.from_bytes(self.take(1 if limit <= 256 else 2)) % limit

    def flag(self):
        return self.below(2) == 1

    def one_of(self, options):
        return list(options)[self.below(len(options))]

    def some(self, make, most):
        return [make() for _ in range(self.below(most + 1))]

    def text(self, words, most=6):
        """Mostly of these words."""
        pieces = []
        for _ in range(self.below(most + 1)):
            if self.below(8) == 7:
                pieces.append(as_text(self.take(self.below(8))))
            else:
                pieces.append(self.one_of(words))
        return "".join(pieces)

    def json(self, words, depth=3):
        kind = self.below(6 if depth else 4)
        if kind == 0:
            return self.one_of(words)
        if kind == 1:
            return self.one_of([None, True, False, 0, 1, -1, 1.5, 2**31, 2**63, 10**30, -(10**400), 1e308, ""])
        if kind == 2:
            return self.text(words, 3)
        if kind == 3:
            return self.one_of([[], {}, "\0", "\ud800", "a" * 300, [None], [[]], {"": None}])
        if kind == 4:
            return self.some(lambda: self.json(words, depth - 1), 3)
        return dict(self.some(lambda: (self.one_of(words), self.json(words, depth - 1)), 3))

    def damaged(self, value, words):
        """A copy of a JSON value in which one part is replaced, added or gone."""
        if not value or not isinstance(value, dict | list) or self.below(8) == 7:
            return self.json(words)
        copy = value.copy()
        key = self.one_of(copy if isinstance(copy, dict) else range(len(copy)))
        change = self.below(8)
        if change == 7:
            del copy[key]
        elif change == 6 and isinstance(copy, dict):
            copy[self.one_of(words)] = self.json(words)
        elif change == 6:
            copy.append(copy[key])
        else:
            copy[key] = self.damaged(copy[key], words)
        return copy


def noise(count, size, prefix=b""):
    """Seeds for a harness that builds its input from `Choices`."""
    random = Random(0)
    return [prefix + random.randbytes(size) for _ in range(count)]


def mutated(seeds, words, random):
    data = as_bytes(random.choice(seeds))
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(data))
        piece = random.choice([b"", random.randbytes(1), as_bytes(random.choice(words))])
        data = data[:start] + piece + data[start + random.choice([0, 0, 1, 5]) :]
    return data
