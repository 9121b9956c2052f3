import json
import re
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.db import transaction

from chatapp.accounts.actions import delete_user
from chatapp.accounts.models import User
from chatapp.audit import chain, keys, signatures
from chatapp.audit.models import Entry
from chatapp.calls.evidence import receipts
from chatapp.calls.sending import direct as sender
from chatapp.chats.models import Conversation
from chatapp.lib.digest import fingerprint
from chatapp.lib.errors import Conflict, Refused
from chatapp.servers.models import Tool
from tests.audit.conftest import CARD, fetch, on_sqlite, paid_by_card, receipt, sql
from tests.fakes.provider import Say
from tests.people import LARGE, REFUND, declaration, lookup, refund

MANUAL = Path(__file__).parents[2] / "docs/evidence.md"
CALL, VOTE = "UPDATE conversations_call SET ", "UPDATE approvals_decision SET "
IDS = on_sqlite("json_group_array", otherwise="jsonb_agg")
FORGED_VOTE = f"""
INSERT INTO approvals_decision
  (call_id, user_id, username, revision, approve, reason,
  group_ids, membership_ids, discount, as_requester, as_manager, via, arguments_json, is_edit, token_name, created_at)
SELECT call_id, (SELECT id FROM accounts_user WHERE username = 'finance-2'), 'finance-2', revision, approve, reason,
  group_ids, (SELECT {IDS}(id) FROM accounts_user_groups), discount,
  as_requester, as_manager, via, arguments_json, is_edit, token_name, created_at FROM approvals_decision LIMIT 1
"""


def test_a_receipt_says_who_asked_under_which_rule_who_decided_on_what_and_how_it_ended(shop, refunded):
    said, edited = receipt(shop.support, refunded), {**REFUND, "amount": 600}
    assert said["requester"] == {"id": User.objects.get(username="support").pk, "name": "support"}
    assert [(rule["name"], rule["version"], rule["when"]) for rule in said["rules"]] == [
        (LARGE["name"], 1, LARGE["when"])
    ]
    assert [(need["reviewers"], need["approvals"]) for need in said["required"]] == [("Finance", 2)]
    assert said["definition_sha256"] == Tool.objects.get(name="refund_order").pin
    assert (said["arguments"], said["arguments_sha256"]) == (edited, fingerprint(edited))
    assert (said["proposed_arguments"], said["proposed_arguments_sha256"]) == (REFUND, fingerprint(REFUND))
    assert [(vote["by"]["name"], vote["revision"], vote["arguments_sha256"]) for vote in said["decisions"]] == [
        ("finance-1", 1, fingerprint(REFUND)),
        ("finance-2", 2, fingerprint(edited)),
        ("finance-1", 2, fingerprint(edited)),
    ]
    assert (said["outcome"]["state"], said["outcome"]["attempts"]) == ("succeeded", 1)
    assert said["proposed_at"] < said["approved_at"] < said["started_at"] < said["finished_at"] < said["issued_at"]
    assert [step["row"] for step in said["chain"]] == [row.id for row in Entry.objects.filter(subject_id=said["call"])]
    assert chain.verify(chain.Head.parse(said["head"])) == chain.head()
    assert [fetch(person, refunded).status_code for person in (shop.finance, shop.admin, shop.outsider)] == [
        200,
        200,
        404,
    ]

    shop.declare(rules=[{**LARGE, "approvals": 1}])
    Conversation.objects.all().delete()
    for name in ("support", "finance-1"):
        delete_user(User.objects.get(username=name), None)
    shop.settle()
    assert {**receipt(shop.admin, refunded), "issued_at": ""} == {**said, "issued_at": ""}


def test_a_call_has_a_receipt_however_it_ends(team):
    def outcome(call):
        team.settle()
        return receipt(team.support, call)["outcome"]["state"]

    assert outcome(team.propose(lookup, Say("Found."))[1]) == "succeeded"
    _, call = team.propose(refund, Say("Denied."))
    assert outcome(call) == "pending"
    team.finance.deny(call, reason="No")
    assert outcome(call) == "denied"
    _, call = team.propose(refund, Say("Unsure."))
    team.ledger.drop_next()
    team.finance.approve(call)
    assert outcome(call) == "unknown"
    team.finance.post(f"calls/{call['id']}/settle", ran=False, reason="Not in the books")
    assert outcome(call) == "failed"
    assert receipt(team.support, call)["outcome"]["settled"]


