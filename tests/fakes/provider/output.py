"""One response object, and the events that announce each item of it, in OpenAI's order."""

import asyncio
import json
import re
import time
from itertools import count
from uuid import uuid4

from tests.fakes import sse
from tests.fakes.provider.hosted import masked


def new_id(prefix):
    """It has no digits, so that a test which looks for a leaked number never finds it in an id."""
    return f"{prefix}_{uuid4().hex.translate(str.maketrans('0123456789', 'ghijklmnop'))}"


class Output:
    def __init__(self, body, write, habits):
        self.write = write
        self._habits = habits
        self.items = []
        self.citable = {}  # the annotation for each address that the response's tools brought up
        self.response = {
            "id": new_id("resp"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "in_progress",
            "error": None,
            "incomplete_details": None,
            "instructions": body.get("instructions"),
            "model": body["model"],
            "output": self.items,
            "parallel_tool_calls": body.get("parallel_tool_calls") is not False,
            "previous_response_id": body.get("previous_response_id"),
            "store": body.get("store") is not False,
            "tool_choice": body.get("tool_choice", "auto"),
            "tools": [masked(tool) for tool in body.get("tools", [])],
            "usage": None,
        }
        self._sequence = count()

    async def announce(self, stage):
        shown = self._habits.shape_response(self.response)
        await self._emit(shown["status"] if stage == "incomplete" else stage, response=shown)

    def complete(self, context):
        sent, received = (len(json.dumps(items)) // 4 + 1 for items in (context, self.items))
        self.response["status"] = "completed"
        self.response["usage"] = {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": received,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sent + received,
        }

    async def message(self, text, chunks=None, delay=0, hold=None, finish=True):
        chunks = re.findall(r"\s*\S+|\s+", text) if chunks is None else chunks
        part = {"type": "output_text", "annotations": [], "logprobs": [], "text": ""}
        await self.add("msg", "message", role="assistant", status="in_progress", content=[])
        await self.progress("content_part.added", content_index=0, part=part)
        for index, chunk in enumerate(chunks):
            if hold and index == hold.after:
                await hold.wait()
            await asyncio.sleep(delay)
            await self.progress("output_text.delta", content_index=0, delta=chunk, logprobs=[])
        if hold and hold.after >= len(chunks):
            await hold.wait()
        if finish:
            part["text"] = text = "".join(chunks)
            part["annotations"] = [
                note | {"start_index": text.index(address), "end_index": text.index(address) + len(address)}
                for address, note in self.citable.items()
                if address in text
            ]
            await self.progress("output_text.done", content_index=0, text=part["text"], logprobs=[])
            await self.progress("content_part.done", content_index=0, part=part)
            await self.done(status="completed", content=[part])

    async def reasoning(self):
        await self.add("rs", "reasoning", summary=[])
        await self.done(**self._habits.sign_reasoning(new_id("encrypted")))

    async def function_call(self, name, arguments):
        await self.add("fc", "function_call", status="in_progress", call_id=new_id("call"), name=name, arguments="")
        middle = len(arguments) // 2
        for delta in (arguments[:middle], arguments[middle:]):
            await self.progress("function_call_arguments.delta", delta=delta)
        await self.progress("function_call_arguments.done", arguments=arguments)
        await self.done(status="completed", arguments=arguments)

    async def tool_list(self, server):
        await self.add("mcpl", "mcp_list_tools", server_label=server.label, tools=[])
        await self.progress("mcp_list_tools.in_progress")
        await self.progress("mcp_list_tools.completed")
        await self.done(tools=server.tools)

    async def approval_request(self, server, name, arguments):
        await self.add("mcpr", "mcp_approval_request", server_label=server.label, name=name, arguments=arguments)
        await self.done()

    async def mcp_call(self, server, name, arguments, approval_request_id=None):
        call = {"server_label": server.label, "name": name, "approval_request_id": approval_request_id}
        await self.add("mcp", "mcp_call", **call, status="in_progress", arguments="", output=None, error=None)
        await self.progress("mcp_call.in_progress")
        await self.progress("mcp_call_arguments.delta", delta=arguments)
        await self.progress("mcp_call.in_progress")  # OpenAI sends it twice
        await self.progress("mcp_call_arguments.done", arguments=arguments)
        output, error = await server.call(name, arguments)
        status = "failed" if error else "completed"
        await self.progress(f"mcp_call.{status}")
        await self.done(status=status, arguments=arguments, output=output, error=error)

    async def add(self, prefix, kind, **fields):
        self.items.append({"id": new_id(prefix), "type": kind, **fields})
        await self._emit("output_item.added", output_index=len(self.items) - 1, item=self.items[-1])

    async def progress(self, kind, **fields):
        await self._emit(kind, output_index=len(self.items) - 1, item_id=self.items[-1]["id"], **fields)

    async def done(self, **fields):
        self.items[-1].update(fields)
        await self._emit("output_item.done", output_index=len(self.items) - 1, item=self.items[-1])

    async def _emit(self, kind, **fields):
        await self.write(sse.frame({"type": f"response.{kind}", "sequence_number": next(self._sequence), **fields}))
