from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.chats.actions import LONGEST_INSTRUCTIONS, configure, create_conversation
from chatapp.chats.models import Conversation
from chatapp.chats.models.assistants import Assistant, Toolkit, limits_of
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.text import tidy
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server

MOST_ASSISTANTS = 100
MOST_STARTERS = 6
LONGEST_STARTER = 500
MOST_EXAMPLES = 20


def check_owner(assistant: Assistant, actor: User) -> None:
    if assistant.owner != actor:
        raise Forbidden(_("Only its owner can change an assistant. You can make a copy of your own."))


@locks.policy()
def save_assistant(assistant: Assistant, toolkit: Toolkit, actor: User) -> None:
    """Chats that have started keep the set-up that they began with."""
    check_owner(assistant, actor)
    if not assistant.pk and actor.assistants.count() >= MOST_ASSISTANTS:
        words = ngettext(
            "You have %(most_assistants)s assistant, which is the limit. Delete one first.",
            "You have %(most_assistants)s assistants, which is the limit. Delete one first.",
            MOST_ASSISTANTS,
        )
        raise Refused(words % {"most_assistants": MOST_ASSISTANTS})
    if not set(toolkit) <= set(Server.objects.usable_by(actor)):
        raise Refused(_("One of its servers is not offered to you."))
    _tidy(assistant)
    assistant.tool_limits = limits_of(toolkit)
    assistant.save()
    assistant.servers.set(toolkit)
    setup = digest(assistant.chat_instructions, assistant.starters, assistant.options.as_set(), assistant.tool_limits)
    servers = sorted(server.pk for server in toolkit)
    record("assistant.saved", assistant, actor, model=assistant.model_id, servers=servers, setup=setup)


def _tidy(assistant: Assistant) -> None:
    assistant.name = tidy(" ".join(assistant.name.split()), _("The name"), 80, required=True)
    assistant.description = tidy(" ".join(assistant.description.split()), _("The description"), 300)
    assistant.instructions = tidy(assistant.instructions, _("The instructions"), LONGEST_INSTRUCTIONS)
    starters = (tidy(" ".join(text.split()), _("A starter prompt"), LONGEST_STARTER) for text in assistant.starters)
    assistant.starters = list(dict.fromkeys(filter(None, starters)))
    if len(assistant.starters) > MOST_STARTERS:
        raise Refused(_("Give at most %(most_starters)s starter prompts.") % {"most_starters": MOST_STARTERS})
    if len(assistant.examples) > MOST_EXAMPLES:
        raise Refused(_("Give at most %(most_examples)s examples.") % {"most_examples": MOST_EXAMPLES})
    examples = []
    for number, example in enumerate(assistant.examples, 1):
        tidied = {}
        for role, part in (("user", "message"), ("assistant", "answer")):
            what = _("The %(part)s of example %(number)s") % {"part": part, "number": number}
            tidied[role] = tidy(example[role], what, LONGEST_INSTRUCTIONS, required=True)
        examples.append(tidied)
    assistant.examples = examples
    tidy(assistant.chat_instructions, _("The instructions and examples together"), LONGEST_INSTRUCTIONS)


@locks.policy()
def share(
    assistant: Assistant, people: Collection[User], groups: Collection[Group], for_everyone: bool, actor: User
) -> None:
    """These replace whoever had it."""
    check_owner(assistant, actor)
    if for_everyone and not (actor.is_admin or assistant.for_everyone):
        raise Forbidden(_("Only admins can share an assistant with everyone."))
    if not set(groups) <= set(groups_open_to(assistant)):
        raise Forbidden(_("You can share only with groups that you belong to."))
    assistant.for_everyone = for_everyone
    assistant.save(update_fields=["for_everyone"])
    assistant.people.set(person for person in people if person != actor)
    assistant.groups.set(groups)
    ids = {"people": sorted(each.pk for each in people), "groups": sorted(each.pk for each in groups)}
    record("assistant.shared", assistant, actor, everyone=for_everyone, **ids)


