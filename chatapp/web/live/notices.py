"""The browser notices for one open page. Every page of a person gets them; static/js/notices.js shows each once."""

import json
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from chatapp.calls.notices import is_current
from chatapp.notifications.models import Notice
from chatapp.web import sessions

CATCH_UP = timedelta(minutes=2)  # a page has no socket while it loads or reconnects
MOST_AT_ONCE = 20


@dataclass
class LiveNotices:
    session_key: str
    _seen: set[UUID] = field(default_factory=set)

    def new(self) -> list[str]:
        """As messages for the socket."""
        if not (user := sessions.user_of(self.session_key)):
            return []
        mine = Notice.objects.filter(way=Notice.Way.BROWSER, user=user)
        recent = list(mine.filter(created_at__gt=timezone.now() - CATCH_UP).order_by("-created_at")[:MOST_AT_ONCE])
        unseen = [notice for notice in reversed(recent) if notice.pk not in self._seen]
        self._seen = {notice.pk for notice in recent}
        return [_frame(notice) for notice in unseen if notice.is_wanted and is_current(notice)]


def _frame(notice: Notice) -> str:
    return json.dumps(
        {"kind": "notice", "id": notice.pk.hex, "title": notice.title, "text": notice.text, "path": notice.path}
    )
