from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.contrib.auth.models import Group
from django.utils import timezone

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.live import topics
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import ChatModel, Provider


@locks.policy()
def save_provider(provider: Provider, actor: User | None, models: Sequence[str] | None = None) -> None:
    """With `models`, those become the provider's models."""
    provider.full_clean()
    if provider.has_failed:
        provider.status = {}
    stored = Provider.objects.filter(pk=provider.pk).first()
    provider.lessons = stored.lessons if stored and provider.is_same_endpoint(stored) else []
    provider.save()
    if provider.is_builtin:
        # It has one model, which takes the name of the file that runs.
        if not provider.chat_models.exists():
            save_model(ChatModel(provider=provider, name="built-in"), actor)
    elif models is not None:
        offer_models(provider, models, actor)
    can = provider.abilities
    record("provider.saved", provider, actor, kind=provider.kind, honours_approvals=provider.may_host, can=can)
    _changed()


@locks.policy()
def offer_models(provider: Provider, names: Sequence[str], actor: User | None) -> None:
    """A model that stays keeps its groups and prices."""
    for dropped in provider.chat_models.exclude(name__in=names):
        delete_model(dropped, actor)
    known = {model.name for model in provider.chat_models.all()}
    for name in dict.fromkeys(names):
        if name not in known:
            save_model(ChatModel(provider=provider, name=name), actor)


@locks.policy()
def connect_instead_of_builtin(provider: Provider, actor: User, models: Sequence[str]) -> None:
    """Its first model becomes the default. The built-in one goes unless it runs by now, which ends its download."""
    save_provider(provider, actor, models)
    first = provider.chat_models.earliest("id")
    first.is_default = True
    save_model(first, actor)
    if builtin := unready_builtin():
        delete_provider(builtin, actor)


def unready_builtin() -> Provider | None:
    builtin = Provider.objects.filter(kind=BUILTIN).first()
    return builtin if builtin and (builtin.is_starting or builtin.has_failed) else None


@locks.policy()
def delete_provider(provider: Provider, actor: User | None) -> None:
    record("provider.deleted", provider, actor)
    provider.delete()
    _alerts_changed()
    _changed()


@locks.policy()
def save_model(model: ChatModel, actor: User | None, groups: Iterable[Group] | None = None) -> None:
    model.full_clean()
    if model.input_price is not None and model.output_price is not None:
        model.prices_asked = False
    model.save()
    if groups is not None:
        model.groups.set(groups)
    if model.is_default:
        ChatModel.objects.exclude(pk=model.pk).update(is_default=False)
    prices = (model.input_price, model.cached_input_price, model.output_price, model.cache_write_price)
    record(
        "model.saved",
        model,
        actor,
        provider=model.provider_id,
        groups=sorted(group.pk for group in model.groups.all()),
        prices=[None if price is None else str(price) for price in prices],
    )
    _changed()


@locks.policy()
def delete_model(model: ChatModel, actor: User | None) -> None:
    record("model.deleted", model, actor)
    model.delete()
    _changed()


@locks.policy()
def stop_hosting(provider: Provider, call_id: UUID) -> bool:
    """It ran a call that nobody approved, so its servers go direct. True unless the admins have an alert already."""
    row = Provider.objects.filter(pk=provider.pk)
    if row.update(ran_unasked_at=timezone.now()):
        record("provider.ignored_approval", provider, call=str(call_id))
        _changed()
        _alerts_changed()
    return bool(row.filter(alert_call=None).update(alert_call=call_id))


@locks.policy()
def acknowledge(call_id: UUID, actor: User) -> None:
    """This ends the alert. The provider's servers stay direct."""
    for provider in Provider.objects.filter(alert_call=call_id):
        provider.alert_call = None
        provider.save(update_fields=["alert_call"])
        record("provider.acknowledged", provider, actor, call=str(call_id))
        _alerts_changed()


@locks.policy()
def resume_hosting(provider: Provider, actor: User) -> None:
    provider.ran_unasked_at = provider.alert_call = None
    provider.save(update_fields=["ran_unasked_at", "alert_call"])
    record("provider.trusted_again", provider, actor)
    _changed()
    _alerts_changed()


@locks.policy()
def forget_lessons(provider: Provider, actor: User) -> None:
    provider.lessons = []
    provider.save(update_fields=["lessons"])
    record("provider.lessons_forgotten", provider, actor)


@locks.policy()
def report_builtin(pk: int, status: dict[str, Any], base_url: str = "", api_key: str = "") -> None:
    Provider.objects.filter(pk=pk).update(status=status, base_url=base_url, api_key=api_key)
    if name := status.get("model"):
        ChatModel.objects.filter(pk__in=ChatModel.objects.filter(provider=pk).order_by("id")[:1]).update(name=name)
    live.publish(topics.MODELS, "models")
    if status.get("stage") in ("ready", "failed"):
        jobs.enqueue("sweep")  # turns have been waiting for this


def reset_builtin() -> None:
    """At start: whatever the last process reported no longer runs."""
    Provider.objects.filter(kind=BUILTIN).update(status={})


def _alerts_changed() -> None:
    for pk in User.objects.admins().values_list("pk", flat=True):
        live.publish(topics.user(pk), "calls")


def _changed() -> None:
    live.publish(topics.MODELS, "models")
    jobs.enqueue("run_builtin_model")
    jobs.enqueue("review_open_calls")
