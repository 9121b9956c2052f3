from collections.abc import Sequence
from typing import Any

from django.db import transaction

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.live import topics
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import ChatModel, Provider


@transaction.atomic
def save_provider(provider: Provider, actor: User | None, models: Sequence[str] | None = None) -> None:
    """With `models`, those become the provider's models."""
    provider.full_clean()
    if provider.has_failed:
        provider.status = {}
    provider.save()
    if provider.is_builtin:
        # It has one model, which takes the name of the file that runs.
        if not provider.chat_models.exists():
            save_model(ChatModel(provider=provider, name="built-in"), actor)
    elif models is not None:
        for dropped in provider.chat_models.exclude(name__in=models):
            delete_model(dropped, actor)
        known = {model.name for model in provider.chat_models.all()}
        for name in dict.fromkeys(models):
            if name not in known:
                save_model(ChatModel(provider=provider, name=name), actor)
    record("provider.saved", provider, actor, kind=provider.kind, honours_approvals=provider.may_host)
    _changed()


@transaction.atomic
def delete_provider(provider: Provider, actor: User) -> None:
    record("provider.deleted", provider, actor)
    provider.delete()
    _changed()


@transaction.atomic
def save_model(model: ChatModel, actor: User | None) -> None:
    model.full_clean()
    model.save()
    if model.is_default:
        ChatModel.objects.exclude(pk=model.pk).update(is_default=False)
    record("model.saved", model, actor, provider=model.provider_id)
    _changed()


@transaction.atomic
def delete_model(model: ChatModel, actor: User | None) -> None:
    record("model.deleted", model, actor)
    model.delete()
    _changed()


@transaction.atomic
def stop_hosting(provider: Provider) -> None:
    """It ran a tool that nobody approved. Its servers go direct until an admin says otherwise."""
    if Provider.objects.filter(pk=provider.pk).update(honours_approvals=False):
        record("provider.ignored_approval", provider)
        _changed()


@transaction.atomic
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


def _changed() -> None:
    live.publish(topics.MODELS, "models")
    jobs.enqueue("run_builtin_model")
    jobs.enqueue("review_open_calls")
