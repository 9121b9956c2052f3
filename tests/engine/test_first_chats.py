"""Many chats that need a server which was never listed."""

from chatapp.chats.models import Turn
from chatapp.engine.request import readiness
from chatapp.servers import errands
from chatapp.servers.models import Account, Server
from tests.fakes.gate import Gate
from tests.fakes.raw_mcp import RawServer
from tests.people import eventually


class Held(RawServer):
    def __init__(self):
        super().__init__()
        self.gate, self.listed_for = Gate(), []

    async def respond(self, request):
        if b"tools/list" in await request.body():
            self.listed_for.append(request.headers.get("authorization"))
            await self.gate.wait()
        return await super().respond(request)


def start_chats(people, server, monkeypatch):
    """Lets the server answer when all of them wait for it."""
    waiting, do = [], readiness._meet
    monkeypatch.setattr(readiness, "_meet", lambda *args: waiting.append(args) or do(*args))
    monkeypatch.setattr(errands, "FIRST_SECONDS", 60)
    chats = [(person, person.start("Hello", servers=["wiki"])) for person in people]
    eventually(lambda: len(waiting) == len(people))
    server.gate.release()
    return [person.wait(chat) for person, chat in chats]


def test_one_listing_serves_all_who_wait(direct, monkeypatch):
    with Held() as server:
        direct.declare(servers=[{"label": "wiki", "url": server.url}])
        chats = start_chats([direct.support, direct.finance] * 5, server, monkeypatch)
    assert (len(server.listed_for), [chat["notices"] for chat in chats]) == (1, [[]] * 10)
    assert [len(request["tools"]) for request in direct.provider.requests] == [1] * 10


def test_people_with_their_own_accounts_share_no_listing(direct, monkeypatch):
    with Held() as server:
        direct.declare(servers=[{"label": "wiki", "url": server.url, "per_user": True}])
        server.gate.release()
        for person, token in ((direct.support, "support-token-1"), (direct.finance, "finance-token-2")):
            person.post(f"servers/{Server.objects.get(label='wiki').pk}/sign-in", token=token)
        Account.objects.update(error="It was down.")
        server.gate, server.listed_for = Gate(), []
        monkeypatch.setattr(errands, "AFTER_FAILURE_SECONDS", 60)
        chats = start_chats([direct.support, direct.finance] * 2, server, monkeypatch)
    assert sorted(server.listed_for) == ["Bearer finance-token-2", "Bearer support-token-1"]
    assert [chat["notices"] for chat in chats] == [[]] * 4


def test_a_listing_that_took_too_long_for_one_chat_goes_on_for_the_next(direct, monkeypatch):
    monkeypatch.setattr(errands, "FIRST_SECONDS", 0.1)
    with Held() as server:
        direct.declare(servers=[{"label": "wiki", "url": server.url}])
        chat = direct.support.start("Hello", servers=["wiki"])
        eventually(lambda: not Turn.objects.filter(state=Turn.State.RUNNING).exists() and server.listed_for)
        assert "did not answer in time" in direct.support.look(chat)["notices"][0]
        server.gate.release()
        eventually(lambda: Server.objects.get(label="wiki").listed_at)
        assert (direct.support.ask("Hello", servers=["wiki"])["notices"], len(server.listed_for)) == ([], 1)
