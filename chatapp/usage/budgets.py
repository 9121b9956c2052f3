"""Where each budget stands, and what that means for a person."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import F, QuerySet

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.lib.errors import OverLimit
from chatapp.lib.prepared import Remembered
from chatapp.providers.models import ChatModel
from chatapp.usage.models import Budget, BudgetQuerySet, Charge
from chatapp.usage.months import Month
from chatapp.usage.prices import is_free, is_priced, money
from chatapp.usage.totals import Totals, totals_by


@dataclass(frozen=True)
class Standing:
    budget: Budget
    month: Month
    totals: Totals

    @property
    def spent(self) -> Decimal:
        return self.totals.counted

    @property
    def state(self) -> str:
        return self.state_at(self.spent)

    def state_at(self, spent: Decimal) -> str:
        if spent >= self.budget.monthly:
            return "stopped"
        return "warning" if spent * 100 >= self.budget.monthly * self.budget.warn_at else "ok"

    @property
    def percent(self) -> int:
        return int(self.spent * 100 / self.budget.monthly) if self.budget.monthly else 100

    def headline(self, reader: User | None) -> str:
        is_own = reader is not None and self.budget.user_id == reader.pk
        whose = "Your monthly budget" if is_own else f"The monthly budget of {self.budget}"
        return f"{whose} is used up" if self.state == "stopped" else f"{whose} is {self.percent}% used"

    @property
    def particulars(self) -> str:
        figures = f"{money(self.spent)} of {money(self.budget.monthly)} is spent."
        if self.state != "stopped":
            return f"{figures} New messages stop when it is used up."
        when = f"on 1 {self.month.end:%B} (UTC), or " if self.budget.monthly else ""
        return f"{figures} Messages can be sent again {when}when an admin raises it."


def standings(budgets: BudgetQuerySet, month: Month) -> list[Standing]:
    """The nearest to its limit first."""
    if not (listed := list(budgets.select_related("user", "group"))):
        return []
    charges = Charge.objects.during(month)
    of_users = totals_by(charges.filter(user__in=budgets.values("user")), F("user"))
    of_groups = totals_by(charges.filter(groups__in=budgets.values("group")), F("groups"))
    found = [
        Standing(budget, month, of_users.get(budget.user_id) or of_groups.get(budget.group_id) or Totals())
        for budget in listed
    ]
    return sorted(found, key=lambda standing: -standing.percent)


@Remembered
def _budgets_on(user: User) -> QuerySet[Budget, int]:
    return Budget.objects.bearing_on(user).order_by().values_list("pk", flat=True)


def pressing(user: User, model: ChatModel | None) -> Standing | None:
    """The budget that stops this person, or else one that warns. None does for a model that costs nothing."""
    if not _budgets_on(user) or (model and is_free(model)):
        return None
    found = standings(Budget.objects.bearing_on(user), Month.current())
    return next((standing for standing in found if standing.state != "ok"), None)


def cannot_count(user: User, model: ChatModel) -> bool:
    """Whether this person has a budget, and the model no prices."""
    return bool(_budgets_on(user)) and not is_priced(model)


def unpriced_models() -> list[ChatModel]:
    """For an admin's own pages, since an admin may get neither mail nor browser notices."""
    asked = ChatModel.objects.offered().filter(prices_asked=True)
    wanted = [model for model in asked if not is_priced(model)]
    if wanted and Budget.objects.exists():
        return wanted
    return []


def why_stopped(user: User, model: ChatModel) -> str:
    """Ask this only before spending. The first time that a model's prices are missed, the admins are told."""
    if not _budgets_on(user):
        return ""
    if not is_priced(model):
        if not model.prices_asked:
            jobs.enqueue_now("ask_for_prices", model.pk)
        return (
            f"The model “{model}” has no prices, so your budget cannot count it. "
            "Choose another model, or wait until an admin has set them. The admins are told."
        )
    standing = pressing(user, model)
    return f"{standing.headline(user)}. {standing.particulars}" if standing and standing.state == "stopped" else ""


def check(user: User, model: ChatModel) -> None:
    if reason := why_stopped(user, model):
        raise OverLimit(reason)
