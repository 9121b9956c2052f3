"""What stands on each side of the gateway for the suite's server scenarios."""

import asyncio
import base64
import io
import wave

import httpx
from mcp.server.lowlevel import Server
from PIL import Image
from starlette.requests import Request
from starlette.responses import StreamingResponse

from tests.fakes.server import LoopbackServer


def _png():
    file = io.BytesIO()
    Image.new("RGB", (1, 1), "red").save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _wav():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8))
    return base64.b64encode(file.getvalue()).decode()


def _text(text):
    return {"type": "text", "text": text}


def _resource(uri, media_type, text):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "text": text}}


IMAGE = {"type": "image", "data": _png(), "mimeType": "image/png"}
CONTENTS = {
    "test_simple_text": [_text("This is a simple text response for testing.")],
    "test_image_content": [IMAGE],
    "test_audio_content": [{"type": "audio", "data": _wav(), "mimeType": "audio/wav"}],
    "test_embedded_resource": [
        _resource("test://embedded-resource", "text/plain", "This is an embedded resource content.")
    ],
    "test_multiple_content_types": [
        _text("Multiple content types test:"),
        IMAGE,
        _resource("test://mixed-content-resource", "application/json", '{"test":"data","value":123}'),
    ],
    "test_error_handling": [_text("This tool intentionally returns an error for testing")],
    "test_tool_with_progress": [_text("Done")],
}
SCHEMAS = {
    "json_schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {
            "address": {
                "$anchor": "addressDef",
                "type": "object",
                "properties": {"street": {"type": "string"}, "city": {"type": "string"}},
            }
        },
        "properties": {
            "name": {"type": "string"},
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
            "phone": {"type": "string"},
            "email": {"type": "string"},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
    "test_header": {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}, "required": ["region"]},
    "greet": {"properties": {"name": {"type": "string"}}},
    "slow_compute": {"properties": {"seconds": {"type": "number"}, "label": {"type": "string"}}},
}
NAMES = [*CONTENTS, *SCHEMAS, "test_logging_tool", "test_streaming_elicitation", "failing_job"]


class Fixture(LoopbackServer):
    """The server behind Sayso, with the tools that the scenarios call."""

    lifespan = "on"

    def __init__(self):
        self.app = Server("fixture", on_list_tools=self._list, on_call_tool=self._call).streamable_http_app()

    async def _list(self, context, params):
        schemas = {name: {"type": "object", **SCHEMAS.get(name, {})} for name in NAMES}
        tools = [{"name": name, "description": "For a scenario.", "inputSchema": schemas[name]} for name in NAMES]
        return {"resultType": "complete", "tools": tools, "ttlMs": 0, "cacheScope": "private"}

    async def _call(self, context, params):
        content = CONTENTS.get(params.name, [_text("Done")])
        if params.name == "test_tool_with_progress":
            for progress in (0, 50, 100):
                await context.session.report_progress(progress, 100)
                await asyncio.sleep(0.05)
        if params.name == "greet":
            content = [_text(f"Hello, {params.arguments['name']}!")]
        is_error = params.name in ("test_error_handling", "failing_job")
        return {"resultType": "complete", "content": content, "isError": is_error}


class TokenRelay(LoopbackServer):
    """The suite has no option for a header. This adds the token, and keeps every other header, Host and Origin too."""

    def __init__(self, target, token):
        self._target, self._token = target, token

    async def app(self, scope, receive, send):
        body = await Request(scope, receive).body()
        headers = [*scope["headers"], (b"authorization", f"Bearer {self._token}".encode())]
        request = httpx.Request(scope["method"], self._target + scope["path"], headers=headers, content=body)
        async with httpx.AsyncHTTPTransport(verify=False) as transport:
            reply = await transport.handle_async_request(request)
            response = StreamingResponse(reply.aiter_raw(), reply.status_code)
            response.raw_headers = reply.headers.raw
            await response(scope, receive, send)
