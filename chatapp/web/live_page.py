"""One open page: which topics it follows, and the HTML that brings it up to date."""

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, cast
from uuid import UUID

from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, QueryDict
from django.template.loader import render_to_string
from django.utils.html import format_html

from chatapp.accounts.models import User
from chatapp.conversations import branches
from chatapp.conversations.models import Call, Conversation
from chatapp.live import topics
from chatapp.web import chat_lists, queue_screen, screens, shared_screen

EVERYTHING = frozenset({"chats", "calls", "models", "thread"})


class NotAllowed(Exception):
    pass


@dataclass
class Update:
    html: str
    topics: set[str]
    stream: tuple[UUID, str] | None  # the turn and the block of text that is streaming into the page
    checkpoint: str  # what the database has of that block


@dataclass
class LivePage:
    session_key: str
    query: QueryDict
    _call_id: UUID | None = None
    _shown: dict[str, int] = field(default_factory=dict)  # a hash of what each element last got
    _stream: tuple[UUID, str] | None = None
    _checkpoint: str = ""
    _head: UUID | None = None

    def admit(self) -> set[str]:
        """The topics to follow. Raises NotAllowed."""
        user, self._call_id = self._user(), self._id("call")
        if self._call_id and not Call.objects.visible_to(user).filter(pk=self._call_id).exists():
            raise NotAllowed
        return self._topics(user, self._conversation(user))

    def update(self, kinds: set[str], turn_ids: set[str]) -> Update:
        """Sign-in and permission are checked again each time. Raises NotAllowed."""
        user = self._user()
        conversation = self._conversation(user)
        parts: list[tuple[str, str, dict[str, Any]]] = []
        if "chats" in kinds:
            parts.append(("chat-list", "shell/chats.html", chat_lists.sidebar(user, conversation)))
        if "calls" in kinds:
            parts.append(("waiting-count", "shell/count.html", screens.waiting_count(user)))
            parts.append(("provider-alerts", "providers/alerts.html", {}))
        if "calls" in kinds and "tab" in self.query:
            context = queue_screen.queue(user, self.query, self._call_id)
            self._call_id = context["call_id"]  # the call in view must never change under a reviewer's pointer
            parts += [(f"queue-{name}", f"queue/{name}.html", context) for name in ("tabs", "list", "detail")]
        if "chat" in self.query and ("models" in kinds or (conversation and "chats" in kinds)):
            context = screens.chat_settings(user, conversation)
            parts.append(("model-status", "chats/model_status.html", context))
            if conversation:
                parts += [
                    (f"chat-{name}", f"chats/{name}.html", context)
                    for name in ("title", "actions", "settings", "button")
                ]
            else:
                parts.append(("model-picker", "chats/model_picker.html", context))
        if conversation and (turn_ids or "thread" in kinds):
            parts += self._thread(user, conversation, None if "thread" in kinds else turn_ids)
            parts.append(("chat-usage", "chats/usage.html", {"conversation": conversation}))
        if (shared := self._shared(user)) and (turn_ids or kinds & {"thread", "shared"}):
            context = shared_screen.thread(user, shared, self.query.get("page"))
            parts.append(("shared-thread", "history/shared_thread.html", context))
        html = "".join(self._render(target, template, {**context, "user": user}) for target, template, context in parts)
        return Update(html, self._topics(user, conversation), self._stream, self._checkpoint)

    def _thread(self, user: User, conversation: Conversation, only: set[str] | None) -> list[Any]:
        changed = list(branches.in_view(conversation).filter(pk__in=only or ()))
        # What a turn out of view did is shown where its branch forks off.
        if only is None or conversation.head_id != self._head or len(changed) < len(only):
            self._head, only = conversation.head_id, None
            context = screens.thread(user, conversation)
        else:
            context = screens.turns_shown(user, conversation, changed)
        for shown in context["turns"]:
            if shown.is_last:
                self._stream = (shown.turn.pk, shown.stream) if shown.stream else None
                self._checkpoint = shown.parts[-1].text if shown.stream else ""
        if only is None:
            self._shown = {key: value for key, value in self._shown.items() if not key.startswith(("turn-", "thread"))}
            return [("thread", "chats/thread.html", context)]
        return [(f"turn-{shown.turn.pk}", "chats/turn.html", {"shown": shown}) for shown in context["turns"]]

    def _render(self, target: str, template: str, context: dict[str, Any]) -> str:
        html = render_to_string(template, context)
        if self._shown.get(target) == hash(html):
            return ""
        self._shown[target] = hash(html)
        return format_html('<hx-partial hx-target="#{}" hx-swap="innerMorph">{}</hx-partial>', target, html)

    def _user(self) -> User:
        user = get_user(cast(HttpRequest, SimpleNamespace(session=SessionStore(self.session_key))))
        if not isinstance(user, User):
            raise NotAllowed
        return user

    def _conversation(self, user: User) -> Conversation | None:
        if not (pk := self._id("chat")):
            return None
        if conversation := Conversation.objects.visible_to(user).filter(pk=pk).first():
            return conversation
        raise NotAllowed

    def _shared(self, user: User) -> Conversation | None:
        if not (pk := self._id("shared")):
            return None
        if shared := Conversation.objects.shared_with(user).filter(pk=pk).first():
            return shared
        raise NotAllowed

    def _id(self, name: str) -> UUID | None:
        try:
            return UUID(value) if (value := self.query.get(name)) else None
        except ValueError:
            raise NotAllowed from None

    def _topics(self, user: User, conversation: Conversation | None) -> set[str]:
        return {
            topics.EVERYONE,
            topics.user(user.pk),
            *map(topics.group, user.groups.values_list("pk", flat=True)),
            *([topics.MODELS] if "chat" in self.query else []),
            *([topics.conversation(conversation.pk)] if conversation else []),
            *([topics.conversation(shared.pk)] if (shared := self._shared(user)) else []),
        }
