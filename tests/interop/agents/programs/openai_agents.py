"""One run of an OpenAI Agents agent, which lasts until the test has no more calls."""

import asyncio
from uuid import uuid4

from agents import Agent, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from pipe import HEADERS, URL, next_call, report

TURNS = 30
# Its default of 5 seconds is shorter than a `sayso_wait`.
server = MCPServerStreamableHttp({"url": URL, "headers": HEADERS}, client_session_timeout_seconds=60)


async def respond(request):
    output = request.input[-1].get("output")
    if output is None:
        report(tools=[tool.name for tool in request.tools], revision=server.session.protocol_version)
    elif isinstance(output, str):
        report(words=output)
    else:
        report(words="\n".join(part["text"] for part in output))
    if call := await next_call():
        return [function_call(*call, call_id=uuid4().hex)]
    return [assistant_message("Done")]


async def main():
    set_tracing_disabled(True)
    async with server:
        model = ScriptedModel([ModelStep.respond(respond)] * TURNS)
        await Runner.run(Agent("Support", model=model, mcp_servers=[server]), "Refund the orders", max_turns=TURNS)


asyncio.run(main())
