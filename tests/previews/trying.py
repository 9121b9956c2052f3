"""For tests that try a preview through a page or the API of an in-process team."""

import asyncio

from chatapp.calls.previews import trials


def run_trials_on_the_teams_loop(team, monkeypatch):
    """A trial shares connections with jobs. A served request has their loop, but the test client makes its own."""

    async def try_preview(*arguments):
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(trials.try_preview(*arguments), team.loop))

    monkeypatch.setattr(trials, "PAUSE", 0)
    for module in ("chatapp.api.declared_previews", "chatapp.web.views.preview_editor"):
        monkeypatch.setattr(f"{module}.try_preview", try_preview)
