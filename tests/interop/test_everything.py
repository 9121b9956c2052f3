"""The reference server everything, over each transport."""

import json
import subprocess

import pytest

from chatapp.servers.models import Server
from tests.interop import official
from tests.interop.using import LABEL, Usage, local
from tests.people import answer, declaration, eventually, states
from tests.ports import free_port

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("official_programs")]

LISTENERS = {"http": ("streamableHttp", "mcp"), "sse": ("sse", "sse")}
# The others stay off: `get-env` returns the server's environment, and `gzip-file-as-resource` fetches from the web.
TOOLS = [
    "echo",
    "get-resource-links",
    "get-resource-reference",
    "get-structured-content",
    "get-tiny-image",
    "simulate-research-query",
    "trigger-elicitation-request",
    "trigger-long-running-operation",
    "trigger-url-elicitation",
]


@pytest.fixture(scope="module", params=["stdio", "http", "sse"])
def transport(request):
    return request.param


@pytest.fixture(scope="module")
def server(transport, tmp_path_factory):
    if transport == "stdio":
        yield local(official.node("server-everything", "stdio"))
        return
    (argument, path), port = LISTENERS[transport], free_port()
    log = tmp_path_factory.mktemp("everything") / "output.log"
    with official.running(official.node("server-everything", argument), log, PORT=str(port)) as process:
        eventually(lambda: f"on port {port}" in log.read_text() or process.poll() is not None, seconds=60)
        assert process.poll() is None, log.read_text()
        yield {"url": f"http://127.0.0.1:{port}/{path}"}


@pytest.fixture
def everything(direct, server):
    return Usage(direct, {**server, "allowed_tools": TOOLS}, allowed=["*"])


def call_in(person, chat, state):
    return eventually(lambda: next((call for call in person.look(chat)["calls"] if call["state"] == state), None), 60)


def reply(person, chat, action, content=None):
    """Answers the question that is open, and returns what was asked."""
    path = f"calls/{call_in(person, chat, 'needs_input')['id']}"
    question = person.get(f"{path}/question")
    [(key, asked)] = question["requests"].items()
    sent = person.post(f"{path}/answer", question=question["id"], action=action, contents={key: content or {}})
    assert sent.status_code == 200, sent.content
    return asked


def test_each_kind_of_result_reaches_the_person_and_the_model(everything, direct, transport):
    direct.declare(providers=[{**declaration(direct.provider, direct.ledger)["providers"][0], "images": True}])
    chat = everything.ask(
        ("echo", {"message": "Grüße\n世界"}),
        ("get-structured-content", {"location": "Chicago"}),
        ("get-resource-links", {"count": 2}),
        ("get-resource-reference", {"resourceType": "Text", "resourceId": 7}),
        ("get-tiny-image", {}),
    )
    assert (states(chat), answer(chat)) == (["succeeded"] * 5, "Done")
    assert Server.objects.get(label=LABEL).transport == transport
    echo, weather, links, resource, image = chat["calls"]
    assert echo["result"] == "Echo: Grüße\n世界"
    assert json.loads(weather["result"]) == {"temperature": 36, "conditions": "Light rain / drizzle", "humidity": 82}
    assert "Text Resource 2 <demo://resource/dynamic/text/2>" in links["result"]
    assert "Resource 7: This is a plaintext resource" in resource["result"]
    for call in chat["calls"]:
        assert json.dumps(call["result"].splitlines()[0], ensure_ascii=False)[1:-1] in direct.told()

    [picture] = image["attachments"]
    download = direct.browser("support").get(f"/attachments/{picture['id']}/")
    assert (download["Content-Type"], download.getvalue()[:4]) == ("image/png", b"\x89PNG")
    assert "iVBOR" not in image["result"]
    assert '"image_url": "data:image/png;base64,iVBOR' in direct.told()


def test_progress_is_shown_and_the_call_can_be_cancelled(everything, direct):
    chat = everything.start(("trigger-long-running-operation", {"duration": 20, "steps": 100}))
    path = f"calls/{call_in(direct.support, chat, 'running')['id']}"
    assert 0 < eventually(lambda: (direct.support.get(path)["progress"] or {}).get("percent")) < 100
    assert direct.support.post(f"{path}/cancel").status_code == 202
    assert states(direct.support.wait(chat)) == ["unknown"]


def test_a_form_is_answered_with_its_defaults_and_a_page_is_declined(everything, direct):
    page = "https://example.com/consent"
    chat = everything.start(("trigger-elicitation-request", {}), ("trigger-url-elicitation", {"url": page}))
    assert reply(direct.support, chat, "accept", {"name": "Support", "integer": 7})["schema"]["required"] == ["name"]
    assert reply(direct.support, chat, "decline")["url"] == page

    form, visit = direct.support.wait(chat)["calls"]
    received = json.loads(form["result"].partition("Raw result:")[2])["content"]
    assert received.items() >= {"name": "Support", "integer": 7, "number": 3.14}.items()
    assert received["titledMultipleSelectEnum"] == ["fish-1"]
    assert "User declined to open the URL" in visit["result"]


def test_a_tool_that_needs_the_tasks_extension_is_not_offered(everything, direct):
    everything.ask()
    offered = {tool["name"].partition("__")[2] for tool in direct.provider.requests[-1]["tools"]}
    assert set(TOOLS) - offered == {"simulate-research-query"}


def test_a_page_that_must_be_visited_first_is_asked_for_once(everything, direct):
    """The server remembers the visit by session."""
    chat = everything.ask(("trigger-url-elicitation", {"url": "https://example.com/consent", "errorPath": True}))
    reply(direct.support, chat, "accept")
    # Now the tool runs, and puts its own question.
    question = f"calls/{direct.support.look(chat)['calls'][0]['id']}/question"
    eventually(lambda: direct.support.request("GET", question, None).status_code == 200)
    reply(direct.support, chat, "accept")
    assert states(direct.support.wait(chat)) == ["succeeded"]


def test_the_preload_keeps_a_listener_on_loopback():
    program, *preloads, _ = official.node("server-everything")
    script = "const s = require('net').createServer().listen(0); console.log(s.address().address); s.close()"
    assert subprocess.check_output([program, *preloads, "-e", script], text=True) == "127.0.0.1\n"
