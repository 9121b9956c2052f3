"""One accepted request: list the servers, run what was approved, and ask the model until it stops or must wait."""

from contextlib import suppress
from functools import partial

from tests.fakes import sse
from tests.fakes.provider.hosted import HostedServer
from tests.fakes.provider.output import Output
from tests.fakes.provider.own_tools import Code, Draw, Search, Think
from tests.fakes.provider.rules import approved_requests
from tests.fakes.provider.steps import Cut, Raw, Say, Use

TERMINAL = ("response.completed", "response.incomplete", "response.failed")


class Run:
    def __init__(self, provider, body, earlier, new):
        self._provider = provider
        self._body = body
        self._context = earlier + new
        self._approved = approved_requests(earlier, new)
        hosted = [tool for tool in body.get("tools", []) if tool["type"] == "mcp"]
        self._servers = {tool["server_label"]: HostedServer(tool, self._context) for tool in hosted}
        self._unlisted = [server for server in self._servers.values() if server.tools is None]
        self._verbatim = bool(provider.steps) and isinstance(provider.steps[0], Raw)

    async def list_tools(self):
        """Comes before the stream starts, because a failure here is an HTTP status."""
        for server in [] if self._verbatim else self._unlisted:
            await server.list_tools()

    async def stream(self, write):
        self._output = Output(self._body, write, self._provider.habits)
        self.response = self._output.response
        if self._verbatim:
            return await self._raw(self._provider.ask(self._context).events)
        self._keep(self.response)
        try:
            await self._output.announce("created")
            await self._output.announce("in_progress")
            for server in self._unlisted:
                await self._output.tool_list(server)
            for request in self._approved:
                server = self._servers[request["server_label"]]
                await self._output.mcp_call(server, request["name"], request["arguments"], request["id"])
            return await self._ask_model()
        finally:
            if self.response["status"] == "in_progress":
                self._provider.store.lose(self.response["id"])

    async def _ask_model(self):
        while True:
            seen = self._context + self._output.items
            match self._provider.ask(seen):
                case Say(text, chunks, delay, hold, incomplete, goes_on):
                    await self._output.message(text(seen) if callable(text) else text, chunks, delay, hold)
                    if incomplete:
                        self._output.complete(self._context)
                        if incomplete == "max_output_tokens" and incomplete in self._body:
                            self.response["usage"]["output_tokens"] = self._body[incomplete]
                        self.response |= {"status": "incomplete", "incomplete_details": {"reason": incomplete}}
                        return await self._output.announce("incomplete")
                    if not goes_on:
                        break
                case Think() | Search() | Code() | Draw() as step:
                    if step.tool and step.tool not in [tool["type"] for tool in self._body.get("tools", [])]:
                        self._provider.refusals.append(f"The script uses {step.tool}, which the request lacks.")
                    await step.run(
                        self._output, self._body, partial(self._provider.files.container_for, self._body, seen)
                    )
                case Use() as step:
                    if await self._use(step):
                        break
                case Cut(text):
                    return await self._output.message(text, finish=False)
                case Raw(events):
                    return await self._raw(events)
                case step:
                    raise TypeError(f"{step!r} is not a step")
        self._output.complete(self._context)
        return await self._output.announce("completed")

    async def _use(self, step):
        """Returns whether the response must end to wait for the client."""
        await self._output.reasoning()
        if step.say:
            await self._output.message(step.say)
        waits = False
        for tool in step.tools:
            server = self._servers.get(tool.server)
            if server is None:
                await self._output.function_call(f"{tool.server}__{tool.name}", tool.arguments_text)
                waits = True
            elif server.needs_approval(tool.name) and not self._provider.ignore_approvals:
                await self._output.approval_request(server, tool.name, tool.arguments_text)
                waits = True
            else:
                await self._output.mcp_call(server, tool.name, tool.arguments_text)
        return waits

    async def _raw(self, events):
        for event in [events] if isinstance(events, bytes) else events:
            if isinstance(event, dict) and event.get("type") in TERMINAL:
                # Stored so that a later request can chain from it, unless it is malformed on purpose.
                with suppress(KeyError, TypeError):
                    self._keep(event["response"])
            await self._output.write(event if isinstance(event, bytes) else sse.frame(event))

    def _keep(self, response):
        if self._body.get("store") is not False:
            self._provider.store.keep(response, self._context)
