"""The floor: `python -m bench.speed.relay PORT MODEL_PORT`. It shows what the sockets alone cost.

It takes one message on a websocket and sends one frame a token, with no sign-in and nothing stored.
"""

import asyncio
import json
import sys
from contextlib import closing, suppress
from functools import partial

from websockets import ConnectionClosed
from websockets.asyncio.server import ServerConnection, serve

END = "."


async def relay(model_port: int, socket: ServerConnection) -> None:
    with suppress(ConnectionClosed):
        async for prompt in socket:
            body = json.dumps({"model": "gpt-4.1", "input": [{"role": "user", "content": prompt}]}).encode()
            reader, writer = await asyncio.open_connection("127.0.0.1", model_port, limit=2**24)
            with closing(writer):
                writer.write(b"POST /v1/responses HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
                # The mock never ends a chunk within a line, so the lines of the chunked encoding can be skipped.
                async for line in reader:
                    event = json.loads(line[6:]) if line.startswith(b"data: ") else {"type": ""}
                    if event["type"] == "response.output_text.delta":
                        await socket.send(event["delta"])
                    elif event["type"] == "response.completed":
                        break
            await socket.send(END)


async def main(port: int, model_port: int) -> None:
    async with serve(partial(relay, model_port), "127.0.0.1", port, compression=None, backlog=1024) as server:
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
