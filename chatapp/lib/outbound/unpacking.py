"""Undoing a reply's compression in pieces, so that its reader can stop at a limit however far the reply swells."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing

import httpx2

_READABLE = {"gzip": "gzip", "x-gzip": "gzip", "deflate": "deflate"}
_COMPRESSIONS = {*_READABLE, "br", "zstd", "compress"}


class CannotUnpack(Exception):
    pass


def compressions_in(content_encoding: str) -> list[str]:
    """Careless servers put other things in this header, such as a character set."""
    return [name for name in map(str.strip, content_encoding.lower().split(",")) if name in _COMPRESSIONS]


async def unpack(chunks: AsyncIterable[bytes], compressions: list[str]) -> AsyncGenerator[bytes, None]:
    """Yields at most a megabyte at a time. Raises CannotUnpack."""
    if len(compressions) != 1 or compressions[0] not in _READABLE:
        raise CannotUnpack(f"The reply is compressed with {' and '.join(compressions)}")
    packed = httpx2.Response(200, headers={"content-encoding": _READABLE[compressions[0]]}, content=chunks)
    try:
        async with aclosing(packed.aiter_bytes()) as pieces:
            async for piece in pieces:
                yield piece
    except httpx2.DecodingError as error:
        raise CannotUnpack(str(error)) from None
