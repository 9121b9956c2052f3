"""A person who adds a scenario's server, signs in when asked to, and uses each of its tools.

All that goes on the wire is the product's doing, except the browser's visit to the authorization page.
"""

from urllib.parse import urlsplit

import httpx
from django.test import override_settings

from chatapp.lib import schemas
from chatapp.lib.scrub import Scrubber
from chatapp.lib.threads import in_thread
from chatapp.servers import listings
from chatapp.servers.actions import delete_server, save_server
from chatapp.servers.auth import sign_in
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client, elicitation
from chatapp.servers.mcp.elicitation import Inquiry
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server

# Sayso never starts a sign-in by itself, so this is a person's patience and not a limit of the product.
MOST_SIGN_INS = 3
SAMPLES = {"string": "sample", "number": 2, "integer": 2, "boolean": True}
# Sayso's own address, which nothing connects to. Only this scenario gets the HTTPS one that makes Sayso offer a client
# metadata document, because another mock would try to fetch it.
ORIGIN = "http://127.0.0.1:8000"
PUBLIC_URLS = {"auth/basic-cimd": "https://conformance-test.local"}


class Driver:
    def __init__(self, scenario, user):
        self.scenario, self.user, self.sign_ins = scenario, user, 0
        self.public_url = PUBLIC_URLS.get(scenario.name, "")
        self.server = Server(
            label="scenario",
            url=scenario.url,
            oauth_client_id=scenario.context.get("client_id", ""),
            oauth_client_secret=scenario.context.get("client_secret", ""),
        )

    async def play(self):
        await in_thread(save_server, self.server, self.user)
        try:
            with override_settings(PUBLIC_URL=self.public_url):
                await self._signing_in(self._list)
                for name, arguments in await in_thread(self._calls):
                    await self._signing_in(self._call, name, arguments)
        except ServerError as error:
            self.scenario.error = f"{error.message} {error.detail}".strip()
        await in_thread(delete_server, self.server, self.user)

    def _calls(self):
        if given := self.scenario.context.get("toolCalls"):
            return [(call["name"], call["arguments"]) for call in given]
        tools = {tool.name: tool.definition["inputSchema"] for tool in self.server.enabled_tools}
        if "json_schema_echo" in tools:
            return [("json_schema_echo", {"schema": tools["json_schema_2020_12_tool"]})]
        if self.scenario.name == "json-schema-ref-no-deref":
            return []  # its server only lists
        return [(name, _required(schema)) for name, schema in tools.items()]

    async def _list(self):
        if error := await listings.refresh_tools(self.server, self.user):
            raise error

    async def _call(self, name, arguments):
        """As `calls.sending.direct` sends one: a parked question ends the session, and its answer opens another."""
        going_on = {}
        while isinstance(outcome := await self._send(name, arguments, going_on), Inquiry):
            going_on = {"answers": _answers(outcome), "state": outcome.state}
        if outcome.state != "succeeded":
            raise ServerError(outcome.note, outcome.result)

    async def _send(self, name, arguments, going_on):
        access = await in_thread(Access.of, self.server, self.user)
        async with Session(access) as session:
            session.ask = _answer_held
            if isinstance(listing := await listings.check_tools(self.server, self.user, session), ServerError):
                raise listing
            try:
                return await client.call_tool(session, name, arguments, seconds=30, **going_on)
            except SignInNeeded as refusal:
                await in_thread(sign_in.note_refusal, access, self.user, refusal, of_listing=False)
                raise

    async def _signing_in(self, work, *arguments):
        while True:
            try:
                return await work(*arguments)
            except SignInNeeded:
                if self.sign_ins == MOST_SIGN_INS:
                    raise
            self.sign_ins += 1
            origin = self.public_url or ORIGIN
            page, _ = await sign_in.begin(self.server, self.user, origin, "browser-session")
            callback = await in_thread(_visit, page)
            await sign_in.finish(self.server, self.user, origin, "browser-session", callback)


def _visit(page):
    """The mocks consent at once, and send the browser back."""
    assert urlsplit(page).hostname == "localhost"
    return httpx.get(page, trust_env=False, verify=False).headers["location"]


def _required(schema):
    return {name: SAMPLES[kind] for name, kind in schemas.kinds(schema).items() if name in schemas.required(schema)}


def _answers(inquiry):
    """Each form is accepted as it is first shown."""
    return {
        key: {"action": "accept", "content": schemas.defaults(request["schema"])}
        for key, request in inquiry.requests.items()
    }


async def _answer_held(params):
    return _answers(elicitation.held(params, Scrubber([])))["question"]
