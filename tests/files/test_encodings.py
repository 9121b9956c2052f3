"""Text that is not UTF-8 is read rightly, or shown as a guess that the person can correct."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.accounts.tokens import create_token
from chatapp.chats.models import Attachment
from chatapp.lib import encodings
from chatapp.lib.files import File
from tests.engine.test_attachments import first_message, post, send
from tests.samples import PNG

REGIONAL = [
    ("cp1250", "Plzeň;Ústí nad Orlicí;Přerov"),
    ("cp1253", "Αθήνα;καφές"),
    ("cp1255", "ירושלים;קפה"),
    ("cp1256", "القاهرة;قهوة"),
    ("cp1252", "€789.00"),
    ("cp1252", "12 m²"),
    ("cp932", "東京;お茶"),
]
MAC = "Café crème;Zürich"


def table(row):
    return f"item;city;total\n1;{row}\n2;tea;4\n"


def post_as(encoding, name, data):
    headers = {"Authorization": f"Bearer {create_token(User.objects.get(username='support'))}"}
    form = {"file": SimpleUploadedFile(name, data), "encoding": encoding}
    return Client().post("/api/v1/attachments", form, headers=headers)


def test_a_regional_file_is_read_and_the_person_and_the_model_learn_that_it_is_a_guess(direct):
    files = [post("sales.csv", table(row).encode(encoding)).json() for encoding, row in REGIONAL]
    send(direct, *(file["id"] for file in files))
    assert [row for _, row in REGIONAL if table(row) not in first_message(direct)] == []
    assert first_message(direct).count("is a guess") == len(REGIONAL)
    assert [(file["encoding"], file["encoding_is_guess"], file["sample"]) for file in files] == [
        (encoding, True, [f"1;{row}"]) for encoding, row in REGIONAL
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_what_the_bytes_prove_is_no_guess(encoding):
    file = File.of("sales.csv", "", table(MAC).encode(encoding))
    assert (file.text, file.is_guess) == (table(MAC), False)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("1\x01Brno\x01paid\n" * 50, "ascii"),
        ("\x1b[32mok\x1b(B\x1b[m step done\n" * 50, "ascii"),
        ("Loading 10%\b\b\b20%\b\b\b30%\n" * 50, "ascii"),
        ("id,city\n1,Brno\n\x1a", "ascii"),
        ("id,city\n1,Zürich\n\x1a", "cp1252"),
        ("東京都のお茶です\n", "iso2022_jp"),
    ],
    ids=["separators", "colours", "backspaces", "end mark", "regional end mark", "escapes of an encoding"],
)
def test_control_characters_do_not_make_text_binary(text, encoding):
    assert File.of("a.txt", "", text.encode(encoding)).text == text


@pytest.mark.parametrize(
    ("encoding", "charset"),
    [
        ("utf-8-sig", "iso-8859-1"),
        ("utf-8-sig", "windows-1250"),
        ("utf-16", "iso-8859-1"),
        ("utf-16-le", "iso-8859-1"),
        ("utf-16-be", "utf-16"),
        ("cp1252", "iso-8859-1"),
        ("cp1252", "us-ascii"),
        ("utf-8", "us-ascii"),
        ("utf-8", "latin1"),
        ("utf-8", "utf-16"),
    ],
)
def test_a_charset_yields_to_what_the_bytes_show(encoding, charset):
    text = table("€789;“teas”")
    assert File.of("a.csv", f"text/csv; charset={charset}", text.encode(encoding)).text == text


def test_an_encoding_is_given_with_the_upload_or_chosen_afterwards_until_the_file_is_sent(direct):
    named = post_as("windows-1254", "named.csv", table("İstanbul;çağrı").encode("cp1254")).json()
    guessed = post("guessed.csv", table(MAC).encode("mac-roman")).json()

    def choose(encoding, person=direct.support):
        return person.request("PATCH", f"attachments/{guessed['id']}", {"encoding": encoding})

    assert choose("utf-8").json()["detail"].startswith("Line 2 of “guessed.csv” is not in the encoding utf-8.")
    chosen = choose("macintosh").json()
    assert (chosen["encoding"], chosen["encoding_is_guess"], chosen["sample"]) == ("mac-roman", False, [f"1;{MAC}"])
    send(direct, named["id"], guessed["id"])
    told = first_message(direct)
    assert (MAC in told, "İstanbul;çağrı" in told, "guess," in told) == (True, True, False)
    assert choose("cp1252").status_code == 404


def test_a_bad_encoding_is_refused_and_one_for_an_image_is_ignored(direct):
    for name in ("klingon", "base64", "punycode", "a\0b"):
        assert "is not a known encoding" in post_as(name, "a.csv", b"a,b\n").json()["detail"]
    assert not Attachment.objects.exists()
    image = post_as("cp1252", "photo.png", PNG).json()
    refused = direct.support.request("PATCH", f"attachments/{image['id']}", {"encoding": "cp1252"})
    assert (image["media_type"], "is not a text file" in refused.json()["detail"]) == ("image/png", True)


def test_an_encoding_that_an_earlier_release_stored_counts_as_a_guess(db):
    for encoding in ("", "UTF-16", "Windows-1252"):
        Attachment.objects.create(name="a.csv", size=4, characters=4, excerpt="café", encoding=encoding)
    migration = import_module("chatapp.chats.migrations.0004_encoding_guess")
    migration.mark_guesses(SimpleNamespace(get_model=lambda *_: Attachment), SimpleNamespace(connection=connection))
    stored = {file.encoding: (file.encoding_is_guess, file.sample) for file in Attachment.objects.all()}
    assert stored == {"": (False, []), "UTF-16": (False, []), "Windows-1252": (True, ["café"])}


def test_a_sample_shows_different_characters_wherever_they_are():
    text = "plain\n" * 500 + "€1\n€2\n" + "x" * 300 + "m²" + "y" * 300 + "\nPlzeň\nKöln\n"
    assert encodings.sample(text) == ["€1", "…" + "x" * 49 + "m²" + "y" * 49 + "…", "Plzeň"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("aZ ;€²éßřİжαא東", min_size=1, max_size=30), st.sampled_from(list(encodings.CHOICES)))
def test_no_text_is_garbled_in_silence_and_each_choice_reads_its_own(row, encoding):
    data = table(row).encode(encoding, errors="ignore")
    meant, file = data.decode(encoding), File.of("sales.csv", "", data)
    is_also_utf_8 = file.text.encode() == data
    assert file.text == meant or file.is_guess or is_also_utf_8
    assert File.of("sales.csv", "", data, encoding=encoding).text == meant
