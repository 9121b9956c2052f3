"""The mock model, and the subjects beside Sayso: Chainlit, the bare relay and FastMCP's proxy."""

import json
import os
import shutil
import signal
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bench.speed import environments, relay
from bench.speed.environments import ROOT
from bench.speed.page import Page
from bench.speed.subject import Subject, without_settings
from tests.fakes.ledger import Ledger
from tests.services import Service


class Program(Service):
    stop_signal = signal.SIGKILL  # an overloaded one would first finish its backlog

    def module(self, name: str, *arguments: int) -> list[Any]:
        return ["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", f"bench.speed.{name}", *map(str, arguments)]

    def only_with(self, *variables: str) -> list[str]:
        """The start of a command that gets none of the developer's settings."""
        unset = [f"--unset={name}" for name in os.environ.keys() - without_settings(os.environ).keys()]
        return ["env", *unset, "PYTHONPATH=", *variables]


class Model(Program):
    api_key = "sk-mock-0123456789"

    @property
    def command(self) -> list[Any]:
        return self.module("model", self.port)

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"


class Peer(Program, Subject):
    @property
    def pids(self) -> dict[str, list[int]]:
        return {"server": [self.process.pid]}

    def restart(self) -> None:
        self.stop()
        self.start()


class ChatPeer(Peer):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model


class Relay(ChatPeer):
    name = "relay"

    @property
    def command(self) -> list[Any]:
        return self.module("relay", self.port, self.model.port)

    async def open(self, person: int) -> Page:
        return await RelayPage().connect(f"ws://127.0.0.1:{self.port}/")


class RelayPage(Page):
    async def greet(self) -> None:
        self.ready.set()

    async def send(self, prompt: str) -> None:
        await self.socket.send(prompt)

    async def hear(self, message: bytes) -> None:
        self.note(message)
        if message == relay.END.encode():
            self.finished.set()


class Chainlit(ChatPeer):
    name = "chainlit"

    def prepare(self) -> None:
        shutil.copy(Path(__file__).with_name("chainlit_app.py"), self.folder / "app.py")

    @property
    def command(self) -> list[Any]:
        variables = [f"MODEL_URL={self.model.base_url}", "TRACELOOP_TELEMETRY=false"]
        options = ["--headless", "--host", "127.0.0.1", "--port", str(self.port)]
        return [*self.only_with(*variables), environments.chainlit(), "run", "app.py", *options]

    async def open(self, person: int) -> Page:
        return await ChainlitPage().connect(f"ws://127.0.0.1:{self.port}/ws/socket.io/?EIO=4&transport=websocket")


class ChainlitPage(Page):
    """Socket.IO over a websocket from the start, with the messages that Chainlit's own page sends."""

    async def send(self, prompt: str) -> None:
        message = {"id": str(uuid.uuid4()), "name": "User", "type": "user_message", "output": prompt}
        message["createdAt"] = datetime.now(UTC).isoformat()
        await self.socket.send("42" + json.dumps(["client_message", {"message": message, "fileReferences": []}]))

    async def hear(self, message: bytes) -> None:
        if message.startswith(b'42["stream_'):
            self.note(message)
        elif message.startswith(b'42["update_message"') and b'"assistant_message"' in message:
            self.finished.set()
        elif message.startswith(b'42["update_message"') and b'"on_chat_start"' in message:
            self.ready.set()
        elif message == b"2":
            await self.socket.send("3")
        elif message.startswith(b"0"):
            session = {"clientType": "webapp", "sessionId": str(uuid.uuid4()), "threadId": "", "chatProfile": ""}
            await self.socket.send("40" + json.dumps(session | {"userEnv": "{}"}))
        elif message.startswith(b"40"):
            await self.socket.send('42["connection_successful"]')


class FastMCP(Peer):
    name = "fastmcp"

    def __init__(self, store: Ledger, sessions: str) -> None:
        super().__init__()
        self._arguments = [str(self.port), store.url, store.token, sessions]
        self.mcp_url = f"http://127.0.0.1:{self.port}/mcp"

    def prepare(self) -> None:
        shutil.copy(Path(__file__).with_name("fastmcp_app.py"), self.folder / "app.py")

    @property
    def command(self) -> list[Any]:
        python = environments.python_with_fastmcp()
        return [*self.only_with("FASTMCP_CHECK_FOR_UPDATES=off"), python, "app.py", *self._arguments]
