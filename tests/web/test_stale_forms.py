"""Saving a form changes nothing that its sender did not mean to change."""

from html.parser import HTMLParser

import pytest
from django.contrib.auth.models import Group
from hypothesis import given
from hypothesis import strategies as st

from chatapp.accounts.models import User
from chatapp.chats.models import Assistant
from chatapp.providers import discovery
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Controls, Server
from chatapp.usage.models import Budget

STALE = "changed after you opened the page"


class Fields(HTMLParser):
    """What a browser would send from a page on which nothing was touched."""

    def __init__(self, page):
        super().__init__()
        self.sent, self._select, self._text = {}, None, None
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag == "select":
            self._select = name
        elif tag == "textarea":
            self._text = name
        elif tag == "option" and "selected" in given:
            self.sent.setdefault(self._select, []).append(given["value"])
        elif tag == "input" and name and kind in ("checkbox", "radio"):
            if "checked" in given:
                self.sent.setdefault(name, []).append(given.get("value", "on"))
        elif tag == "input" and name and kind != "submit":
            self.sent[name] = given.get("value", "")

    def handle_data(self, text):
        if self._text:
            self.sent[self._text] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        self._text = None


def opened(client, path):
    return Fields(client.get(path)).sent


def limited_model(name):
    model = ChatModel.objects.create(provider=Provider.objects.get(), name=name, input_price=1, output_price=2)
    model.groups.set(Group.objects.all())
    return model


def models():
    return list(ChatModel.objects.order_by("id").values_list("pk", "name", "input_price", "groups"))


@pytest.fixture
def provider_page(direct):
    return f"/admin/providers/provider/{Provider.objects.get().pk}/change/"


def test_saving_a_provider_keeps_models_whatever_their_names_hold(admin, provider_page):
    for name in ("My Model 7B", "a, b; c", "'quoted'", "Meta's “best”"):
        limited_model(name)
    before, form = models(), opened(admin, provider_page)
    assert (admin.post(provider_page, form).status_code, models()) == (302, before)
    admin.post(provider_page, {**form, "models": f"{form['models']}\r\nOther Model 3B"})
    assert [name for _, name, *_ in models()[len(before) :]] == ["Other Model 3B"]


def test_a_slip_in_the_list_does_not_swap_a_limited_model_for_an_open_one(admin, provider_page):
    limited_model("gpt-5")
    before, form = models(), opened(admin, provider_page)
    assert "“gpt-5” has groups or prices" in admin.post(provider_page, {**form, "models": "gpt-4.1\ngpt-5x"}).text
    del form["models"]
    assert (admin.post(provider_page, form).status_code, models()) == (302, before)


@pytest.mark.parametrize("path", ["/admin/providers/provider/{}/change/", "/providers/{}/models/"])
def test_a_stale_list_deletes_no_model_and_brings_none_back(admin, path):
    path, removed = path.format(Provider.objects.get().pk), limited_model("removed")
    form = opened(admin, path)
    removed.delete()
    limited_model("added")
    before, page = models(), admin.post(path, form)
    assert (models(), STALE in page.text) == (before, True)
    assert (admin.post(path, Fields(page).sent).status_code, models()) == (302, before)


def test_the_second_save_has_the_others_restriction_and_ones_own_edit(admin):
    model = ChatModel.objects.get()
    path = f"/admin/providers/chatmodel/{model.pk}/change/"
    form = opened(admin, path)
    model.groups.set(Group.objects.all())
    ChatModel.objects.update(input_price=3, output_price=9)
    page = admin.post(path, {**form, "context_window": "128k", "output_price": "8"})
    assert (model.groups.count(), ChatModel.objects.get().context_window) == (1, None)
    assert "changed meanwhile to “9”" in page.text

    admin.post(path, Fields(page).sent)
    model.refresh_from_db()
    assert (model.groups.count(), model.context_window, model.input_price, model.output_price) == (1, 128000, 3, 8)


def test_no_stale_form_lifts_a_restriction(direct, admin):
    finance, server = User.objects.get(username="finance-1"), Server.objects.get()
    budget = Budget.objects.create(user=finance, monthly=100)
    admin.post("/assistants/new/", {"name": "Helper", f"use-{server.pk}": "all", "web_search": "on"})
    helper = Assistant.objects.get()
    helper.people.add(finance)
    person, helpers = User.objects.filter(pk=finance.pk), Assistant.objects.all()
    Controls.current().save()
    for path, restrict, holds in [
        (f"/admin/accounts/user/{finance.pk}/change/", finance.groups.clear, lambda: not finance.groups.exists()),
        (
            f"/admin/accounts/user/{finance.pk}/change/",
            lambda: person.update(is_active=False),
            person.filter(is_active=False).exists,
        ),
        (
            f"/admin/providers/provider/{Provider.objects.get().pk}/change/",
            lambda: Provider.objects.update(honours_approvals=False),
            Provider.objects.filter(honours_approvals=False).exists,
        ),
        (
            f"/admin/usage/budget/{budget.pk}/change/",
            lambda: Budget.objects.update(monthly=5),
            Budget.objects.filter(monthly=5).exists,
        ),
        (
            "/controls/",
            lambda: Controls.objects.update(sensitive_fields=["iban", "card*"]),
            lambda: Controls.current().sensitive_fields == ["iban", "card*"],
        ),
        (f"/assistants/{helper.pk}/share/", helper.people.clear, lambda: not helper.people.exists()),
        (f"/assistants/{helper.pk}/edit/", helper.servers.clear, lambda: not helper.servers.exists()),
        (
            f"/assistants/{helper.pk}/edit/",
            lambda: helpers.update(options=type(helper.options)()),
            lambda: not helpers.get().options.web_search,
        ),
        (
            f"/admin/servers/server/{server.pk}/change/",
            lambda: server.groups.set(Group.objects.all()),
            server.groups.exists,
        ),
    ]:
        form = opened(admin, path)
        restrict()
        page = admin.post(path, form)
        assert (holds(), "changed meanwhile" in page.text) == (True, True), path
        assert (admin.post(path, Fields(page).sent).status_code, holds()) == (302, True), path


@pytest.mark.parametrize("seen", ["{", "[]", "[" * 5000], ids=["broken", "list", "deep"])
def test_a_damaged_form_saves_nothing(admin, provider_page, seen):
    assert STALE in admin.post(provider_page, {**opened(admin, provider_page), "seen": seen}).text


@given(st.lists(st.text("ab ,;'\"", min_size=1).map(str.strip).filter(bool), unique=True))
def test_stored_names_are_read_back_as_they_are(stored):
    assert discovery.read_names("\r\n".join(stored), stored) == stored


def test_spaces_part_only_names_that_are_known():
    assert discovery.read_names("a b, My Model 7B;'c',,\n", {"a", "b"}) == ["a", "b", "My Model 7B", "c"]
