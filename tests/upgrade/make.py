"""Keep what this version stores, for every later one to open: python -m tests.upgrade.make

Run it for each release. Until that version is released, --again replaces what it made.
What an earlier release kept is never made again.
"""

import gzip
import json
import shutil
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from unittest.mock import patch

import httpx

from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider, Say, Tool, Use
from tests.gateway.oauth_client import CALLBACK, VERIFIER, App, query_of, way_back
from tests.people import REFUND, lookup, states
from tests.product import MANAGE, Product
from tests.upgrade import elsewhere, team

RELEASES = Path(__file__).with_name("releases")
NOTE = b"Order 1042 arrived damaged.\n"
QUESTION, REPLY = "Why so much?", "It arrived soaked."
PEOPLE = ["support", "support-lead", "other-lead", "finance-1", "finance-2", "auditor"]
WAITING = {
    "agent": {"order_id": 2001, "amount": 40},
    "oauth": {"order_id": 2002, "amount": 50},
    "service": {"order_id": 2003, "amount": 60},
    "by hand": {"order_id": 2004, "amount": 70},
    "kept": {"order_id": 2005, "amount": 80},
    "staged": {"order_id": 2006, "amount": 900},
}


def operations(api):
    paths = api.get("openapi.json")["paths"]
    return sorted(f"{method.upper()} {path}" for path, methods in paths.items() for method in methods)


def receipt(person, call_id):
    return person.request("GET", f"calls/{call_id}/receipt", None).raise_for_status().text


def work_in_chats(product, provider, tokens):
    """One finished chat, and in each mode a call that has one of its two approvals."""
    support, finance = product.bearer(tokens["support"]), product.bearer(tokens["finance-1"])
    headers = {"Authorization": f"Bearer {tokens['support']}"}
    note = httpx.post(
        f"{product.url}/api/v1/attachments", files={"file": ("note.txt", NOTE)}, headers=headers, trust_env=False
    ).json()
    provider.script(Use(lookup), Say("It totals 640.00."))
    chat = support.post("conversations", servers=["store"]).json()
    support.post(f"conversations/{chat['id']}/messages", text="What does this order total?", attachments=[note["id"]])
    chats = {"finished": support.wait(chat)}
    for mode, label in team.SERVERS.items():
        provider.script(Use(Tool(label, "refund_order", REFUND)))
        chat = support.ask(servers=[label])
        finance.approve(chat["calls"][0], reason="The photo shows the damage.").raise_for_status()
        chats[mode] = support.look(chat)
    assert [states(chat) for chat in chats.values()] == [["succeeded"], ["pending"], ["pending"]]
    return {
        "token": tokens["support"],
        "chats": chats,
        "receipt": receipt(support, chats["finished"]["calls"][0]["id"]),
        "operations": operations(support),
    }


def connect_by_oauth(browser):
    metadata = {"client_name": "Editor", "redirect_uris": [CALLBACK]}
    client_id = browser.post("/oauth/register", json=metadata).raise_for_status().json()["client_id"]
    form = {"name": "Editor", "csrfmiddlewaretoken": browser.cookies["sayso_csrf"]}
    code = query_of(way_back(browser.post(App(client_id).link(), data=form).headers))["code"]
    secrets = team.oauth_secrets(browser, client_id, grant_type="authorization_code", code=code, code_verifier=VERIFIER)
    return secrets | {"client_id": client_id}


def work_at_the_desk(product, provider, tokens, browser):
    """Each kind of caller has a call that waits with its preview, and an agent's finished calls make a total."""
    support, lead, finance = (product.bearer(tokens[name]) for name in ("support", "support-lead", "finance-1"))
    oauth = connect_by_oauth(browser)
    secrets = {
        kind: product.run("token", username, "--scope", "tools", "--name", "Script").stdout.strip()
        for kind, username in (("agent", "support"), ("service", "nightly"))
    }
    callers = secrets | {"oauth": oauth["access_token"], "staged": secrets["agent"]}
    calls = {
        kind: team.call_tool(browser, secret, "desk__refund_order", WAITING[kind], key=kind)["id"]
        for kind, secret in callers.items()
    }
    [desk] = [server for server in support.get("servers")["items"] if server["label"] == "desk"]
    by_hand = support.post(f"servers/{desk['id']}/calls", tool="refund_order", arguments=WAITING["by hand"])
    calls["by hand"] = by_hand.raise_for_status().json()["id"]

    provider.script(Use(Tool("desk", "refund_order", WAITING["kept"])), Say("Sure."))
    chat = support.ask(servers=["desk"])
    calls["kept"] = chat["calls"][0]["id"]
    support.post(f"conversations/{chat['id']}/messages", text="Meanwhile", keep_waiting=True).raise_for_status()
    assert states(support.wait(chat)) == ["pending"]

    for reviewer in (lead, finance):
        reviewer.approve(team.with_preview(reviewer, calls["staged"])).raise_for_status()
    assert [team.with_preview(finance, pk)["state"] for pk in calls.values()] == ["pending"] * len(WAITING)
    finance.post(f"calls/{calls['agent']}/comments", text=QUESTION).raise_for_status()
    team.call_tool(browser, secrets["agent"], "sayso_wait", {"call": calls["agent"], "note": REPLY, "seconds": 0})

    small = [team.small_refund(browser, secrets["agent"], number) for number in range(1, team.CAP)]
    assert {call["state"] for call in small} == {"succeeded"}
    return {
        "tokens": tokens,
        "agents": secrets,
        "oauth": oauth,
        "calls": calls,
        "chat": chat["id"],
        "receipt": receipt(support, small[0]["id"]),
    }


def make(target, product, provider, ledger):
    team.declare(product, provider, ledger)
    tokens = {name: product.token(name) for name in PEOPLE}
    with patch("socket.socket.connect", elsewhere.move(product, provider, ledger)):
        facts = work_in_chats(product.start(), provider, tokens)
        with team.signed_in(product, "support") as browser:
            facts["desk"] = work_at_the_desk(product, provider, tokens, browser)
    product.stop()
    facts |= {
        "at": time.time(),
        "head": product.run("audit", "verify").stdout.split()[-1],
        "responses": provider.store.kept,
    }
    target.mkdir()
    shutil.make_archive(target / "data", "zip", product.data)
    product.run("backup", target / "backup.tar.gz")
    (target / "facts.json").write_text(f"{json.dumps(facts, indent=1)}\n")


def check_no_path_is_kept(target, product):
    kept = [file.read_bytes() for file in (target / "facts.json", *product.data.rglob("*")) if file.is_file()]
    kept.append(gzip.decompress((target / "backup.tar.gz").read_bytes()))
    for path in (product.folder, MANAGE.parent):
        assert not any(bytes(path) in content for content in kept), f"The sample names {path}."


if __name__ == "__main__":
    version = tomllib.loads(MANAGE.with_name("pyproject.toml").read_text())["project"]["version"]
    if (RELEASES / version).exists() and sys.argv[1:] != ["--again"]:
        raise SystemExit(f"{RELEASES / version} exists. Add --again only if that version was never released.")
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeProvider() as provider,
        Ledger(team.LEDGER_TOKEN) as ledger,
        Product(Path(folder)) as product,
    ):
        make(made := Path(folder, version), product, provider, ledger)
        check_no_path_is_kept(made, product)
        shutil.copytree(made, RELEASES / version, dirs_exist_ok=True)
