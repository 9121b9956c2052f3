"""One open page: which topics it follows, and the HTML and notices that bring it up to date."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.notices import is_current
from chatapp.chats import branches
from chatapp.chats.models import Conversation
from chatapp.chats.models.chats import own_chat_alone
from chatapp.lib.prepared import Prepared, remembering
from chatapp.live import topics
from chatapp.notifications.models import Notice
from chatapp.web import sessions
from chatapp.web.presenters import alike, chat_lists, queue_screen, screens

EVERYTHING = frozenset({"chats", "calls", "models", "thread"})
NEW_TURN = "chats/turns.html"
NOTICES_FROM = timedelta(minutes=2)  # a page has no socket while it loads or reconnects
MOST_NOTICES = 20
REST_PER_ROW = 0.015  # seconds


@Prepared
def _notices_since(user: User, since: datetime) -> QuerySet[Notice]:
    mine = Notice.objects.filter(way=Notice.Way.BROWSER, user=user)
    return mine.filter(created_at__gt=since).order_by("-created_at")[:MOST_NOTICES]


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
    zone: str = "UTC"
    user_id: int = 0  # known once the page is admitted
    rest: float = 0  # seconds before it is drawn again, or a long table would be drawn for each of its 200 votes
    _call_id: UUID | None = None
    _shown: dict[str, int] = field(default_factory=dict)  # a hash of what each element last got
    _stream: tuple[UUID, str] | None = None
    _checkpoint: str = ""
    _listed: chat_lists.FirstChats | None = None
    _head: UUID | None = None
    _may_append: bool = False  # the last turn looks the same with another one after it
    _groups: list[int] = field(default_factory=list)
    _notices_sent: set[UUID] = field(default_factory=set)

    def admit(self) -> set[str]:
        """The topics to follow. Raises NotAllowed."""
        user, self._call_id = self._user(), self._id("call")
        self.user_id = user.pk
        if user.is_auditor and self.query:
            raise NotAllowed
        if self._call_id and not Call.objects.visible_to(user).filter(pk=self._call_id).exists():
            raise NotAllowed
        self._groups = list(user.memberships.values())
        return self._topics(user, self._conversation(user))

    def update(self, kinds: set[str], turn_ids: set[str]) -> Update:
        """Sign-in and permission are checked again each time. Raises NotAllowed."""
        with remembering(), timezone.override(self.zone):
            return self._update(kinds, turn_ids)

    def _update(self, kinds: set[str], turn_ids: set[str]) -> Update:
        user = self._user()
        if user.is_auditor:  # Their pages have nothing live. The socket only closes them when the session ends.
            return Update("", {topics.user(user.pk)}, None, "")
        conversation = self._conversation(user)
        parts: list[tuple[str, str, dict[str, Any]]] = []
        if "thread" in kinds:  # as after any change to their account
            self._groups = list(user.memberships.values())
        if kinds & {"chats", "sidebar", "own_link"}:
            known = None if kinds & {"chats", "sidebar"} else self._listed
            self._listed = (known and conversation and known.with_fresh(conversation)) or chat_lists.read(user)
            context = self._listed.sidebar(conversation)
            # Sent even if unchanged: the page drops the unseen mark by itself, and fetches older chats on this cue.
            if context["has_more"] or (conversation and conversation.is_unseen):
                self._shown.pop("chat-list", None)
            parts.append(("chat-list", "shell/chats.html", context))
        if kinds & {"chats", "sidebar", "own_link"} and conversation:
            parts.append(("chat-title", "chats/title.html", {"conversation": conversation}))
        if "calls" in kinds:
            parts.append(("waiting-count", "shell/count.html", screens.waiting_count(user)))
            parts.append(("alerts", "shell/alerts.html", {}))
        if "calls" in kinds and "tab" in self.query:
            context = queue_screen.queue(user, self.query, self._call_id)
            self._call_id = context["call_id"]  # the call in view must never change under a reviewer's pointer
            parts += [(f"queue-{name}", f"queue/{name}.html", context) for name in ("tabs", "list", "detail")]
        if "calls" in kinds and "alike" in self.query:
            context = alike.table(user, self._server_id(), self.query)
            self.rest = REST_PER_ROW * len(context["rows"])
            parts.append(("alike-table", "queue/alike_table.html", context))
        if "calls" in kinds and "demo" in self.query:
            parts.append(("demo-calls", "demo/calls.html", {}))
        if "models" in kinds and "demo" in self.query:
            parts.append(("demo-model", "demo/model.html", {}))
        if "chat" in self.query and ("models" in kinds or (conversation and "chats" in kinds)):
            context = screens.chat_settings(user, conversation)
            parts.append(("model-status", "chats/model_status.html", context))
            if conversation:
                parts += [(f"chat-{name}", f"chats/{name}.html", context) for name in ("actions", "settings")]
            else:
                parts.append(("model-picker", "chats/model_picker.html", context))
                parts.append(("servers-menu", "chats/tool_switches.html", context))
        if conversation and (turn_ids or "thread" in kinds):
            parts += self._thread(user, conversation, None if "thread" in kinds else turn_ids)
            context = {"conversation": conversation}
            parts += [(f"chat-{name}", f"chats/{name}.html", context) for name in ("button", "usage")]
        if (shared := self._shared(user)) and (turn_ids or kinds & {"thread", "shared"}):
            context = screens.shared_thread(user, shared, self.query.get("page"))
            parts.append(("shared-thread", "history/shared_thread.html", context))
            parts.append(("chat-title", "chats/title.html", {"conversation": shared}))
        html = "".join(self._render(target, template, {**context, "user": user}) for target, template, context in parts)
        return Update(html, self._topics(user, conversation), self._stream, self._checkpoint)

    def new_notices(self) -> list[dict[str, str]]:
        """Every page of a person gets them, and static/js/notices.js shows each once."""
        if not (user := sessions.user_of(self.session_key)):
            return []
        recent = _notices_since(user, timezone.now() - NOTICES_FROM)
        unsent = [notice for notice in reversed(recent) if notice.pk not in self._notices_sent]
        self._notices_sent = {notice.pk for notice in recent}
        return [
            {"kind": "notice", "id": notice.pk.hex, "title": notice.title, "text": notice.text, "path": notice.path}
            for notice in unsent
            if notice.is_wanted and is_current(notice)
        ]

    def _thread(self, user: User, conversation: Conversation, only: set[str] | None) -> list[Any]:
        before, head = self._head, conversation.head
        if only and head and conversation.has_kept_calls:
            only = only | {str(head.pk)}  # It shows the kept calls of earlier turns.
        changed = branches.some_in_view(conversation, list(map(UUID, only))) if only and before else []
        is_added = self._may_append and head is not None and head.parent_id == before and head in changed
        # What a turn out of view did is shown where its branch forks off.
        if only is None or (conversation.head_id != before and not is_added) or len(changed) < len(only):
            only, context = None, screens.thread(user, conversation)
        else:
            context = screens.turns_shown(user, conversation, changed)
        self._head = conversation.head_id
        for shown in context["turns"]:
            if shown.is_last:
                self._stream = (shown.turn.pk, shown.stream) if shown.stream else None
                self._checkpoint = shown.parts[-1].text if shown.stream else ""
                self._may_append = not shown.looks_last
        if only is None:
            # A turn that came after the chat was read is on the page now, and must not be added again.
            self._may_append &= bool(context["turns"]) and context["turns"][-1].is_last
            self._shown = {key: value for key, value in self._shown.items() if not key.startswith(("turn-", "thread"))}
            return [("thread", "chats/thread.html", context)]
        return [
            (f"turn-{before}", NEW_TURN, {"turns": [shown]})
            if is_added and shown.is_last
            else (f"turn-{shown.turn.pk}", "chats/turn.html", {"shown": shown})
            for shown in context["turns"]
        ]

    def _render(self, target: str, template: str, context: dict[str, Any]) -> str:
        html = render_to_string(template, context)
        if self._shown.get(target) == hash(html):
            return ""
        self._shown[target] = hash(html)
        swap = "afterend" if template == NEW_TURN else "innerMorph"
        return format_html('<hx-partial hx-target="#{}" hx-swap="{}">{}</hx-partial>', target, swap, html)

    def _user(self) -> User:
        if not (user := sessions.user_of(self.session_key)):
            raise NotAllowed
        return user

    def _conversation(self, user: User) -> Conversation | None:
        if not (pk := self._id("chat")):
            return None
        if conversation := own_chat_alone.first(user.pk, pk):
            conversation.owner = user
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

    def _server_id(self) -> int:
        try:
            return int(self.query.get("alike", ""))
        except ValueError:
            raise NotAllowed from None

    def _topics(self, user: User, conversation: Conversation | None) -> set[str]:
        return {
            topics.EVERYONE,
            topics.user(user.pk),
            *map(topics.group, self._groups),
            *([topics.MODELS] if "chat" in self.query or "demo" in self.query else []),
            *([topics.conversation(conversation.pk)] if conversation else []),
            *([topics.conversation(shared.pk)] if (shared := self._shared(user)) else []),
        }
