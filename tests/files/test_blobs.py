"""A server's file is read as an attachment is, and what is read from it is masked."""

import base64
import gzip
import json

import pytest

from chatapp.calls.models import Call
from chatapp.files.models import StoredFile
from chatapp.lib.documents import child, reader, sheets
from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.servers.mcp import content, results
from chatapp.servers.models import Server
from tests.engine.test_attachments import first_message, send
from tests.fakes.ledger import Ledger
from tests.fakes.provider import Tool
from tests.fakes.raw_mcp import RawServer
from tests.files.saved import sample, word_table, workbook
from tests.samples import PNG, b64, pdf, resource

CARD = "4111222200007919"
CITIES = "id;city\n1;Plzeň;Ústí nad Orlicí;Přerov\n"
PAYMENTS = workbook(Paid=[["Payments in May"], [], ["City", "Card number", "Memo"], ["Plzeň", int(CARD), f"By {CARD}"]])


def read(name, media_type, data, secrets=()):
    return results.read({"content": [resource(f"file:///{name}", media_type, data)]}, Masker([]), Scrubber(secrets))


@pytest.mark.parametrize(
    ("media_type", "encoding", "is_guess"),
    [
        ("text/csv", "cp1250", True),
        ("application/octet-stream", "cp1250", True),
        ("text/csv; charset=utf-8", "cp1250", True),
        ("text/csv; charset=unheard-of", "cp1250", True),
        ('text/csv; Charset="IBM852"', "cp852", False),
        ("text/csv", "utf-16", False),
        ("application/vnd.ms-excel", "utf-8", False),
    ],
)
def test_a_text_blob_is_read_in_its_charset_or_by_a_guess_that_the_model_is_told_of(media_type, encoding, is_guess):
    said = read("cities.csv", media_type, CITIES.encode(encoding)).result
    assert (said.endswith(CITIES), "is a guess" in said) == (True, is_guess)


def test_a_document_is_read_and_kept_and_one_that_cannot_be_is_named_with_the_cause():
    outcome = read("paid.xlsx", "", PAYMENTS)
    assert (f"| Plzeň | {CARD} |" in outcome.result, outcome.parts[0].file.data) == (True, PAYMENTS)
    assert "not read because it needs a password" in read("a.pptx", "", sample("locked.pptx")).result
    assert read("photo.heic", "image/heic", sample("photo.heic")).result.startswith("[image: photo.jpg, image/jpeg")


def test_the_files_of_a_result_share_one_allowance_of_time(monkeypatch):
    monkeypatch.setattr(reader, "SECONDS", 0.001)
    started, run = [], reader.subprocess.run
    monkeypatch.setattr(reader.subprocess, "run", lambda *args, **more: started.append(args) or run(*args, **more))
    outcome = results.read({"content": [resource("file:///a.xlsx", "", PAYMENTS)] * 5}, Masker([]))
    assert (outcome.state, outcome.result.count("takes too long"), len(started)) == ("succeeded", 5, 1)


@pytest.mark.parametrize(
    ("name", "data", "secret"),
    [("a.docx", sample("policy.docx"), "_raw_token_91c7e2_"), ("a.xlsx", workbook(Keys=[["7|91c7e2"]]), "7|91c7e2")],
    ids=["docx", "xlsx"],
)
def test_a_secret_in_a_document_is_removed_though_markdown_would_escape_it(name, data, secret):
    outcome = read(name, "", data, [secret])
    kept = outcome.parts[0].file
    assert ("[secret]" in outcome.result, kept.name) == (True, f"{name}.txt")
    assert "91c7e2" not in outcome.result + kept.data.decode()


@pytest.mark.parametrize(
    "rows",
    [
        [["City", "Total"], ["Brno", 640], [], ["City", "Card number"], ["Plzeň", CARD]],
        [["City", "Card number"], ["Brno", "none"], [], ["Plzeň | west", CARD]],
        [["City", "Card number of the paying customer"], ["Plzeň", CARD]],
        [["City", "Card\nnumber"], ["Plzeň", CARD]],
        [["City", "Plzeň"], ["Card number", CARD]],
        [["Card number"], [CARD]],
    ],
    ids=["second table", "gap", "long heading", "wrapped heading", "form", "one column"],
)
def test_a_masked_column_is_found_wherever_a_sheet_has_it(rows):
    [masked] = Masker(["card_number*"]).together([sheets.read(workbook(Paid=rows, Next=[["Tea", 250]]), 1000).text])
    assert ("[masked]" in masked, CARD in masked, "| Tea | 250 |" in masked) == (True, False, True)


