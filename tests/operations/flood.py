"""Our Daphne, with an application that sends 200 MB to one client and prints how many MB went out."""

import asyncio
import os
import sys

from chatapp.operations.server import daphne_server

daphne_server.PATIENCE_SECONDS = float(sys.argv[2])


async def application(scope, receive, send):
    await receive()
    if scope["type"] == "websocket":
        start, piece = {"type": "websocket.accept"}, {"type": "websocket.send", "bytes": b":" * 10**6}
    else:
        start = {"type": "http.response.start", "status": 200}
        piece = {"type": "http.response.body", "body": b":" * 10**6, "more_body": True}
    await send(start)
    left, sent = asyncio.create_task(receive()), 0
    while sent < 200 and not left.done():
        await send(piece)
        await asyncio.sleep(0.001)
        sent += 1
    print(sent, flush=True)
    os._exit(0)


endpoints = [f"tcp:port={sys.argv[1]}:interface=127.0.0.1"]
daphne_server.DrainingServer(
    application, endpoints, ready_callable=lambda: print("ready", flush=True), wind_down=None
).run()
