"""Files that people attach to a message."""

import codecs
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.chats import attachments
from chatapp.chats.models import Attachment
from chatapp.lib.files import File
from chatapp.providers.models import Provider
from tests.fakes.provider import Say, Use
from tests.people import answer, refund
from tests.samples import PDF, PNG, WORKBOOK, b64, pdf

CSV = "GIFT;price\nCafé crème;3,50 €\nMüller’s tea;£4\n"


def post(name, data, username="support"):
    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username=username))}"}
    return Client().post("/api/v1/attachments", {"file": SimpleUploadedFile(name, data)}, headers=headers)


def upload(name, data, username="support"):
    reply = post(name, data, username)
    assert reply.status_code == 201, reply.content
    return reply.json()["id"]


def send(team, *ids, text="Look", chat=None, **settings):
    """Gives the chat when it is done, or the words of the refusal."""
    chat = chat or team.support.post("conversations", **settings).json()
    reply = team.support.post(f"conversations/{chat['id']}/messages", text=text, attachments=ids)
    return team.support.wait(chat) if reply.status_code == 202 else reply.json()["detail"]


def first_message(team):
    return next(item["content"] for item in team.provider.contexts[-1] if item.get("role") == "user")


@pytest.mark.parametrize("store", [True, False])
def test_each_kind_goes_in_its_own_form_and_stays_for_later_turns(make_team, store):
    team = make_team(store=store)
    Provider.objects.update(pdfs=True)
    chat = send(team, upload("photo.png", PNG), upload("invoice.pdf", PDF), upload("sales.csv", CSV.encode()))
    assert team.support.say(chat, "And again")["error"] is None
    words, picture, document = first_message(team)
    assert CSV in words["text"] and words["text"].endswith("Look") and "Total 640" not in words["text"]
    assert (picture["type"], picture["image_url"]) == ("input_image", f"data:image/png;base64,{b64(PNG)}")
    assert document == {
        "type": "input_file",
        "filename": "invoice.pdf",
        "file_data": f"data:application/pdf;base64,{b64(PDF)}",
    }


@pytest.mark.parametrize(
    "saved",
    [
        CSV.encode(),
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\r").encode(),
        CSV.encode("utf-16"),
        codecs.BOM_UTF16_BE + CSV.encode("utf-16-be"),
    ],
    ids=["clean", "excel", "mac", "utf-16", "big-endian"],
)
def test_text_reads_the_same_however_it_was_saved(saved):
    file = File.of("sales.CSV", "", saved)
    assert (file.text, file.media_type, file.data) == (CSV, "text/csv", saved)


@pytest.mark.parametrize(("saved_as", "is_named"), [("ascii", False), ("utf-8-sig", False), ("utf-16-le", True)])
def test_an_encoding_is_named_only_if_utf_8_would_read_otherwise(saved_as, is_named):
    assert (
        bool(File.of("sales.csv", "", "The price of tea is the same as last year.\n".encode(saved_as)).encoding)
        == is_named
    )


def test_a_files_bytes_say_what_it_is_and_not_its_name():
    assert File.of("notes.txt", "", PNG).media_type == "image/png"
    assert File.of("patients.csv", "", b"BMI,age\n22,40\n").media_type == "text/csv"
    assert File.of("photo.png", "", b"<script>").media_type == "text/plain"
    assert File.of("photo.png", "", WORKBOOK).media_type == "application/octet-stream"
    assert File.of("a\u202egnp.exe", "", WORKBOOK).name == "a u202egnp.exe"


def test_a_log_with_colours_is_text():
    log = "\x1b[32mPASSED\x1b[0m test_refund\n" * 20
    assert File.of("tests.log", "", log.encode()).text == log


def test_a_provider_that_takes_no_pdfs_gets_the_text_and_the_user_is_told(direct):
    chat = send(direct, upload("invoice.pdf", PDF), text="")
    assert "Total 640.00" in first_message(direct)
    assert (chat["title"], chat["notices"]) == ("invoice.pdf", ["gpt-4.1 gets only the text of “invoice.pdf”."])


@pytest.mark.parametrize(
    ("name", "data", "why"),
    [("photo.png", PNG, "read images"), ("scan.pdf", pdf(), "scanned PDFs"), ("a.zip", WORKBOOK, "code interpreter")],
    ids=["image", "scan", "data"],
)
def test_what_the_model_cannot_read_is_refused_and_stays_a_draft(direct, name, data, why):
    Provider.objects.update(images=False)
    assert why in send(direct, upload(name, data))
    assert (Attachment.objects.drafts().count(), direct.provider.requests) == (1, [])


def test_a_data_file_goes_to_code_interpreter(direct):
    Provider.objects.update(code_interpreter=True, files=True)
    send(direct, upload("sales.zip", WORKBOOK), options={"code_interpreter": True})
    assert "sales.zip" in first_message(direct)
    assert len(direct.provider.requests[-1]["tools"][-1]["container"]["file_ids"]) == 1


