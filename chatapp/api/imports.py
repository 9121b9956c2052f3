import re
from typing import Any, Literal

from ninja import Router
from pydantic import Field, StrictBool

from chatapp.api.requests import ApiRequest, Body, Schema
from chatapp.lib.errors import Refused
from chatapp.lib.text import storable
from chatapp.servers import importing
from chatapp.servers.importing import install
from chatapp.servers.importing.install import Candidate, Choice

router = Router()


class Paste(Body):
    text: str = Field(description="A server's address, or any text that can be pasted on the Servers page.")
    dry_run: StrictBool = Field(False, description="Whether only to say what would be added.")
    values: dict[str, dict[str, str]] = Field(
        {}, description="What fills the text's placeholders, by the server's label and then by name."
    )


class ImportedOut(Schema):
    id: int | None
    label: str
    url: str
    state: Literal["ready", "needs_values", "added", "exists"] = Field(
        description="A server that `needs_values` was not saved; see `needs`. Only in a dry run is a server `ready`."
    )
    needs: list[str] = Field(description="The names that `values` still has to give.")
    optional: list[str]
    notes: list[str]
    warnings: list[str]
    error: str | None


class SkippedOut(Schema):
    name: str
    reason: str


class ImportOut(Schema):
    servers: list[ImportedOut]
    skipped: list[SkippedOut]


@router.post("servers/import", response=ImportOut, summary="Add personal servers from an address or a pasted config")
def import_servers(request: ApiRequest, body: Paste) -> Any:
    reading = importing.read(body.text)
    candidates = install.plan(reading.drafts, _choices(body.values, reading.drafts), request.auth)
    if not body.dry_run:
        install.add(candidates, request.auth)
    refused = [importing.Skipped(each.draft.label, each.refusal) for each in candidates if each.refusal]
    return {"servers": [_out(each) for each in candidates if not each.refusal], "skipped": reading.skipped + refused}


def _choices(values: dict[str, dict[str, str]], drafts: list[importing.Draft]) -> dict[str, Choice]:
    known = {draft.label: draft for draft in drafts}
    choices = {}
    for label, given in values.items():
        # An earlier answer may have numbered the label, to tell it from one that was taken.
        key = label.strip().lower()
        draft = known.get(key) or known.get(re.sub(r"-\d+\Z", "", key))
        if not draft:
            raise Refused(f"values: The text has no server “{storable(label[:80])}”.")
        names = [need.name for need in draft.needs]
        if not given.keys() <= set(names):
            raise Refused(f"values: The server “{draft.label}” takes {', '.join(names) or 'no values'}.")
        choices[draft.label] = Choice(values={name: storable(value) for name, value in given.items()})
    return choices


def _out(candidate: Candidate) -> dict[str, Any]:
    server = candidate.server
    if server.pk:
        state = "exists" if candidate.exists else "added"
    else:
        state = "needs_values" if candidate.missing else "ready"
    waits = [f"It is not saved until “values” gives {', '.join(candidate.missing)}."] if candidate.missing else []
    return {
        "id": server.pk,
        "label": server.label,
        "url": candidate.draft.url,  # as pasted: a value that was filled in does not come back
        "state": state,
        "needs": candidate.missing,
        "optional": [need.name for need in candidate.draft.needs if not need.is_required],
        "notes": candidate.notes + waits,
        "warnings": candidate.warnings,
        "error": server.error or None,
    }
