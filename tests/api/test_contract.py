import json
import re
from collections import Counter
from html import unescape

from django.utils.html import escape

from chatapp.api.requests import Schema
from tests import people
from tests.api.document import operations_in


def test_the_document_gives_each_operation_a_summary_a_scope_and_its_errors(client):
    schema = client.get("/api/v1/openapi.json").json()
    operations = operations_in(schema)
    # For a route without a summary, Ninja puts its function's name in title case.
    assert [name for name, each in operations.items() if each["summary"].istitle()] == []
    assert {tag for each in operations.values() for tag in each["tags"]} == {tag["name"] for tag in schema["tags"]}
    assert schema["components"]["securitySchemes"] == {"TokenAuth": {"type": "http", "scheme": "bearer"}}
    assert all({"401", "403", "422"} <= each["responses"].keys() for each in operations.values())
    scopes = {name: each["security"][0]["TokenAuth"] for name, each in operations.items()}
    named = ["GET rules", "POST conversations/{id}/messages", "POST calls/{id}/decision", "DELETE servers/{id}"]
    assert [scopes[name] for name in named] == [["read"], ["chat"], ["decide"], ["manage"]]


def test_the_account_page_links_to_a_reference_of_every_operation(direct):
    browser = direct.browser("support")
    assert 'href="/api/docs/"' in browser.get("/accounts/").text
    operations = operations_in(browser.get("/api/v1/openapi.json").json())
    assert browser.get("/api/docs/").text.count("<details id=") == len(operations)


def test_the_reference_gives_the_public_address_whatever_a_proxy_passes_on(direct, settings):
    browser = direct.browser("support")
    settings.PUBLIC_URL = "https://sayso.example.com"
    assert "<code>https://sayso.example.com/api/v1/</code>" in browser.get("/api/docs/").text


def test_each_example_is_shown_and_its_route_accepts_it(direct):
    direct.declare(rules=[{**people.SMALL, "effect": "deny", "when": "total.amount > 1000", "per": "everyone"}])
    browser = direct.browser("support")
    page, answers = browser.get("/api/docs/").text, {}
    for name, operation in operations_in(browser.get("/api/v1/openapi.json").json()).items():
        if example := operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example"):
            assert escape(json.dumps(example, indent=2)) in page
            reply = direct.admin.post(name.removeprefix("POST "), **example)
            assert str(reply.status_code) == min(operation["responses"]), (name, reply.text)
            answers[name] = (example, reply.json())

    given, made = answers["POST assistants"]
    assert {key: made[key] for key in given} == given
    assert answers["POST rules/try-call"][1]["effect"] == "deny"


def test_the_reference_shows_every_description_in_the_document(direct):
    browser = direct.browser("support")
    schema = browser.get("/api/v1/openapi.json").json()
    shapes = schema["components"]["schemas"].values()
    fields = [field for shape in shapes for field in shape.get("properties", {}).values()]
    described = [each.get("description", "") for each in (*operations_in(schema).values(), *shapes, *fields)]
    paragraphs = [part for text in described for part in re.split(r"\n+- |\n\n", text)]
    page = browser.get("/api/docs/").text.replace("<code>", "`").replace("</code>", "`")
    shown = unescape(page)
    assert [each for each in paragraphs if each.replace("\n", " ") not in shown] == []


def test_no_two_shapes_have_one_name(client):
    """The document would describe both by the fields of one."""
    client.get("/api/v1/openapi.json")
    shapes, unread = set(), [Schema]
    while unread:
        shapes.add(shape := unread.pop())
        unread += shape.__subclasses__()
    assert [name for name, count in Counter(shape.__name__ for shape in shapes).items() if count > 1] == []
