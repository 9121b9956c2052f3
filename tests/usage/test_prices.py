"""A budget counts every request, at published prices if an admin set none, or else refuses it."""

from decimal import Decimal

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.notifications.actions import save_preference
from chatapp.notifications.models import Notice
from chatapp.providers.actions import save_model
from chatapp.providers.models import ChatModel, Provider
from chatapp.usage import prices
from chatapp.usage.models import Charge
from tests.cluster import Cluster, cluster
from tests.fakes.provider import Say
from tests.people import answer, declaration, eventually, refund, states
from tests.usage.setting import answer_using, set_model


def limit(team, monthly=10):
    team.declare(budgets=[{"user": "support", "monthly": monthly}])


def test_a_known_model_uses_up_a_budget_at_its_published_prices(direct):
    limit(direct)
    direct.provider.script(answer_using(2_000_000, 1_000_000, cached=1_000_000))
    chat = direct.support.ask("Hello")
    assert Charge.objects.get().cost == Decimal("10.5")
    assert direct.support.post(f"conversations/{chat['id']}/messages", text="More").status_code == 402


@pytest.mark.parametrize(
    ("own", "sent", "cost"),
    [
        ({}, 200_000, "1.125"),
        ({}, 400_000, "4.25"),
        ({"output_price": 1}, 200_000, "1.125"),
        ({"input_price": 1}, 400_000, "0.4"),
        ({"input_price": 1, "output_price": 1, "cache_write_price": 3}, 400_000, "0.6"),
    ],
)
def test_cache_writes_and_long_requests_cost_more_and_an_admins_prices_win(direct, own, sent, cost):
    set_model(name="gpt-5.6", **own)
    reply = answer_using(sent)
    reply.events[0]["response"]["usage"]["input_tokens_details"]["cache_write_tokens"] = 100_000
    direct.provider.script(reply)
    direct.support.ask("Hello")
    assert Charge.objects.get().cost == Decimal(cost)


@pytest.mark.parametrize(
    ("kind", "url", "name", "price"),
    [
        ("openai", "", "gpt-4.1-2025-04-14", 2),
        ("azure", "", "gpt-4.1", 2),
        ("azure", "", "support-deployment", None),
        ("xai", "", "grok-4", 3),
        ("groq", "", "gpt-4.1", None),
        ("openrouter", "", "anthropic/claude-sonnet-4.5", 3),
        ("openrouter", "", "meta-llama/llama-3.3-70b-instruct:free", 0),
        ("openrouter", "", "openrouter/auto", None),
        ("oci", "", "openai.gpt-5.4", None),
        ("compatible", "https://gateway.example.com/v1", "openai/gpt-4.1", 2),
        ("compatible", "https://api.x.ai/v1", "gpt-4.1", None),
        ("compatible", "http://127.0.0.1:8000/v1", "My Model 7B", None),
        *((kind, "", "gpt-4.1", 0) for kind in ("ollama", "lmstudio", "llamacpp", "builtin")),
    ],
)
def test_a_price_is_that_of_whoever_serves_the_model(kind, url, name, price):
    model = ChatModel(provider=Provider(kind=kind, base_url=url), name=name)
    assert prices.prices_of(model).usual.get("input_price") == price
    assert (prices.is_priced(model), prices.is_free(model)) == (price is not None, price == 0)


def test_dollars_are_not_counted_as_another_currency(settings):
    settings.CURRENCY = "¥"
    assert not prices.is_priced(ChatModel(provider=Provider(kind="openai"), name="gpt-4.1"))


@given(st.sampled_from(["gpt-4.1", "gpt-5.4", "gpt-5.6", "gpt-oss-120b"]), *[st.integers(1, 200_000)] * 4)
def test_a_cost_is_what_the_price_list_itself_works_out(name, plain, cached, written, received):
    from genai_prices import Usage, calc_price

    sent, rates = plain + cached + written, prices.prices_of(ChatModel(provider=Provider(kind="openai"), name=name))
    details = {"cached_tokens": cached, "cache_write_tokens": written}
    counts = prices.counts_in({"input_tokens": sent, "input_tokens_details": details, "output_tokens": received})
    usage = Usage(input_tokens=sent, cache_read_tokens=cached, cache_write_tokens=written, output_tokens=received)
    expected = calc_price(usage, name, provider_id="openai").total_price
    assert prices.cost_of(Charge(tiers=rates.tiers, **rates.usual, **counts), 0) == (expected, None)


def test_a_model_without_prices_is_refused_under_a_budget_and_the_admins_are_told_once(direct):
    set_model(name="house-model")
    chat, page = direct.support.ask("Hello"), direct.browser("support")
    limit(direct)
    for username in ("admin", "support"):
        save_preference(User.objects.get(username=username), browser=True, email=False)

    def refuse():
        for reply in (
            page.post("/chats/start/", {"text": "More"}),
            direct.support.post(f"conversations/{chat['id']}/messages", text="More"),
        ):
            assert (reply.status_code, "main/house-model" in reply.text) == (402, True)
        direct.settle()
        return [(notice.user.username, notice.data) for notice in Notice.objects.filter(event="model.unpriced")]

    told = [("admin", {"model": "main/house-model"})]
    assert (refuse(), refuse(), len(direct.provider.requests)) == (told, told, 1)
    assert "main/house-model has no prices" in page.get("/").text
    assert "Set prices for" in direct.browser("admin").get("/").text
    assert answer(direct.outsider.ask("Hello")) == "Done."

    model = ChatModel.objects.get()
    model.input_price = model.output_price = 1
    save_model(model, None)
    assert answer(direct.support.say(chat, "More")) == "Done."
    assert "Set prices for" not in direct.browser("admin").get("/").text
    set_model(output_price=None)
    assert refuse() == told * 2


@pytest.mark.slow
def test_on_several_machines_the_refusal_does_not_undo_the_request_for_prices(tmp_path, provider, ledger):
    with cluster(tmp_path) as machines:
        web = machines.webs[0]
        Cluster([web], machines.workers[:1]).start()
        budgets = [{"user": "support", "monthly": 10}]
        web.apply({**declaration(provider, ledger, model="house-model"), "budgets": budgets})
        support = web.person("support")
        chat = support.post("conversations").json()
        assert support.post(f"conversations/{chat['id']}/messages", text="Hello").status_code == 402
        with psycopg.connect(machines.postgresql.url(), autocommit=True) as database:
            assert eventually(lambda: database.execute("SELECT prices_asked FROM providers_chatmodel").fetchone()[0])


def test_a_call_that_waits_when_its_model_cannot_be_counted_still_gets_its_answer(team):
    set_model(name="house-model")
    chat, call = team.propose(refund, Say("That is settled."))
    limit(team)
    team.finance.approve(call)
    chat = team.support.wait(chat)
    assert (states(chat), len(team.ledger.calls), answer(chat)) == (["succeeded"], 1, "That is settled.")


def test_a_title_and_the_test_of_a_model_are_counted(direct):
    direct.provider.titles.append(Say("A long message"))
    direct.support.ask("A message that is too long to be its own title", model_title=True)
    direct.settle()
    direct.browser("admin").post(f"/providers/{Provider.objects.get().pk}/models/", {"ticked": ["gpt-4.1", "gpt-5"]})
    aside = Charge.objects.filter(response_id=None, cost__gt=0).order_by("id")
    assert [(each.username, each.model) for each in aside] == [("support", "main/gpt-4.1"), ("admin", "main/gpt-5")]
