"""From pasted drafts to servers: personal ones, or an admin's shared ones."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from asgiref.sync import async_to_sync
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.lib.addresses import endpoint, looks_private, validate_url
from chatapp.servers import actions
from chatapp.servers.importing import Draft, labels, placeholders
from chatapp.servers.listings import refresh_tools
from chatapp.servers.mcp.failures import PRIVATE
from chatapp.servers.models import Server, bare_token, url_keys


@dataclass(frozen=True)
class Choice:
    """What the person filled in for one draft."""

    label: str = ""
    values: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass
class Candidate:
    draft: Draft
    server: Server  # not saved, unless it exists or was added
    missing: list[str]
    notes: list[str]
    exists: bool = False
    refusal: str = ""
    label_refusal: str = ""

    @property
    def warnings(self) -> list[str]:
        return url_keys.cautions(self.server.url)

    @property
    def is_ready(self) -> bool:
        return not (self.missing or self.refusal or self.label_refusal)


def plan(drafts: list[Draft], choices: Mapping[str, Choice], user: User, *, shared: bool = False) -> list[Candidate]:
    """What adding these would do. `choices` go by each draft's label. Nothing is written, and nothing is contacted."""
    owner = None if shared else user
    own = list(Server.objects.filter(owner=owner))
    known = Server.objects.known_to(user) if shared else Server.objects.usable_by(user)
    taken = list(known.values_list("label", flat=True))
    candidates = []
    for draft in drafts:
        choice = choices.get(draft.label, Choice())
        others = [other.label for other in drafts if other is not draft]
        label = choice.label or labels.unused(draft.label, taken + others)
        candidate = _candidate(draft, label, {name: value.strip() for name, value in choice.values.items()}, owner)
        _find_twin(candidate, own)
        if not candidate.exists:
            _check(candidate)
            if label.lower() in map(str.lower, taken):
                candidate.label_refusal = _("Another server has this label.")
            taken.append(label)
        candidates.append(candidate)
    return candidates


def add(candidates: list[Candidate], user: User, groups: list[Group] | None = None) -> None:
    """Save those that are ready, and list their tools. One that is refused does not hold up the others."""
    added = []
    for candidate in candidates:
        if candidate.is_ready and not candidate.exists:
            try:
                actions.save_server(candidate.server, user, groups)
                added.append(candidate.server)
            except ValidationError as error:
                candidate.refusal = " ".join(error.messages)
    async_to_sync(_list_tools)(added, user)


def _candidate(draft: Draft, label: str, values: Mapping[str, str], owner: User | None) -> Candidate:
    missing = draft.missing(values)
    url, headers = draft.filled(values)
    if any(slot.name in missing for slot in placeholders.find(draft.url)):
        url = draft.url
    token = ""
    for name, value in list(headers.items()):
        # A value that was typed for a bare Authorization header is a token too, unless it names its own scheme.
        is_typed = value != draft.headers[name] and " " not in value
        if name.lower() == "authorization" and (is_typed or re.match(r"(?i)bearer\s", value)):
            token = bare_token(headers.pop(name))
    server = Server(owner=owner, label=label, url=url, token=token, headers=headers)
    server.description, server.allowed_tools = draft.description, draft.allowed_tools
    in_url = {slot.name for slot in placeholders.find(draft.url)}
    secret = [need.name for need in draft.needs if need.is_secret and need.name in in_url and values.get(need.name)]
    server.filled_in = url_keys.note_filled(url, {name: values[name] for name in secret})
    return Candidate(draft, server, missing, list(draft.notes))


def _find_twin(candidate: Candidate, own: list[Server]) -> None:
    """An import never changes a server. With other credentials, the same address is another account."""
    new = candidate.server
    twins = [server for server in own if _same_address(server.url, new.url)]
    twins.sort(key=lambda server: server.label != candidate.draft.label)
    for twin in [] if candidate.missing else twins:
        if not (new.token or new.headers) or (new.token, new.headers) == (twin.token, twin.headers):
            candidate.server, candidate.exists = twin, True
            candidate.notes = [_("You already have this server. It stays as it is.")]
            return
    if twins:
        words = _("You already have “%(label)s” at this address. Other credentials make a second server.")
        candidate.notes.append(words % {"label": twins[0].label})


def _same_address(saved: str, pasted: str) -> bool:
    try:
        validate_url(pasted)
    except ValidationError:
        return False
    # A key in the path or the query is case-sensitive, which an endpoint is not.
    tails = {re.sub(r"\A[^/]*//[^/?]*", "", url).rstrip("/") for url in (saved, pasted)}
    return len(tails) == 1 and endpoint(saved) == endpoint(pasted) and saved[:5].lower() == pasted[:5].lower()


def _check(candidate: Candidate) -> None:
    server = candidate.server
    is_open = any(slot.name in candidate.missing for slot in placeholders.find(candidate.draft.url))
    problems: dict[str, list[str]] = {}
    try:
        server.full_clean(validate_constraints=False)
    except ValidationError as error:
        problems = error.message_dict
    candidate.label_refusal = " ".join(problems.pop("label", []))
    if is_open:
        problems.pop("url", None)
    candidate.refusal = " ".join(message for messages in problems.values() for message in messages)
    if not is_open and not candidate.refusal:
        is_barred = looks_private(server.url) and not server.may_be_private
        candidate.refusal = server.why_not_permitted or (PRIVATE if is_barred else "")


async def _list_tools(servers: list[Server], user: User) -> None:
    await asyncio.gather(*(refresh_tools(server, user) for server in servers))
