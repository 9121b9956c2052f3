"""A person's use of a server's prompts and resources: as themselves, past the rules, and into their draft."""

import asyncio
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.chats import attachments
from chatapp.chats.models import Attachment
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.masking import Masker
from chatapp.lib.text import storable
from chatapp.lib.threads import in_thread
from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import covers, judge, sure_to_apply
from chatapp.servers import offers
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off
from chatapp.servers.listings import refresh_tools
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server
from chatapp.servers.offers import Kind, Offer

Effect = Rule.Effect
SIGN_IN = "It needs a sign-in, which you can start on its page."


class Unanswered(Conflict):
    def __init__(self, error: ServerError, masker: Masker) -> None:
        super().__init__(SIGN_IN if isinstance(error, SignInNeeded) else error.message)
        self.detail: str = masker.data(error.detail)


@dataclass(frozen=True)
class Shelf:
    """What one server offers, or why that is not known."""

    server: Server
    offers: list[Offer] = field(default_factory=list)
    problem: Refused | None = None
    is_cut: bool = False


@dataclass(frozen=True)
class Taken:
    text: str
    drafts: list[Attachment]


async def shelves(user: User, servers: list[Server], kind: Kind) -> list[Shelf]:
    return await asyncio.gather(*(shelf(user, server, kind) for server in servers))


async def shelf(user: User, server: Server, kind: Kind) -> Shelf:
    try:
        access, masker = await _reach(user, server, kind, None)
        async with Session(access) as session:
            found = await offers.list_offers(session, kind)
    except ServerError as error:
        return Shelf(server, problem=Unanswered(error, masker))
    except Refused as refusal:
        return Shelf(server, problem=refusal)
    return Shelf(server, found[: offers.MOST_OFFERS], is_cut=len(found) > offers.MOST_OFFERS)


async def take(user: User, server: Server, kind: Kind, name: str, arguments: dict[str, str]) -> Taken:
    """Nothing reaches a model until the person sends it. Raises Refused."""
    name, arguments = storable(name).strip(), {storable(key): storable(value) for key, value in arguments.items()}
    if not name:
        raise Refused(_("Name the prompt or the resource."))
    if kind is Kind.RESOURCES and (arguments or "{" in name):
        name = await in_thread(offers.address, name, arguments)
    asked: dict[str, object] = {"uri": name} if kind is Kind.RESOURCES else {"name": name, "arguments": arguments}
    access, masker = await _reach(user, server, kind, asked)
    await in_thread(_record, user, server, kind, asked)
    try:
        async with Session(access) as session:
            if kind is Kind.PROMPTS:
                await _refuse_undeclared(session, name, arguments)
                found = await offers.get_prompt(session, name, arguments, masker)
            else:
                found = await offers.read_resource(session, name, masker)
    except ServerError as error:
        raise Unanswered(error, masker) from None
    if not found.text and not found.files:
        raise Refused(_("This prompt is empty."))
    return Taken(found.text, await in_thread(attachments.read_into_drafts, user, found.files))


async def _refuse_undeclared(session: Session, name: str, arguments: dict[str, str]) -> None:
    """The rules have judged these arguments, and a server would drop one that its prompt does not have."""
    if not arguments:
        return
    for offer in await offers.list_offers(session, Kind.PROMPTS):
        declared = [argument.name for argument in offer.arguments]
        unknown = [given for given in arguments if given not in declared]
        if offer.name == name and unknown:
            raise Refused(
                _("This prompt has no argument “%(unknown)s”. It takes: %(declared)s.")
                % {"unknown": unknown[0][:100], "declared": ", ".join(declared)[:1000] or _("none")}
            )


@locks.transaction()
def _record(user: User, server: Server, kind: Kind, asked: object) -> None:
    locks.requester(user.pk)
    record("server.read", server, user, method=kind.method, asked=digest(asked))


async def _reach(user: User, server: Server, kind: Kind, asked: dict[str, object] | None) -> tuple[Access, Masker]:
    access, masker = await in_thread(_admit, user, server, kind, asked)
    if server.listed_at:
        return access, masker
    # Only a listing finds its transport and follows its redirects, and rules also go by where those lead.
    if error := await refresh_tools(server, user):
        raise Unanswered(error, masker)
    return await in_thread(_admit, user, server, kind, asked)


def _admit(user: User, server: Server, kind: Kind, asked: dict[str, object] | None) -> tuple[Access, Masker]:
    if reason := why_off(server) or _why_not(user, server, kind, asked):
        raise Forbidden(reason)
    if server.lacks_account(user):
        raise Conflict(SIGN_IN)
    return Access.of(server, user), Masker(server.masks)


def _why_not(user: User, server: Server, kind: Kind, asked: dict[str, object] | None) -> str:
    """Choosing it is the requester's say-so, and no more. With nothing `asked`, it is whether any could pass."""
    groups = list(user.groups.values_list("name", flat=True))
    facts = Facts(
        server.pk, server.endpoints, kind.method, server.name_in_rules, asked or {}, user.username, groups.copy
    )
    rules = [rule for rule in Rule.objects.bearing_on(server) if covers(rule, facts)]
    verdict = judge(rules if asked else sure_to_apply(rules, lambda _when: None), facts)
    for rule in verdict.rules:
        if rule.effect == Effect.DENY:
            return " ".join([f"Blocked by the rule “{rule.name}”.", *filter(None, [rule.message]), *verdict.doubts])
        if rule.asks_reviewers or rule.require_note:
            return " ".join(
                [f"The rule “{rule.name}” needs a review, which only a tool call can get.", *verdict.doubts]
            )
    # An admin who chose some tools did not mean to open all that the server's credentials can read.
    is_narrowed = kind is Kind.RESOURCES and not server.owner_id and server.allowed_tools is not None
    opening = [
        rule
        for rule in (verdict.rules if asked else rules)
        if rule.effect == Effect.ALLOW or (rule.effect == Effect.ASK and not rule.fallback)
    ]
    if is_narrowed and not opening:
        return f"Only chosen tools of this server are on, so its resources need a rule that allows {kind.method}."
    return ""
