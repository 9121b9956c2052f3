"""A pydantic-ai agent. It declares the tasks extension, because `fastmcp-tasks` is installed."""

import asyncio
from contextlib import suppress

import httpx2
from pipe import HEADERS, URL, next_call, report
from pydantic_ai import Agent, models
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

models.ALLOW_MODEL_REQUESTS = False


class Watcher(httpx2.Auth):
    """The library follows a task by itself, so only its requests show that it was given one."""

    revision = None

    def auth_flow(self, request):
        Watcher.revision = request.headers.get("mcp-protocol-version")
        if request.headers.get("mcp-method") == "tasks/get":
            report(polled=request.headers["mcp-name"])
        request.headers.update(HEADERS)
        yield request


async def respond(messages, info):
    last = messages[-1].parts[-1]
    if isinstance(last, ToolReturnPart):
        report(words=last.model_response_str(), is_error=last.outcome != "success")
    else:
        report(tools=[tool.name for tool in info.function_tools], revision=Watcher.revision)
    call = await next_call()
    return ModelResponse([ToolCallPart(*call) if call else TextPart("Done")])


async def run():
    await Agent(FunctionModel(respond), toolsets=[MCPToolset(URL, auth=Watcher())]).run("Refund the orders")


# A poll that finds Sayso down breaks the connection for the rest of the run. The user then starts another.
with suppress(httpx2.TransportError):
    asyncio.run(run())
asyncio.run(run())