def test_a_call_that_was_repeated_or_taken_back_has_a_receipt(team, monkeypatch):
    monkeypatch.setattr(sender, "BACK_OFF", (0,))
    [store] = declaration(team.provider, team.ledger, team.mode)["servers"]
    team.declare(servers=[{**store, "repeatable_tools": ["refund_order"]}])
    _, call = team.propose(refund, Say("Done."))
    team.ledger.drop_next() if team.mode == "direct" else team.provider.fail_next(401)
    team.finance.approve(call)
    team.settle()
    said = receipt(team.support, call)
    steps = [step["action"] for step in said["chain"]][-2:]
    expected = {"direct": (["call.repeated", "call.succeeded"], 2), "hosted": (["call.running", "call.approved"], 0)}
    assert (steps, said["outcome"]["attempts"]) == expected[team.mode]


def test_rules_that_changed_under_a_waiting_call_are_in_its_receipt(shop):
    _, call = shop.propose(refund, Say("Done."))
    shop.declare(rules=[{**LARGE, "approvals": 1}])
    shop.settle()
    assert receipt(shop.support, call)["required"][0]["approvals"] == 1
    shop.finance.approve(call)
    shop.settle()
    assert receipt(shop.support, call)["rules"][0]["version"] == 2


def test_a_masked_value_can_be_proved_with_the_salt_and_not_guessed_without(shop):
    chat, call = shop.propose(paid_by_card, Say("Paid."))
    shop.support.approve(call, reason=f"{CARD} is mine", grant="always")
    shop.support.wait(chat)
    said, [row] = receipt(shop.admin, call), shop.support.get("activity")["items"]
    assert said["salted"] and said["arguments_sha256"] == fingerprint([row["salt"], call["arguments"]])
    everything = json.dumps([said, shop.admin.get("activity"), list(map(chain.exported, chain.entries()))])
    assert [
        text for text in (CARD, row["salt"], fingerprint(call["arguments"]), "the-result") if text in everything
    ] == []

    [grant] = shop.support.get("grants")["items"]
    assert receipt(shop.support, shop.propose(paid_by_card, Say("Paid."))[1])["grant"] == grant["id"]


def test_nothing_is_signed_for_an_altered_call_decision_or_audit_row(shop, refunded):
    alterations = {
        CALL + "arguments_json = replace(arguments_json, '600', '60')": "arguments",
        CALL + "arguments_json = 'not JSON'": "arguments",
        CALL + "proposed_json = ''": "arguments",
        CALL + "revision = 3": "arguments",
        CALL + "tool = 'get_order'": "request",
        CALL + "definition = ''": "request",
        CALL + "requester_name = 'outsider'": "request",
        CALL + "requester_id = (SELECT id FROM accounts_user WHERE username = 'outsider')": "requester",
        CALL + "state = 'denied'": "outcome",
        CALL + f"finished_at = '{on_sqlite('2026-13-45 00:00:00', otherwise='infinity')}'": "(outcome|cannot be read)",
        CALL + "attempts = 2": "outcome",
        CALL + "note = 'All is well.'": "outcome",
        CALL + "started_at = created_at": "rules",
        CALL
        + on_sqlite(
            "basis = json_set(basis, '$.rules[0].version', 9)",
            otherwise="basis = jsonb_set(basis::jsonb, '{rules,0,version}', '9')",
        ): "rules",
        "UPDATE conversations_requirement SET approvals = 1": "rules",
        VOTE + "username = 'admin' WHERE is_edit": "decisions",
        VOTE + "user_id = (SELECT id FROM accounts_user WHERE username = 'admin')": "decisions",
        VOTE + "approve = FALSE WHERE revision = 1": "decisions",
        VOTE + "reason = ''": "decisions",
        "DELETE FROM approvals_decision WHERE revision = 1": "decisions",
        FORGED_VOTE: "decisions",
        "UPDATE audit_entry SET actor_id = 1 WHERE action = 'call.running'": "was altered",
        "DELETE FROM audit_entry WHERE action = 'call.pending'": "is missing",
        "DELETE FROM audit_entry WHERE action = 'call.succeeded'": "outcome",
        "DELETE FROM audit_entry": "no record",
    }
    for statement, part in alterations.items():
        with transaction.atomic():
            sql(statement)
            with pytest.raises(Conflict, match=rf"No receipt is signed.* {part}\b"):
                receipts.issue(refunded["id"])
            transaction.set_rollback(True)

    sql(CALL + "arguments_json = 'not JSON'")
    assert fetch(shop.support, refunded).status_code == 409
    page = shop.browser("support").get(f"/activity/{refunded['id']}/").text
    assert "cannot be trusted" in page and "Download receipt" not in page