LAYOUTS = {
    "second table": [["City", "Total"], ["Brno", 640], [], ["City", "Card number", "Spent in 2024"], ["Linz", CARD, 5]],
    "title of two cells": [["Report", "May", ""], ["City", "Card number", 2024], ["Linz", CARD, 5]],
    "words under a title": [["Report", "May", ""], ["City", "Password", 2024], ["Linz", "walnut", 5]],
    "date in a heading": [["Report", "May", ""], ["City", "Card number", "2024-05-01"], ["Linz", CARD, 5]],
    "name in one word": [["Report", "May", ""], ["City", "CARDNO", 2024], ["Linz", CARD, 5]],
    "pairs": [["City", "Linz", "Card number", CARD]],
    "pairs of words": [["City", "Linz", "Password", "walnut"]],
    "across": [["City", "Brno", "Linz"], ["Card number", CARD[::-1], CARD]],
    "words across": [["City", "Brno", "Linz"], ["Password", "almond", "walnut"]],
    "form": [["City", "Linz"], ["Password", "walnut"]],
    "form above a year": [["City", "Linz"], ["Password", "walnut"], [2024, "renewed"]],
    "form with a rule": [["City", "Linz"], ["---", "---"], ["Password", "walnut"]],
    "name after a gap": [
        ["City", "Password", "Memo"],
        ["Brno", "x", ""],
        [],
        ["Graz", "y", "card"],
        ["Linz", "walnut"],
    ],
}