def test_moving_to_a_model_that_reads_no_images_says_so(direct):
    chat = send(direct, upload("photo.png", PNG))
    other = {"base_url": direct.provider.base_url, "api_key": direct.provider.api_key, "models": ["gpt-5"]}
    direct.declare(providers=[{"name": "blind", "kind": "compatible", "images": False, **other}])
    direct.support.request("PATCH", f"conversations/{chat['id']}", {"model": "blind/gpt-5"})
    assert direct.support.say(chat, "And now?")["notices"] == ["gpt-5 gets only the name of “photo.png”."]
    assert b64(PNG) not in direct.told()


@pytest.mark.parametrize(("words", "is_kept"), [("Invalid image data.", False), ("Model not provisioned", True)])
def test_an_image_that_the_provider_refuses_does_not_spoil_the_chat(direct, words, is_kept):
    direct.provider.fail_next(400, {"error": {"message": words}})
    chat = direct.support.retry(send(direct, upload("photo.png", PNG)))
    assert (answer(chat), b64(PNG) in direct.told(), not chat["notices"]) == ("Done.", is_kept, is_kept)


def test_long_text_is_visibly_shortened_for_the_model_and_kept_whole(direct):
    chat = send(direct, upload("log.txt", b"line\n" * 30_000))
    assert first_message(direct).count("line\n") == 20_000 and "The rest was left out" in first_message(direct)
    assert "Shortened" in direct.browser("support").get(f"/chats/{chat['id']}/").text
    assert len(Attachment.objects.get().read()) == 150_000


def test_a_bad_file_is_refused_with_its_name_and_the_cause(direct):
    bad = {
        "“empty.txt” is empty": b"",
        "“big.txt” is larger than the limit of 20 MB": bytes(attachments.LARGEST + 1),
        "“locked.pdf” cannot be read: it needs a password": pdf("Hidden", password="open"),
        "“cut.pdf” cannot be read: it is damaged": PDF[:100],
    }
    for why, data in bad.items():
        reply = post(why[1:].partition("”")[0], data)
        assert (reply.status_code, reply.json()["detail"]) == (422, f"{why}.")
    assert not Attachment.objects.exists()


def test_each_person_has_a_quota_in_which_each_sent_file_counts_once(direct, settings):
    settings.FILES_QUOTA_MB = 1
    half = PNG.ljust(500_000, b"\0")
    chat = send(direct, upload("first.png", half))
    assert direct.support.post(f"turns/{chat['turns'][0]['id']}/edit", text="Look again").status_code == 202
    direct.support.wait(chat)
    upload("unsent.png", half)
    assert send(direct, upload("second.png", half))["error"] is None
    refused = post("third.txt", b"a")
    assert (refused.status_code, "more than your 1 MB" in refused.json()["detail"]) == (422, True)
    assert not Attachment.objects.filter(name="third.txt").exists()

    upload("other.png", half, "finance-1")
    assert direct.support.request("DELETE", f"conversations/{chat['id']}", None).status_code == 204
    upload("third.png", half)


def test_a_message_takes_only_its_senders_unsent_files_and_only_so_many(direct, monkeypatch):
    assert "no longer there" in send(direct, upload("theirs.txt", b"Theirs", "outsider"))
    send(direct, sent := upload("once.txt", b"Once"))
    assert "already sent" in send(direct, sent)
    assert direct.support.request("DELETE", f"attachments/{sent}", None).status_code == 404
    assert "at most 20 files, not 21" in send(direct, *(upload("a.txt", b"A") for _ in range(21)))
    monkeypatch.setattr(attachments, "MOST_VISUAL_BYTES", len(PNG))
    assert "MB in all" in send(direct, upload("a.png", PNG), upload("b.png", PNG))


def test_a_reviewer_learns_the_names_of_a_messages_files_but_cannot_open_them(direct):
    direct.provider.script(Use(refund), Say("Done."))
    chat = send(direct, file := upload("receipt.png", PNG))
    browser = direct.browser("finance-1")
    assert "receipt.png" in browser.get(f"/calls/{chat['calls'][0]['id']}/").text
    assert browser.get(f"/attachments/{file}/").status_code == 404


def test_files_leave_the_disk_with_their_chat_when_removed_and_when_never_sent(direct, clock, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    sent, removed, _ = (upload("photo.png", PNG) for _ in range(3))
    chat = send(direct, sent)
    left = []
    for step in (
        lambda: direct.support.request("DELETE", f"attachments/{removed}", None),
        lambda: (clock.shift(timedelta(days=8)), direct.sweep()),
        lambda: direct.support.request("DELETE", f"conversations/{chat['id']}", None),
    ):
        step()
        left.append(len(list(tmp_path.glob("*/*"))))
    assert left == [2, 1, 0]
