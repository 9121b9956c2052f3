"""The tools of `tabs`, served over HTTP or by a local program, with a record of what ran in which session."""

import os
import sys

from starlette.responses import JSONResponse

from tests.fakes import tabs
from tests.fakes.asking import AskingLedger


class HttpTabs(AskingLedger):
    def __init__(self, era="2025", **options):
        super().__init__(era, **options)
        self.ran, self.ended, self.streams, self.unknown_status = [], [], [], None
        for tool in tabs.tools(lambda *entry: self.ran.append(entry)):
            self.add_tool(tool)

    @property
    def entry(self):
        return {"label": "web", "mode": "direct", "url": self.url}

    def has_ended(self, session):
        return session in self.ended

    def _screen(self, request, body):
        session = request.headers.get("mcp-session-id")
        if self.unknown_status and session == self.ran[0][0]:
            return JSONResponse({}, self.unknown_status)
        if request.method == "DELETE":
            self.ended.append(session)
        if request.method == "GET":
            self.streams.append(session)
        return super()._screen(request, body)


class LocalTabs:
    def __init__(self, file):
        self._file = file
        self.entry = {"label": "web", "command": sys.executable, "args": [tabs.__file__, str(file)]}

    @property
    def ran(self):
        return [tuple(line.split()) for line in self._file.read_text().splitlines()]

    def has_ended(self, session):
        try:
            os.kill(int(session), 0)
        except ProcessLookupError:
            return True
        return False
