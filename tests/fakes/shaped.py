"""A real MCP server with schemas written by hand. Like most servers, it complains of no name that it does not know."""

from mcp.types import CallToolResult, TextContent, Tool

from tests.fakes.ledger import Ledger

TEXT = {"type": "string"}
SCHEMAS = {
    "read_file": {"properties": {"path": TEXT}},
    "read_multiple_files": {"properties": {"paths": {"type": "array", "items": TEXT}}},
    "read_everything": {"properties": {}},
    "read_loosely": {"properties": {"paths": {"type": "array", "items": TEXT}}, "additionalProperties": True},
    "write_file": {"properties": {"path": TEXT, "content": TEXT}, "required": ["path", "content"]},
    "edit_file": {
        "properties": {"edits": {"type": "array", "items": {"$ref": "#/$defs/Edit"}}},
        "$defs": {"Edit": {"properties": {"old": TEXT, "new": TEXT}}},
    },
    "deploy": {
        "properties": {
            "labels": {"type": "object"},
            "options": {"properties": {"region": TEXT}, "additionalProperties": True},
        },
        "additionalProperties": True,
    },
    "pay": {"properties": {"amount": {"type": "number"}}},
}


class Shaped(Ledger):
    def __init__(self, token=None):
        super().__init__(token)

        async def list_tools():
            return [Tool(name=name, input_schema={"type": "object", **schema}) for name, schema in SCHEMAS.items()]

        async def call_tool(name, arguments, context=None):
            await self._committed(name, arguments, context.request_context.request)
            return CallToolResult(content=[TextContent(type="text", text="It ran.")])

        self._mcp.list_tools, self._mcp.call_tool = list_tools, call_tool
