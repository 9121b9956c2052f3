"""A call, as one person sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import prefetch_related_objects
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django_stubs_ext import StrOrPromise

from chatapp.accounts.models import User
from chatapp.accounts.owners import speaks_for
from chatapp.calls.gate import previews, twins
from chatapp.calls.gate.grants import can_grant
from chatapp.calls.gate.rulings import undeclared_marks
from chatapp.calls.gate.votes import may_add, may_vote, tally_by_group, totals_shown_to
from chatapp.calls.models import Call, Decision, Question, Requirement
from chatapp.calls.review import comments, queue
from chatapp.calls.review.actions import is_held_up
from chatapp.calls.sending import delays
from chatapp.calls.unavailable_servers import awaits_sign_in
from chatapp.chats import kept_calls
from chatapp.lib import pretty
from chatapp.lib.durations import took
from chatapp.lib.related import prefetch
from chatapp.lib.text import reveal
from chatapp.policy import reading
from chatapp.servers import controls
from chatapp.servers.models import Server
from chatapp.web.forms import questions
from chatapp.web.presenters import stages, totals
from chatapp.web.presenters.argument_rows import Argument, mark_edits, rows_of, summarize
from chatapp.web.presenters.comments import Discussion
from chatapp.web.presenters.previews.shown import ShownPreview

State = Call.State
SOON = timedelta(hours=3)

# Colour means state, and always comes with a word and an icon.
_LOOKS: dict[str, tuple[StrOrPromise, str, str]] = {
    State.PENDING: (gettext_lazy("Waiting"), "waiting", "clock"),
    State.APPROVED: (gettext_lazy("Approved"), "waiting", "clock"),
    State.RUNNING: (gettext_lazy("Running"), "waiting", "loader-circle"),
    State.NEEDS_INPUT: (gettext_lazy("Waiting for an answer"), "waiting", "message-circle-question-mark"),
    State.SUCCEEDED: (gettext_lazy("Ran"), "ran", "circle-check"),
    State.FAILED: (gettext_lazy("Failed"), "refused", "circle-alert"),
    State.UNKNOWN: (gettext_lazy("Outcome unknown"), "refused", "circle-question-mark"),
    State.DENIED: (gettext_lazy("Denied"), "refused", "circle-x"),
    State.BLOCKED: (gettext_lazy("Blocked"), "refused", "ban"),
    State.EXPIRED: (gettext_lazy("Expired"), "refused", "timer-off"),
    State.CANCELLED: (gettext_lazy("Withdrawn"), "quiet", "undo-2"),
}
STATE_WORDS = {state: word for state, (word, _tone, _icon) in _LOOKS.items()}
# How the gate's notes begin when a tool is held, changed, gone or switched off. Notes are never translated.
_ABOUT_THE_TOOL = ("The server ", "This tool ")


def name_rules(names: list[str]) -> str:
    """For one line. A call's own page lists all of its rules."""
    if len(names) > 2:
        return _("rule “%(name)s” and %(count)s more") % {"name": names[0], "count": len(names) - 1}
    quoted = ", ".join(f"“{name}”" for name in names)
    return ngettext("rule %(names)s", "rules %(names)s", len(names)) % {"names": quoted}


@dataclass(frozen=True)
class Link:
    words: str
    url: str


@dataclass
class KnownServers:
    """The servers whose pages the viewer may open. A page's cards share this, so it is read at most once."""

    viewer: User

    @cached_property
    def by_id(self) -> dict[int | None, Server]:
        return {server.pk: server for server in Server.objects.known_to(self.viewer)}


