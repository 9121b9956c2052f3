import random
import unicodedata
from itertools import combinations
from urllib.parse import quote

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.chats.history import fulltext, indexing, search, words
from chatapp.chats.history.models import Passage
from chatapp.chats.models import Conversation, Turn
from chatapp.web.presenters import screens
from tests.fakes.provider import Say
from tests.work import work


def found(person, query):
    return person.get(f"conversations?q={quote(query)}")["items"]


def titles(person, query):
    return [chat["title"] for chat in found(person, query)]


def add_chats(username, count, text):
    owner = User.objects.get(username=username)
    chats = Conversation.objects.bulk_create(Conversation(owner=owner, unindexed_at=None) for _ in range(count))
    terms = fulltext.stored(owner.pk, [text])
    Passage.objects.bulk_create(Passage(conversation=chat, position=0, text=text, terms=terms) for chat in chats)


def test_accents_and_scripts_without_spaces_are_found_as_people_type_them(direct):
    said = {
        "French": "Une cre\u0300me brûlée à Łódź, Straße 5, for $12 🎉",
        "Chinese": "客户要求退款，订单１０４２已经发货。iPhone很贵",
        "Others": "ΟΔΟΣ Ёлка 서울에서 مَكْتَبَة हिन्दी データベース",
    }
    for title, text in said.items():
        direct.provider.script(Say(text))
        direct.support.ask(title)
    queries = {
        "French": ["CREME brulee", "crème", "bru\u0302l", "lodz", "strasse", "🎉", "$", "french creme", '"creme"'],
        "Chinese": ["退款", "款", "货", "要求退款", "订单 1042", "iphone", "很贵"],
        "Others": ["οδός", "елка", "서울", "مكتبة", "हिन्दी", "ベース"],
    }
    for title, each in queries.items():
        assert {query: titles(direct.support, query) for query in each} == {query: [title] for query in each}
    for query in ("退货", "rulee", "creme 退款", "c", "'\\ & | ! :* (", "NEAR(a b)", "x" * 200):
        assert titles(direct.support, query) == [], query
    assert titles(direct.outsider, "creme") == []


def test_a_snippet_marks_the_words_deep_in_a_long_chat_and_stays_text(direct):
    filler = "Ærø lorem ipsum " * 4000
    direct.provider.script(Say(chunks=[filler, "the **Café** <img src=x> closed ", filler]))
    direct.support.ask("Long")
    [hit] = found(direct.support, "cafe")
    assert "the Café <img src=x> closed" in hit["snippet"] and len(hit["snippet"]) < 160
    assert "the <mark>Café</mark> &lt;img src=x&gt;" in direct.browser("support").get("/chats/find/?q=cafe").text


def test_words_count_from_any_passage_of_one_chat_and_a_reader_finds_only_what_is_shared(direct, monkeypatch):
    monkeypatch.setattr(indexing, "PASSAGE", 300)
    chance, words_used = random.Random(7), ["walnut", "quince", "medlar", "退款"]
    said, shared = {f"Chat{number}": chance.sample(words_used, 1 + number % 3) for number in range(8)}, set()
    for title, some in said.items():
        direct.provider.script(Say((" shelf " * 100).join(some)))
        chat = direct.support.ask(title, servers=[])
        if chance.random() < 0.6:
            direct.support.post(f"conversations/{chat['id']}/shares", user="outsider")
            shared.add(title)
    direct.sweep()
    for sought in [each for size in (1, 2, 3) for each in combinations(words_used, size)]:
        query, right = " ".join(sought), {title for title, some in said.items() if set(sought) <= set(some)}
        assert set(titles(direct.support, query)) == right
        assert {chat["title"] for chat in direct.outsider.get(f"shared?q={quote(query)}")["items"]} == right & shared
        assert direct.finance.get(f"shared?q={quote(query)}")["items"] == []


