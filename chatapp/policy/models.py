from datetime import timedelta

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib import durations
from chatapp.lib.related import related
from chatapp.policy import conditions, totals
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.errors import Unclear
from chatapp.servers.models import RemovedServer, Server

DEFAULT_EXPIRY = timedelta(hours=24)
LONGEST_MESSAGE = 500
MOST_APPROVALS = 10
MOST_STAGES = 10
NAME_ALLOWS_NOTHING = gettext_lazy(
    "An allow rule cannot test an agent's name, because its owner chose it and can give that name to any program. "
    "Test origin and requester.name instead."
)


class RuleQuerySet(models.QuerySet["Rule"]):
    def visible_to(self, user: User) -> "RuleQuerySet":
        anywhere = models.Q(server=None, removed_server=None)
        usable = models.Q(server__in=Server.objects.usable_by(user))
        was_for_everyone = models.Q(removed_server__in=RemovedServer.objects.filter(group_ids=[]))
        return self.filter(anywhere | usable | was_for_everyone) | self.overseen_by(user)

    def overseen_by(self, user: User) -> "RuleQuerySet":
        """Those that this person reads in full, with their warnings."""
        return self.filter(models.Q(owner=user) | models.Q(owner=None)) if user.oversees else self.filter(owner=user)

    def editable_by(self, user: User) -> "RuleQuerySet":
        return self.filter(models.Q(owner=user) | models.Q(owner=None)) if user.is_admin else self.filter(owner=user)

    def with_details(self) -> "RuleQuerySet":
        """With all that a rule's sentence names, in the same few queries for any number of rules."""
        return self.prefetch_related("server", "removed_server", "reviewers", "stored_stages")

    def bearing_on(self, server: Server | None) -> "RuleQuerySet":
        """The admins' rules, and those that this server's owner made for it."""
        own = models.Q(server=server) if server else models.Q()
        return self.filter(models.Q(owner=None) | own).select_related("server", "removed_server", "reviewers")


