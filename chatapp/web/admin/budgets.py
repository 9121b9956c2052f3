from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy

from chatapp.lib import numbers
from chatapp.usage import actions
from chatapp.usage.budgets import standings
from chatapp.usage.models import Budget
from chatapp.usage.months import Month
from chatapp.usage.prices import money
from chatapp.web.admin.base import PlainAdmin
from chatapp.web.forms.fields import FigureField


class BudgetForm(forms.ModelForm[Budget]):
    monthly = FigureField(
        numbers.parse_money,
        required=True,
        label=gettext_lazy("Amount a month"),
        help_text=gettext_lazy(
            "In the currency of the models' prices. People with a budget cannot use a model that has none."
        ),
    )


@admin.register(Budget)
class BudgetAdmin(PlainAdmin[Budget]):
    save_action = staticmethod(actions.save_budget)
    delete_action = staticmethod(actions.delete_budget)
    form = BudgetForm
    fields = ["user", "group", "monthly", "warn_at"]
    list_display = ["whose", "amount", "spent_this_month"]
    list_select_related = ["user", "group"]

    def whose(self, budget: Budget) -> str:
        return str(budget)

    def amount(self, budget: Budget) -> str:
        return money(budget.monthly)

    def spent_this_month(self, budget: Budget) -> str:
        [standing] = standings(Budget.objects.filter(pk=budget.pk), Month.current())
        return f"{money(standing.spent)} ({standing.percent}%)"
