"""No text costs more to show, index or export than its size warrants, and usual text keeps its form."""

import html
import json
import re

import pytest
from hypothesis import given

from chatapp.chats.history.transcripts import _inert
from chatapp.lib import markdown, pretty
from chatapp.lib.markdown import highlighting
from chatapp.lib.markdown.stream import MarkdownStream, draw
from tests.capped import problem_of
from tests.lib.test_markdown import BLOCKS, INLINE, page, texts

RAGGED = "|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "x\n" * 300 + "\n"
SLOW = "```js\n" + '"\\' * 9900 + "\n```\n"
DOUBLING = "\\sideset{a}{b}{" * 40 + "x" + "}" * 40
COSTLY = {
    "ragged tables": RAGGED * 14,
    "one long link used often": f"[r]: https://a.example/{'a' * 50_000}\n\n" + "[r] " * 12_500,
    "one long title used often": f"[r]: https://a.example '{'a' * 50_000}'\n\n" + "[r] " * 10_000,
    "a formula that doubles": f"\\({DOUBLING}\\) and \\(\\hbox{{${DOUBLING}$}}\\)",
    "a run of stars": "*" * 999_000 + "a",
    "many near addresses": "www.aaaa.aaaa-" * 7_000,
    "slow code": SLOW * 8,
}


def streamed(text, size):
    """The frames, as the relay makes them."""
    stream, sent = MarkdownStream(), []
    for start in range(0, len(text), size):
        sent.append(stream.feed(text[start : start + size]))
        while stream.is_due:
            sent.append(stream.take(draw(stream.open, stream.budget)))
    return sent


def show_in_every_way(name):
    text = f"{COSTLY[name]}\n\nThe end.\n"
    for shown in (
        markdown.render(text),
        markdown.as_text(text),
        _inert(text),
        page(streamed(text, max(100, len(text) // 1000))),
    ):
        assert ("The end." in shown, len(shown) < 20 * len(text)) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_answer_is_shown_streamed_indexed_and_exported_under_a_cap(name):
    assert problem_of(show_in_every_way, name, seconds=20, megabytes=400) == ""


def test_what_costs_too_much_is_all_there_as_text():
    text = f"<script>&amp;\n\n{RAGGED}"
    assert markdown.render(text) == f'<p class="plain">{html.escape(text)}</p>\n'


@given(
    texts([*BLOCKS, *INLINE, "|a" * 40 + "|\n" + "|-" * 40 + "|\n", "x\n" * 40, f"\n\n[r]: {'a' * 900}\n", "[r]" * 30])
)
def test_html_is_in_step_with_its_text(text):
    assert len(markdown.render(text)) < 3000 + 25 * len(text)


@pytest.mark.parametrize("marker", ["> ", "- "])
@pytest.mark.parametrize("depth", [12, 19, 20, 39, 40, 300])
def test_deep_nesting_loses_no_text(marker, depth):
    assert "the words" in markdown.render(f"{marker * depth}the words")


@pytest.mark.parametrize(
    ("text", "tag", "count"),
    [
        ("|a" * 12 + "|\n" + "|-" * 12 + "|\n" + ("|1" * 12 + "|\n") * 300, "td", 3600),
        ("|a" * 8 + "|\n" + "|-" * 8 + "|\n" + "| Total |\n" * 30, "td", 240),
        (f"[r]: https://a.example/{'a' * 200}\n\n" + "As it says [r]. " * 100, "a", 100),
        ("- a\n" * 1000, "li", 1000),
        ("desk@example.com\n" * 500, "a", 500),
        ("$x$ $a+b$ " * 200, "math", 400),
        ("\\(\\sideset{_a^b}{_c^d}\\sum\\)", "math", 1),
    ],
    ids=["table", "short rows", "references", "list", "addresses", "formulas", "sideset"],
)
def test_dense_text_keeps_its_form(text, tag, count):
    assert len(re.findall(rf"<{tag}[ >]", markdown.render(text))) == count


def test_a_heavy_block_is_not_drawn_again_for_each_frame():
    text = "|a" * 20 + "|\n" + "|-" * 20 + "|\n" + ("|" * 21 + "\n") * 170
    sent = streamed(text, 22)
    assert (len(sent) > 170, sum(frame.open is not None for frame in sent) < 80) == (True, True)


def test_code_has_colours_also_after_slow_code_and_after_their_process_was_lost():
    assert "<span class" not in markdown.render(SLOW)
    assert '<span class="k">def</span>' in markdown.render("```Python\ndef first(): ...\n```")
    process, _ = highlighting._child._running
    process.kill()
    process.wait()
    assert '<span class="k">def</span>' in markdown.render("```py\ndef second(): ...\n```")


def test_deep_json_stays_on_one_line():
    deep = json.loads("[" * 100 + "1," * 1000 + "1" + "]" * 100)
    assert (pretty.dumps(deep), pretty.dumps({"é": [1]})) == (json.dumps(deep), '{\n  "é": [\n    1\n  ]\n}')
