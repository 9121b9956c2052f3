import re
import threading
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from lucide.templatetags import lucide

from chatapp.accounts.models import User
from chatapp.calls.models import Requirement
from chatapp.calls.models.queries import FEW
from chatapp.lib import durations, markdown, text
from chatapp.policy import sentences
from chatapp.providers.builtin.status import size_in_words
from chatapp.servers.auth.access import sign_in_of
from chatapp.servers.models import Server
from chatapp.usage import prices

register = template.Library()
register.filter("reveal", text.reveal)
register.filter("duration", durations.spell)
register.filter("took", durations.took)
register.filter("money", prices.money)
register.filter("sentence", sentences.sentence)
register.simple_tag(timezone.get_current_timezone_name, name="zone")
_one_icon_at_a_time = threading.Lock()


@register.simple_tag(name="lucide")
@cache
def icon(name: str, **attributes: Any) -> str:
    """The library builds its XML anew each time. At first use it also reads the index of all icons, into a megabyte."""
    with _one_icon_at_a_time:
        return mark_safe(lucide.lucide(name, **attributes))


@register.filter
def whose(need: Requirement) -> str:
    requester = need.call.requester
    if need.asks_manager:
        return need.whom
    if requester and requester.is_service and need.group_name:
        return sentences.whose(need.group_name, need.approvals, need.self_approval, need.require_note, has_owners=True)
    if requester and requester.is_service:
        return sentences.whose(need.call.speaker_name, 1, True, need.require_note)
    return sentences.whose(need.group_name, need.approvals, need.self_approval, need.require_note)


@register.filter
def needs_sign_in(server: Server, user: User) -> bool:
    return bool((sign_in := sign_in_of(server, user)) and sign_in.state == "needed")


@register.filter
def fails_for(server: Server, user: User) -> bool:
    return bool(server.status_for(user).error)


@register.filter("markdown")
def render_markdown(source: str) -> str:
    return mark_safe(markdown.render(source))


@register.filter
def clause(sentence: str) -> str:
    """A sentence of ours, to go in the middle of a line."""
    return sentence[:1].lower() + sentence[1:].removesuffix(".")


@register.filter
def quoted_names(things: Iterable[Any]) -> list[str]:
    return [f"“{thing.name}”" for thing in things]


@register.filter
def badge(count: int) -> str:
    return str(count) if count < FEW // 2 else f"{FEW // 2 - 1}+"  # `queue.some_waiting` stops at FEW, some twice


@register.filter
def download_size(size: int) -> str:
    return size_in_words(size)


@register.filter
def counted(tokens: int | None) -> str:
    return _("unknown") if tokens is None else f"{tokens:,}"


@register.filter
def initials(name: str) -> str:
    return "".join(word[0] for word in re.findall(r"[^\W_]+", name)[:2]).upper()


@register.filter
def distance(moment: datetime) -> str:
    """How far from now, either way. static/js/clock.js keeps it current."""
    minutes = int(abs((moment - timezone.now()).total_seconds()) // 60)
    hours, days = minutes // 60, minutes // 1440
    if days >= 2:
        words = ngettext("%(count)s day", "%(count)s days", days) % {"count": days}
    elif hours:
        words = _("%(count)s h") % {"count": hours}
    elif minutes:
        words = _("%(count)s min") % {"count": minutes}
    else:
        words = _("under a minute")
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(timespec="seconds"), words)
