"""A long answer is drawn once."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from chatapp.chats.history.models import Rendering
from chatapp.lib import locks, markdown
from chatapp.lib.markdown import highlighting
from tests.fakes.provider import Say

LONG = "A [link](https://example.com) and <b>no tag</b>.\n\n" * 60


@pytest.fixture
def drawn(monkeypatch):
    texts, render_part = [], markdown.render_part

    def note(text, *rest, **named):
        texts.append(text)
        return render_part(text, *rest, **named)

    monkeypatch.setattr(markdown, "render_part", note)
    return texts


@pytest.fixture
def load(direct):
    direct.provider.script(Say(chunks=[LONG]))
    chat, browser = direct.support.ask("Hello"), direct.browser("support")

    def load():
        page = browser.get(f"/chats/{chat['id']}/").text
        assert page.count('<a href="https://example.com"') == page.count("<p>A <a") == 60
        assert "<b>" not in page
        direct.settle()

    load.chat = chat
    return load


def test_it_is_drawn_once_and_goes_with_its_chat(direct, load, drawn):
    load()
    load()
    assert drawn == [LONG]
    assert direct.support.request("DELETE", f"conversations/{load.chat['id']}", None).status_code == 204
    assert not Rendering.objects.exists()


def test_what_another_renderer_made_is_replaced(load, drawn):
    load()
    Rendering.objects.update(renderer="earlier", html="<b>")
    load()
    load()
    assert (drawn, Rendering.objects.count()) == ([LONG, LONG], 1)


@pytest.mark.database
def test_a_reader_does_not_wait_for_a_writer(direct, load):
    browser = direct.browser("support")

    def read():
        try:
            return browser.get(f"/chats/{load.chat['id']}/").status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as reader, locks.policy():
        assert reader.submit(read).result(20) == 200
        assert not Rendering.objects.exists()
    direct.settle()
    assert Rendering.objects.count() == 1


def test_code_that_lost_its_colours_by_accident_gets_them_next_time(direct, monkeypatch):
    direct.provider.script(Say(chunks=[f"{LONG}```python\nimport this\n```"]))
    page, browser = f"/chats/{direct.support.ask('Hello')['id']}/", direct.browser("support")
    with monkeypatch.context() as patch:
        patch.setattr(highlighting._child, "ask", lambda *_: None)
        assert '<span class="kn">' not in browser.get(page).text
        direct.settle()
    assert '<span class="kn">' in browser.get(page).text
