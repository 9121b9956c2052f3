import asyncio
import json
import subprocess
import sys

import pytest

from bench.speed import load, tokens
from bench.speed.measures import MEASURES
from bench.speed.page import Page
from bench.speed.targets import TARGETS
from chatapp.lib import markdown
from tests.product import MANAGE


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_every_token_reaches_the_driver_through_sayso_and_the_relay():
    options = ["--tiny", "--json", "--subjects", "sayso", "relay", "--only", "streams_20", "first_token", "approve"]
    options += ["gateway", "totals"]
    command = [sys.executable, "-m", "bench.speed", *options]
    result = json.loads(subprocess.check_output(command, cwd=MANAGE.parent))

    for measure in ("streams_20", "first_token"):
        assert [result["raw"][measure][name]["delivered"] for name in ("sayso", "relay")] == [1, 1]
    assert len(result["raw"]["approve"]["rounds"]) == result["plan"]["clicks"]
    assert [result["raw"]["gateway"][year]["sayso"]["delivered"] for year in ("2025", "2026")] == [1, 1]
    assert result["targets"].keys() == {
        "cpu_vs_relay_20",
        "approve_vs_bare",
        "totals_busy_vs_empty",
        "past_calls_tried",
    }
    assert result["raw"]["totals"]["past"]["tried"] > result["plan"]["recent_calls"]


def test_the_list_gives_each_measure_with_its_method():
    said = subprocess.check_output([sys.executable, "-m", "bench.speed", "--list"], cwd=MANAGE.parent, text=True)
    for name, measure in MEASURES.items():
        assert f"\n{name}\n  {measure.__doc__.splitlines()[0]}" in said


@pytest.mark.parametrize(
    ("shape", "tag", "count"), [("prose", "<p>", 4), ("code", "<pre", 1), ("list", "<ul", 1), ("table", "<table", 1)]
)
def test_a_shape_is_what_it_is_called_and_its_tokens_are_counted_once(shape, tag, count):
    pieces = zip(range(240), tokens.markup(shape), tokens.stamped(), strict=False)
    html = markdown.render("".join(markup + token for _, markup, token in pieces))
    page = Page()
    page.note(html.encode())
    page.note(html.encode())

    assert html.count(tag) == count
    assert load.delivery([page], 240)["delivered"] == 1
    assert load.delivery([page, Page()], 240)["delivered"] == 0.5


def test_an_answer_that_never_ends_is_given_up():
    class Silent(Page):
        async def send(self, prompt):
            pass

    assert not asyncio.run(load.ask_all([Silent()], tokens.prompt(1), patience=0.01))


@pytest.mark.parametrize(("delivered", "met"), [(1, True), (0.999, False)])
def test_one_round_that_lost_a_token_misses_the_target(delivered, met):
    rounds = [{"delivered": share, "cpu_ms_per_1000_tokens": 100} for share in (1, delivered, 1)]
    raw = {"streams_20": {"sayso": load.medians(rounds), "chainlit": {"cpu_ms_per_1000_tokens": 1000}}}

    (verdict,) = filter(None, (target.judge(raw) for target in TARGETS))
    assert (verdict["value"], verdict["met"]) == (0.1, met)
