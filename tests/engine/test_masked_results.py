"""Masked values reach neither the model, the database nor a page, however many there are and however they come."""

import json

import pytest

from chatapp.calls.models import Call
from chatapp.files.models import StoredFile
from tests.fakes.provider import Tool
from tests.fakes.raw_mcp import RawServer
from tests.samples import resource, text

NUMBERS = [str(4111222200000000 + at * 7919) for at in range(1200)]


def table(delimiter):
    rows = [("id", "Card number", "memo"), *((str(at), each, f'"Paid by {each}"') for at, each in enumerate(NUMBERS))]
    return "\ufeffPayments\r\n" + "".join(delimiter.join(row) + "\r\n" for row in rows)


ROWS = [{"card_number": each, "memo": f"Paid by {each}"} for each in NUMBERS]
MARKDOWN = "| Card | Memo |\n|---|---|\n" + "".join(f"| {each} | Paid by {each} |\n" for each in NUMBERS)
RESULTS = {
    "rows": {"content": [text(json.dumps(ROWS))], "structuredContent": {"rows": ROWS}},
    "csv": {"content": [text(table(","))]},
    "markdown": {"content": [text(MARKDOWN), text(f"The last was {NUMBERS[-1]}.")]},
    "tsv in json": {"content": [], "structuredContent": {"export": table("\t")}},
    "file": {"content": [resource("file:///payments.csv", "text/csv", table(";").encode())]},
}


@pytest.mark.parametrize("shape", RESULTS)
def test_every_number_is_masked_in_its_column_and_in_its_memo(make_team, shape):
    with RawServer(result=RESULTS[shape]) as raw:
        server = {"label": "raw", "url": raw.url, "masked_fields": ["card*"]}
        team = make_team(servers=[server], rules=[{"name": "Raw", "server": "raw", "effect": "allow"}])
        chat, call = team.propose(Tool("raw", "echo"))
    assert (len(raw.calls), call["state"], team.told().count("Paid by [masked]")) == (1, "succeeded", 1200)
    stored = [*Call.objects.values(), *(file.file.read() for file in StoredFile.objects.all())]
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert "41112222" not in team.told() + str(stored) + page
