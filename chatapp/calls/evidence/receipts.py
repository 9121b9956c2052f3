"""What a receipt says. docs/evidence.md describes its fields."""

import json
from datetime import datetime
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.audit import keys, signatures
from chatapp.audit.chain import Head
from chatapp.calls.evidence import integrity, redaction
from chatapp.calls.models import Call, Requirement
from chatapp.lib.digest import fingerprint
from chatapp.lib.errors import Conflict
from chatapp.servers.models import Controls


def issue(pk: UUID) -> bytes:
    """The same for everyone who may see the call, and masked, since it is made to be passed on."""
    try:
        history = integrity.history_of(pk)
        integrity.check(history)
        integrity.check_nothing_is_missing(history)
    except Conflict as error:
        raise Conflict(
            _("No receipt is signed. %(error)s An admin should run “sayso audit verify”.") % {"error": error}
        ) from None
    return signatures.sign(_content(history), keys.receipt_key())


def download(pk: UUID) -> HttpResponse:
    return _attachment(issue(pk), "application/json", f"receipt-{pk}.json")


def download_key() -> HttpResponse:
    return _attachment(keys.public_pem().encode(), "application/x-pem-file", "sayso.pem")


def _attachment(content: bytes, kind: str, name: str) -> HttpResponse:
    return HttpResponse(content, content_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def salt_of(call: Call) -> str:
    """Only for those who may see all of the arguments. With it, a masked value could be found by trying."""
    return keys.keyed("salt", str(call.pk))[:32]


def _content(history: integrity.History) -> dict[str, Any]:
    call, entries = history.call, history.entries
    shown = redaction.shown(call, Controls.current().masker)
    voters = [entry.actor_id for entry in entries if entry.action == "call.vote"]

    def sha256(arguments: dict[str, Any]) -> str:
        return fingerprint([salt_of(call), arguments] if shown.is_masked else arguments)

    return {
        "issued_at": _time(timezone.now()),
        "call": str(call.pk),
        "requester": {"id": entries[0].actor_id, "name": call.requester_name},
        "server": call.server_label,
        "mode": "hosted" if call.hosted else "direct",
        "by_hand": call.by_hand,
        "origin": call.origin,
        "agent": {"id": call.agent_id, "name": call.agent_name} if call.agent_id else None,
        "tool": call.tool,
        "definition_sha256": call.definition or None,
        "revision": call.revision,
        "arguments": shown.call.arguments if call.fingerprint else None,
        "arguments_sha256": sha256(call.arguments) if call.fingerprint else None,
        "proposed_arguments": shown.call.proposed if call.is_edited else None,
        "proposed_arguments_sha256": sha256(call.proposed) if call.is_edited else None,
        "salted": shown.is_masked,
        # From here to "started_at" is the part that `seals.rules` covers.
        "rules": shown.call.basis.get("rules", []),
        "required": [
            {
                "rule": need.rule_name or None,
                "reviewers": need.group_name or None,
                "approvals": need.approvals,
                "self_approval": need.self_approval or not need.group_name,
                "require_note": need.require_note,
                "stage": _stage(need),
            }
            for need in call.requirements.all()
        ],
        "grant": call.basis.get("grant"),
        "unasked": call.ran_unasked,
        "approved_at": None if call.ran_unasked else _time(call.approved_at),
        "started_at": _time(call.started_at),
        "decisions": [
            {
                "by": {"id": voter, "name": vote.username},
                "arguments_sha256": sha256(json.loads(vote.arguments_json)),
                **masked.facts,
            }
            for voter, vote, masked in zip(voters, call.decisions.all(), shown.decisions, strict=True)
        ],
        "preview": _preview(history),
        "outcome": {
            "state": call.state,
            "note": "" if call.state in Call.UNSENT else shown.call.note,
            "reason": shown.call.reason,
            "settled": call.settled,
            "attempts": call.attempts,
            "may_have_run": call.was_restored,
            "late_answer": next((each.facts["state"] for each in entries if each.action == "call.answered_late"), None),
        },
        "proposed_at": _time(call.created_at),
        "finished_at": _time(call.finished_at),
        "chain": [
            {"row": each.id, "at": _time(each.at), "action": each.action, "actor": each.actor_id, "hash": each.hash}
            | ({"token": each.facts["api_token"]} if "api_token" in each.facts else {})
            for each in entries
        ],
        "head": str(Head(entries[-1].id, entries[-1].hash)),
    }


def _stage(need: Requirement) -> dict[str, Any] | None:
    facts = need.stage_facts
    return facts and facts | {name: _time(facts[name]) for name in ("reached_at", "escalated_at")}


def _preview(history: integrity.History) -> dict[str, Any] | None:
    """Of its last revision, from the audit rows. What it showed is not for all who may see a receipt."""
    rows = [each for each in history.entries if each.facts.get("revision") == history.call.revision]
    shown = [each for each in rows if each.action in ("call.previewed", "call.preview_changed")]
    if not shown:
        return None
    rechecked_at = max((each.at for each in rows if each.action == "call.rechecked"), default=None)
    facts = shown[-1].facts
    return {
        "state": facts["state"],
        "hash": facts["hash"],
        "at": _time(shown[-1].at),
        "rechecked_at": _time(rechecked_at),
    }


def _time(moment: datetime | None) -> str | None:
    return keys.stamp(moment) if moment else None
