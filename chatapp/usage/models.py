from decimal import Decimal

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.usage.months import Month


def _money() -> "models.DecimalField[Decimal | None, Decimal | None]":
    return models.DecimalField(max_digits=21, decimal_places=9, null=True)


class ChargeQuerySet(models.QuerySet["Charge"]):
    def visible_to(self, user: User) -> "ChargeQuerySet":
        return self.all() if user.oversees else self.filter(user=user)

    def during(self, month: Month) -> "ChargeQuerySet":
        return self.filter(at__gte=month.start, at__lt=month.end)


class Charge(models.Model):
    """What one request to a model used. It holds no content, and outlives its chat, model and user.

    A figure that is null is unknown, which is not zero.
    """

    response_id = models.BigIntegerField(unique=True, null=True)  # null outside a turn, as for a title
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    username = models.CharField(max_length=150)
    # The user's at the time, so that joining or leaving a group moves no past spend.
    groups = models.ManyToManyField(Group, related_name="+")
    model = models.TextField()
    at = models.DateTimeField(default=timezone.now, db_index=True)
    is_open = models.BooleanField(default=True)  # its answer is still coming

    # For a million tokens, as they stood when the request went out.
    input_price = _money()
    cached_input_price = _money()
    cache_write_price = _money()
    output_price = _money()
    tiers = models.JSONField(default=dict)  # the prices of long requests, as `prices.Prices` has them

    expected_tokens = models.PositiveIntegerField()  # our own guess at the input
    input_tokens = models.PositiveIntegerField(null=True)
    cached_tokens = models.PositiveIntegerField(null=True)  # part of the input
    cache_write_tokens = models.PositiveIntegerField(null=True)  # another part of the input
    output_tokens = models.PositiveIntegerField(null=True)
    reasoning_tokens = models.PositiveIntegerField(null=True)  # part of the output
    cost = _money()
    # Budgets count this where the cost is unknown. Otherwise Stop, which ends a stream before its figures, is free.
    estimate = _money()

    objects = ChargeQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["user", "at"])]

    @property
    def counted(self) -> Decimal:
        return self.cost or self.estimate or Decimal(0)

    @property
    def why_unknown(self) -> str:
        if self.cost is not None:
            return ""
        if self.is_open:
            return _("The answer is still coming.")
        if self.input_price is None or self.output_price is None:
            return _("%(model)s had no prices.") % {"model": self.model}
        if self.input_tokens is None or self.output_tokens is None:
            return _("The provider reported no token counts.")
        return _("%(model)s had no price for cached input.") % {"model": self.model}


class BudgetQuerySet(models.QuerySet["Budget"]):
    def bearing_on(self, user: User) -> "BudgetQuerySet":
        return self.filter(models.Q(user=user) | models.Q(group__in=Group.objects.filter(user=user)))

    def visible_to(self, user: User) -> "BudgetQuerySet":
        return self.all() if user.oversees else self.bearing_on(user)


class Budget(models.Model):
    """The most that one person, or a group's members together, may spend in a calendar month."""

    user = models.OneToOneField(
        User, verbose_name=gettext_lazy("person"), null=True, blank=True, on_delete=models.CASCADE, related_name="+"
    )
    group = models.OneToOneField(
        Group,
        null=True,
        blank=True,
        on_delete=models.CASCADE,
        related_name="+",
        help_text=gettext_lazy("Its members share it."),
    )
    monthly = models.DecimalField(max_digits=12, decimal_places=2, validators=[MinValueValidator(0)])
    warn_at = models.PositiveSmallIntegerField(
        default=80,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text=gettext_lazy("In percent of the amount."),
    )

    objects = BudgetQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"group {self.group}" if self.group else str(self.user)

    def clean(self) -> None:
        if bool(self.user_id) == bool(self.group_id):
            raise ValidationError(_("A budget is for either a person or a group."))
