"""Which calls a person sees, which are in doubt, and which are ready to send."""

from datetime import datetime
from typing import TYPE_CHECKING

from django.db import models
from django.db.models.functions import Upper
from django.db.models.lookups import Exact

from chatapp.accounts.models import User
from chatapp.accounts.owners import acted_for_by, speaking_for_outer
from chatapp.calls.models.requirements import HAS_REVIEWERS, Requirement, asking, sent_back_from, ways_to_ask
from chatapp.calls.models.runs import UnavailableServer

if TYPE_CHECKING:
    from chatapp.calls.models.calls import Call  # noqa: F401 (only the base class names it)

FEW = 200  # calls that are quicker to fetch by key and sort than to come across in a walk through all, by time

# The one meaning of "may have run": it was sent and did not fail, or its server contradicted a person who said that it
# had, or it was open in a restored database, which has forgotten what became of it.
MAY_HAVE_RUN = (
    models.Q(state__in=["running", "needs_input", "unknown", "succeeded"])
    | models.Q(late_answer="succeeded")
    | models.Q(restored_at__isnull=False)
)


def approved_by(moment: datetime) -> models.Q:
    """A restored call counts from the restore, which has forgotten its approval."""
    return models.Q(approved_at__lte=moment) | models.Q(restored_at__lte=moment)


def opening(name: str | models.Value) -> models.Func:
    """What an index holds of a name. A model can make up one that is too long for PostgreSQL's."""
    return Upper(models.Func(name, template="SUBSTR(%(expressions)s, 1, 100)", output_field=models.TextField()))


def reviewed_by(user: User) -> models.Q:
    return models.Q(models.Exists(Requirement.objects.filter(asking(user), call=models.OuterRef("pk"))))


class CallQuerySet(models.QuerySet["Call"]):
    def visible_to(self, user: User) -> "CallQuerySet":
        """One's own calls, one's service accounts', and those that one's groups review. Admins see stranded ones."""
        sent_back = Requirement.objects.filter(sent_back_from(user), call=models.OuterRef("pk"))
        return self._own_or(reviewed_by(user) | models.Q(models.Exists(sent_back)), user)

    def listed_for(self, user: User) -> "CallQuerySet":
        """The same, for a list. It first asks whether the person reviews few calls, as most people do."""
        ways = [*ways_to_ask(user), sent_back_from(user)]
        first, *others = (Requirement.objects.filter(way).order_by().values_list("call") for way in ways)
        reviewed = [pk for [pk] in first.union(*others, all=True)[:FEW]]
        return self._own_or(models.Q(pk__in=reviewed), user) if len(reviewed) < FEW else self.visible_to(user)

    def _own_or(self, reviewed: models.Q, user: User) -> "CallQuerySet":
        if user.is_auditor:  # They review nothing, whatever groups they are in.
            return self.none()
        visible = models.Q(requester__in=acted_for_by(user))
        if not user.is_service:  # A service account is in groups for their servers alone.
            visible |= reviewed
        if user.is_admin:
            # They are read first. Nested in another query, theirs can be too deep for SQLite's parser.
            visible |= models.Q(pk__in=list(self.model.objects.stranded().values_list("pk", flat=True)))
        return self.filter(visible)

    def stranded(self) -> "CallQuerySet":
        """Calls whose outcome is unknown, with nobody left who may settle them."""
        reviewed = Requirement.objects.filter(HAS_REVIEWERS, call=models.OuterRef("pk"))
        people = User.objects.deciders()
        members = people.filter(
            models.Q(groups=models.OuterRef("group"))
            | models.Q(groups=models.OuterRef("added_group"))
            | models.Q(pk=models.OuterRef("manager"))
        )
        others = members.exclude(speaking_for_outer("call__requester"))
        staffed = reviewed.filter(models.Exists(others) | (models.Q(self_approval=True) & models.Exists(members)))
        has_speaker = models.Exists(people.filter(speaking_for_outer("requester")))
        has_settler = models.Exists(staffed) | (~models.Exists(reviewed) & has_speaker)
        return self.filter(~has_settler, state=self.model.State.UNKNOWN)

    def in_doubt(self) -> "CallQuerySet":
        """Of the calls that may have run, those whose model got no answer. One that outlived its run is among them.

        So is a restored one, however it ends, until it or an identical call succeeds, with a person's approval.
        """
        abandoned = models.Q(state=self.model.State.RUNNING) & (models.Q(run__is_open=False) | models.Q(requester=None))
        ran_since = self.model.objects.filter(
            fingerprint=models.OuterRef("fingerprint"),
            started_at__gte=models.OuterRef("restored_at"),
            state=self.model.State.SUCCEEDED,
        )
        restored = models.Q(restored_at__isnull=False) & ~models.Exists(ran_since)
        return self.filter(models.Q(state=self.model.State.UNKNOWN) | abandoned | restored)

    def to_check(self) -> "CallQuerySet":
        """Calls that may have run, and wait for a person to find out."""
        return self.filter(MAY_HAVE_RUN, state__in=[self.model.State.PENDING, self.model.State.UNKNOWN])

    def on_record_for(self, user: User) -> "CallQuerySet":
        """For activity and receipts, where admins and auditors see every call, but not its chat or its result."""
        return self.all() if user.oversees else self.visible_to(user)

    def ever_asked(self) -> "CallQuerySet":
        """Calls that need a person, or once did."""
        asked = models.Exists(Requirement.objects.filter(call=models.OuterRef("pk")))
        return self.filter(asked | models.Q(settled=True))

    def named(self, field: str, name: str) -> "CallQuerySet":
        """By server label, tool or requester's name, in any case."""
        return self.filter(Exact(opening(field), opening(models.Value(name))), **{f"{field}__iexact": name})

    def unsent(self) -> "CallQuerySet":
        return self.filter(state__in=self.model.UNSENT)

    def unanswered(self) -> "CallQuerySet":
        return self.filter(state=self.model.State.NEEDS_INPUT, questions__isnull=False, questions__answers__isnull=True)

    def awaiting_sign_in(self) -> "CallQuerySet":
        waits = UnavailableServer.objects.filter(
            run=models.OuterRef("run"), server=models.OuterRef("server"), is_waiting=True
        )
        return self.filter(models.Exists(waits), state__in=[self.model.State.APPROVED, self.model.State.NEEDS_INPUT])

    def ready_to_send(self) -> "CallQuerySet":
        """Direct calls that need nothing more of a person. One that is delayed also has to be `due`."""
        in_doubt = self.model.objects.filter(run=models.OuterRef("run"), state=self.model.State.UNKNOWN)
        found = self.filter(state__in=[self.model.State.APPROVED, self.model.State.NEEDS_INPUT], hosted=False)
        found = found.exclude(models.Exists(in_doubt))
        signing_in = found.filter(run__unavailable__server=models.F("server"), run__unavailable__is_waiting=True)
        return found.exclude(pk__in=self.unanswered().values("pk")).exclude(pk__in=signing_in.values("pk"))

    def due(self, now: datetime) -> "CallQuerySet":
        return self.filter(models.Q(retry_at=None) | models.Q(retry_at__lte=now))
