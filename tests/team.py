"""The product inside the test process: real jobs on a real event loop, real sockets to the fakes."""

import asyncio
import json
import os
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.test import Client

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.audit.models import Entry
from chatapp.engine.response import relay
from chatapp.operations.config import declaration as declarations
from chatapp.operations.config.apply import apply
from chatapp.providers import client as provider_client
from chatapp.providers.models import Provider
from chatapp.servers.actions import save_server
from chatapp.servers.listings import refresh_tools
from chatapp.servers.mcp import pool
from chatapp.servers.models import Server
from tests import snapshots
from tests.fakes.provider import Use
from tests.people import Person, declaration


@contextmanager
def running_jobs():
    started = threading.Event()
    handles = {}

    async def main():
        jobs.start()
        handles.update(loop=asyncio.get_running_loop(), stop=asyncio.Event())
        started.set()
        await handles["stop"].wait()
        await jobs.stop()
        await relay.checkpoint()
        await pool.close_all()
        await provider_client.close()

    thread = threading.Thread(target=asyncio.run, args=[main()], daemon=True)
    thread.start()
    started.wait()
    try:
        yield handles["loop"]
    finally:
        handles["loop"].call_soon_threadsafe(handles["stop"].set)
        thread.join()


class Team:
    def __init__(self, loop, provider, ledger, made, mode, **options):
        """`made` holds the teams of earlier tests. One that differs only in the ports of its fakes is used again.

        So a setting, patch or time that must affect the declaring belongs before a `declare` of the test's own.
        """
        self.loop, self.provider, self.ledger, self.mode = loop, provider, ledger, mode
        declared = declaration(provider, ledger, mode, **options)
        key = json.dumps(declared).replace(provider.base_url, "", 1).replace(ledger.url, "", 1)
        if Entry.objects.exists():
            tokens = self._make(declared)
        elif key in made:
            tokens, rows = made[key]
            self._put_back(rows)
        else:
            tokens = self._make(declared)
            self.settle()
            made[key] = tokens, snapshots.take()
        self.support, self.finance, self.finance_2, self.outsider, self.admin = map(self._bearer, tokens)

    def _make(self, declared):
        self.declare(**declared)
        return [create_token(User.objects.get(username=user["username"])) for user in declared["users"]]

    def _put_back(self, rows):
        # The notes of the last test would show, rightly, that this database was put back.
        shutil.rmtree(Path(os.environ["XDG_STATE_HOME"], settings.STATE_DIR.name), ignore_errors=True)
        snapshots.put_back(rows)
        Provider.objects.update(base_url=self.provider.base_url)
        Server.objects.filter(label="store").update(url=self.ledger.url)

    def declare(self, **sections):
        """As `sayso apply` would."""
        return apply(declarations.read(json.dumps(sections).encode(), {}))

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(timeout=60)

    def settle(self):
        """Wait until no job runs."""
        self.run(jobs.idle())

    def sweep(self):
        jobs.submit("sweep")
        self.settle()

    def person(self, username):
        return self._bearer(create_token(User.objects.get(username=username)))

    def _bearer(self, token):
        headers = {"Authorization": f"Bearer {token}"}

        def request(method, path, body):
            data = "" if body is None else json.dumps(body)
            client = Client(enforce_csrf_checks=True)
            return client.generic(method, f"/api/v1/{path}", data, "application/json", headers=headers)

        return Person(request, lambda *_: self.settle())

    def browser(self, username):
        """A Django test client that is signed in."""
        client = Client()
        client.force_login(User.objects.get(username=username))
        return client

    def propose(self, tool, *then):
        """A new chat of support's in which the model asks for this tool. Returns the chat and the call."""
        self.provider.script(Use(tool), *then)
        chat = self.support.ask()
        return chat, chat["calls"][0]

    def own_server(self, username, label, **fields):
        """A personal server: by default the team's ledger once more."""
        User.objects.filter(username=username).update(private_addresses=True)
        owner = User.objects.get(username=username)
        server = Server(owner=owner, label=label, **{"url": self.ledger.url, "token": self.ledger.token, **fields})
        save_server(server, owner)
        self.run(refresh_tools(server))
        return server

    def told(self):
        """All that the model saw the last time it was asked."""
        return json.dumps(self.provider.contexts[-1], ensure_ascii=False)
