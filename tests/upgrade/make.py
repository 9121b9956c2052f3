"""Keep what this version stores, for every later one to open: python -m tests.upgrade.make

Run it once for a release that changes the stored data. What an earlier release kept is never made again.
"""

import json
import shutil
import tempfile
import time
import tomllib
from pathlib import Path
from unittest.mock import patch

import httpx

from tests.fakes.ledger import Ledger
from tests.fakes.provider import FakeProvider, Say, Tool, Use
from tests.people import LARGE, READS, REFUND, declaration, lookup, states
from tests.product import MANAGE, Product
from tests.upgrade import elsewhere

RELEASES = Path(__file__).with_name("releases")
LEDGER_TOKEN = "store-token-4f9a1c"
NOTE = b"Order 1042 arrived damaged.\n"
SERVERS = {"direct": "store", "hosted": "billing"}


def declare(product, provider, ledger):
    rules = [READS, *({**LARGE, "name": f"Refunds at {label}", "server": label} for label in SERVERS.values())]
    team = declaration(provider, ledger, rules=rules)
    team["providers"][0]["base_url"] = f"http://127.0.0.1:{elsewhere.PROVIDER_PORT}/v1"
    store = team["servers"][0] | {"url": f"http://127.0.0.1:{elsewhere.LEDGER_PORT}/mcp"}
    product.apply(team | {"servers": [store | {"label": label, "mode": mode} for mode, label in SERVERS.items()]})


def operations(api):
    paths = api.get("openapi.json")["paths"]
    return sorted(f"{method.upper()} {path}" for path, methods in paths.items() for method in methods)


def work(product, provider):
    """One finished chat, and in each mode a call that has one of its two approvals."""
    token = product.token("support")
    support, finance = product.bearer(token), product.person("finance-1")
    headers = {"Authorization": f"Bearer {token}"}
    note = httpx.post(
        f"{product.url}/api/v1/attachments", files={"file": ("note.txt", NOTE)}, headers=headers, trust_env=False
    ).json()
    provider.script(Use(lookup), Say("It totals 640.00."))
    chat = support.post("conversations", servers=["store"]).json()
    support.post(f"conversations/{chat['id']}/messages", text="What does this order total?", attachments=[note["id"]])
    chats = {"finished": support.wait(chat)}
    for mode, label in SERVERS.items():
        provider.script(Use(Tool(label, "refund_order", REFUND)))
        chat = support.ask(servers=[label])
        finance.approve(chat["calls"][0], reason="The photo shows the damage.").raise_for_status()
        chats[mode] = support.look(chat)
    assert [states(chat) for chat in chats.values()] == [["succeeded"], ["pending"], ["pending"]]
    receipt = support.request("GET", f"calls/{chats['finished']['calls'][0]['id']}/receipt", None).raise_for_status()
    return {"token": token, "chats": chats, "receipt": receipt.text, "operations": operations(support)}


def make(target, product, provider, ledger):
    declare(product, provider, ledger)
    with patch("socket.socket.connect", elsewhere.move(product, provider, ledger)):
        facts = work(product.start(), provider)
    product.stop()
    facts |= {
        "at": time.time(),
        "head": product.run("audit", "verify").stdout.split()[-1],
        "responses": provider.store.kept,
    }
    target.mkdir(parents=True)
    shutil.make_archive(target / "data", "zip", product.data)
    product.run("backup", target / "backup.tar.gz")
    (target / "facts.json").write_text(f"{json.dumps(facts, indent=1)}\n")


if __name__ == "__main__":
    version = tomllib.loads(MANAGE.with_name("pyproject.toml").read_text())["project"]["version"]
    if (RELEASES / version).exists():
        raise SystemExit(f"{RELEASES / version} exists. Remove it only if that version was never released.")
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeProvider() as provider,
        Ledger(LEDGER_TOKEN) as ledger,
        Product(Path(folder)) as product,
    ):
        make(RELEASES / version, product, provider, ledger)