@pytest.mark.parametrize("save", [lambda rows: workbook(Paid=rows), word_table], ids=["xlsx", "docx"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_value_under_or_beside_its_name_is_masked_in_an_office_table(layout, save):
    masked = Masker(["card*", "password"]).data(child.read_office(save(LAYOUTS[layout]), 1000, is_expected=True).text)
    assert (CARD in masked, "walnut" in masked, "Linz" in masked) == (False, False, True)


def test_a_sheet_keeps_its_gaps_and_what_is_plainly_no_masked_value():
    rows = [
        ["Report"],
        [],
        [],
        ["City", "Card number", "Spent in 2024"],
        ["Brno", CARD, 640],
        [],
        ["Cardiff", CARD, 120],
    ]
    masked = Masker(["card*"]).data(sheets.read(workbook(Paid=[*rows, ["Linz", CARD, 5]]), 1000).text)
    assert masked.endswith(
        "| Report |  |  |\n\n| City | Card number | Spent in 2024 |\n| Brno | [masked] | 640 |\n\n"
        "| Cardiff | [masked] | 120 |\n| Linz | [masked] | 5 |"
    )


@pytest.mark.parametrize(
    ("mask", "heading", "encoding", "media_type"),
    [
        ("rodné_číslo", "Rodné číslo", "cp1250", "text/csv"),
        ("rodné_číslo", "RODNÉ ČÍSLO", "cp852", "text/csv; charset=iso-8859-1"),
        ("şifre", "Şifre", "cp1254", "text/csv"),
        ("numéro*", "Numéro", "mac-roman", "text/csv"),
        ("пароль", "Пароль", "cp866", "text/csv"),
        ("password", "Password", "utf-16", "text/csv; charset=iso-8859-1"),
        ("password", "Password", "utf-16-le", "text/csv; charset=utf-8"),
        ("password", "Password", "utf-8-sig", "text/csv; charset=iso-8859-1"),
    ],
)
@pytest.mark.parametrize("table", ["id;{}\n1;{}\n", "{};id\n{};1\n"])
def test_a_wrong_guess_or_charset_does_not_hide_a_masked_name(mask, heading, encoding, media_type, table):
    blob = resource("file:///a.csv", media_type, table.format(heading, CARD).encode(encoding))
    outcome = results.read({"content": [blob]}, Masker([mask]))
    assert outcome.result.endswith(table.format(heading, "[masked]"))
    assert CARD.encode() not in outcome.parts[0].file.data.replace(b"\0", b"")


MASKED = {
    "paid.xlsx": PAYMENTS,
    "policy.docx": sample("policy.docx"),
    "wide.csv": f"City,Card number\nPlzeň,{CARD}\n".encode("utf-16"),
    "bill.pdf": pdf(f"Card number: {CARD}"),
}


@pytest.mark.parametrize("name", MASKED)
def test_what_is_read_from_a_blob_is_masked_for_the_model_the_page_and_the_download(make_team, name):
    with RawServer(result={"content": [resource(f"file:///{name}", "", MASKED[name])]}) as raw:
        server = {"label": "raw", "url": raw.url, "masked_fields": ["card*"]}
        team = make_team(servers=[server], rules=[{"name": "Raw", "server": "raw", "effect": "allow"}])
        chat, _ = team.propose(Tool("raw", "echo"))
    assert "[masked]" in team.told()
    download = StoredFile.objects.get().read().replace(b"\0", b"")
    page = team.browser("support").get(f"/chats/{chat['id']}/").text
    assert (b"[masked]" in download, CARD in f"{team.told()}{list(Call.objects.values())}{download}{page}") == (
        True,
        False,
    )


def test_a_server_with_masked_fields_passes_on_nothing_that_was_not_read(monkeypatch):
    monkeypatch.setattr(content, "LONGEST_DOCUMENT", 300)
    long = workbook(Paid=[*[["Tea", 250]] * 100, ["Card number", CARD]])
    files = {"long.xlsx": long, "paid.csv.gz": gzip.compress(f"Card number\n{CARD}\n".encode() * 9), "logo.png": PNG}
    blocks = [resource(f"file:///{name}", "", data) for name, data in files.items()]
    outcome = results.read({"content": blocks}, Masker(["card*"]))
    text, archive, image = outcome.parts
    assert (text.file.name, text.file.data.decode(), image.file.data) == ("long.xlsx.txt", text.file.text, PNG)
    assert (archive.file, archive.text) == (None, "[paid.csv.gz left out: it could not be checked for masked fields]")
    assert [part.is_altered for _, part in outcome.answer.blocks] == [True, True, False]
    assert [part.file.data for part in results.read({"content": blocks}, Masker([])).parts] == list(files.values())


@pytest.mark.parametrize("encode", [b64, lambda data: base64.encodebytes(data).decode()], ids=["whole", "wrapped"])
def test_base64_in_a_results_text_takes_no_masked_field_past_the_mask(encode):
    table = f"City,Card number\nPlzeň,{CARD}\n" * 9
    hidden = [PAYMENTS, table.encode(), table.encode("cp1250"), table.encode("utf-16")]
    kept = [encode(PNG), encode(CITIES.encode()), "0123456789abcdef" * 4]
    files = {"files": [*map(encode, hidden), *kept]}
    answer = {"content": [{"type": "text", "text": json.dumps(files)}], "structuredContent": files}
    passed_on = results.read(answer, Masker(["card*"])).answer
    for shown in (passed_on.structured, json.loads(passed_on.blocks[0][1].text)):
        assert [each.strip() for each in shown["files"][:4]] == ["[base64 left out: it could hold a masked field]"] * 4
        assert shown["files"][4:] == kept


class Cabinet(Ledger):
    def __init__(self):
        super().__init__()
        files = {"paid.xlsx": PAYMENTS, "cities.csv": CITIES.encode("cp1250"), "locked.pptx": sample("locked.pptx")}

        @self._mcp.resource("files://{name}", mime_type="application/octet-stream")
        def file(name: str) -> bytes:
            return files[name]


def test_a_resource_is_read_masked_or_refused_as_an_upload_is(make_team):
    with Cabinet() as cabinet:
        team = make_team(servers=[{"label": "files", "url": cabinet.url, "masked_fields": ["card*"]}])
        path = f"servers/{Server.objects.get(label='files').pk}/resources"
        paid, cities, locked = (
            team.support.post(path, name=f"files://{name}").json()
            for name in ("paid.xlsx", "cities.csv", "locked.pptx")
        )
        assert "could not be checked for masked fields, because it needs a password" in locked["detail"]
        assert cities["attachments"][0]["sample"] == [CITIES.splitlines()[1]]
        send(team, paid["attachments"][0]["id"], cities["attachments"][0]["id"])
    told = first_message(team)
    assert ("| Plzeň | [masked] | By [masked] |" in told, CITIES in told, CARD in told) == (True, True, False)
