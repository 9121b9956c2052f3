from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.urls import reverse

from chatapp import live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks, rows
from chatapp.lib.prepared import Prepared
from chatapp.live import topics
from chatapp.notifications.actions import News, tell
from chatapp.notifications.models import Channel, Notice
from chatapp.providers.discovery import TRIAL_TOKENS
from chatapp.providers.models import ChatModel, Provider
from chatapp.usage import prices
from chatapp.usage.budgets import Standing, standings
from chatapp.usage.models import Budget, Charge
from chatapp.usage.months import Month

_STATES = ["ok", "warning", "stopped"]


class Spend(NamedTuple):
    charge: Charge
    added: Decimal


@locks.policy()
def save_budget(budget: Budget, actor: User | None) -> None:
    budget.full_clean()
    # A budget that is new, or is moved to someone else, has not told them anything yet.
    stored = standings(Budget.objects.filter(pk=budget.pk, user=budget.user_id, group=budget.group_id), Month.current())
    before = stored[0].state if stored else "ok"
    budget.save()
    terms = {"monthly": str(budget.monthly), "warn_at": budget.warn_at}
    record("budget.saved", budget, actor, user=budget.user_id, group=budget.group_id, **terms)
    [standing] = standings(Budget.objects.filter(pk=budget.pk), Month.current())
    if _STATES.index(standing.state) > _STATES.index(before):
        _announce(standing)
    live.publish(topics.MODELS, "models")


@locks.policy()
def delete_budget(budget: Budget, actor: User | None) -> None:
    record("budget.deleted", budget, actor)
    budget.delete()
    live.publish(topics.MODELS, "models")


@Prepared
def _uncounted(response_id: int) -> QuerySet[Charge]:
    return Charge.objects.filter(response_id=response_id, input_tokens=None)


def open_charge(response_id: int | None, user: User, model: ChatModel, expected_tokens: int) -> Charge:
    """Call this, and the two below, in the transaction that records the same step of the response."""
    rates = prices.prices_of(model)
    charge = Charge(
        response_id=response_id,
        user=user,
        username=user.username,
        model=str(model),
        expected_tokens=expected_tokens,
        tiers=rates.tiers,
        **rates.usual,
    )
    rows.insert(charge)
    rows.insert_all([Charge.groups.through(charge_id=charge.pk, group_id=group) for group in user.memberships.values()])
    return charge


def drop_charge(response_id: int) -> None:
    """The provider did not accept the request."""
    Charge.objects.filter(response_id=response_id, is_open=True).delete()


def close_charge(response_id: int, usage: dict[str, Any], guessed_output: int) -> Spend | None:
    """Counts that come late, after the sweep gave up on the response, take the place of the estimate."""
    if charge := _uncounted.first(response_id):
        return _close(charge, usage, guessed_output)
    return None


@locks.transaction()
def charge_aside(
    user: User, model: ChatModel, expected_tokens: int, usage: dict[str, Any], guessed_output: int
) -> None:
    """For a finished request that belongs to no turn."""
    tell_budgets(_close(open_charge(None, user, model, expected_tokens), usage, guessed_output))


def charge_trial(user: User, provider: Provider, name: str, usage: dict[str, Any]) -> None:
    """For the test of a model, which may not be stored yet, nor its provider."""
    model = ChatModel.objects.offered().filter(provider=provider.pk, name=name).first()
    charge_aside(user, model or ChatModel(provider=provider, name=name), TRIAL_TOKENS, usage, TRIAL_TOKENS)


def _close(charge: Charge, usage: dict[str, Any], guessed_output: int) -> Spend:
    before = charge.counted
    counts = prices.counts_in(usage)
    for name, count in counts.items():
        setattr(charge, name, count)
    charge.cost, charge.estimate = prices.cost_of(charge, guessed_output)
    charge.is_open = False
    rows.store(charge, *counts, "cost", "estimate", "is_open")
    return Spend(charge, charge.counted - before)


@Prepared
def _budgets_of(charge: Charge, user_id: int) -> QuerySet[Budget, int]:
    groups = Charge.groups.through.objects.filter(charge=charge).values("group")
    return Budget.objects.filter(Q(user=user_id) | Q(group__in=groups)).values_list("pk", flat=True)


def tell_budgets(spend: Spend) -> None:
    """Call this last in the transaction that closed the charge, since a whole group waits for its budget's lock."""
    charge, added = spend
    if added <= 0 or not (budget_ids := _budgets_of(charge, charge.user_id or 0)):
        return
    # Of charges that close together, each must count those before it, or a budget's notice is lost or doubled.
    locks.counters("spend", *budget_ids)
    for standing in standings(Budget.objects.filter(pk__in=budget_ids), Month.of(charge.at)):
        if standing.state != standing.state_at(standing.spent - added):
            _announce(standing)
        if standing.state != "ok":  # open chats show its figures
            group = standing.budget.group_id
            live.publish(topics.group(group) if group else topics.user(charge.user_id), "models")


def _announce(standing: Standing) -> None:
    budget = standing.budget
    record(f"budget.{standing.state}", budget, month=str(standing.month))
    whose = Q(groups=budget.group_id) if budget.group_id else Q(pk=budget.user_id)
    data = {"budget": str(budget), "state": standing.state, "month": str(standing.month)}
    news = News(Notice.Event.BUDGET, standing.headline(None), standing.particulars, reverse("usage"), data)
    people = User.objects.filter(whose | Q(is_superuser=True), is_auditor=False).distinct()
    tell(news, people, Channel.objects.filter(reviewers=None))


@locks.policy()
def ask_for_prices(model_id: str) -> None:
    """Tell the admins, once, of a model that a budget could not count."""
    model = ChatModel.objects.select_related("provider").filter(pk=model_id, prices_asked=False).first()
    if not model or prices.is_priced(model):
        return
    model.prices_asked = True
    model.save(update_fields=["prices_asked"])
    record("model.unpriced", model)
    news = News(
        Notice.Event.UNPRICED,
        f"The model {model} has no prices",
        "People with a budget cannot use it. Give it an input and an output price, or 0 if it is free.",
        reverse("admin:providers_chatmodel_change", args=[model.pk]),
        {"model": str(model)},
    )
    tell(news, User.objects.admins(), Channel.objects.filter(reviewers=None))
    live.publish(topics.MODELS, "models")
