"""The mock model: `python -m bench.speed.model PORT`.

The last message says what to do: `250 prose 50` writes 250 tokens at 50 a second, and `call TOOL` asks for a tool. It
speaks the Responses API to Sayso and the relay, and Chat Completions to Chainlit.
"""

import asyncio
import json
import re
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import Any

from bench.speed import tokens

Data = dict[str, Any]
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
DEFAULTS = {
    **dict.fromkeys(["error", "incomplete_details", "instructions", "max_output_tokens", "previous_response_id"]),
    **{"object": "response", "parallel_tool_calls": True, "temperature": 1, "top_p": 1, "tool_choice": "auto"},
    **{"text": {"format": {"type": "text"}}, "truncation": "disabled", "metadata": {}, "usage": None, "output": []},
}


def compact(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"))


class Script:
    def __init__(self, last: Data) -> None:
        content = last.get("content", "")
        said = content if isinstance(content, str) else content[0]["text"]
        self.tool = said.removeprefix("call ") if said.startswith("call ") else ""
        asked = re.fullmatch(r"(\d+) (\w+) (\d+)", said) or ("", 1, "prose", tokens.RATE)
        self.length, self.shape, self.rate = int(asked[1]), asked[2], int(asked[3])

    def pieces(self) -> Iterator[str]:
        return islice(map(str.__add__, tokens.markup(self.shape), tokens.stamped()), self.length)


def responses(body: Data, script: Script) -> Iterator[str]:
    """Each string is one write. The events and their fields are those that OpenAI sends."""
    numbers = count()

    def event(kind: str, **fields: Any) -> str:
        data = {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}
        return f"event: response.{kind}\ndata: {compact(data)}\n\n"

    response = DEFAULTS | {name: body[name] for name in ("model", "instructions", "tools", "store") if name in body}
    response |= {"id": f"resp_{secrets.token_hex(25)}", "created_at": int(time.time()), "status": "in_progress"}
    unsent = event("created", response=response) + event("in_progress", response=response)
    item: Data = {"id": f"msg_{secrets.token_hex(25)}", "status": "in_progress"}
    place = {"item_id": item["id"], "output_index": 0}
    if script.tool:
        item |= {"type": "function_call", "call_id": f"call_{secrets.token_hex(12)}", "name": script.tool}
        unsent += event("output_item.added", output_index=0, item=item | {"arguments": ""})
        item["arguments"] = compact({"order_id": 1042})
        unsent += event("function_call_arguments.delta", **place, delta=item["arguments"])
        unsent += event("function_call_arguments.done", **place, arguments=item["arguments"])
    else:
        item |= {"type": "message", "role": "assistant", "content": []}
        place["content_index"] = 0
        part = {"type": "output_text", "annotations": [], "logprobs": [], "text": ""}
        unsent += event("output_item.added", output_index=0, item=item)
        unsent += event("content_part.added", **place, part=part)
        # Filling in a pattern takes a fraction of the time that encoding each event would.
        kind, written = "response.output_text.delta", []
        delta = f'event: {kind}\ndata: {{"type":"{kind}","sequence_number":%d,{compact(place)[1:-1]},"delta":%s,'
        delta += '"logprobs":[],"obfuscation":"MuF250eZC"}\n\n'
        for piece in script.pieces():
            written.append(piece)
            yield unsent + delta % (next(numbers), json.dumps(piece))
            unsent = ""
        part["text"] = "".join(written)
        item["content"] = [part]
        unsent += event("output_text.done", **place, text=part["text"], logprobs=[])
        unsent += event("content_part.done", **place, part=part)
    item["status"] = "completed"
    usage = {"input_tokens": 200, "output_tokens": script.length, "total_tokens": 200 + script.length}
    unsent += event("output_item.done", output_index=0, item=item)
    yield unsent + event("completed", response=response | {"status": "completed", "output": [item], "usage": usage})


def completions(body: Data, script: Script) -> Iterator[str]:
    head = {"id": f"chatcmpl-{secrets.token_hex(14)}", "object": "chat.completion.chunk", "created": int(time.time())}
    chunk = f"data: {compact(head | {'model': body['model']})[:-1]},"
    chunk += '"choices":[{"index":0,"delta":%s,"logprobs":null,"finish_reason":%s}],"obfuscation":"MuF250eZC"}\n\n'
    unsent = chunk % ('{"role":"assistant","content":""}', "null")
    for piece in script.pieces():
        yield unsent + chunk % (f'{{"content":{json.dumps(piece)}}}', "null")
        unsent = ""
    yield chunk % ("{}", '"stop"') + "data: [DONE]\n\n"


def play(writes: Iterator[str], transport: asyncio.WriteTransport, due: float, gap: float) -> None:
    """It keeps its pace whether or not the reader does, as a provider would."""
    if transport.is_closing():
        return
    data = next(writes, "").encode()
    transport.write(b"%x\r\n%b\r\n" % (len(data), data))
    if data:
        is_last = data.endswith(b"[DONE]\n\n") or b"event: response.completed" in data
        due += 0 if is_last else gap
        asyncio.get_running_loop().call_at(due, play, writes, transport, due, gap)


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            if not (length := re.search(rb"(?i)content-length: (\d+)", head)):
                writer.write(NOT_FOUND)
                continue
            body = json.loads(await reader.readexactly(int(length[1])))
            dialect, key = (responses, "input") if b"/responses " in head else (completions, "messages")
            script = Script(body[key][-1])
            writer.write(HEAD)
            play(dialect(body, script), writer.transport, time.monotonic(), 1 / script.rate)
    writer.close()


async def main(port: int) -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
