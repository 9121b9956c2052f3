"""The most that is read of any reply from a provider, counted after it is unpacked."""

import zlib
from collections.abc import AsyncIterator
from typing import Any

import httpx

from chatapp.providers.errors import ModelError

LARGEST_REPLY = 64_000_000
PIECE = 65_536
HEADERS = {"Accept-Encoding": "gzip"}  # httpx would offer every compression that happens to be installed


async def limit(response: httpx.Response) -> None:
    """A response hook. httpx would unpack each chunk whole, however large it becomes."""
    is_packed = response.headers.pop("content-encoding", "").strip().lower() == "gzip"
    response.stream = _BoundedStream(response.stream, is_packed)


class _BoundedStream(httpx.AsyncByteStream):
    def __init__(self, stream: Any, is_packed: bool) -> None:
        self._stream, self._is_packed, self._size = stream, is_packed, 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
        async for chunk in self._stream:
            self._count(len(chunk))
            if not self._is_packed:
                yield chunk
                continue
            try:
                while piece := unpacker.decompress(chunk, PIECE):
                    self._count(len(piece))
                    yield piece
                    chunk = unpacker.unconsumed_tail
            except zlib.error as error:
                raise httpx.DecodingError(str(error)) from None

    async def aclose(self) -> None:
        await self._stream.aclose()

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > LARGEST_REPLY:
            raise ModelError(f"The answer passed the limit of {LARGEST_REPLY // 10**6} MB. Ask for less.")
