"""What an assistant comes to for one person: only the model and the servers that they could use without it."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.chats import actions
from chatapp.chats.assistants.actions import save_assistant
from chatapp.chats.models import Conversation
from chatapp.chats.models.assistants import Assistant, Toolkit, limits_of
from chatapp.lib import locks
from chatapp.providers.kinds import HOSTED_TOOLS
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server


@dataclass(frozen=True)
class Setup:
    model: ChatModel | None
    toolkit: Toolkit
    gaps: list[str]  # a sentence for each part that this person goes without


def setup_for(assistant: Assistant, user: User) -> Setup:
    model, gaps = _model_for(assistant, user)
    usable = list(Server.objects.usable_by(user))
    toolkit: Toolkit = {}
    for server, names in assistant.toolkit.items():
        if own := server if server in usable else _stand_in(server, usable):
            toolkit.setdefault(own, names)
        elif server.owner_id:
            words = _(
                "“%(label)s” is left out, because it is a personal server of %(username)s. If you add a server "
                "at the same address, yours is used."
            )
            gaps.append(words % {"label": server.label, "username": assistant.owner.username})
        else:
            gaps.append(_("A server that is not offered to you is left out."))
    return Setup(model, toolkit, list(dict.fromkeys(gaps)))


def _stand_in(server: Server, usable: list[Server]) -> Server | None:
    same = (other for other in usable if other.declared_endpoint == server.declared_endpoint)
    return next(same, None) if server.owner_id else None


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
    conversation = unused or actions.create_conversation(user, None, [])
    actions.configure(conversation, setup.model, setup.toolkit, assistant.chat_instructions, assistant.options)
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
