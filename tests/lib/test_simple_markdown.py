"""comrak's HTML is used without cleaning, so it must be exactly what our own parser and cleaner would give."""

from random import Random

import pytest

from chatapp.lib import markdown
from chatapp.lib.markdown import simple

WORDS = ["a", "word", "é", "ж", "1", "10.", " ", " ", " ", "  ", "\n", "\n", "\n\n", "\n   "]
MARKS = ["\n- ", "\n* ", "\n1. ", "\n2) ", "\n  - ", "\n> ", "\n## ", "**", "**", "*", "_", "`", "`", "---", "==="]
SIGNS = [*".,()\"'“”—-+#!:^=>{…/", "<b>", "&amp;", "[a](b)", "www.a.de", "a@b.de", "|", "$x$", "~~", "\\", "漢", "\t"]


def ours(text, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(simple, "LONGEST", -1)
        return markdown.render_part(text, markdown.Budget()), " ".join(markdown.as_text(text).split())


def test_it_agrees_with_our_own_parser(monkeypatch):
    random, compared = Random(0), 0
    for _ in range(6000):
        text = "".join(random.choices(WORDS * 4 + MARKS * 2 + SIGNS, k=random.randint(1, 16)))
        if (html := simple.to_html(text)) is None:
            continue
        assert (html, simple.to_text(text)) == ours(text, monkeypatch), text
        compared += 1
    assert compared > 1000


@pytest.mark.parametrize(
    "text", ["Plain, with **bold** and `code`.", "## Steps\n\n1. One\n   - Nested\n2. Two", "Größe – “klein”"]
)
def test_it_takes_what_models_mostly_write(text):
    assert simple.to_html(text)


@pytest.mark.parametrize("text", ["- " * 40 + "deep", "*a " * 40 + "b* " * 40, "    code", "a" * (simple.LONGEST + 1)])
def test_it_leaves_what_is_deep_long_or_code(text):
    assert simple.to_html(text) is None
