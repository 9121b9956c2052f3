import asyncio
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import httpx2
import mcp
import pytest
from django.core.management import CommandError
from mcp.client.streamable_http import streamable_http_client

from chatapp.demo import sample
from tests.ports import free_port

TOKEN = "the-token"


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def with_client(store, use, mode="auto"):
    async def run():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=30) as http,
            mcp.Client(streamable_http_client(store.url, http_client=http), mode=mode) as client,
        ):
            return await use(client)

    with ThreadPoolExecutor(1) as thread:  # Playwright may have left a loop running in this one.
        return thread.submit(asyncio.run, run()).result()


def call(store, tool, **arguments):
    result = with_client(store, lambda client: client.call_tool(tool, arguments))
    return ("Error: " if result.is_error else "") + result.content[0].text


def rows(data_file, query):
    with closing(sqlite3.connect(data_file)) as db, db:
        return db.execute(query).fetchall()


@pytest.fixture(scope="module")
def data_file(tmp_path_factory):
    return tmp_path_factory.mktemp("store") / "store.sqlite3"


@pytest.fixture(scope="module")
def running_store(data_file):
    port = free_port()
    with ExitStack() as running:

        def start():
            return running.enter_context(sample.running_store(data_file, port, TOKEN))

        yield SimpleNamespace(url=start(), start=start, stop=running.close)


@pytest.fixture
def store(running_store, data_file):
    rows(data_file, "DELETE FROM refunds")
    return running_store


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_it_offers_six_tools_and_says_which_only_read(store, mode):
    tools = with_client(store, lambda client: client.list_tools(), mode).tools
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
        "search_products": True,
        "get_stock": True,
        "get_order": True,
        "refund_order": False,
        "set_price": False,
        "email_customer": False,
    }


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer another"}])
def test_it_refuses_a_request_without_its_token(store, headers):
    assert httpx.post(store.url, json={}, headers=headers, trust_env=False).status_code == 401


def test_the_reads_describe_the_sample_data(store):
    assert "Total: $640.00" in call(store, "get_order", order_id=1042)
    assert "Total: $40.00" in call(store, "get_order", order_id=1041)
    assert "24 in stock" in call(store, "get_stock", sku="mat-01")
    assert len(call(store, "search_products", query="Yoga mats").splitlines()) == 2
    assert "No product matches" in call(store, "search_products", query="kettle")


def test_a_partial_refund_can_be_repeated_and_adds_up_exactly(store, data_file):
    for amount in [0.1, 0.1, 39.8]:
        assert call(store, "refund_order", order_id=1041, amount=amount, reason="late").startswith("Refunded")
    assert rows(data_file, "SELECT amount_cents FROM refunds") == [(10,), (10,), (3980,)]
    assert "has $0.00 left" in call(store, "refund_order", order_id=1041, amount=0.01, reason="late")


def test_simultaneous_refunds_cannot_exceed_the_order(store, data_file):
    arguments = {"order_id": 1042, "amount": 640, "reason": "damaged"}
    with_client(store, lambda client: asyncio.gather(*(client.call_tool("refund_order", arguments) for _ in range(8))))
    assert rows(data_file, "SELECT order_id, amount_cents, reason FROM refunds") == [(1042, 64000, "damaged")]


@pytest.mark.parametrize(
    ("order_id", "amount", "cause"),
    [
        (1042, 640.01, "has $640.00 left"),
        (7, 1, "no order 7"),
        (10**30, 1, "no order 1000"),
        (1042, 0, "above zero"),
        (1042, -5, "above zero"),
        (1042, 1.005, "whole cents"),
    ],
)
def test_a_bad_refund_names_its_cause_and_changes_nothing(store, data_file, order_id, amount, cause):
    answer = call(store, "refund_order", order_id=order_id, amount=amount, reason="damaged")
    assert answer.startswith("Error: ") and cause in answer
    assert rows(data_file, "SELECT * FROM refunds") == []


def test_a_new_price_leaves_past_orders_alone(store):
    call(store, "set_price", sku="MAT-01", price=72.5)
    assert "$72.50" in call(store, "search_products", query="MAT-01")
    assert "Total: $640.00" in call(store, "get_order", order_id=1042)


def test_an_unknown_sku_is_named(store):
    assert "no product with SKU HAT-01" in call(store, "set_price", sku="HAT-01", price=5)


def test_an_email_goes_into_the_outbox(store, data_file):
    call(store, "email_customer", order_id=1042, message="Sorry.")
    assert rows(data_file, "SELECT recipient, message FROM outbox") == [("customer-1042@example.com", "Sorry.")]


def test_a_restart_keeps_the_data(store):
    call(store, "refund_order", order_id=1042, amount=40, reason="damaged")
    store.stop()
    store.start()
    assert "Refunded so far: $40.00" in call(store, "get_order", order_id=1042)


def test_a_busy_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        starting = sample.running_store(tmp_path / "store.sqlite3", port, TOKEN)
        with pytest.raises(CommandError, match=f"cannot listen on port {port}"), starting:
            pass


def test_it_dies_with_a_parent_that_is_killed(tmp_path):
    port = free_port()
    settings = {"data_file": str(tmp_path / "store.sqlite3"), "port": port, "token": TOKEN}
    script = (
        "import pathlib, sys; from chatapp.lib.child import Child;"
        f"child = Child('chatapp.demo.store', {settings!r}, pathlib.Path(sys.argv[1]));"
        "next(child.messages()); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path / "store.log"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert listening(port)
        parent.kill()
    deadline = time.monotonic() + 10
    while listening(port):
        assert time.monotonic() < deadline
        time.sleep(0.05)