def test_a_shared_chat_opens_on_the_page_with_the_match(direct, monkeypatch):
    monkeypatch.setattr(screens, "TURNS_ON_A_SHARED_PAGE", 1)
    chat = direct.support.say(direct.support.say(direct.support.ask("Quince"), "Quince jam"), "Jam")
    direct.support.post(f"conversations/{chat['id']}/shares", user="outsider")
    page = direct.browser("outsider").get(f"/chats/{chat['id']}/?q=jam+quince", follow=True).text
    assert "Page 2 of 3" in page and '["Quince", "jam"]' in page


def test_a_snippet_has_the_words_of_an_answer_and_none_of_its_markdown(direct):
    answer = "## Plan\n> *One* ~~two~~\nthree\n\n- [docs](https://example.com/a)\n\n```python\nx = 2 ** n\n```\n"
    direct.provider.script(Say(chunks=[answer, "\n| a | b |\n|---|--:|\n| `c` | d\\_e |"]))
    direct.support.ask("Go")
    [hit] = found(direct.support, "plan")
    assert hit["snippet"] == "Go Plan One two three docs x = 2 ** n a b c d_e"


def test_search_follows_renaming_the_branch_in_view_and_deleting(direct):
    chat = direct.support.say(direct.support.ask("Alpha"), "Bravo")
    path = f"conversations/{chat['id']}"
    direct.sweep()
    assert Passage.objects.get().text == "Alpha\nAlpha Done. Bravo Done."
    Conversation.objects.update(head=Turn.objects.get(text="Alpha"))
    direct.support.request("PATCH", path, {"title": "Charlie", "archived": True})
    assert [titles(direct.support, word) for word in ("alpha", "bravo", "charlie")] == [["Charlie"], [], ["Charlie"]]
    direct.support.request("DELETE", path, None)
    assert fulltext.matches(User.objects.get(username="support").pk, words.sought_by("alpha"), 9) == []


def test_the_index_comes_back_from_rows(direct):
    direct.support.ask("Alpha")
    direct.sweep()
    with connection.cursor() as cursor:
        cursor.execute(f"DROP {'TABLE' if connection.vendor == 'sqlite' else 'INDEX'} history_index")
    fulltext.install()
    assert titles(direct.support, "alpha") == ["Alpha"]
    Passage.objects.all().delete()
    assert indexing.rebuild() == 1
    assert titles(direct.support, "alpha") == ["Alpha"]


@pytest.mark.slow
def test_a_search_does_no_more_work_with_ten_times_the_chats_or_other_peoples(direct, monkeypatch):
    monkeypatch.setattr(search, "MOST_MATCHES", 20)
    browser = direct.browser("support")

    def searching():
        if connection.vendor == "postgresql":
            connection.cursor().execute("ANALYZE history_passage")
        return sum(work(lambda: browser.get("/chats/find/?q=parcel"), ["history_passage"]).values())

    add_chats("support", 30, "parcel")
    before = searching()
    add_chats("support", 270, "parcel" if connection.vendor == "sqlite" else "letter")  # PostgreSQL reads each match
    add_chats("outsider", 10_000, "parcel")
    assert 0 < searching() < before * 1.5


@given(st.text(st.characters(codec="ascii")))
def test_ascii_has_the_same_terms_by_its_short_cut(text):
    assert [*words.terms_in(text), "ж"] == words.terms_in(f"{text} ж")


@given(st.text(max_size=30), st.text(max_size=10))
def test_whatever_is_written_is_found_and_marked(text, before):
    text = unicodedata.normalize("NFC", f"{before} {text}")
    held = words.terms_in(text)
    sought = words.sought_by(text)
    assert all(
        any(each == term.text or (term.is_prefix and each.startswith(term.text)) for each in held) for term in sought
    )
    assert not any(set(term) & set(" '\"\\") for term in held)
    if sought:
        spans = words.find(sought, text, most=50)
        assert spans and all(0 <= start < end <= len(text) for start, end in spans)
