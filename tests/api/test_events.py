"""A turn's server-sent events, against the real server."""

from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from httpx_sse import connect_sse

from tests.cluster import Nginx, cluster
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Cut, FakeProvider, Gate, Say, Use
from tests.people import declaration, eventually, refund
from tests.product import Product
from tests.web.test_socket import Browser


class Watcher:
    """What a client makes of the events."""

    def __init__(self, source):
        self.events, self.texts, self.calls, self.status, self.names = source.iter_sse(), {}, {}, {}, []

    def until(self, check=lambda: False):
        for event in self.events:
            self.names.append(event.event)
            data = event.json()
            if event.event in ("message", "text"):
                self.texts[data["id"]] = (self.texts[data["id"]] if event.event == "text" else "") + data["text"]
            elif event.event == "call":
                self.calls[data["id"]] = data
            else:
                self.status = data
            if check():
                break
        return self

    @property
    def said(self):
        return list(filter(None, self.texts.values()))

    def equals(self, chat):
        return (self.said, list(self.calls.values())) == ([m["text"] for m in chat["messages"][1:]], chat["calls"])


def path_of(person, chat):
    return f"/api/v1/turns/{person.look(chat)['turns'][-1]['id']}/events"


@contextmanager
def watch(url, headers):
    with (
        httpx.Client(trust_env=False, timeout=30, verify=False, headers=headers) as client,
        connect_sse(client, "GET", url) as source,
    ):
        yield Watcher(source)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        provider, ledger = stack.enter_context(FakeProvider()), stack.enter_context(Ledger())
        product = stack.enter_context(Product(tmp_path_factory.mktemp("events")))
        product.apply(declaration(provider, ledger))
        product.start()
        site = SimpleNamespace(
            product=product,
            provider=provider,
            support=product.person("support"),
            finance=product.person("finance-1"),
            headers=product.authorization("support"),
            watch=lambda chat, headers=None: watch(product.url + path_of(site.support, chat), headers or site.headers),
        )
        yield site
        assert "Traceback" not in product.output


def waiting_chat(site):
    site.provider.script(Use(refund))
    return site.support.ask()


def follow_a_refund(provider, support, finance, watch_chat):
    provider.script(Use(refund, say="I will ask."), Say("It is\r\nrefunded 🎉 now.", hold=(gate := Gate(after=2))))
    chat = support.start()
    with watch_chat(chat) as early:
        early.until(lambda: early.status.get("state") == "waiting")
        assert early.equals(support.look(chat))
        finance.approve(*early.calls.values())
        early.until(lambda: len(early.said) == 2)
        assert early.said[1].startswith("It") and "now" not in early.said[1]
        with watch_chat(chat) as late:
            late.until(lambda: late.status)
            assert (late.texts, late.calls) == (early.texts, early.calls)
            gate.release()
            early.until(), late.until()
    with watch_chat(chat) as after:
        after.until()
    for watcher in (early, late, after):
        assert (watcher.names[-1], watcher.status["state"]) == ("end", "done")
        assert watcher.equals(support.look(chat))
    assert "text" in early.names


def test_early_late_and_later_clients_all_end_with_what_the_conversation_holds(site):
    follow_a_refund(site.provider, site.support, site.finance, site.watch)


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_the_same_holds_on_several_machines_behind_nginx(tmp_path, provider, ledger):
    with cluster(tmp_path) as machines, ExitStack() as stack:
        first, second = machines.webs
        first.apply(declaration(provider, ledger))
        machines.start()
        (nginx := Nginx()).ports = [first.port, second.port]
        stack.enter_context(nginx)
        support, headers = first.person("support"), first.authorization("support") | {"Cookie": "web=2"}
        follow_a_refund(
            provider,
            support,
            first.person("finance-1"),
            lambda chat: watch(nginx.url + path_of(support, chat), headers),
        )


def test_a_failed_turn_ends_with_its_error(site):
    site.provider.script(Cut("Half an"))
    with site.watch(chat := site.support.start()) as watcher:
        assert watcher.until().status["error"] == site.support.look(chat)["error"]
    assert (watcher.status["state"], watcher.said) == ("failed", ["Half an"])


@pytest.mark.parametrize(("loss", "status"), [("token", 401), ("user", 401), ("chat", 404)])
def test_a_stream_ends_when_the_right_to_it_does(site, loss, status):
    chat, headers = waiting_chat(site), site.product.authorization("support")
    with site.watch(chat, headers) as watcher:
        watcher.until(lambda: watcher.status)
        if loss == "user":
            site.product.apply({"users": [{"username": "support", "active": False}]})
        else:
            token = max(each["id"] for each in site.support.get("tokens")["items"])
            site.support.request(
                "DELETE", f"tokens/{token}" if loss == "token" else f"conversations/{chat['id']}", None
            )
        watcher.until()
    if loss == "user":
        site.product.apply({"users": [{"username": "support", "active": True}]})
        site.support, site.headers = site.product.person("support"), site.product.authorization("support")
    assert (watcher.names[-1], watcher.status["status"]) == ("error", status)


def test_waiting_streams_hold_no_threads(site):
    chat, tasks = waiting_chat(site), Path(f"/proc/{site.product.process.pid}/task")
    before = len(list(tasks.iterdir()))
    with ExitStack() as stack:
        for _ in range(25):
            watcher = stack.enter_context(site.watch(chat))
            assert next(watcher.events).event == "call"
        eventually(lambda: len(list(tasks.iterdir())) <= before + 8)  # the pool of database threads may fill


@pytest.mark.slow
def test_a_person_has_a_hundred_streams_and_one_that_closes_makes_room(site):
    theirs = site.product.url + path_of(site.finance, site.finance.ask())
    url = site.product.url + path_of(site.support, waiting_chat(site))
    with ExitStack() as stack:
        client = stack.enter_context(
            httpx.Client(trust_env=False, timeout=30, limits=httpx.Limits(max_connections=None))
        )

        def open_stream(url=url, headers=site.headers):
            return stack.enter_context(client.stream("GET", url, headers=headers))

        streams = [open_stream() for _ in range(100)]
        lines = [each.iter_lines() for each in streams]
        assert {next(each) for each in lines} == {"event: call"}
        refused = open_stream(headers=site.product.authorization("support"))
        assert (refused.status_code, refused.headers.get("Retry-After")) == (429, "1")
        assert "at most 100 event streams" in refused.read().decode()
        assert open_stream(theirs, site.product.authorization("finance-1")).status_code == 200
        streams[0].close()
        eventually(lambda: open_stream().status_code == 200)


@pytest.mark.slow
def test_a_person_has_a_hundred_sockets_and_one_that_closes_makes_room(site):
    support, again, outsider = (Browser(site.product, name) for name in ("support", "support", "outsider"))
    with closing(support.http), closing(again.http), closing(outsider.http), ExitStack() as stack:
        sockets = [stack.enter_context(support.socket()) for _ in range(100)]
        assert (again.is_refused(), outsider.is_refused()) == (True, False)
        sockets[0].close()
        eventually(lambda: not again.is_refused())


@pytest.mark.slow
def test_a_waiting_stream_is_kept_alive(site):
    url = site.product.url + path_of(site.support, waiting_chat(site))
    with httpx.stream("GET", url, headers=site.headers, trust_env=False, timeout=30) as reply:
        assert ":" in reply.iter_lines()