def test_later_rows_do_not_vouch_for_what_was_altered_while_the_call_waited(shop):
    def refusal(call):
        shop.settle()
        return fetch(shop.support, call).json()["detail"]

    _, call = shop.propose(refund, Say("Done."))
    shop.finance.approve(call)
    sql(FORGED_VOTE)
    shop.declare(rules=[{**LARGE, "expires": "2h"}])
    shop.settle()
    sql("DELETE FROM approvals_decision WHERE username = 'finance-2'")
    assert len(shop.ledger.calls) == 1 and "decisions" in refusal(call)

    _, call = shop.propose(refund, Say("Done."))
    shop.finance.approve(call)
    sql(CALL + "arguments_json = replace(arguments_json, '640', '6400') WHERE state = 'pending'")
    shop.finance_2.approve(call)
    assert "arguments" in refusal(call)


def test_a_call_that_was_wound_back_with_its_audit_rows_gets_no_receipt(shop):
    _, call = shop.propose(refund, Say("Withdrawn."))
    shop.support.post(f"calls/{call['id']}/withdraw")
    shop.settle()
    sql(CALL + "state = 'pending', note = '', finished_at = NULL")
    sql("DELETE FROM audit_entry WHERE action = 'call.cancelled'")
    assert re.search(r"Audit row \d+ is missing", fetch(shop.support, call).json()["detail"])


def test_every_changed_byte_is_detected_and_a_file_that_was_saved_again_is_explained(shop, refunded, tmp_path):
    file, key = fetch(shop.support, refunded).content, keys.receipt_key().public_key()
    first_line = file.index(b"\n") + 1

    def why(changed, key=key):
        with pytest.raises(Refused) as caught:
            signatures.check(changed, key)
        return str(caught.value)

    def flipped(place, bits):
        return file[:place] + bytes([file[place] ^ bits]) + file[place + 1 :]

    for place in range(len(file)):
        # The signature cannot cover its own line, so each bit of that line is tried.
        for bit in range(8) if place < first_line else [place % 8]:
            why(flipped(place, 1 << bit))
    assert "does not match" in why(file.replace(b"600", b"900"))
    assert "names the key" in why(file, Ed25519PrivateKey.generate().public_key())
    assert "not a receipt" in why(b"") and "not a receipt" in why(b"[]")
    for saved in (file.replace(b"\n", b"\r\n"), file.strip(), file + b"\n", file.decode().encode("utf-16")):
        assert "An editor may have saved it" in why(saved)

    [recipe] = re.findall(r"```sh\n(head .*?)```", MANUAL.read_text(), re.DOTALL)
    (tmp_path / "sayso.pem").write_bytes(shop.browser("outsider").get("/activity/key/").content)

    def openssl_accepts(content):
        (tmp_path / "receipt.json").write_bytes(content)
        return subprocess.run(["sh", "-c", recipe], cwd=tmp_path, capture_output=True).returncode == 0

    assert openssl_accepts(file)
    places = [0, 3, 20, 100, first_line - 3, first_line - 1, first_line, len(file) // 2, len(file) - 1]
    assert [place for place in places if openssl_accepts(flipped(place, 1))] == []
