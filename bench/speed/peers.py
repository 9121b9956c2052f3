"""The mock model, and the subjects beside Sayso: Chainlit and the bare relay."""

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
from tests.services import Service


class Program(Service):
    stop_signal = signal.SIGKILL  # an overloaded one would first finish its backlog

    def module(self, name: str, *arguments: int) -> list[Any]:
        return ["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", f"bench.speed.{name}", *map(str, arguments)]


class Model(Program):
    api_key = "sk-mock-0123456789"

    @property
    def command(self) -> list[Any]:
        return self.module("model", self.port)

    @property
    def base_url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"


class Peer(Program, Subject):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    @property
    def pids(self) -> dict[str, list[int]]:
        return {"server": [self.process.pid]}

    def restart(self) -> None:
        self.stop()
        self.start()


class Relay(Peer):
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


class Chainlit(Peer):
    name = "chainlit"

    def prepare(self) -> None:
        shutil.copy(Path(__file__).with_name("chainlit_app.py"), self.folder / "app.py")

    @property
    def command(self) -> list[Any]:
        unset = [f"--unset={name}" for name in os.environ.keys() - without_settings(os.environ).keys()]
        variables = [f"MODEL_URL={self.model.base_url}", "TRACELOOP_TELEMETRY=false", "PYTHONPATH="]
        options = ["--headless", "--host", "127.0.0.1", "--port", str(self.port)]
        return ["env", *unset, *variables, environments.chainlit(), "run", "app.py", *options]

    async def open(self, person: int) -> Page:
        return await ChainlitPage().connect(f"ws://127.0.0.1:{self.port}/ws/socket.io/?EIO=4&transport=websocket")


class ChainlitPage(Page):
    """Socket.IO, with the messages that Chainlit's own page sends."""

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
