"""What people read can be translated."""

import re
import struct
from html.parser import HTMLParser
from pathlib import Path

import pytest
from django.conf import settings as site
from django.template.base import Lexer, TokenType
from django.template.loader import render_to_string
from django.urls import reverse

LABELLING = {"alt", "aria-description", "aria-label", "hx-confirm", "label", "placeholder", "title"}
SAME_EVERYWHERE = re.compile(r"Sayso|POST|JSON Lines|JSON|CSV|https://\S+|\S*=\S*")  # names, an address, a query
CATALOGUE = {
    "": "Content-Type: text/plain; charset=UTF-8\nPlural-Forms: nplurals=2; plural=n != 1;\n",
    "Add a server": "Server hinzufügen",
    "Sign in to %(server)s": "Bei %(server)s anmelden",
    "A short name, such as docs. Cards and rules show it.": "Ein kurzer Name.",
    "Nothing here": "Hier ist nichts",
    "Copied": "Kopiert",
}


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.texts, self.is_code = [], False

    def handle_starttag(self, tag, attrs):
        self.is_code = tag in ("code", "kbd")
        self.texts += [value or "" for name, value in attrs if name in LABELLING]

    def handle_endtag(self, tag):
        self.is_code = False

    def handle_data(self, data):
        if not self.is_code:
            self.texts.append(data)


def unmarked(source):
    source = re.sub(r"{% (blocktranslate|comment)\b.*?{% end\1 %}", "", source, flags=re.DOTALL)
    source = re.sub(r"{% block width %}.*?{% endblock %}", "", source)  # a class name
    reader = Reader()
    reader.feed(
        "".join(each.contents if each.token_type == TokenType.TEXT else " " for each in Lexer(source).tokenize())
    )
    reader.close()
    return [text.strip() for text in reader.texts if re.search("[A-Za-z]{2}", SAME_EVERYWHERE.sub("", text))]


def test_every_template_marks_its_text():
    folder = site.TEMPLATES[0]["DIRS"][0]
    found = {str(path.relative_to(folder)): unmarked(path.read_text()) for path in folder.rglob("*.html")}
    assert len(found) > 100
    assert {name: texts for name, texts in found.items() if texts} == {}


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        ('<p>{% translate "Hello" %} again</p>', ["again"]),
        ('<a title="{% translate "Edit" %}" aria-label="Edit {{ name }}"><code>sayso apply</code></a>', ["Edit"]),
        ("{% if a %}{% blocktranslate %}Yes{% endblocktranslate %}{% else %}No{% endif %}", ["No"]),
    ],
)
def test_unmarked_text_is_found(source, texts):
    assert unmarked(source) == texts


def write_catalogue(path: Path, messages):
    """A .mo file, as msgfmt would make it."""
    strings = [text.encode() for column in zip(*sorted(messages.items()), strict=True) for text in column]
    count, table, offset = len(messages), b"", 28 + 8 * len(strings)
    for text in strings:
        table += struct.pack("<2I", len(text), offset)
        offset += len(text) + 1
    path.parent.mkdir(parents=True)
    path.write_bytes(
        struct.pack("<7I", 0x950412DE, 0, count, 28, 28 + 8 * count, 0, 0) + table + b"\0".join(strings) + b"\0"
    )


@pytest.fixture
def member(client, django_user_model):
    client.force_login(django_user_model.objects.create_user("support"))
    return client


def test_a_catalogue_takes_effect(member, settings, tmp_path):
    write_catalogue(tmp_path / "de/LC_MESSAGES/django.mo", CATALOGUE)
    settings.LOCALE_PATHS, settings.LANGUAGE_CODE = [tmp_path], "de"

    page = member.get(reverse("new_server")).text
    assert '<html lang="de"' in page
    assert "<title>Server hinzufügen" in page
    assert "Ein kurzer Name." in page
    assert 'data-copied="Kopiert"' in page
    assert "Save and connect" in page  # what the catalogue lacks stays English
    assert "Hier ist nichts" in member.get("/no-such-page/").text

    page = render_to_string(
        "servers/token.html", {"server": {"pk": 1, "label": "<b>"}}, member.get(reverse("servers")).wsgi_request
    )
    assert "<title>Bei &lt;b&gt; anmelden" in page


def test_a_language_that_is_written_from_the_right_turns_the_page(member, settings):
    settings.LANGUAGE_CODE = "he"
    assert '<html lang="he" dir="rtl"' in member.get(reverse("servers")).text
