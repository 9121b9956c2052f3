"""The most that is read of any reply from a provider, counted after it is unpacked."""

from collections.abc import AsyncIterator
from typing import Any

import httpx

from chatapp.lib.outbound.unpacking import CannotUnpack, compressions_in, unpack
from chatapp.providers.errors import ModelError

LARGEST_REPLY = 64_000_000
HEADERS = {"Accept-Encoding": "gzip"}  # httpx would offer every compression that happens to be installed


async def limit(response: httpx.Response) -> None:
    """A response hook. httpx would unpack each chunk whole, however large it becomes."""
    compressions = compressions_in(response.headers.pop("content-encoding", ""))
    response.stream = _BoundedStream(response.stream, compressions)


class _BoundedStream(httpx.AsyncByteStream):
    def __init__(self, stream: Any, compressions: list[str]) -> None:
        self._stream, self._compressions, self._size = stream, compressions, 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = self._counted(self._stream)  # What arrives counts too, since it may unpack to nothing without end.
        if self._compressions:
            chunks = self._counted(unpack(chunks, self._compressions))
        try:
            async for chunk in chunks:
                yield chunk
        except CannotUnpack as error:
            raise httpx.DecodingError(str(error)) from None

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def _counted(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            self._size += len(chunk)
            if self._size > LARGEST_REPLY:
                raise ModelError(f"The answer passed the limit of {LARGEST_REPLY // 10**6} MB. Ask for less.")
            yield chunk