def groups_open_to(assistant: Assistant) -> list[Group]:
    owner = assistant.owner
    groups = Group.objects.all() if owner.is_admin else {*owner.groups.all(), *assistant.groups.all()}
    return sorted(groups, key=lambda group: group.name.lower())


def people_named(names: Collection[str]) -> list[User]:
    people = []
    for name in names:
        name = tidy(name, _("A user name"), 150).removeprefix("@")
        if not (person := User.objects.filter(username__iexact=name).first()):
            raise Refused(_("Nobody has the user name “%(name)s”.") % {"name": name})
        people.append(person)
    return people


@locks.policy()
def delete_assistant(assistant: Assistant, actor: User) -> None:
    check_owner(assistant, actor)
    record("assistant.deleted", assistant, actor)
    assistant.delete()


@dataclass(frozen=True)
class Setup:
    """What an assistant comes to for one person: only the model and the servers that they could use without it."""

    model: ChatModel | None
    toolkit: Toolkit
    gaps: list[str]  # a sentence for each part that this person goes without


def setup_for(assistant: Assistant, user: User) -> Setup:
    model, gaps = _model_for(assistant, user)
    usable = list(Server.objects.usable_by(user))
    toolkit: Toolkit = {}
    for server, names in assistant.toolkit.items():
        if server in usable:
            toolkit.setdefault(server, names)
        elif not server.owner_id:
            gaps.append(_("A server that is not offered to you is left out."))
        elif stand_ins := [other for other in usable if other.declared_endpoint == server.declared_endpoint]:
            toolkit.setdefault(stand_ins[0], names)
        else:
            words = _(
                "“%(label)s” is left out, because it is a personal server of %(username)s. If you add a server "
                "at the same address, yours is used."
            )
            gaps.append(words % {"label": server.label, "username": assistant.owner.username})
    return Setup(model, toolkit, list(dict.fromkeys(gaps)))


def _model_for(assistant: Assistant, user: User) -> tuple[ChatModel | None, list[str]]:
    offered = list(ChatModel.objects.offered_to(user))
    if not offered:
        return None, []

    def lacks(model: ChatModel) -> list[str]:
        return [HOSTED_TOOLS[tool] for tool in assistant.options.hosted_tools if not model.provider.can(tool)]

    is_offered = assistant.model in offered
    model = assistant.model if assistant.model and is_offered else min(offered, key=lambda each: len(lacks(each)))
    gaps = [
        _("%(tool)s is left out, because %(name)s does not have it.") % {"tool": tool, "name": model.name}
        for tool in lacks(model)
    ]
    if assistant.model and not is_offered:
        gaps.insert(0, _("Its model is not offered to you, so you get %(name)s.") % {"name": model.name})
    return model, gaps


@locks.transaction()
def start_chat(assistant: Assistant, user: User, *, reuse: bool = False) -> Conversation:
    """The chat gets a copy, so nobody can change what another person's chat is told once it has begun.

    `reuse` takes their chat with it in which nothing was said yet, if any. Those would pile up in the sidebar.
    """
    locks.requester(user.pk)
    setup = setup_for(assistant, user)
    unused = user.conversations.filter(assistant=assistant, head=None, title="").first() if reuse else None
    conversation = unused or create_conversation(user, None, [])
    configure(conversation, setup.model, setup.toolkit, assistant.chat_instructions, assistant.options)
    conversation.assistant, conversation.tool_limits = assistant, limits_of(setup.toolkit)
    conversation.save(update_fields=["assistant", "tool_limits"])
    record("assistant.used", assistant, user, conversation=str(conversation.pk))
    return conversation


def copy_for(assistant: Assistant, user: User) -> Assistant:
    setup = setup_for(assistant, user)
    same = ("description", "instructions", "options", "starters", "examples", "sample")
    copy = Assistant(owner=user, name=f"{assistant.name[:73]} (copy)", **{key: getattr(assistant, key) for key in same})
    copy.model = assistant.model if assistant.model == setup.model else None
    save_assistant(copy, setup.toolkit, user)
    return copy
