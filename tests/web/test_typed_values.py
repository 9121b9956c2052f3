"""What people type for a server: nested arguments, numbers, dates and the parts of a resource's address."""

import pytest
from django.urls import reverse

from chatapp.web.forms.arguments import RunForm
from tests.engine.test_offers import content, take
from tests.fakes.library import Library
from tests.fakes.provider import Tool, Use
from tests.fakes.raw_mcp import RawServer
from tests.servers.test_awkward_servers import allow

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
CONTACT = {"properties": {"desk": TEXT, "floor": {"type": "integer", "default": 1}}, "required": ["desk"]}
SCHEMA = {
    "properties": {
        "contact": {"anyOf": [{"$ref": "#/$defs/Contact"}, {"type": "null"}]},
        "deputy": {"allOf": [{"$ref": "#/properties/contact"}]},
        "amount": NUMBER,
        "latitude": {**NUMBER, "maximum": 90},
        "count": {"type": "integer"},
        "sizes": {"type": "array", "items": NUMBER},
        "tags": {"type": "array", "items": TEXT},
        "data": {"type": "object"},
    },
    "$defs": {"Contact": CONTACT},
}


def submit(schema, typed):
    """The arguments, or what is wrong with them."""
    fields = {field.label.removesuffix(" (optional)"): field for field in RunForm(schema)}
    data = {field.name: field.value() or "" for field in fields.values()}
    form = RunForm(schema, data | {fields[label].name: text for label, text in typed.items()})
    return form.cleaned_data["arguments"] if form.is_valid() else " ".join(errors[0] for errors in form.errors.values())


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ({}, {}),
        ({"Contact › Desk": " a"}, {"contact": {"desk": " a"}}),
        ({"Deputy › Desk": "a", "Deputy › Floor": "2"}, {"deputy": {"desk": "a", "floor": 2}}),
        ({"Amount": "48.858", "Latitude": "48.850"}, {"amount": 48.858, "latitude": 48.85}),
        ({"Amount": "-122.419"}, {"amount": -122.419}),
        ({"Sizes": "1.5\r\n\r\n2", "Tags": "[draft] a, b\r\n c"}, {"sizes": [1.5, 2], "tags": ["[draft] a, b", " c"]}),
        ({"Sizes": "[1, 2]", "Tags": '["a\\nb", ""]'}, {"sizes": [1, 2], "tags": ["a\nb", ""]}),
    ],
)
def test_what_is_typed_is_sent(typed, sent):
    assert submit(SCHEMA, typed) == sent


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"Amount": "1.500"}, "could mean 1500 or 1.5"),
        ({"Amount": "€1.234"}, "could mean"),
        ({"Amount": "48,858"}, "could mean"),
        ({"Count": "1.234"}, "could mean"),
        ({"Sizes": "1\nlots"}, "Line 2: Enter a number"),
        ({"Data": "{'a': 1}"}, "A name in double quotes is missing in line 1, before “'a': 1}”"),
        ({"Data": '{"a": hello}'}, "double quotes"),
        ({"Data": '{"a": 1'}, "closing bracket is missing at the end"),
    ],
)
def test_a_slip_is_named_in_plain_words(typed, cause):
    assert cause in submit(SCHEMA, typed)


def test_a_required_argument_may_be_null_or_empty_but_not_an_untouched_outline():
    nested = {"limit": {**NUMBER, "nullable": True}, "options": {"properties": {"a": TEXT}}}
    assert submit({"properties": nested, "required": list(nested)}, {}) == {"limit": None, "options": {}}
    lines = {"properties": {"lines": {"type": "array", "items": CONTACT}}, "required": ["lines"]}
    assert submit(lines, {}) == "Put your own values in this outline."


def test_a_schema_that_holds_itself_makes_a_form_of_bounded_size():
    schema = {"properties": {f"a{number}": {"$ref": "#"} for number in range(150)}}
    assert 150 <= len(RunForm(schema).fields) <= 400


class Asking(RawServer):
    def _answer(self, method, params):
        if method != "tools/call" or "inputResponses" in params:
            self.answers = params.get("inputResponses", getattr(self, "answers", None))
            return super()._answer(method, params)
        moment = {**TEXT, "format": "date-time"}
        properties = {
            "at": moment,
            "until": {**moment, "default": "2027-03-01T12:00:30Z"},
            "day": {**TEXT, "format": "date", "default": "2027-03-01"},
        }
        asked = {"message": "When?", "requestedSchema": {"type": "object", "properties": properties}}
        requests = {"when": {"method": "elicitation/create", "params": asked}}
        return {"result": {"resultType": "input_required", "inputRequests": requests}}


def test_a_moment_is_picked_in_the_persons_zone_and_a_cleared_date_is_left_out(direct):
    with Asking() as server:
        allow(direct, "diary", server)
        direct.provider.script(Use(Tool("diary", "echo")))
        chat, browser = direct.support.ask(servers=["diary"]), direct.browser("support")
        [call], browser.cookies["sayso_zone"] = chat["calls"], "Europe/Prague"
        pk = direct.support.get(f"calls/{call['id']}/question")["id"]
        page = browser.get(reverse("chat", args=[chat["id"]])).text
        assert (page.count('type="datetime-local"'), 'value="2027-03-01T13:00:30"' in page) == (2, True)

        def answer(*texts):
            typed = {f"q{pk}-0-{number}": text for number, text in enumerate(texts)}
            browser.post(reverse("answer_call", args=[call["id"]]), {"question": pk, "action": "accept", **typed})
            direct.settle()

        answer("tomorrow 5pm", "", "")
        contents = {"when": {"at": "tomorrow 5pm"}}
        refusal = direct.support.post(f"calls/{call['id']}/answer", question=pk, action="accept", contents=contents)
        assert ("“at” must be a date and time" in refusal.json()["detail"], server.calls) == (True, [])
        answer("2027-07-01T17:00", "2027-03-01T13:00:30", "")
    assert server.answers["when"]["content"] == {"at": "2027-07-01T17:00:00+02:00", "until": "2027-03-01T12:00:30Z"}


def test_a_template_whose_parts_are_all_optional_is_expanded_without_them(direct):
    with Library(None, "http") as library:

        @library._mcp.resource("wiki://find{?q,n}")
        def find(q: str = "all", n: int = 5) -> str:
            return f"{n} of {q}"

        direct.declare(servers=[{"label": "store", "url": library.url, "token": ""}])
        assert content(take(direct, "resources", "wiki://find{?q,n}")) == [b"5 of all"]
