"""Adding a provider, on its page and in the admin."""

import re

import pytest

from chatapp.providers.models import ChatModel, Provider
from chatapp.web.forms.providers import ConnectForm
from tests.fakes.provider import Cut, Raw
from tests.fakes.raw_mcp import StaticServer

CONNECT = "/models/connect/"


def form_for(provider, **fields):
    return {"kind": "compatible", "api_key": provider.api_key, "base_url": provider.base_url, **fields}


def boxes(page):
    return {name: "checked" in rest for name, rest in re.findall(r'name="ticked" value="([^"]+)"([^>]*)', page.text)}


def added():
    return sorted(map(str, ChatModel.objects.exclude(provider__name="main")))


def test_the_models_are_listed_and_only_the_chosen_ones_are_offered(admin, provider):
    provider.models = ["gpt-4.1", "gpt-5", "text-embedding-3-small", "x" * 201]
    form = form_for(provider, api_key=f" Bearer {provider.api_key} ", base_url=f"{provider.base_url}/responses/ ")
    assert (boxes(admin.post(CONNECT, form)), added()) == ({"gpt-4.1": True, "gpt-5": True}, [])
    assert "Choose at least one" in admin.post(CONNECT, {**form, "saw_models": "True"}).text
    assert [admin.post(CONNECT, {**form, "ticked": "gpt-5"}).status_code for _ in range(2)] == [302, 302]
    assert added() == ["compatible-2/gpt-5", "compatible/gpt-5"]
    assert [(each["model"], each["store"]) for each in provider.requests] == [("gpt-5", False)] * 2


@pytest.mark.parametrize(
    ("query", "stage", "offered"),
    [
        ("?instead", "downloading", ["compatible", "main"]),
        ("?instead", "failed", ["compatible", "main"]),
        ("?instead", "ready", ["compatible", "main", "builtin"]),
        ("", "downloading", ["main", "compatible", "builtin"]),
    ],
)
def test_a_model_connected_instead_is_the_default_and_replaces_a_builtin_one_that_does_not_run(
    admin, provider, monkeypatch, query, stage, offered
):
    monkeypatch.setattr("chatapp.providers.supervisor._start", lambda provider: None)
    builtin = Provider.objects.create(name="builtin", kind="builtin", status={"stage": stage})
    builtin.chat_models.create(name="built-in")
    assert ("is then removed" in admin.get(CONNECT + query).text) == ("builtin" not in offered)
    admin.post(CONNECT + query, form_for(provider, typed="gpt-5"))
    assert list(dict.fromkeys(model.provider.name for model in ChatModel.objects.offered())) == offered


def test_a_failure_is_named_and_keeps_all_that_was_typed_but_the_key(admin, provider):
    quota = {"type": "error", "error": {"code": "insufficient_quota", "message": f"No credit on {provider.api_key}"}}
    provider.script(Raw([quota]), Cut("O"))
    with StaticServer(200, "<html>Welcome</html>") as website:
        gone = website.origin
        assert "an HTML page" in admin.post(CONNECT, form_for(provider, base_url=gone)).text
    for fields, cause in [
        ({"api_key": "hidden-key"}, "did not accept the API key"),
        ({"base_url": ""}, "no usual address"),
        ({"base_url": "localhost:11434"}, "starts with https://"),
        ({"base_url": provider.origin}, "does not know this model or address"),
        ({"base_url": gone}, "cannot be reached"),
        ({}, "quota is used up"),
        ({}, "did not finish"),
    ]:
        form = form_for(provider, ticked="gpt-5", typed="my-model", **fields)
        page = admin.post(CONNECT, form)
        assert (cause in page.text, form["api_key"] in page.text) == (True, False), fields
        assert (boxes(page)["gpt-5"], "my-model</textarea>" in page.text) == (True, True)
    provider.models = []
    assert "lists no models" in admin.post(CONNECT, form_for(provider)).text
    assert Provider.objects.count() == 1


def test_oci_models_are_typed_and_each_is_tried_with_the_project(admin, provider):
    form = form_for(provider, kind="oci", project=" ocid1.generativeaiproject.oc1..a ", resource="left over")
    assert "Name at least one model" in admin.post(CONNECT, form).text
    admin.post(CONNECT, {**form, "typed": '"openai.gpt-oss-120b";\r\nxai.grok-4, '})
    assert added() == ["oci/openai.gpt-oss-120b", "oci/xai.grok-4"]
    assert {each["model"] for each in provider.requests} == {"openai.gpt-oss-120b", "xai.grok-4"}
    assert provider.headers["openai-project"] == "ocid1.generativeaiproject.oc1..a"


def test_an_azure_endpoint_is_read_as_its_resource_and_a_wrong_deployment_is_named(direct, provider):
    provider.fail_next(404)
    form = ConnectForm(form_for(provider, kind="azure", resource="https://acme.openai.azure.com/", typed="chta"))
    assert "“chta” gave no answer" in form.non_field_errors()[0]
    assert form.provider.resource == "acme"


def test_adding_one_from_a_models_form_returns_to_that_form(admin, provider):
    page = admin.post("/admin/providers/provider/add/", {**form_for(provider, name="second"), "_popup": "1"})
    assert "data-popup-response" in page.text


def test_adding_one_in_the_admin_leads_to_its_test_and_its_list(admin, provider):
    page = admin.post("/admin/providers/provider/add/", form_for(provider, name="second", web_search=True), follow=True)
    assert ("lists 2 models" in page.text, boxes(page)) == (True, {"gpt-4.1": False, "gpt-5": False})
    path = page.request["PATH_INFO"]
    assert "Choose at least one" in admin.post(path).text
    admin.post(path, {"ticked": "gpt-5", "typed": "my-model"})
    assert (added(), Provider.objects.get(name="second").can("web_search")) == (
        ["second/gpt-5", "second/my-model"],
        True,
    )

    provider.api_key = "sk-replaced-at-the-provider"
    page = admin.get(path)
    assert ("did not accept the API key" in page.text, boxes(page)) == (True, {"gpt-5": True, "my-model": True})


def test_a_key_does_not_follow_a_provider_to_another_resource(direct, admin):
    entry = {"name": "second", "kind": "azure", "resource": "acme"}
    direct.declare(providers=[{**entry, "api_key": "hidden-key", "models": ["chat"]}])
    path = f"/admin/providers/provider/{Provider.objects.get(name='second').pk}/change/"
    assert "The host has changed" in admin.post(path, {**entry, "resource": "other", "api_key": ""}).text
