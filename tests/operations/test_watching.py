"""Logs, metrics and the health check."""

import json
import logging
import sys
from datetime import timedelta

import httpx
import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from chatapp.lib import logs
from tests.cluster import cluster
from tests.fakes.provider import Use
from tests.people import PASSWORD, declaration, eventually, refund

TOKEN = "metrics-token-81c0e2"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def figures(reply):
    assert reply.status_code == 200
    families = text_string_to_metric_families(reply.content.decode())
    samples = (sample for family in families for sample in family.samples)
    return {" ".join([each.name.removeprefix("sayso_"), *each.labels.values()]): each.value for each in samples}


def scrape():
    return figures(Client().get("/metrics", headers=BEARER))


@pytest.mark.parametrize("kind", [logs.Plain, logs.Json])
def test_no_secret_is_in_a_message_or_a_traceback(kind):
    places = [
        "/setup/{}/",
        "/accounts/join/{}/",
        "/accounts/reset/7/{}/",
        "https://a.example/mcp?key={}",
        "redis://:{}@cache",
        "Bearer {}",
    ]
    words = " ".join(place.format("hidden") for place in places) + " known-value"
    try:
        raise ValueError(words)
    except ValueError:
        record = logging.LogRecord("django.request", logging.ERROR, "", 0, "Error: %s", (words,), sys.exc_info())
    record.request = "<ASGIRequest: GET '/?q=hidden'>"
    line = kind(["known-value"]).format(record)
    assert "hidden" not in line and "known-value" not in line and "ValueError" in line
    if kind is logs.Json:
        assert "\n" not in line and json.loads(line)["traceback"].startswith("Traceback")


def test_metrics_need_their_token(db, settings):
    assert Client().get("/metrics", headers=BEARER).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    for header in ("", "Bearer ", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN}0"):
        assert Client().get("/metrics", headers={"Authorization": header}).status_code == 401


def test_metrics_follow_a_call(direct, settings, clock):
    settings.METRICS_TOKEN = TOKEN
    chat, call = direct.propose(refund)
    clock.shift(timedelta(minutes=10))
    now = scrape()
    assert (now["calls pending"], now["turns waiting"], now["turns running"]) == (1, 1, 0)
    assert 600 <= now["oldest_waiting_call_seconds"] < 700 and now["tokens_last_hour input"] > 0
    direct.finance.approve(call)
    direct.support.wait(chat)
    now = scrape()
    assert (now["calls pending"], now["oldest_waiting_call_seconds"], now["calls_last_hour succeeded"]) == (0, 0, 1)
    clock.shift(timedelta(hours=2))
    assert scrape()["tokens_last_hour input"] == 0


def test_a_scrape_reads_no_table_whole(db, settings):
    settings.METRICS_TOKEN = TOKEN
    with CaptureQueriesContext(connection) as queries:
        scrape()
    assert len(queries) > 4
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")  # or it would scan an empty table
        explain, sign = ("EXPLAIN QUERY PLAN", "SEARCH") if connection.vendor == "sqlite" else ("EXPLAIN", "Index Cond")
        for query in list(queries):
            cursor.execute(f"{explain} {query['sql']}")
            assert sign in str(cursor.fetchall()), query


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_several_processes_log_json_and_agree_on_their_figures(tmp_path, provider, ledger):
    with (
        cluster(tmp_path, SAYSO_LOG_FORMAT="json", SAYSO_METRICS_TOKEN=TOKEN) as site,
        httpx.Client(timeout=60) as http,
    ):
        del site.workers[1]
        first, second = site.start().webs
        first.apply(declaration(provider, ledger))
        provider.script(Use(refund))
        first.person("support").ask()
        by_address = {"Host": "10.1.2.3:8000"}
        assert http.get(f"{first.url}/healthz", headers=by_address).status_code == 200
        assert http.get(f"{first.url}/accounts/login/", headers=by_address).status_code == 400
        http.get(f"{first.url}/accounts/join/one-time-secret/?q=private")
        http.get(login := f"{first.url}/accounts/login/")
        http.post(
            login, data={"username": "support", "password": PASSWORD, "csrfmiddlewaretoken": http.cookies["sayso_csrf"]}
        )

        def of(web):
            return figures(http.get(f"{web.url}/metrics", headers=BEARER | by_address))

        cookie = {"Cookie": f"sayso_session={http.cookies['sayso_session']}"}
        with connect(f"ws://127.0.0.1:{first.port}/live/", origin=first.url, additional_headers=cookie):
            seen = [(now["calls pending"], now["workers"], now["process_open_sockets"]) for now in map(of, site.webs)]
        assert seen == [(1, 1, 1), (1, 1, 0)]
        eventually(lambda: of(first)["process_open_sockets"] == 0)

        said = [*first.output.splitlines(), *site.workers[0].output.splitlines()]
        printed = ("Sayso is at", "Its data", "Create the first admin", "The worker is ready")  # on standard output
        lines = [json.loads(line) for line in said if not line.startswith(printed)]
        assert {"/accounts/join/<str:secret>/", "/api/v1/conversations"} <= {line.get("route") for line in lines}
        assert any("state=pending" in line["message"] for line in lines)
        assert any(line.get("user") for line in lines)
        assert not [word for word in ("one-time-secret", "private", TOKEN, PASSWORD) if word in str(lines)]
        assert "chatapp.access" in second.output
