"""A scripted Chat Completions model, to stand behind a third-party Responses server."""

import json
from uuid import uuid4

from starlette.responses import JSONResponse, Response

from tests.fakes import sse
from tests.fakes.server import LoopbackServer

MODEL = "model"
USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}


class ChatBackend(LoopbackServer):
    """Its answer depends only on the messages, because OGX asks again on resume and expects the same call."""

    def __init__(self):
        self.requests = []
        self._function = None

    @property
    def base_url(self):
        return f"{self.origin}/v1"

    def wants(self, tool_name, arguments=None):
        self._function = tool_name and {"name": tool_name, "arguments": json.dumps(arguments or {})}

    async def respond(self, request):
        if request.method == "GET":
            model = {"id": MODEL, "object": "model", "created": 0, "owned_by": "tests"}
            return JSONResponse({"object": "list", "data": [model]})
        body = await request.json()
        self.requests.append(body)
        delta, finish_reason = self._answer(body["messages"][-1])
        chunk = {"id": f"chatcmpl-{uuid4().hex}", "object": "chat.completion.chunk", "created": 0, "model": MODEL}
        chunks = [
            chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
            chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}], "usage": USAGE},
        ]
        return Response(b"".join(map(sse.frame, chunks)) + b"data: [DONE]\n\n", media_type="text/event-stream")

    def _answer(self, last):
        if last["role"] == "tool":
            content = last["content"]
            result = content if isinstance(content, str) else "".join(part["text"] for part in content)
            return {"content": f"Result: {result}"}, "stop"
        if self._function:
            call = {"index": 0, "id": f"call_{uuid4().hex}", "type": "function", "function": self._function}
            return {"tool_calls": [call]}, "tool_calls"
        return {"content": "Hello."}, "stop"
