import asyncio
import ssl

import httpx
import pytest
import trustme

from chatapp.providers.pacing import paced

TOKENS = 200


async def read_in_frames(secure):
    """The server writes one token, and the rest, each on its own, when the reader has shown that one."""
    authority, serving, trusting = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trusting)
    writers, frames = [], [0]

    async def serve(reader, writer):
        writers.append(writer)
        for _ in range(2):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n")

    def show():
        if frames[-1] == 1 and len(frames) == 1:
            for _ in range(TOKENS):
                writers[0].write(b"1\r\nx\r\n")
            writers[0].write(b"0\r\n\r\n")
        if has_text := frames[-1] > 0:
            frames.append(0)
        return has_text

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=serving if secure else None)
    url = f"http{'s' * secure}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    async with httpx.AsyncClient(verify=trusting, trust_env=False) as client:
        async with client.stream("GET", url) as response:
            with paced(response, show):
                async for chunk in response.aiter_bytes():
                    frames[-1] += len(chunk)
        async with client.stream("GET", url):  # the same connection, no longer paced
            assert len(writers) == 1
    writers[0].close()
    server.close()
    return frames


@pytest.mark.parametrize("secure", [False, True])
def test_the_first_token_shows_at_once_and_all_that_came_meanwhile_in_the_next_frame(secure):
    assert asyncio.run(read_in_frames(secure)) == [1, TOKENS]