class Rule(models.Model):
    """Says allow, ask or deny for the calls that match it."""

    class Effect(models.TextChoices):
        ALLOW = "allow", gettext_lazy("Allow")
        ASK = "ask", gettext_lazy("Ask")
        DENY = "deny", gettext_lazy("Deny")

    # Set for a rule on a personal server. It adds to the admins' rules, so it cannot loosen them.
    owner = models.ForeignKey(User, null=True, editable=False, on_delete=models.CASCADE, related_name="rules")
    name = models.CharField(max_length=100)
    version = models.PositiveIntegerField(default=0, editable=False)
    server = models.ForeignKey(Server, null=True, blank=True, on_delete=models.CASCADE, related_name="rules")
    # In place of `server`, once that is removed. With neither, the rule is for any server.
    removed_server = models.ForeignKey(
        RemovedServer, null=True, blank=True, editable=False, on_delete=models.PROTECT, related_name="rules"
    )
    tool = models.CharField(max_length=200, default="*")
    when = models.TextField("condition", blank=True)
    effect = models.CharField(max_length=10, choices=Effect, default=Effect.ASK)
    # Without its group the rule would fall to the requester, so the group cannot be deleted.
    reviewers = models.ForeignKey(Group, null=True, blank=True, on_delete=models.PROTECT)
    approvals = models.PositiveSmallIntegerField(default=1, validators=[MinValueValidator(1), MaxValueValidator(10)])
    has_stages = models.BooleanField(default=False, editable=False)  # in place of those two: see `stages`
    self_approval = models.BooleanField(default=False)
    require_note = models.BooleanField(default=False)
    in_slack = models.BooleanField(default=True)  # whether its calls may be decided there
    expires = models.DurationField(
        default=DEFAULT_EXPIRY,
        validators=[
            MinValueValidator(timedelta(seconds=1), gettext_lazy("Give at least a second.")),
            MaxValueValidator(timedelta(days=30), gettext_lazy("Give at most 30 days.")),
        ],
    )
    # What `total`, `count` and `recent` cover: see `totals.Scope`.
    per = models.CharField(max_length=200, default=totals.REQUESTER, blank=True)
    window = models.DurationField(
        default=totals.DEFAULT_WINDOW,
        validators=[
            MinValueValidator(timedelta(seconds=1), gettext_lazy("Give at least a second.")),
            MaxValueValidator(totals.LONGEST_WINDOW, gettext_lazy("Give at most 31 days.")),
        ],
    )
    fallback = models.BooleanField(default=False)  # it gives way to the admins' other rules
    message = models.CharField(max_length=LONGEST_MESSAGE, blank=True)  # to the requester and the model
    enabled = models.BooleanField(default=True)
    was_applied = models.BooleanField(default=False, editable=False)  # A file has named it, so `--prune` may remove it.

    # A condition that is known to compile. Compiling is slow, so whoever saves many rules does it beforehand.
    checked_condition = ""
    _set_stages: "list[Stage] | None" = None

    objects = RuleQuerySet.as_manager()

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def key(self) -> str:
        """Names this version of this rule."""
        return f"{self.pk}.{self.version}"

    @property
    def stages(self) -> "list[Stage]":
        """Whom it asks, in order. Empty if that is the requester. `reviewers` and `approvals` are one plain stage."""
        if not self.has_stages:
            return [Stage(reviewers=self.reviewers, approvals=self.approvals)] if self.reviewers_id else []
        return related(self, "stored_stages") if self._set_stages is None else self._set_stages

    @stages.setter
    def stages(self, stages: "list[Stage]") -> None:
        """`actions.store_rules` stores them."""
        self.has_stages = len(stages) > 1 or not all(stage.is_plain for stage in stages)
        self._set_stages = stages if self.has_stages else None
        plain = stages[0] if stages and not self.has_stages else Stage()
        self.reviewers, self.approvals = plain.reviewers, plain.approvals

    def set_reviewers(self, group: Group | None) -> None:
        """A group takes the place of its stages. None leaves them, or the rule would fall to the requester unseen."""
        if group and self.has_stages:
            self.stages = []
        self.reviewers = group

    @property
    def asks_reviewers(self) -> bool:
        return self.has_stages or bool(self.reviewers_id)

    @property
    def path(self) -> tuple[tuple[object, ...], ...]:
        """Equal for two rules that ask the same people in the same order."""
        return tuple(stage.terms for stage in self.stages)

    @property
    def scope(self) -> totals.Scope:
        return totals.Scope(self.per, self.window)

    @property
    def displaces_fallbacks(self) -> bool:
        """Where its condition is true. An agent's owner must not get past a fallback by choosing the agent's name."""
        if self.fallback or self.owner_id:
            return False
        try:
            return not conditions.reads(self.when, "agent")
        except Unclear:
            return False

    @property
    def is_for_any_server(self) -> bool:
        return not self.server_id and not self.removed_server_id

    @property
    def outlives_server(self) -> bool:
        return not self.owner_id and self.effect != self.Effect.ALLOW

    @property
    def allows_by_agent_name(self) -> bool:
        """Raises Unclear if its condition is none."""
        return self.effect == self.Effect.ALLOW and conditions.reads(self.when, "agent")

    def holds_at(self, endpoints: frozenset[str]) -> bool:
        """For an admin's restriction, which follows its server's address."""
        if self.server:
            return not endpoints.isdisjoint(self.server.governed_endpoints)
        if self.removed_server:
            return not endpoints.isdisjoint(self.removed_server.endpoints)
        return True

    def check_condition(self) -> None:
        """Raises ValidationError. It reads nothing from the database."""
        if not self.when or self.when == self.checked_condition:
            return
        try:
            conditions.check(self.when)
        except Unclear as why:
            raise ValidationError({"when": _("This condition cannot be used: %(why)s.") % {"why": why}}) from None
        self.checked_condition = self.when

    def clean(self) -> None:
        self.owner = self.server.owner if self.server else None
        if Rule.objects.filter(owner=self.owner, name__iexact=self.name).exclude(pk=self.pk).exists():
            raise ValidationError({"name": _("Another rule has this name.")})
        self._check_settings()

    def check_alone(self) -> None:
        """As `full_clean`, with no query. It is for an admin's rule whose name, server and group are known good."""
        self.clean_fields(exclude=["server", "removed_server", "reviewers"])
        self._check_settings()

    def _check_settings(self) -> None:
        if self.server_id:
            self.removed_server = None
        # A short CEL expression can take any amount of time and memory, while every other writer waits.
        if self.when and self.owner and not self.owner.is_admin and not BuiltCondition.read(self.when):
            raise ValidationError(
                {"when": _("A personal rule takes only what the editor builds, such as args.amount > 500.")}
            )
        self.check_condition()
        if self.allows_by_agent_name:
            raise ValidationError({"when": NAME_ALLOWS_NOTHING})
        self._check_scope()
        if self.owner and self.fallback:
            raise ValidationError({"fallback": _("A rule on a personal server cannot be a fallback.")})
        if self.owner and self.reviewers_id:
            raise ValidationError({"reviewers": _("A rule on a personal server can only ask its owner.")})
        if self.effect != self.Effect.ASK and self.require_note:
            raise ValidationError({"require_note": _("Only a rule that asks can require a note.")})
        if self.effect == self.Effect.ALLOW and self.removed_server_id:
            raise ValidationError({"server": _("An allow rule needs a server, and this one was removed.")})
        if self.effect == self.Effect.ALLOW and not self.server_id:
            raise ValidationError({"server": _("An allow rule needs a server, or it would cover any that people add.")})
        if self.effect != self.Effect.ASK and self.reviewers_id:
            raise ValidationError({"reviewers": _("Only a rule that asks has reviewers.")})
        if self.has_stages:
            self._check_stages()
        if not self.reviewers_id and (self.approvals or 1) > 1:
            raise ValidationError({"approvals": _("More than one approval needs a group of reviewers.")})

    def _check_stages(self) -> None:
        if self.owner:
            raise ValidationError({"stages": _("A rule on a personal server can only ask its owner.")})
        if self.effect != self.Effect.ASK:
            raise ValidationError({"stages": _("Only a rule that asks has stages.")})
        if self.reviewers_id or self.approvals != 1:
            raise ValidationError({"stages": _("Give reviewers and approvals in each stage, not beside the stages.")})
        stages = self.stages
        if not stages:  # They are read later than the rule itself.
            raise ValidationError({"stages": _("Someone changed this rule's stages just now. Try again.")})
        if len(stages) > MOST_STAGES:
            raise ValidationError({"stages": _("A rule can have at most %(most)s stages.") % {"most": MOST_STAGES}})
        mistakes = [
            about_stage(number, mistake)
            for number, stage in enumerate(stages, 1)
            if (mistake := stage.find_mistake(self.expires))
        ]
        if mistakes:
            raise ValidationError({"stages": mistakes})

    def _check_scope(self) -> None:
        try:
            self.per = totals.read_per(self.per)
        except ValueError as error:
            raise ValidationError({"per": str(error)}) from None
        if self.owner and self.scope.is_shared:
            raise ValidationError({"per": _("A rule on a personal server counts only its owner's calls.")})
        if self.owner and self.window != totals.DEFAULT_WINDOW:
            raise ValidationError({"window": _("A rule on a personal server counts the last 24 hours.")})


