from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.lib import markdown, maths
from chatapp.lib.markdown_stream import MarkdownStream

BLOCKS = ["\n", "\n\n", "\r\n", "\r", "- ", "1. ", "2", "# ", "> ", "```", "```py\n", "~~~", "    ", "  ", "---", "="]
INLINE = ["word", " ", "**", "*", "`", "|a|b|\n", "|-|-:|\n", "[a](https://a.example)", "\\", "$1", "$x$"]
HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    '<a hx-post="/x">',
    "![a](https://a.example/x.png)",
    "![a][r]",
    "\n\n[r]: https://a.example/x.png\n",
    "[a](javascript:alert(1))",
    "[a](JaVa&#9;script:x)",
    "![a](data:image/png;base64,AAAA)",
    '[a](x "\\" onclick=\\"y")',
    "```html\n",
    "$\\text{<a href=//a.example hx-get=/x><button>}$",
    "\\(\\href{javascript:x}{a} \\style{color:red}{b} \\class{card}{c}\\)",
    '```"><svg>\n',
]
ATTRIBUTES = {
    "href",
    "title",
    "target",
    "rel",
    "class",
    "start",
    "dir",
    "tabindex",
    "type",
    "aria-label",
    "data-language",
}
TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul"


def texts(pieces):
    return st.lists(st.sampled_from(pieces), min_size=4, max_size=25).map("".join)


def frames(text, size):
    stream = MarkdownStream()
    return stream, [stream.feed(text[start : start + size]) for start in range(0, len(text), size)]


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in f"{TAGS} div button {maths.TAGS}".split()
        assert set(dict(attributes)) <= (set(maths.ATTRIBUTES.split()) if tag[0] == "m" else ATTRIBUTES)
        assert urlsplit(dict(attributes).get("href", "")).scheme in ("", "http", "https", "mailto")


@given(texts(BLOCKS + INLINE + HOSTILE * 2), st.integers(5, 40))
def test_nothing_can_run_or_fetch_in_the_answer_or_any_frame(text, size):
    for html in [markdown.render(text), *(frame.closed + frame.open for frame in frames(text, size)[1])]:
        Inert().feed(html)


@settings(max_examples=300)
@given(texts(BLOCKS + INLINE), st.integers(1, 9))
def test_any_chunking_ends_in_the_same_html_and_finished_blocks_are_final(text, size):
    # Two more paragraphs close every block before them, except a code fence that is still open.
    text += "\n\nend\n\nend\n"
    stream, sent = frames(text, size)
    closed = "".join(frame.closed for frame in sent)
    assert closed == stream.whole().closed
    assert markdown.render(text).startswith(closed)
    at_once = MarkdownStream().feed(text)
    assert closed + sent[-1].open == at_once.closed + at_once.open


@pytest.mark.parametrize("text", ["![Chart](https://a.example/x.png)", "![Chart][r]\n\n[r]: https://a.example/x.png"])
def test_an_image_becomes_a_link(text):
    assert 'href="https://a.example/x.png"' in markdown.render(text)
    assert ">Image: Chart</a>" in markdown.render(text)


def test_dollar_signs_are_text():
    assert markdown.render("Refund **$1.50** now and $4 later") == (
        "<p>Refund <strong>$1.50</strong> now and $4 later</p>\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        "From $5 to $10",
        "It is $5-$10, or US$7 and CA$9",
        "Pay $5 or 6$ today",
        "Set $HOME/$USER and $PATH:$PWD",
        "Rated $$ or $$$, not $",
        "$$ is cheap and $$ is not",
        "| a | b |\n|-|-|\n| $5 | $6 |",
        "Use `$x$` or `\\(x\\)`",
        "As in \\[1\\] and \\$x\\$",
    ],
)
def test_prices_and_variables_are_no_formulas(text):
    assert "<math" not in markdown.render(text)


@pytest.mark.parametrize(
    ("text", "display"),
    [
        ("So $x^2$.", "inline"),
        ("即$x^2$是", "inline"),
        ("It costs $5, so \\( x^2 \\)", "inline"),
        ("So $$x^2$$ it is", "block"),
        ("So:\n\\[\nx^2\n=\n- 1\n\\]\nDone", "block"),
        ("1. So:\n   $$\n   x^2\n   + 1\n   $$", "block"),
    ],
)
def test_formulas_become_mathml(text, display):
    assert f'<math display="{display}"><mrow><msup><mi>x</mi><mn>2</mn></msup>' in markdown.render(text)


@pytest.mark.parametrize("tex", ["x^1^2", "\\def\\a{\\a\\a}\\a", "{" * 990 + "x" + "}" * 990])
def test_a_formula_that_cannot_be_set_shows_its_source(tex):
    assert markdown.render(f"\\({tex}\\)") == f"<p><code>{tex}</code></p>\n"


def test_markup_in_a_formula_is_text():
    assert "<mtext>&lt;hr&gt;</mtext>" in markdown.render("\\(\\text{<hr>}\\)")


@pytest.mark.parametrize(
    "text",
    [
        "Hi **bold** and `code` here",
        "Run:\n\n```py\nx = 1\n```\n\nDone",
        "Stock:\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n\nDone",
        "So \\(x^2\\) and\n\\[\n\\frac{a}{b}\n\\]\nDone",
    ],
)
def test_no_marker_flashes_by(text):
    assert [frame.open for frame in frames(text, 1)[1] if set("*`|\\^") & set(frame.open)] == []


def test_a_long_block_is_not_rendered_again_for_every_chunk_and_loses_nothing():
    _, sent = frames("word " * 20_000, 50)
    last = max(number for number, frame in enumerate(sent) if frame.open is not None)
    assert sum(frame.open is not None for frame in sent) < len(sent) / 10
    assert (sent[last].open + "".join(frame.plain for frame in sent[last:])).count("word") == 20_000
