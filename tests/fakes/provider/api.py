"""The fake provider's HTTP routes, and the controls that a test holds."""

import asyncio
import json
import threading
from collections import deque
from copy import copy, deepcopy
from functools import partial

from starlette.responses import JSONResponse

from tests.fakes.provider import habits, rules
from tests.fakes.provider.errors import ApiError, Refusal, stock_error
from tests.fakes.provider.files import Files
from tests.fakes.provider.run import Run
from tests.fakes.provider.steps import Say
from tests.fakes.provider.store import Store
from tests.fakes.raw_mcp import canned
from tests.fakes.server import LoopbackServer

STREAM_START = {"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]}


class FakeProvider(LoopbackServer):
    def __init__(self, api_key="sk-test-0123456789"):
        self.api_key = api_key
        self.models = ["gpt-4.1", "gpt-5"]
        self.habits = habits.OpenAI()
        self.objection = lambda body: None  # a test's own: it returns an ApiError for a request that it will not take
        self.ignore_approvals = False
        self.requests = []
        self.headers = {}
        self.refusals = []
        self.contexts = []
        self.hung_up = threading.Event()
        self.steps = deque()
        self.titles = deque()  # replies to requests for a chat's title, which are refused when it is empty
        self.title_requests = []
        self.trials = []  # requests that only test what is accepted, which stay out of the script and of `requests`
        self.store = Store()
        self.files = Files()
        self.deletions = []  # the path of each DELETE
        self.deletion_status = None  # of an error that answers them all
        self._failures = deque()
        self._drops = deque()

    @property
    def base_url(self):
        return f"{self.origin}/v1"

    def script(self, *steps):
        self.steps.extend(steps)

    def forget(self):
        self.store.lose_all()

    def fail_next(self, status, body=None, headers=None):
        """The next POST gets this reply before anything runs."""
        self._failures.append(canned(status, stock_error(status).body if body is None else body, headers))

    def drop_next_after_tools(self, keep=True):
        """The next accepted POST runs to its end, but its client gets only `response.created`."""
        self._drops.append(keep)

    def ask(self, context):
        self.contexts.append(deepcopy(context))
        return self.steps.popleft() if self.steps else Say("Done.")

    async def respond(self, request):
        self.headers = dict(request.headers)
        try:
            return await self._route(request)
        except ApiError as error:
            if isinstance(error, Refusal):
                self.refusals.append(str(error))
            return JSONResponse(error.body, error.status)

    async def _route(self, request):
        if reply := self.habits.route(request.method, request.url.path, self.models):
            return reply
        if request.method == "POST" and request.url.path.startswith("/v1/"):
            if request.url.path != "/v1/files":
                body = _parse(await request.body())
                if str(body.get("instructions")).startswith("Write a title"):
                    return self._title(body)
                if isinstance(body.get("input"), str) and body.get("tools") and "max_output_tokens" in body:
                    return self._trial(body)
                self.requests.append(body)
            if self._failures:
                return self._failures.popleft()
        if request.headers.get("authorization") != f"Bearer {self.api_key}":
            raise stock_error(401)
        if request.method == "DELETE":
            self.deletions.append(request.url.path)
            if self.deletion_status:
                raise ApiError("It was not deleted.", status=self.deletion_status)
        match request.method, *request.url.path.split("/")[1:]:
            case "POST", "v1", "responses":
                return await self._create(deepcopy(body))
            case "GET", "v1", "responses", response_id:
                return JSONResponse(self.store.get(response_id))
            case "DELETE", "v1", "responses", response_id:
                self.store.lose(self.store.get(response_id)["id"])
                return JSONResponse({"id": response_id, "object": "response.deleted", "deleted": True})
            case "DELETE", "v1", "files", file_id if self.files.uploads.pop(file_id, None):
                return JSONResponse({"id": file_id, "object": "file", "deleted": True})
            case "DELETE", "v1", "containers", container_id if self.files.containers.pop(container_id, None):
                return JSONResponse({"id": container_id, "object": "container.deleted", "deleted": True})
            case "POST", "v1", "files":
                return await self.files.upload(request, self.habits.takes_upload_purposes)
            case "GET", "v1", "containers", container_id, "files":
                return self.files.listing(container_id)
            case "GET", "v1", "containers", container_id, "files", file_id, "content":
                return self.files.content(container_id, file_id)
            case "GET", "v1", "models":
                about = self.habits.describe_model()
                models = [{"id": name, "object": "model", "created": 0, **about} for name in self.models]
                return JSONResponse({"object": "list", "data": models})
        raise ApiError(f"Invalid URL ({request.method} {request.url.path})", status=404)

    def _title(self, body):
        """These stay out of the script and of `requests`."""
        self.title_requests.append(body)
        rules.check_body(body)
        rules.check_items(body, [], body["input"])
        if not self.titles:
            raise stock_error(429)
        asker = copy(self)
        asker.steps, asker.contexts = self.titles, []
        return partial(self._stream, Run(asker, body, [], body["input"]))

    def _trial(self, body):
        self.trials.append(body)
        self._receive(body)
        asker = copy(self)
        asker.steps, asker.contexts = deque(), []
        return partial(self._stream, Run(asker, body, [], []))

    def _receive(self, body):
        if error := self.objection(body):
            raise error
        self.habits.receive(body)
        rules.check_body(body)

    async def _create(self, body):
        self._receive(body)
        earlier = self.store.items_through(body.get("previous_response_id"))
        new = body.get("input", [])
        if isinstance(new, str):
            new = [{"type": "message", "role": "user", "content": new}]
        rules.check_items(body, earlier, new)
        self.files.check(body, earlier + new)
        run = Run(self, body, earlier, new)
        await run.list_tools()
        if self._drops:
            return partial(self._stream_then_drop, run, self._drops.popleft())
        if body.get("stream"):
            return partial(self._stream, run)
        await run.stream(_discard)
        return JSONResponse(run.response)

    async def _stream(self, run, scope, receive, send):
        """Closing the connection stops a response, which is then not stored."""
        await send(STREAM_START)
        streaming = asyncio.create_task(run.stream(partial(_write, send)))
        hang_up = asyncio.create_task(receive())
        try:
            done, _ = await asyncio.wait([streaming, hang_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            streaming.cancel()
            hang_up.cancel()
            await asyncio.wait([streaming, hang_up])
        if streaming in done:
            streaming.result()
            await send({"type": "http.response.body"})
        else:
            self.hung_up.set()

    async def _stream_then_drop(self, run, keep, scope, receive, send):
        writers = iter([partial(_write, send)])
        await send(STREAM_START)
        await run.stream(lambda frame: next(writers, _discard)(frame))
        if not keep:
            self.store.lose(run.response["id"])
        # Cut last, so that a client that asks what happened never races with the run.
        await self.cut(scope["client"])
        await receive()


async def _write(send, frame):
    await send({"type": "http.response.body", "body": frame, "more_body": True})


async def _discard(frame):
    pass


def _parse(content):
    try:
        return json.loads(content, parse_constant=_refuse_json)
    except ValueError:
        return _refuse_json()


def _refuse_json(constant=None):
    raise Refusal("Invalid body: failed to parse JSON value.", code="invalid_json")