def about_stage(number: int, words: object) -> str:
    return _("Stage %(number)s: %(words)s") % {"number": number, "words": words}


class StageManager(models.Manager["Stage"]):
    def get_queryset(self) -> "models.QuerySet[Stage]":
        """Hardly anything reads a stage without the names of its groups."""
        return super().get_queryset().select_related("reviewers", "escalate_to")


class Stage(models.Model):
    """One step of a rule that asks people in order: the requester's manager, or a group."""

    rule = models.ForeignKey(Rule, on_delete=models.CASCADE, related_name="stored_stages")
    manager = models.BooleanField(default=False)
    reviewers = models.ForeignKey(Group, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    approvals = models.PositiveSmallIntegerField(default=1, validators=[MinValueValidator(1), MaxValueValidator(10)])
    # This group is asked too, after that long, or as soon as the stage has too few people.
    escalate_to = models.ForeignKey(Group, null=True, blank=True, on_delete=models.PROTECT, related_name="+")
    escalate_after = models.DurationField(null=True, blank=True)

    objects = StageManager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        """For the page that says why a group cannot be deleted."""
        return _("%(whom)s, in the rule “%(rule)s”") % {"whom": self.whom, "rule": self.rule}

    @property
    def whom(self) -> str:
        return self.reviewers.name if self.reviewers else _("the requester's manager")

    @property
    def terms(self) -> tuple[object, ...]:
        return self.manager, self.reviewers_id, self.approvals, self.escalate_to_id, self.escalate_after

    @property
    def groups(self) -> list[Group]:
        return [group for group in (self.reviewers, self.escalate_to) if group]

    def find_mistake(self, expires: timedelta | None) -> str:
        """`expires` is the rule's."""
        if self.manager and self.reviewers_id:
            return _("Ask either the manager or a group of reviewers. For both, make two stages.")
        if not self.manager and not self.reviewers_id:
            return _("Say whom it asks: the manager, or a group of reviewers.")
        if self.manager and self.approvals != 1:
            return _("A manager gives one approval.")
        if not 1 <= self.approvals <= MOST_APPROVALS:
            return _("Give from 1 to %(most)s approvals.") % {"most": MOST_APPROVALS}
        if self.escalate_to_id and self.escalate_to_id == self.reviewers_id:
            return _("It escalates to its own group, which adds nobody. Choose another.")
        if self.escalate_after is None:
            return ""
        if not self.escalate_to_id:
            return _("It has a time to escalate after, but no group to escalate to.")
        if self.escalate_after < timedelta(seconds=1):
            return _("Give at least a second before it escalates.")
        if expires and self.escalate_after >= expires:
            words = _("It would never escalate, because the call expires after %(time)s. Give a shorter time.")
            return words % {"time": durations.spell(expires)}
        return ""

    @property
    def is_plain(self) -> bool:
        """A rule's own `reviewers` and `approvals` can say as much. A wrong one stays a stage, for its error."""
        return not (self.manager or self.escalate_to_id or self.find_mistake(None))
