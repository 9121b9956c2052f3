"""Markdown as models really write it, where CommonMark alone would show it wrongly."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.chats.history.transcripts import _inert
from chatapp.lib import markdown
from chatapp.lib.markdown.stream import MarkdownStream, draw
from tests.lib.test_markdown import page, texts


def links(text):
    return re.findall(r'<a href="([^"]*)"', markdown.render(text))


def cells(*rows):
    table = "\n".join([rows[0], "|---|---|", *rows[1:]])
    return re.findall(r"<t[hd]>(.*?)</t[hd]>", markdown.render(table), re.DOTALL)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**注意：**退款", "<strong>注意：</strong>退款"),
        ("これは**「重要」**です", "これは<strong>「重要」</strong>です"),
        ('**"환불"**은', '<strong>"환불"</strong>은'),
        ("退款**$5**元，*快。*OK", "退款<strong>$5</strong>元，<em>快。</em>OK"),
        ("~~已取消。~~改为", "<s>已取消。</s>改为"),
        ("五 * 三 * 二", "五 * 三 * 二"),
        ("文件_名_称", "文件_名_称"),
    ],
)
def test_emphasis_needs_no_spaces_in_scripts_that_have_none(text, html):
    assert markdown.render(text) == f"<p>{html}</p>\n"


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("See https://a.example/orders?id=1.", "https://a.example/orders?id=1"),
        ("(http://localhost:8000/a_b_c)", "http://localhost:8000/a_b_c"),
        ("**https://a.example/x**", "https://a.example/x"),
        ("https://a.example/wiki/A_(b), then", "https://a.example/wiki/A_(b)"),
        ("见https://a.example/x，然后", "https://a.example/x"),
        ("At www.example.com/help.", "https://www.example.com/help"),
        ("www.a.example:8080/a,b?q=ü", "https://www.a.example:8080/a,b?q=%C3%BC"),
        ("Write to desk@example.com.", "mailto:desk@example.com"),
        ("[https://a.example](https://b.example)", "https://b.example"),
    ],
)
def test_a_bare_address_is_a_link(text, address):
    assert links(text) == [address]
    assert markdown.as_text(text).count("://") == text.partition("](")[0].count("://")


@pytest.mark.parametrize(
    "text", ["README.md and setup.py", "`https://a.example`", "ftp://a.example", "a //b.com comment", "htmx@4.0.1"]
)
def test_what_only_looks_like_an_address_is_no_link(text):
    assert "<a" not in markdown.render(text)


def test_a_link_shows_its_address_as_it_was_written():
    """Decoded, this host would pass for a well-known one, and the path would turn the text around."""
    address = "https://xn--80ak6aa92e.com/%E2%80%AEa%20b"
    assert markdown.as_text(f"{address} <{address}>") == f"{address} {address}"


@pytest.mark.parametrize("tag", ["<br>", "<br/>", "<BR />"])
def test_a_cell_can_have_two_lines(tag):
    assert cells("| a | b |", f"| paid{tag}**shipped** | <b>x</b> `{tag}` |")[2:] == [
        "paid<br>\n<strong>shipped</strong>",
        f"&lt;b&gt;x&lt;/b&gt; <code>&lt;{tag[1:-1]}&gt;</code>",
    ]


def test_the_tag_is_text_outside_a_table():
    assert markdown.render("Write <br> there") == "<p>Write &lt;br&gt; there</p>\n"


def test_a_table_with_two_line_cells_is_exported_as_a_table():
    table = "| a |\n|---|\n| paid<br>shipped |"
    assert _inert(table) == table
    assert _inert(table.replace("<br>", "<br onclick=x>")).startswith("```")


def test_a_task_has_a_box_that_cannot_be_changed():
    boxes = re.findall(r"<input([^>]*)>(\w+)", markdown.render("- [x] paid\n- [ ] shipped\n- plain"))
    assert [("checked" in box, "disabled" in box, word) for box, word in boxes] == [
        (True, True, "paid"),
        (False, True, "shipped"),
    ]


@pytest.mark.parametrize("formula", ["$|a - b|$", "$\\|a - b\\|$", "\\(|a - b|\\)", "$P(a|b)$"])
def test_a_formula_keeps_its_bars_in_any_cell(formula):
    found = cells(f"| {formula} | Meaning |", f"| {formula} | distance |")
    assert [cell.startswith("<math") for cell in found[::2]] == [True, True]
    assert found[1::2] == ["Meaning", "distance"]


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        ("| `ls | wc` | count |", ["<code>ls | wc</code>", "count"]),
        ("| `a \\| b` `c || d` | or |", ["<code>a | b</code> <code>c || d</code>", "or"]),
        ("| state | paid | shipped |", ["state", "paid | shipped"]),
        ("| $$ | $$ |", ["$$", "$$"]),
        ("| $5 | $6 | |", ["$5", "$6"]),
    ],
)
def test_a_row_with_too_many_bars_loses_nothing(row, shown):
    assert cells("| a | b |", row)[2:] == shown


@given(st.lists(texts(["|", "|", " ", "`", "\\|", "$", "x", "x"]), max_size=4), st.sampled_from(["", "> "]))
def test_no_row_loses_text(rows, prefix):
    text = "\n".join(prefix + line for line in ["|a|b|", "|-|-|", *(f"|{row}" for row in rows)])
    assert markdown.as_text(text).count("x") == text.count("x")


@given(
    texts(["https://a.example", "www.example.com", "desk@example.com", "/x", " and", " ", ".", "**", "注", "："]),
    st.integers(1, 5),
)
def test_words_that_stream_after_an_address_stay_outside_its_link(text, size):
    stream, sent = MarkdownStream(), []
    for start in range(0, len(text), size):
        sent.append(stream.feed(text[start : start + size]))
        if sent[-1].inline:
            assert page(sent) == stream.whole().closed + draw(stream.open).open