@dataclass
class Card:
    call: Call
    viewer: User
    is_mine_to_act_on: bool
    servers: KnownServers

    @classmethod
    def for_calls(cls, calls: Iterable[Call], viewer: User) -> list["Card"]:
        calls = list(calls)
        prefetch(calls, "requirements", "decisions", "questions")
        prefetch_related_objects([call for call in calls if call.requester_id != viewer.pk], "requester__owners")
        comments.read_ahead(calls)
        needy = [call.pk for call in calls if call.state in (State.PENDING, State.UNKNOWN)]
        mine = set(queue.waiting_for(viewer).filter(pk__in=needy).values_list("pk", flat=True)) if needy else set()
        servers = KnownServers(viewer)
        return [cls(call, viewer, call.pk in mine, servers) for call in calls]

    @cached_property
    def is_own(self) -> bool:
        """The viewer speaks for its requester."""
        return self.call.requester_id == self.viewer.pk or speaks_for(self.viewer, self.call.requester)

    @cached_property
    def discussion(self) -> Discussion:
        return Discussion(self.call, self.viewer)

    @property
    def speaker(self) -> str:
        if self.call.requester_id == self.viewer.pk:  # A person's own cards need no query for their requester.
            return self.call.requester_name
        return self.call.speaker_name

    @property
    def needs_person(self) -> bool:
        if self.call.state == State.APPROVED:
            return bool(self.why_unsent)
        return self.call.state in (State.PENDING, State.UNKNOWN)

    @cached_property
    def why_unsent(self) -> str:
        return delays.why_unsent(self.call)

    @property
    def can_deny(self) -> bool:
        if self.can_decide:
            return True
        return is_held_up(self.call) and not self.can_withdraw and bool(may_vote(self.call, self.viewer))

    @cached_property
    def twin_warnings(self) -> list[Link]:
        """Each leads to the identical call, if the viewer may see it."""
        identical = twins.of(self.call)
        visible = Call.objects.visible_to(self.viewer).filter(pk__in=list(identical)).only("pk")
        urls = {call.pk: call.get_absolute_url() for call in visible} if identical else {}
        return [Link(warning, urls.get(pk, "")) for pk, warning in identical.items()]

    @cached_property
    def kept_calls(self) -> list["Card | None"]:
        """The calls of its tool that were kept earlier in its chat. None stands for one that the viewer may not see."""
        if not (earlier := kept_calls.shown_with(self.call)):
            return []
        visible = Call.objects.visible_to(self.viewer).filter(pk__in=[call.pk for call in earlier])
        cards = {card.call.pk: card for card in Card.for_calls(visible, self.viewer)}
        return [cards.get(call.pk) for call in earlier]

    @property
    def uncounted(self) -> list[Decision]:
        """Approvals of the present arguments that count for nothing, unless their voter has approved again."""
        call, approvers = self.call, self.call.approvers
        votes = [vote for vote in call.decisions.all() if vote.discount and vote.revision == call.revision]
        votes = [vote for vote in votes if not vote.is_only_edit]
        return list({vote.username: vote for vote in votes if vote.username not in approvers}.values())

    @cached_property
    def preview(self) -> ShownPreview | None:
        return ShownPreview.of(self.call, self.viewer)

    @property
    def note(self) -> str:
        """The call's, less what its preview says in full."""
        if self.preview and self.preview.change:
            return self.call.note.replace(previews.CHANGED, "").strip()
        return self.call.note

    @property
    def can_decide(self) -> bool:
        return self.is_mine_to_act_on and self.call.state == State.PENDING

    @cached_property
    def _mine(self) -> list[Requirement]:
        return may_vote(self.call, self.viewer) if self.call.state == State.PENDING else []

    @property
    def can_edit(self) -> bool:
        """One with fixed arguments can be denied with instructions instead."""
        return self.can_decide if self.call.has_fixed_arguments else bool(self._mine)

    @property
    def can_grant(self) -> bool:
        return self.can_decide and can_grant(self.call, self.viewer)

    @property
    def needs_note(self) -> bool:
        return self.can_decide and any(need.require_note for need in self._mine)

    @property
    def is_last_vote(self) -> bool:
        mine = may_add(self.call, self.viewer) if self._mine else []

        def would_be_met(need: Requirement) -> bool:
            return need.received + (need in mine) >= need.approvals

        return all(map(would_be_met, self.call.requirements.all()))

    @property
    def expires_soon(self) -> bool:
        expires_at = self.call.expires_at
        return self.call.state == State.PENDING and expires_at is not None and expires_at - timezone.now() < SOON

    @property
    def can_settle(self) -> bool:
        return self.is_mine_to_act_on and self.call.state == State.UNKNOWN

    @property
    def can_withdraw(self) -> bool:
        return self.call.state in Call.UNSENT and self.is_own and not self.can_decide

    @property
    def can_cancel(self) -> bool:
        call = self.call
        return call.state == State.RUNNING and not call.hosted and self.is_own

    @cached_property
    def question(self) -> Question | None:
        """The one that this person has to answer."""
        is_mine = self.call.state == State.NEEDS_INPUT and self.is_own
        return next((each for each in self.call.questions.all() if each.answers is None), None) if is_mine else None

    @property
    def asked(self) -> list[questions.Asked]:
        return questions.Asked.all_of(self.question) if self.question else []

    @property
    def exchanges(self) -> list[tuple[str, str]]:
        return questions.exchanges(list(self.call.questions.all()))

    @cached_property
    def look(self) -> dict[str, str]:
        word, tone, icon = _LOOKS.get(self.call.state, (_("Altered"), "refused", "shield-x"))
        if self.call.state == State.PENDING:
            word = _("Needs your say-so") if self.can_decide else _("Waiting for %(whom)s") % {"whom": self.whom}
        elif self.call.state == State.APPROVED and self.call.retry_at:
            word = _("Waiting for its server")
        elif self.call.state == State.APPROVED and self.call.agent_id and awaits_sign_in(self.call.run_id):
            word = _("Waiting for a sign-in")
        return {"word": str(word), "tone": tone, "icon": icon}

    @property
    def whom(self) -> str:
        """Who has yet to decide or settle it."""
        needs = list(self.call.requirements.all())
        if self.call.state == State.UNKNOWN:
            names = [need.whom for need in needs if need.group_ids or need.manager_id]
        else:
            names = [need.whom or self.speaker for need in needs if need.is_reached and not need.is_met]
        return _(" and ").join(dict.fromkeys(names)) or self.speaker

    @property
    def tally(self) -> str:
        """Different groups are not added up, since one person can be in several."""
        groups = tally_by_group(self.call.requirements.all())
        if len(groups) > 1 or (self.paths and any(each.needed > 1 for each in groups)):
            words = _("%(given)s of %(needed)s from %(whom)s")
            return ", ".join(
                words % {"given": each.given, "needed": each.needed, "whom": each.whom or self.speaker}
                for each in groups
            )
        if not groups or groups[0].needed == 1:
            return ""
        words = ngettext("%(given)s of %(needed)s approval", "%(given)s of %(needed)s approvals", groups[0].needed)
        return words % {"given": groups[0].given, "needed": groups[0].needed}

    @cached_property
    def paths(self) -> list[stages.Path]:
        return stages.paths_of(self.call)

    @property
    def rule_names(self) -> list[str]:
        return [need.rule_name for need in self.call.requirements.all() if need.rule_name and need.stage < 2]

    @property
    def why(self) -> str:
        if names := self.rule_names:
            return name_rules(names)
        is_allowed = any(rule["effect"] == "allow" for rule in self.call.basis.get("rules", []))
        return _("an allow rule is not enough here") if is_allowed else _("no rule lets it run unasked")

    @property
    def totals(self) -> list[str]:
        shown = totals_shown_to(self.call, self.viewer)
        return list(dict.fromkeys(totals.in_words(need.totals, self.call.requester_name) for need in shown))

    @property
    def editors(self) -> list[str]:
        return list(dict.fromkeys(vote.username for vote in self.call.decisions.all() if vote.is_edit))

    @property
    def outcome(self) -> str:
        """One line on how it came to its state."""
        if self.call.note:
            return self.call.note
        if approvers := self.call.approvers:
            return _("Approved by %(approvers)s.") % {"approvers": ", ".join(approvers)}
        if "grant" in self.call.basis:
            return _("Approved in advance.")
        allowing = [rule["name"] for rule in self.call.basis.get("rules", []) if rule["effect"] == "allow"]
        return _("Allowed by “%(allowing)s”.") % {"allowing": allowing[0]} if allowing else ""

    @cached_property
    def remedy(self) -> Link | None:
        """The page that shows what blocked the call, if there is one and the viewer may open it."""
        call = self.call
        if call.state != State.BLOCKED:
            return None
        is_denied = any(rule["effect"] == "deny" for rule in call.basis.get("rules", []))
        if is_denied or call.note in (controls.ALL_STOPPED, controls.STOPPED):
            return Link(_("See the rules"), reverse("rules"))
        server = self.servers.by_id.get(call.server_id)
        if server is None:
            return None
        if call.note.startswith(_ABOUT_THE_TOOL) or call.note == controls.why_off(server):
            return Link(_("See the server"), reverse("server", args=[call.server_id]))
        return None

    @property
    def duration(self) -> str:
        call = self.call
        if not call.started_at or not call.finished_at or call.settled or call.state != State.SUCCEEDED:
            return ""
        return took(call.finished_at - call.started_at)

    @cached_property
    def arguments(self) -> list[Argument]:
        named = {name for need in self.call.requirements.all() for name in reading.fields(need.when)}
        rows = rows_of(self.call.arguments, undeclared_marks(self.call))
        for row in rows:
            row.is_key = row.key in named
        if self.call.is_edited:
            mark_edits(rows, self.call.proposed)
        return rows

    @property
    def removed(self) -> list[Argument]:
        """The arguments that an edit took out."""
        if not self.call.is_edited:
            return []
        kept = self.call.arguments
        return [row for row in rows_of(self.call.proposed) if row.key not in kept]

    @property
    def summary(self) -> str:
        return summarize(self.call.arguments, self.call.basis.get("undeclared"))

    @property
    def json(self) -> str:
        return reveal(pretty.dumps(self.call.arguments))
